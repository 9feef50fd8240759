package github

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/google/go-github/v66/github"

	"github.com/paddock-app/paddock/tokens"
)

// GitHub's replicas learn of a token, a label or a push a moment after the one that made it.

// errRepoHidden takes the place of a 404 that cannot be believed, so that nobody reads it as "no such thing".
var errRepoHidden = errors.New("GitHub does not show the repository to a token that it has just made for it")

// renamedError says that a repository's former name no longer leads to it.
type renamedError struct{ from, to string }

func (e *renamedError) Error() string {
	return fmt.Sprintf("the repository %s has been renamed to %s; start the role again there", e.from, e.to)
}

func (*renamedError) Permanent() bool   { return true }
func (e *renamedError) Explain() string { return e.Error() }

// peek returns the start of an answer, which can still be read whole.
func peek(resp *http.Response) []byte {
	start, _ := io.ReadAll(io.LimitReader(resp.Body, 4<<10))
	resp.Body = struct {
		io.Reader
		io.Closer
	}{io.MultiReader(bytes.NewReader(start), resp.Body), resp.Body}
	return start
}

func mayBeLag(resp *http.Response) bool {
	return resp.StatusCode/100 == 4 && tokens.MayBeLag(resp.StatusCode, string(peek(resp)))
}

// rewound returns a request that has been sent, ready to be sent again.
func rewound(req *http.Request) (_ *http.Request, err error) {
	req = req.Clone(req.Context())
	if req.GetBody != nil {
		req.Body, err = req.GetBody()
	}
	return req, err
}

// sendKnown sends a request of the API. It returns a refusal only if GitHub knew the token by then.
func (r *Repo) sendKnown(req *http.Request, token string) (*http.Response, error) {
	lease, send := r.currentLease(), r.client.asToken(token)
	known := lease.Known(token)
	resp, err := send.RoundTrip(req)
	switch {
	case err != nil || known:
		return resp, err
	case !mayBeLag(resp):
		if resp.StatusCode/100 == 2 && strings.HasPrefix(req.URL.Path, r.client.apiURL.Path+"repos/") {
			lease.MarkKnown(token)
		}
		return resp, nil
	}
	resp.Body.Close()
	if err := r.awaitKnown(req.Context(), token); err != nil {
		return nil, err
	}
	if req, err = rewound(req); err != nil {
		return nil, err
	}
	return send.RoundTrip(req)
}

// awaitKnown returns nil once the API has shown the token its repository.
func (r *Repo) awaitKnown(ctx context.Context, token string) error {
	lease, api := r.currentLease(), r.client.api(r.client.asToken(token))
	for try := 0; !lease.Known(token); try++ { // Another request may have shown it meanwhile.
		_, _, err := api.Repositories.Get(ctx, r.Owner, r.Name)
		if err = apiError(err); err == nil {
			lease.MarkKnown(token)
			return nil
		}
		if !tokens.MayBeLag(Status(err), err.Error()) {
			return err
		}
		if Gone(err) {
			if now, failure := r.reached(ctx, api); failure == nil && !strings.EqualFold(now.FullName(), r.FullName()) {
				return &renamedError{r.FullName(), now.FullName()}
			}
			err = errRepoHidden
		}
		if !lease.Await(ctx, token, try) {
			return errors.Join(err, ctx.Err())
		}
	}
	return nil
}

// asToken returns a transport that sends a token to the API.
func (c *Client) asToken(token string) http.RoundTripper {
	return roundTripFunc(func(req *http.Request) (*http.Response, error) {
		req = req.Clone(req.Context())
		req.Header.Set("Authorization", "Bearer "+token)
		return c.transport.RoundTrip(req)
	})
}

func (c *Client) api(transport http.RoundTripper) *github.Client {
	api := github.NewClient(&http.Client{Transport: transport})
	api.BaseURL = c.apiURL
	return api
}

// insist repeats a request for as long as its token may be too new for it.
func insist(next http.RoundTripper, req *http.Request, lease *tokens.Lease, token string) (*http.Response, error) {
	for try := 0; ; try++ {
		resp, err := next.RoundTrip(req)
		if err != nil || !mayBeLag(resp) || !lease.Await(req.Context(), token, try) {
			return resp, err
		}
		resp.Body.Close()
		if req, err = rewound(req); err != nil {
			return nil, err
		}
	}
}

// LFSTransport is [Client.Transport] for requests that may carry the repository's token as a password.
func (r *Repo) LFSTransport() http.RoundTripper {
	return roundTripFunc(func(req *http.Request) (*http.Response, error) {
		_, token, _ := req.BasicAuth()
		return insist(r.client.Transport(), req, r.currentLease(), token)
	})
}

// GitToken is [Repo.Token] for a caller that runs git by itself. It returns once GitHub accepts the token.
func (r *Repo) GitToken(ctx context.Context) (string, error) {
	token, err := r.Token(ctx)
	if err == nil {
		(&AgentLease{Lease: r.currentLease(), client: r.client, repo: r.FullName()}).AwaitAccepted(ctx, token)
	}
	return token, err
}

// AgentLease is a lease on tokens for a sandbox, whose programs take any refusal as final.
type AgentLease struct {
	*tokens.Lease
	client    *Client
	repo      string
	push, lfs bool

	mu sync.Mutex
	// accepted is the last token that has been waited for.
	accepted string
}

// AgentLease returns a lease on the repository "owner/name". lfs says that Git LFS will get the token too.
func (c *Client) AgentLease(repo string, scope tokens.Scope, lfs bool) *AgentLease {
	return &AgentLease{Lease: c.app.Lease(scope), client: c, repo: repo, push: scope.Permissions.Allows(tokens.Contents, tokens.Write), lfs: lfs}
}

// AwaitAccepted returns once the API, git and Git LFS have each accepted one of the lease's tokens, or have
// failed in some other way than for its being new. One's answer says nothing of another's.
func (l *AgentLease) AwaitAccepted(ctx context.Context, token string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.accepted == token {
		return
	}
	git, service := l.client.webURL.JoinPath(l.repo+".git").String(), "git-upload-pack"
	if l.push {
		service = "git-receive-pack"
	}
	var probes sync.WaitGroup
	probes.Go(func() {
		if l.probe(ctx, token, http.MethodGet, l.client.apiURL.JoinPath("repos", l.repo).String(), "") {
			l.MarkKnown(token)
		}
	})
	probes.Go(func() { l.probe(ctx, token, http.MethodGet, git+"/info/refs?service="+service, "") })
	if l.lfs {
		const absentObject = `{"operation":"download","objects":[{"oid":"%064d","size":1}]}`
		probes.Go(func() {
			l.probe(ctx, token, http.MethodPost, git+"/info/lfs/objects/batch", fmt.Sprintf(absentObject, 0))
		})
	}
	if probes.Wait(); ctx.Err() == nil {
		l.accepted = token
	}
}

// probe reports whether a request that changes nothing has succeeded.
func (l *AgentLease) probe(ctx context.Context, token, method, address, body string) bool {
	req, err := http.NewRequestWithContext(ctx, method, address, strings.NewReader(body))
	if err != nil {
		return false
	}
	req.SetBasicAuth("x-access-token", token)
	switch {
	case strings.HasPrefix(address, l.client.apiURL.String()):
		req.Header.Set("Authorization", "Bearer "+token)
	case method == http.MethodPost:
		req.Header.Set("Accept", "application/vnd.git-lfs+json")
		req.Header.Set("Content-Type", "application/vnd.git-lfs+json")
	default:
		req.Header.Set("Git-Protocol", "version=2") // which lists no refs for a fetch
	}
	resp, err := insist(l.client.Transport(), req, l.Lease, token)
	if err != nil {
		return false
	}
	resp.Body.Close()
	return resp.StatusCode == http.StatusOK
}

// afterPush makes a write that GitHub may refuse because it has not seen a push yet. It tries for a few
// seconds, and leaves any longer wait to the caller's own tries.
func afterPush(ctx context.Context, write func() error) error {
	for pause := 25 * time.Millisecond; ; pause *= 4 {
		err := apiError(write())
		if answer, ok := errors.AsType[*tokens.APIError](err); !ok || !answer.Premature() || pause > 2*time.Second {
			return err
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(pause):
		}
	}
}

package github

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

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

// afterPush makes a write that GitHub may refuse because it has not seen a push yet. It tries for a few
// seconds, and leaves any longer wait to the caller's own tries.
func afterPush(ctx context.Context, send func() error) error {
	for pause := 25 * time.Millisecond; ; pause *= 4 {
		err := apiError(send())
		if answer, ok := errors.AsType[*tokens.APIError](err); !ok || !answer.Premature() || pause > 2*time.Second {
			return err
		}
		if sleep(ctx, pause) != nil {
			return err
		}
	}
}

package github

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"

	"github.com/paddock-app/paddock/tokens"
)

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

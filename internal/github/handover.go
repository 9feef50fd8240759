package github

import (
	"context"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"github.com/paddock-app/paddock/tokens"
	"github.com/paddock-app/paddock/webhook"
)

const (
	// handOverTime is how long a token waits for the job that follows its own.
	handOverTime = 2 * time.Second
	revokeTime   = 10 * time.Second
)

// HandOver offers r's token, which must have [ServicePermissions], to the repository's next job in this
// process. That spares the job two round trips: one to mint a token, and one to see that GitHub knows it.
// The token is revoked once both jobs have closed it, or if nobody has taken it after a moment.
func (r *Repo) HandOver(ctx context.Context) {
	if r.missing() != nil {
		return
	}
	c := r.client
	r.sharers.Add(1)
	c.mu.Lock()
	c.offered = append(c.offered, r.credential)
	c.mu.Unlock()
	c.background.Go(func() {
		select {
		case <-time.After(handOverTime):
		case <-c.closing:
		}
		if c.takeOffered(func(other *credential) bool { return other == r.credential }) != nil {
			r.Close(ctx)
		}
	})
}

// TakeOver is [Client.Repo] with [ServicePermissions], and with a token that was handed over if there is one.
func (c *Client) TakeOver(installation int64, repo webhook.Repo) *Repo {
	r := c.Repo(installation, repo, ServicePermissions())
	if offered := c.takeOffered(func(other *credential) bool {
		return other.scope.Installation == installation && other.scope.RepoID == repo.ID
	}); offered != nil {
		r.credential = offered
	}
	return r
}

func (c *Client) takeOffered(wanted func(*credential) bool) *credential {
	c.mu.Lock()
	defer c.mu.Unlock()
	i := slices.IndexFunc(c.offered, wanted)
	if i < 0 {
		return nil
	}
	taken := c.offered[i]
	c.offered = slices.Delete(c.offered, i, i+1)
	return taken
}

// Close revokes the token, unless another job shares it, and even if ctx has ended.
func (r *Repo) Close(ctx context.Context) {
	if r.sharers.Add(-1) < 0 {
		revoke(ctx, r.currentLease())
	}
}

// CloseLater is [Repo.Close] for a caller that others are waiting for. [Client.Close] waits for it.
func (r *Repo) CloseLater(ctx context.Context) { r.client.background.Go(func() { r.Close(ctx) }) }

// RevokeLater does the same for a lease whose tokens have not left the service.
func (c *Client) RevokeLater(ctx context.Context, lease *tokens.Lease) {
	c.background.Go(func() { revoke(ctx, lease) })
}

func revoke(ctx context.Context, lease *tokens.Lease) {
	ctx, stop := context.WithTimeout(context.WithoutCancel(ctx), revokeTime)
	defer stop()
	if err := lease.Revoke(ctx); err != nil {
		zerolog.Ctx(ctx).Warn().Err(err).Msg("the service's token stays valid until it expires")
	}
}

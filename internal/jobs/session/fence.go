package session

import (
	"context"
	"errors"
	"time"

	"github.com/paddock-app/paddock/internal/github"
	"github.com/paddock-app/paddock/internal/store"
)

// errStoreUnreachable refuses a write to GitHub. An agent goes on while the store is unreachable, but
// once its lease may have expired another worker may have restarted the session, and only one may write.
var errStoreUnreachable = errors.New("writes to GitHub wait while Paddock's store is away")

// fencedPacer makes the gateway delay an agent's own writes in the same way.
type fencedPacer struct {
	*github.Pacer
	lease *store.Lease
}

func (p fencedPacer) Reserve(ctx context.Context, write bool) (time.Duration, error) {
	if write && !p.lease.Current() {
		return time.Minute, nil
	}
	return p.Pacer.Reserve(ctx, write)
}

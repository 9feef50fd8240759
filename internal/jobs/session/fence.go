package session

import (
	"context"
	"errors"
	"time"

	"github.com/paddock-app/paddock/internal/github"
	"github.com/paddock-app/paddock/internal/store"
)

// errStoreAway refuses a write to GitHub. An agent goes on while the store is away, but once its lease
// is in doubt another worker may have started the session again, and only one of them may write.
var errStoreAway = errors.New("writes to GitHub wait while Paddock's store is away")

// fencedPacer makes the gateway hold back an agent's own writes in the same way.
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

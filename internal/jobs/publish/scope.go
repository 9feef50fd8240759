package publish

import (
	"context"
	"io"

	"github.com/paddock-app/paddock/internal/github"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/store"
)

// scope is what every step of one session has to work with.
type scope struct {
	lease *store.Lease
	repo  *github.Repo
	store *store.Store
}

// save applies and stores a result in the middle of a step.
func (c scope) save(result record.Result) error {
	record.Apply(c.lease.Session, result)
	return c.lease.Save()
}

// confirmLease comes before a write that saves no intent. It fails if the session has become another worker's.
func (c scope) confirmLease() error { return c.lease.Save() }

// intend saves that a step's write is about to be sent, after which the session cannot be cancelled.
// It reports false if a cancel or a message came first.
func (c scope) intend(step record.Step) (bool, error) {
	if err := c.lease.Listen(); err != nil || record.Next(c.lease.Session) == record.Return {
		return false, err
	}
	before := c.lease.Session.Output(step)
	intent := before
	intent.Intended = true
	if err := c.save(record.Wrote{Step: step, Write: intent}); err != nil {
		return false, err
	}
	if c.lease.Session.CancelReason != "" && c.lease.Session.Outputs.Push.Commit == "" {
		return false, c.save(record.Wrote{Step: step, Write: before})
	}
	return true, nil
}

// cancel cancels the session, unless its push has begun.
func (c scope) cancel(ctx context.Context, reason string) error {
	if _, err := c.store.Sessions.Cancel(ctx, c.lease.Session.ID, reason); err != nil {
		return err
	}
	return c.lease.Save() // which reads the reason back
}

func (c scope) read(ctx context.Context, stream record.Stream) io.Reader {
	return c.store.Streams.Read(ctx, c.lease.Session.ID, stream)
}

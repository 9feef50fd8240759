package operator

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/paddock-app/paddock/internal/record"
)

// serviceTime is how long a command waits for the service, which gives a bundle and a push half a minute each.
const serviceTime = 2 * time.Minute

// Bundle returns a session's work as a git bundle, and the commit that it builds on. If the work could
// not be bundled before, it has the service try again.
func (c Console) Bundle(ctx context.Context, id string) (bundle io.Reader, start string, err error) {
	settled := func(s record.Session) bool {
		return s.State == record.Finished || s.Run.Work.State != record.InWorkspace && !s.Run.Work.AwaitsBundle()
	}
	// A session that is still reporting a failure takes no request to try again.
	if _, err := c.ask(ctx, id, (*record.Session).RequireWork, settled); err != nil {
		return nil, "", err
	}
	session, err := c.ask(ctx, id, record.Rebundle, settled)
	if err == nil {
		err = requireBundle(&session)
	}
	return c.Store.Streams.Read(ctx, id, record.BundleStream), session.Run.Checkout.Start, err
}

// LFS returns the tar file of the Git LFS objects that go with a session's bundle, or nil if it has none.
func (c Console) LFS(ctx context.Context, id string) (io.Reader, error) {
	archive := bufio.NewReader(c.Store.Streams.Read(ctx, id, record.LFSStream))
	_, err := archive.Peek(1)
	if errors.Is(err, io.EOF) {
		return nil, nil
	}
	return archive, err
}

// Publish has the service try again to bundle and push a session's work, and waits for the result.
func (c Console) Publish(ctx context.Context, id string) error {
	finished := func(s record.Session) bool { return s.State == record.Finished }
	// A session that is still on its way may end with its work only kept.
	if _, err := c.ask(ctx, id, (*record.Session).RequireWork, finished); err != nil {
		return err
	}
	session, err := c.ask(ctx, id, record.Force, finished)
	if err == nil {
		err = requireBundle(&session)
	}
	if err != nil {
		return err
	}
	if out := session.Outputs; out.Pull.ID == 0 {
		return fmt.Errorf("the work is still not published; see \"paddock sessions show %s\": %s", id, whyUnpublished(&session))
	}
	_, err = fmt.Fprintln(c.Out, "published:", session.Outputs.Pull.URL)
	return err
}

func whyUnpublished(s *record.Session) string {
	switch work := s.Run.Work; {
	case len(work.Held) > 0:
		return fmt.Sprintf("it is held back (%s)", work.Held[0])
	case len(work.Omitted) > 0 && !s.Outputs.Forced:
		return fmt.Sprintf("it leaves something out (%s); run this command again to publish the rest", work.Omitted[0])
	default:
		return cmp.Or(s.Outputs.Push.Abandoned, s.Outputs.Pull.Abandoned, s.CancelReason)
	}
}

// ask makes a request of a session, and waits until the service has got far enough with it.
func (c Console) ask(ctx context.Context, id string, request func(*record.Session) error, enough func(record.Session) bool) (session record.Session, err error) {
	if err := c.Store.Sessions.Reopen(ctx, id, request); err != nil {
		return session, err
	}
	ctx, stop := context.WithTimeout(ctx, serviceTime)
	defer stop()
	err = c.watch(ctx, id, func(latest record.Session) (bool, error) {
		session = latest
		return enough(latest), nil
	})
	if errors.Is(err, context.DeadlineExceeded) {
		err = errors.New("the request is queued, but no service has done it yet; check that \"paddock serve\" is running, and not paused")
	}
	return session, err
}

func requireBundle(s *record.Session) error {
	if work := s.Run.Work; work.AwaitsBundle() {
		return fmt.Errorf("no bundle could be made of session %s (%s); its workspace is in the worker's data directory, under sessions/%[1]s", s.ID, work.Error)
	}
	return s.RequireWork()
}

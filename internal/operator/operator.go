// Package operator is what `paddock sessions` does. It works on the store alone: whatever needs
// GitHub is left there as a job for the service.
package operator

import (
	"bufio"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/paddock-app/paddock/internal/config"
	"github.com/paddock-app/paddock/internal/publish"
	"github.com/paddock-app/paddock/internal/report"
	"github.com/paddock-app/paddock/internal/store"
	"github.com/paddock-app/paddock/internal/terminal"
)

const (
	pollEvery = 200 * time.Millisecond
	// publishTime is how long Publish waits for the service, which gives a push half a minute.
	publishTime = 2 * time.Minute
)

// Console acts on stored sessions, and writes its answers to Out.
type Console struct {
	Config *config.Config
	Store  *store.Store
	Out    io.Writer
}

// List prints the latest sessions, newest first.
func (c Console) List(ctx context.Context, limit int, asJSON bool) error {
	sessions, err := c.Store.List(ctx, limit)
	if err != nil {
		return err
	}
	if asJSON {
		encoder := json.NewEncoder(c.Out)
		encoder.SetIndent("", "  ")
		return encoder.Encode(append([]store.Listing{}, sessions...))
	}
	table := tabwriter.NewWriter(c.Out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "ID\tSUBJECT\tROLE\tMODE\tSTATE\tOUTCOME\tCREATED")
	for _, s := range sessions {
		fmt.Fprintf(table, "%s\t%s#%d\t%s\t%s\t%s\t%s\t%s\n",
			s.ID, s.Repo, s.Number, s.Role, s.Mode, s.State, s.Outcome, s.Created.Format(time.DateTime))
	}
	return table.Flush()
}

// Show prints a session's report, as its check run has it.
func (c Console) Show(ctx context.Context, id string) error {
	session, err := c.Store.Session(ctx, id)
	if err != nil {
		return err
	}
	output := report.Check(publish.Describe(c.Config, &session))
	_, err = fmt.Fprintf(c.Out, "# %s#%d (%s)\n\n%s\n\n%s\n",
		session.Repo.FullName(), session.Subject.Number, session.State, output.Summary, output.Text)
	if err == nil && session.Expired(store.Bundle) {
		_, err = fmt.Fprintf(c.Out, "\nPaddock's copy of the work has since been %v.\n", store.ErrExpired)
	}
	return err
}

// Logs prints one of a session's streams. With follow it goes on until the agent has ended.
func (c Console) Logs(ctx context.Context, id string, stream store.Stream, follow bool) error {
	log, launch := c.Store.Read(ctx, id, stream), 1
	return c.watch(ctx, id, func(session store.Session) (bool, error) {
		if session.Expired(stream) {
			return true, fmt.Errorf("the %s of session %s: %w", stream, id, store.ErrExpired)
		}
		if session.Run.Launches > launch { // The streams begin again with each launch of the agent.
			log, launch = c.Store.Read(ctx, id, stream), session.Run.Launches
		}
		err := terminal.Copy(c.Out, log)
		return !follow || session.State == store.Publishing || session.State == store.Finished, err
	})
}

// watch shows look the session until it has seen enough.
func (c Console) watch(ctx context.Context, id string, look func(store.Session) (enough bool, err error)) error {
	for {
		session, err := c.Store.Session(ctx, id)
		if err != nil {
			return err
		}
		if enough, err := look(session); enough || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pollEvery):
		}
	}
}

// Cancel stops a session that is queued or running.
func (c Console) Cancel(ctx context.Context, id string) error {
	stopped, err := c.Store.Cancel(ctx, id, "the operator cancelled it")
	if err != nil {
		return err
	}
	if !stopped {
		return fmt.Errorf("session %s has already ended", id)
	}
	_, err = fmt.Fprintf(c.Out, "session %s is being cancelled\n", id)
	return err
}

// Rerun asks for a new session of the same role on the same subject.
func (c Console) Rerun(ctx context.Context, id string) error {
	session, err := c.Store.Session(ctx, id)
	if err != nil {
		return err
	}
	// The operator has no login, and a later wake-up is authorised in the sender's name.
	trigger := session.Again("rerun-"+strings.ToLower(rand.Text()), session.Sender)
	if err := c.Store.FollowUp(ctx, session.Role.Name, trigger); err != nil {
		return err
	}
	_, err = fmt.Fprintf(c.Out, "%s will run again on %s#%d if that is still open\n",
		session.Role.Name, session.Repo.FullName(), session.Subject.Number)
	return err
}

// Bundle returns a session's work as a git bundle, and the commit that it builds on.
func (c Console) Bundle(ctx context.Context, id string) (bundle io.Reader, start string, err error) {
	session, err := c.withWork(ctx, id)
	return c.Store.Read(ctx, id, store.Bundle), session.Run.Place.Start, err
}

// LFS returns the tar file of the Git LFS objects that go with a session's bundle, or nil if it has none.
func (c Console) LFS(ctx context.Context, id string) (io.Reader, error) {
	archive := bufio.NewReader(c.Store.Read(ctx, id, store.LFS))
	_, err := archive.Peek(1)
	if errors.Is(err, io.EOF) {
		return nil, nil
	}
	return archive, err
}

func (c Console) withWork(ctx context.Context, id string) (store.Session, error) {
	session, err := c.Store.Session(ctx, id)
	switch {
	case session.Expired(store.Bundle):
		return session, fmt.Errorf("the work of session %s was %w", id, store.ErrExpired)
	case err != nil || session.Run.Work.Bundled:
		return session, err
	case session.State == store.Queued || session.State == store.Running:
		return session, fmt.Errorf("session %s is still %s", id, session.State)
	case session.Run.Work.Stranded != "":
		return session, fmt.Errorf("no bundle could be made of session %s (%s); its workspace is in the worker's data directory, under sessions/%[1]s",
			id, session.Run.Work.Stranded)
	default:
		return session, fmt.Errorf("session %s kept no work: it changed nothing, or its role cannot push", id)
	}
}

// Publish has the service try again to push a session's work, and waits for the result.
func (c Console) Publish(ctx context.Context, id string) error {
	session, err := c.withWork(ctx, id)
	if err != nil {
		return err
	}
	if held := session.Run.Work.Held; len(held) > 0 {
		return fmt.Errorf("the work is held back (%s); review it with \"paddock sessions export %s\" and push it yourself", held[0], id)
	}
	if session.State == store.Finished {
		if err := c.Store.Republish(ctx, id); err != nil {
			return err
		}
	}
	ctx, stop := context.WithTimeout(ctx, publishTime)
	defer stop()
	err = c.watch(ctx, id, func(latest store.Session) (bool, error) {
		session = latest
		return latest.State == store.Finished, nil
	})
	switch out := session.Outputs; {
	case errors.Is(err, context.DeadlineExceeded):
		return errors.New("the work is queued for publishing, but no service has done that yet; check that \"paddock serve\" is running")
	case err != nil:
		return err
	case out.Pull.ID == 0:
		return fmt.Errorf("the work is still not published; see \"paddock sessions show %s\": %s%s", id, out.Push.Abandoned, out.Pull.Abandoned)
	}
	_, err = fmt.Fprintln(c.Out, "published:", session.Outputs.Pull.URL)
	return err
}

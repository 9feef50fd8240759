// Package operator has the commands that act on the store: sessions, spend, pause and receipts. Whatever needs
// GitHub is left there as a job for the service.
package operator

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/store"
	"github.com/paddock-app/paddock/internal/text/report"
	"github.com/paddock-app/paddock/internal/text/terminal"
	"github.com/paddock-app/paddock/roles"
)

const pollEvery = 200 * time.Millisecond

// Console acts on stored sessions, and writes its answers to Out.
type Console struct {
	// GitHubURL is the site to which reports link.
	GitHubURL string
	Store     *store.Store
	Out       io.Writer
	// Notes takes what a person should know besides the answer.
	Notes io.Writer
}

// Show prints a session's report, as its check run has it.
func (c Console) Show(ctx context.Context, id string) error {
	session, err := c.Store.Sessions.Get(ctx, id)
	if err != nil {
		return err
	}
	output := report.Check(report.Describe(&session, c.GitHubURL))
	_, err = fmt.Fprintf(c.Out, "# %s#%d (%s)\n\n%s\n\n%s\n",
		session.Repo.FullName(), session.Subject.Number, session.State, output.Summary, output.Text)
	if origin := session.Role.Origin("sandbox.mode"); err == nil && origin.Layer() == roles.OperatorLayer {
		_, err = fmt.Fprintf(c.Out, "\nThe operator's file chose the mode at `%s`.\n", origin) // Only this reader can open it.
	}
	if err == nil && session.Expired(record.BundleStream) {
		_, err = fmt.Fprintf(c.Out, "\nPaddock's copy of the work has since been %v.\n", record.ErrExpired)
	}
	return err
}

// Logs prints one of a session's streams. With follow it goes on until the agent has ended.
func (c Console) Logs(ctx context.Context, id string, stream record.Stream, follow bool) error {
	log := c.Store.Streams.Read(ctx, id, stream)
	return c.watch(ctx, id, func(session record.Session) (bool, error) {
		if session.Expired(stream) {
			return true, fmt.Errorf("the %s of session %s: %w", stream, id, record.ErrExpired)
		}
		err := terminal.Copy(c.Out, log)
		return !follow || session.State == record.Publishing || session.State == record.Finished, err
	})
}

// watch polls the session, and calls look with it until that reports enough.
func (c Console) watch(ctx context.Context, id string, look func(record.Session) (enough bool, err error)) error {
	for {
		session, err := c.Store.Sessions.Get(ctx, id)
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

// Cancel stops a session whose push has not begun.
func (c Console) Cancel(ctx context.Context, id string) error {
	stopped, err := c.Store.Sessions.Stop(ctx, id, "the operator cancelled it")
	if err != nil {
		return err
	}
	if !stopped {
		return fmt.Errorf("session %s has already ended, or its push has begun", id)
	}
	_, err = fmt.Fprintf(c.Out, "session %s is being cancelled\n", id)
	return err
}

// Rerun asks for a new session of the same role on the same subject.
func (c Console) Rerun(ctx context.Context, id string) error {
	session, err := c.Store.Sessions.Get(ctx, id)
	if err != nil {
		return err
	}
	// The operator has no login, and a later wake-up is authorised in the sender's name.
	trigger := session.Rerun("rerun-"+strings.ToLower(rand.Text()), session.Sender)
	if err := c.Store.Triggers.FollowUp(ctx, trigger); err != nil {
		return err
	}
	_, err = fmt.Fprintf(c.Out, "%s will run again on %s#%d if that is still open\n",
		session.Role.Name, session.Repo.FullName(), session.Subject.Number)
	return err
}

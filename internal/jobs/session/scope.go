package session

import (
	"context"
	"errors"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/paddock-app/paddock/internal/confine/secret"
	"github.com/paddock-app/paddock/internal/github"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/store"
)

// scope is what every step of one session has to work with.
type scope struct {
	worker   *Worker
	lease    *store.Lease
	settings RepoSettings
	repo     *github.Repo
	// secrets gains the session's tokens.
	secrets *secret.Set
	dir     directory
	// announcing is the work on the status comment, which the agent does not wait for.
	announcing *sync.WaitGroup
}

// open returns a scope that the caller must close.
func (w *Worker) open(lease *store.Lease) scope {
	s := lease.Session
	return scope{
		worker: w, lease: lease, settings: w.Settings.For(s.Repo),
		repo: w.GitHub.TakeOver(s.Installation, s.Repo), secrets: w.Secrets.Clone(), dir: w.directory(s.ID),
		announcing: new(sync.WaitGroup),
	}
}

func (c scope) close(ctx context.Context) {
	c.announcing.Wait()
	c.repo.CloseLater(ctx)
}

// save applies and stores a result in the middle of a step.
func (c scope) save(result record.Result) error {
	record.Apply(c.lease.Session, result)
	return c.lease.Save()
}

// announceTime is how long a session tries to show that it has started.
const announceTime = 10 * time.Second

func (c scope) announceQueued(ctx context.Context) {
	checkout, err := locate(ctx, c.repo, c.lease.Session)
	if err != nil {
		zerolog.Ctx(ctx).Warn().Err(err).Msg("the queued session is not shown on GitHub")
		return
	}
	record.Apply(c.lease.Session, record.Located{Checkout: checkout})
	c.announce(ctx, record.Queued)
}

func (c scope) announce(ctx context.Context, state record.State) {
	log := zerolog.Ctx(ctx)
	attempt := func(ctx context.Context, show func(context.Context) error) {
		ctx, stop := context.WithTimeout(ctx, announceTime)
		defer stop()
		if err := show(ctx); err != nil {
			log.Warn().Err(err).Msg("the session's progress is not shown on GitHub")
		}
	}
	c.announcing.Wait()
	attempt(ctx, func(ctx context.Context) error {
		rest, err := c.worker.Reports.Announce(ctx, c.repo.Live(), c.lease, state)
		if rest != nil {
			c.announcing.Go(func() { attempt(c.lease.Grace(), rest) })
		}
		return err
	})
}

// store replaces one of the session's streams.
func (c scope) store(stream record.Stream, write func(io.Writer) error) error {
	w, err := c.lease.Create(stream)
	if err != nil {
		return err
	}
	return errors.Join(write(w), w.Close())
}

// siblingAt returns the name of the repository at a URL, if that belongs to the session's own account.
func (c scope) siblingAt(url string) (name string, own bool) {
	account := c.worker.Settings.GitHubURL + "/" + c.repo.Owner + "/"
	name, own = strings.CutPrefix(strings.ToLower(url), strings.ToLower(account))
	return strings.TrimSuffix(name, ".git"), own && !strings.Contains(name, "/")
}

package session

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"time"

	"github.com/rs/zerolog"

	"github.com/paddock-app/paddock/internal/store"
	"github.com/paddock-app/paddock/internal/workspace"
	"github.com/paddock-app/paddock/sandbox"
)

// bundleTime bounds the commands that make a bundle, which run in a clone that the agent has set up.
const bundleTime = 5 * time.Minute

// lingerTime is how long a worker that is stopping goes on with a bundle, which no other could make.
const lingerTime = 15 * time.Second

// linger returns a context that ends some time after ctx, or with it if the session was lost.
func linger(ctx context.Context) (context.Context, func()) {
	lingering, end := context.WithCancel(context.WithoutCancel(ctx))
	unwatch := context.AfterFunc(ctx, func() {
		if errors.Is(context.Cause(ctx), store.ErrHoldLost) {
			end()
		}
		time.AfterFunc(lingerTime, end)
	})
	return lingering, func() {
		unwatch()
		end()
	}
}

// collect stores what the agent changed, and only then removes the workspace.
func (s *session) collect(ctx context.Context) error {
	ctx, stop := linger(ctx)
	defer stop()
	work := &s.Run.Work
	if work.Pending {
		if err := s.bundle(ctx); err != nil {
			return err
		}
		if err := s.Save(ctx); err != nil {
			return err
		}
	}
	if work.Stranded != "" {
		return nil
	}
	if err := s.dir.remove(); err != nil {
		zerolog.Ctx(ctx).Warn().Err(err).Msg("the workspace was not removed")
	}
	return nil
}

// bundle settles the session's Work. An error says that the store failed or the service is stopping.
func (s *session) bundle(ctx context.Context) error {
	work := &s.Run.Work
	if here, err := s.dir.has(*work); err != nil {
		s.strand(err.Error())
		return nil
	} else if !here {
		s.strand("the worker that ran the agent stopped before it had stored the work, and will do so if it comes back")
		return nil
	}
	stream, err := s.Create(ctx, store.Bundle)
	if err != nil {
		return err
	}
	err = s.writeBundle(ctx, stream)
	if err := errors.Join(stream.Close(), ctx.Err()); err != nil {
		return err
	}
	if err == nil && s.clone().HasLFS() {
		if stream, err = s.Create(ctx, store.LFS); err != nil {
			return err
		}
		err = s.mirror.ArchiveLFS(ctx, s.clone(), s.host.Store.Read(ctx, s.ID, store.Bundle), stream)
		if err := errors.Join(stream.Close(), ctx.Err()); err != nil {
			return err
		}
	}
	work.Pending = false
	switch {
	case errors.Is(err, workspace.ErrNoChange):
		work.Unchanged = true
	case err != nil:
		work.Stranded = s.secrets.Redact(err.Error())
		zerolog.Ctx(ctx).Error().Err(err).Str("workspace", s.dir.workspace()).Msg("the work could not be bundled, so its workspace is kept")
	default:
		work.Bundled = true
		s.check(ctx)
	}
	return nil
}

func (s *session) writeBundle(ctx context.Context, w io.Writer) error {
	ctx, stop := context.WithTimeout(ctx, bundleTime)
	defer stop()
	job := s.job(s.Role)
	leftovers := workspace.Leftovers{Message: s.commitMessage(), Name: s.Run.Bot.Name, Email: s.Run.Bot.Email}
	return s.mirror.Bundle(ctx, s.clone(), leftovers, func(ctx context.Context, args []string, stdout, stderr io.Writer) (int, error) {
		exit, err := s.runner.RunOffline(ctx, job, sandbox.Cmd{Args: args, Stdout: stdout, Stderr: stderr})
		return exit.Code, err
	}, w)
}

// commitMessage quotes no issue: GitHub would act on a "fixes #1" in its title.
func (s *session) commitMessage() string {
	return fmt.Sprintf("Apply the %s role's changes for #%d", s.Role.Name, s.Subject.Number)
}

// check inspects the bundle while the session's own tokens are still known. The publisher checks
// again before it pushes, so any other failure can wait until then.
func (s *session) check(ctx context.Context) {
	work, err := s.mirror.Check(ctx, s.repo.Remote(), s.Rules(s.secrets), s.host.Store.Read(ctx, s.ID, store.Bundle))
	if err == nil {
		defer work.Close()
		err = work.CheckLFS(ctx, s.repo.Remote(), s.secrets, s.host.Store.Read(ctx, s.ID, store.LFS))
	}
	if held, ok := errors.AsType[*workspace.HeldError](err); ok {
		s.Run.Work.Held = held.Findings
	}
}

func (s *session) clone() workspace.Clone {
	place := s.Run.Place
	clone := workspace.Clone{
		Dir: s.dir.workspace(), Origin: s.repo.Remote().URL,
		Branch: place.Branch, Start: place.Start, Base: place.Base, BaseCommit: place.BaseCommit,
	}
	for _, path := range s.Role.Sandbox.Filesystem.Deny {
		if filepath.IsLocal(path) && path[0] != '~' {
			clone.Masked = append(clone.Masked, path)
		}
	}
	return clone
}

package session

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/paddock-app/paddock/internal/git/workspace"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/run/runner"
)

func openMirror(ctx context.Context, c scope) (*workspace.Mirror, error) {
	mirror, err := workspace.OpenMirror(ctx, c.worker.Settings.MirrorDir, c.repo.ID)
	if err != nil {
		return nil, fmt.Errorf("the repository's mirror could not be opened: %w", err)
	}
	return mirror, nil
}

// clone describes the session's workspace to git.
func (c scope) clone(s *record.Session) workspace.Clone {
	checkout := s.Run.Checkout
	clone := workspace.Clone{
		Dir: c.dir.workspace(), Origin: c.repo.Remote().URL, MaxBytes: s.Role.Sandbox.Limits.DiskBytes,
		Branch: checkout.Branch, Start: checkout.Start, Base: checkout.Base, BaseCommit: checkout.BaseCommit,
		OnOrigin: !checkout.Fork && (checkout.Pull != 0 || checkout.Start != checkout.BaseCommit),
	}
	for _, path := range s.Role.Sandbox.Filesystem.Deny {
		if filepath.IsLocal(path) && path[0] != '~' {
			clone.Masked = append(clone.Masked, path)
		}
	}
	return clone
}

// job describes the session's workspace to the runner.
func (c scope) job(s *record.Session, mirror *workspace.Mirror) runner.Job {
	return runner.Job{
		Role: s.Role, Session: s.ID, Secrets: c.secrets,
		Workspace: runner.Workspace{
			Dir: c.dir.workspace(), TempDir: c.dir.temp(), Build: s.Run.Build, Needs: s.Run.Needs,
			Throwaway: true, ReadOnlyMounts: []string{mirror.ObjectsOf(c.clone(s))},
		},
	}
}

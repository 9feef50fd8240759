package session

import (
	"context"
	"fmt"
	"io"
	"path/filepath"

	"github.com/paddock-app/paddock/internal/git/workspace"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/run/runner"
	"github.com/paddock-app/paddock/sandbox"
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
	if c.dir.marked(movedName) && (s.Role.Sandbox.Spec().TakesWorkspaceAt() || c.dir.marked(lowerName)) {
		clone.At = c.worker.commonPath()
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
	clone := c.clone(s)
	job := runner.Job{
		Role: s.Role, Session: s.ID, Secrets: c.secrets,
		Workspace: runner.Workspace{
			Dir: clone.Dir, At: clone.At, TempDir: c.dir.temp(), Build: s.Run.Build, Needs: s.Run.Needs,
			Throwaway: true, ReadOnlyMounts: []string{mirror.ObjectsOf(clone)},
		},
	}
	if c.dir.marked(lowerName) {
		job.Workspace.Lower = c.dir.path(lowerName)
	}
	return job
}

// commonPath is where sandboxes see a workspace whose set-up may serve other sessions, since what that
// installs may embed its path. The host has nothing there.
func (w *Worker) commonPath() string {
	dir, err := filepath.EvalSymlinks(w.Settings.SessionsDir)
	if err != nil {
		dir = w.Settings.SessionsDir
	}
	return filepath.Join(dir, workName)
}

// offline returns what runs a command on the job's workspace, in a sandbox that has no network.
func (c scope) offline(job runner.Job) workspace.RunFunc {
	return func(ctx context.Context, args []string, stdout, stderr io.Writer) (int, error) {
		exit, err := c.settings.Runner.RunOffline(ctx, job, sandbox.Cmd{Args: args, Stdout: stdout, Stderr: stderr})
		return exit.Code, err
	}
}

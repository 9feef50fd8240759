package session

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/paddock-app/paddock/internal/confine/purge"
	"github.com/paddock-app/paddock/internal/confine/secret"
	"github.com/paddock-app/paddock/internal/git/workspace"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/run/depcache"
	"github.com/paddock-app/paddock/internal/run/runner"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/tokens"
)

// setupCache is a session's own copy of its repository's dependency cache. A nil one is that of a
// session which has no set-up.
type setupCache struct {
	workspace string
	cache     *depcache.Cache
	secrets   *secret.Set
	record    workspace.CacheUse
}

func needsSetup(job *runner.Job) bool {
	return len(job.Role.Setup) > 0 || job.Workspace.Needs != (workspace.Needs{})
}

// attachCache gives the job its set-up, if it needs any, with a copy of the cache.
func attachCache(ctx context.Context, c scope, mirror *workspace.Mirror, job *runner.Job) (*setupCache, error) {
	if !needsSetup(job) {
		return nil, nil
	}
	s := c.lease.Session
	key, err := cacheKey(s, job.Role)
	if err != nil {
		return nil, err
	}
	sc := &setupCache{workspace: c.dir.workspace(), cache: c.worker.caches().Cache(s.Repo.ID, key), secrets: c.secrets}
	sc.cache.Commit = s.Run.Checkout.Start
	sc.cache.InHistory = func(commit string) bool { return mirror.InHistory(ctx, c.clone(s), commit) }
	if err := sc.restore(ctx); err != nil {
		return nil, err
	}
	job.Agent.Setup = &runner.Setup{Mirror: mirror, Clone: c.clone(s), Log: io.Discard}
	return sc, nil
}

// attachSetup is [attachCache] for a turn, whose set-up has a log and may write the cache.
func attachSetup(ctx context.Context, c scope, mirror *workspace.Mirror, job *runner.Job, logs *logs, from past) (*setupCache, error) {
	s := c.lease.Session
	if from.here && needsSetup(job) {
		job.Agent.Setup = &runner.Setup{Earlier: new(s.Run.Setup)}
		return nil, nil
	}
	sc, err := attachCache(ctx, c, mirror, job)
	if sc == nil {
		return nil, err
	}
	if job.Agent.Setup.Log, err = logs.create(record.SetupStream); err != nil {
		return nil, err
	}
	// Only the default branch's code may write the cache: an issue's session, before anything is pushed to its branch.
	if checkout := s.Run.Checkout; !s.Subject.Pull && checkout.Start == checkout.BaseCommit && from.bundle == "" {
		sc.record.Writable, job.Agent.Setup.Ready = true, sc.save
	}
	return sc, nil
}

func (w *Worker) caches() depcache.Store {
	return depcache.Store{Dir: w.Settings.CacheDir, Limits: depcache.DefaultLimits()}
}

// cacheKey is all that decides what set-up runs and what it can read. Sessions that differ in any of it share nothing.
func cacheKey(s *record.Session, role roles.Role) ([]byte, error) {
	same := roles.Role{
		Setup: role.Setup, Env: role.Env, ReadRepos: role.ReadRepos, Credentials: role.Credentials,
		MCP: role.MCP, Skills: role.Skills, Sandbox: role.Sandbox, Permissions: tokens.Permissions{},
	}
	for name := range role.Permissions {
		same.Permissions[name] = tokens.Read
	}
	same.Sandbox.Reason = ""
	settings, err := json.Marshal(same)
	if err != nil {
		return nil, err
	}
	build, err := json.Marshal(s.Run.Build)
	// The installation is part of the key, since a transferred repository keeps its id.
	return fmt.Appendf(nil, "%d %s %s", s.Installation, settings, build), err
}

// restore leaves an empty directory in place of a cache that cannot be read.
func (sc *setupCache) restore(ctx context.Context) error {
	dir := filepath.Join(sc.workspace, workspace.CacheDir)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	err := sc.inCache(func(dir *os.Root) (err error) {
		sc.record.RestoredBytes, err = sc.cache.Restore(ctx, dir)
		return err
	})
	if err == nil {
		return nil
	}
	sc.record.Trouble = sc.secrets.Redact(err.Error())
	return errors.Join(ctx.Err(), purge.Tree(dir), os.Mkdir(dir, 0o755))
}

func (sc *setupCache) save(ctx context.Context) {
	err := sc.inCache(func(dir *os.Root) (err error) {
		sc.record.Saved, err = sc.cache.Save(ctx, dir)
		return err
	})
	if err != nil {
		sc.record.Trouble = sc.secrets.Redact("save the cache: " + err.Error())
	}
}

// inCache calls do with the cache's directory, following no link out of the workspace.
func (sc *setupCache) inCache(do func(*os.Root) error) error {
	tree, err := os.OpenRoot(sc.workspace)
	if err != nil {
		return err
	}
	defer tree.Close()
	dir, err := tree.OpenRoot(workspace.CacheDir)
	if err != nil {
		return err
	}
	defer dir.Close()
	return do(dir)
}

func (sc *setupCache) use() workspace.CacheUse {
	if sc == nil {
		return workspace.CacheUse{}
	}
	return sc.record
}

package session

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/paddock-app/paddock/internal/depcache"
	"github.com/paddock-app/paddock/internal/purge"
	"github.com/paddock-app/paddock/internal/runner"
	"github.com/paddock-app/paddock/internal/store"
	"github.com/paddock-app/paddock/internal/workspace"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/tokens"
)

// readRepos returns those of the role's read_repos that the session gets. A token is asked for by a
// name without its owner, so another account's repository would be taken for this one's.
func (s *session) readRepos(role roles.Role) []string {
	if s.Run.Place.Fork {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(role.ReadRepos), func(repo string) bool {
		owner, _, _ := strings.Cut(repo, "/")
		return !strings.EqualFold(owner, s.Repo.Owner) || strings.EqualFold(repo, s.Repo.FullName())
	})
}

// lendReadTokens gives the job a token for each of its read_repos, which is minted when it is first
// needed. The caller must call revoke.
func (s *session) lendReadTokens(job *runner.Job) (revoke func(context.Context)) {
	var mu sync.Mutex
	used := map[string]*tokens.Lease{}
	job.GitHub.ReadRepos = map[string]func(context.Context) (string, error){}
	for _, repo := range job.Role.ReadRepos {
		_, name, _ := strings.Cut(repo, "/")
		lease := s.host.Hub.Lease(tokens.Scope{Installation: s.Installation, RepoName: name, Permissions: tokens.Permissions{tokens.Contents: tokens.Read}})
		job.GitHub.ReadRepos[repo] = func(ctx context.Context) (string, error) {
			// A token whose answer nobody waits for could not be revoked.
			ctx, stop := context.WithTimeout(context.WithoutCancel(ctx), revokeTime)
			defer stop()
			token, err := lease.Token(ctx)
			if err != nil {
				return "", fmt.Errorf("read_repos: %s: %w", repo, err)
			}
			mu.Lock()
			defer mu.Unlock()
			used[repo] = lease
			return token, nil
		}
	}
	return func(ctx context.Context) {
		mu.Lock()
		defer mu.Unlock()
		for _, repo := range slices.Sorted(maps.Keys(used)) {
			if !slices.Contains(s.Run.Token.ReadRepos, repo) {
				s.Run.Token.ReadRepos = append(s.Run.Token.ReadRepos, repo)
			}
			s.Run.Token.Issued++
			s.revoke(ctx, used[repo])
		}
	}
}

// setup is a session's side of making its clone ready: the log and the cache.
type setup struct {
	session *session
	log     io.WriteCloser
	cache   *depcache.Cache
	use     workspace.CacheUse
}

// beginSetup gives the job its set-up, if it needs any, and its own copy of the cache. The caller must call end.
func (s *session) beginSetup(ctx, held context.Context, job *runner.Job) (_ *setup, err error) {
	u := &setup{session: s}
	if len(job.Role.Setup) == 0 && job.Needs == (workspace.Needs{}) {
		return u, nil
	}
	key, err := s.cacheKey(job.Role)
	if err != nil {
		return nil, err
	}
	u.cache = s.host.caches().Cache(s.Repo.ID, key)
	if err := u.restore(ctx); err != nil {
		return nil, err
	}
	if u.log, err = s.record(held, store.Setup); err != nil {
		return nil, err
	}
	job.Setup = &runner.Setup{Mirror: s.mirror, Clone: s.clone(), Log: u.log}
	// An issue's base is the default branch, and its own branch has left that once anything is pushed to it.
	if place := s.Run.Place; !s.Subject.Pull && place.Start == place.BaseCommit {
		u.use.Writable, job.Setup.Ready = true, u.save
	}
	return u, nil
}

func (h *Host) caches() depcache.Shelf {
	return depcache.Shelf{Dir: h.Config.CacheDir(), Limits: depcache.DefaultLimits()}
}

// cacheKey is all that decides what set-up runs and what it can read. Sessions that differ in any of it share nothing.
func (s *session) cacheKey(role roles.Role) ([]byte, error) {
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
	// A repository that is transferred keeps its id.
	return fmt.Appendf(nil, "%d %s %s", s.Installation, settings, build), err
}

// restore leaves an empty directory in place of a cache that cannot be read.
func (u *setup) restore(ctx context.Context) error {
	dir := filepath.Join(u.session.dir.workspace(), workspace.CacheDir)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	err := u.inCache(func(dir *os.Root) (err error) {
		u.use.RestoredBytes, err = u.cache.Restore(ctx, dir)
		return err
	})
	if err == nil {
		return nil
	}
	u.use.Trouble = u.session.secrets.Redact(err.Error())
	return errors.Join(ctx.Err(), purge.Tree(dir), os.Mkdir(dir, 0o755))
}

func (u *setup) save(ctx context.Context) {
	err := u.inCache(func(dir *os.Root) (err error) {
		u.use.Saved, err = u.cache.Save(ctx, dir)
		return err
	})
	if err != nil {
		u.use.Trouble = u.session.secrets.Redact("save the cache: " + err.Error())
	}
}

// inCache follows no link out of the workspace.
func (u *setup) inCache(do func(*os.Root) error) error {
	tree, err := os.OpenRoot(u.session.dir.workspace())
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

// end records how set-up went.
func (u *setup) end(record workspace.Preparation) error {
	record.Cache = u.use
	u.session.Run.Setup = record
	if u.log == nil {
		return nil
	}
	return u.log.Close()
}

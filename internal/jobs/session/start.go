package session

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/paddock-app/paddock/internal/confine/purge"
	"github.com/paddock-app/paddock/internal/git/workspace"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/run/prepared"
	"github.com/paddock-app/paddock/internal/run/runner"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/sandbox"
	"github.com/paddock-app/paddock/tokens"
)

// start makes a new workspace: of the prepared one if that will do, and otherwise of a fresh checkout and
// a copy of the prepared one's cache.
type start struct {
	scope
	session *record.Session
	mirror  *workspace.Mirror
	loan    *workspace.Loan
	needs   workspace.Needs
	key     prepared.Key
	// toolchain is empty for a role without set-up.
	toolchain string
	// earlier is the prepared workspace, if the session may have it. adopted says that its own was made of that.
	earlier *prepared.Workspace
	adopted bool
	// saver is nil unless the workspace is to be saved.
	saver *saver
	use   workspace.CacheUse
}

func needsSetup(role roles.Role, needs workspace.Needs) bool {
	return len(role.Setup) > 0 || needs != (workspace.Needs{})
}

// keyOf holds all that decides what set-up runs and what it can read. Sessions that differ in any of it share nothing.
func (c scope) keyOf(s *record.Session) (prepared.Key, error) {
	role, err := grantedRole(s.Request, s.Run.Checkout, c.settings.Roles.Ceiling())
	if err != nil {
		return prepared.Key{}, err
	}
	same := roles.Role{
		Setup: role.Setup, Path: role.Path, Services: role.Services, Shell: role.Shell, Env: role.Env, ReadRepos: role.ReadRepos,
		Credentials: role.Credentials, MCP: role.MCP, Skills: role.Skills, Sandbox: role.Sandbox, Permissions: tokens.Permissions{},
	}
	for name := range role.Permissions {
		same.Permissions[name] = tokens.Read
	}
	same.Sandbox.Reason = ""
	// The installation is part of it, since a transferred repository keeps its id.
	reach, err := json.Marshal([]any{same, s.Run.Build, append([]string{}, s.Run.Token.Withheld...), s.Installation, c.repo.Remote().URL, c.worker.commonPath()})
	return prepared.Key{RepositoryID: s.Repo.ID, Reach: reach}, err
}

func newStart(ctx context.Context, c scope, s *record.Session, mirror *workspace.Mirror, loan *workspace.Loan) (st *start, err error) {
	st = &start{scope: c, session: s, mirror: mirror, loan: loan}
	if st.key, err = c.keyOf(s); err != nil {
		return nil, err
	}
	if len(s.Role.Setup) > 0 && runner.PerSession(s.Role) == "" {
		st.toolchain = c.settings.Runner.Toolchain(ctx, s.Role, s.Run.Build)
		if err := os.WriteFile(c.dir.path(movedName), nil, 0o600); err != nil {
			return nil, err
		}
		loan.At = c.worker.commonPath()
	}
	return st, nil
}

// fill gives the workspace its files. Trouble with the prepared workspace is noted, and is no error.
func (st *start) fill(ctx context.Context, saved *workspace.Saved) error {
	defer os.Remove(st.dir.path(heldName))
	if st.findUsable(ctx) && saved == nil {
		err := st.adopt(ctx)
		if st.adopted = err == nil; st.adopted {
			return nil
		}
		if err := st.abandon(ctx, err, st.loan.Dir); err != nil {
			return err
		}
	}
	return st.checkOut(ctx, saved)
}

// findUsable holds the prepared workspace, and reports whether set-up need not run again.
func (st *start) findUsable(ctx context.Context) bool {
	store := st.worker.prepared()
	found, err := store.Hold(st.key, st.dir.path(heldName))
	if err != nil {
		st.noteTrouble("restore", err)
	}
	if found == nil || err != nil {
		return false
	}
	// A commit that has been purged must not come back, nor stay on disk.
	if !st.loan.Has(ctx, found.Commit) {
		if st.use.Writable {
			_ = store.Drop(st.key) // No session gets it, and it goes with age.
		}
		return false
	}
	st.earlier = found
	var changes []workspace.Difference
	if found.CacheOnly == "" {
		if changes, err = st.loan.DifferencesFrom(ctx, found.Commit); err != nil {
			st.noteTrouble("restore", err)
			return false
		}
	}
	st.use.Stale = st.secrets.Redact(found.Stale(st.toolchain, changes))
	// Without set-up, a checkout is quicker than a copy.
	return st.use.Stale == "" && (len(found.Steps) > 0 || st.takesOverlay(ctx))
}

func (st *start) takesOverlay(ctx context.Context) bool {
	return st.earlier.Overlay && runner.TakesOverlay(st.session.Role) && sandbox.HasOverlay(ctx) == nil
}

func (st *start) adopt(ctx context.Context) error {
	held, overlay := st.dir.path(heldName), st.takesOverlay(ctx)
	var err error
	if !overlay {
		err = st.restore(ctx, ".")
	}
	if err = cmp.Or(err, st.loan.Adopt(held, st.earlier.GitConfig)); err == nil && overlay {
		err = os.Rename(held, st.dir.path(lowerName))
	}
	if err == nil {
		st.needs, st.use.Reused, st.use.RanAt = st.earlier.Needs, st.earlier.Commit, st.earlier.Saved
	}
	return err
}

// restore copies a directory of the prepared workspace.
func (st *start) restore(ctx context.Context, sub string) error {
	if err := os.MkdirAll(st.loan.Dir, 0o755); err != nil {
		return err
	}
	ctx, stop := workspace.Quota{Bytes: st.loan.MaxBytes}.Watch(ctx, st.loan.Dir)
	defer stop()
	return prepared.Copy(ctx, st.dir.path(heldName), st.loan.Dir, sub, nil)
}

// abandon goes on without the prepared workspace, and removes what was made of it.
func (st *start) abandon(ctx context.Context, cause error, dir string) error {
	st.earlier = nil
	st.noteTrouble("restore", cause)
	return errors.Join(ctx.Err(), purge.Tree(dir))
}

func (st *start) noteTrouble(verb string, err error) {
	st.use.Trouble = st.secrets.Redact(fmt.Sprintf("%s the cache: %v", verb, err))
}

// checkOut makes a workspace that is still to be set up.
func (st *start) checkOut(ctx context.Context, saved *workspace.Saved) (err error) {
	if err := st.loan.CheckOut(ctx, saved); err != nil {
		return err
	}
	if st.needs, err = st.loan.Needs(ctx); err != nil {
		return err
	}
	role := st.session.Role
	if !needsSetup(role, st.needs) {
		large := prepared.Size{Files: st.loan.Files()}.WorthOverlay()
		if st.use.Writable && large && runner.PerSession(role) == "" && runner.TakesOverlay(role) && sandbox.HasOverlay(ctx) == nil {
			st.saver = &saver{start: st, since: time.Now()}
		}
		return nil
	}
	cache := filepath.Join(st.loan.Dir, workspace.CacheDir)
	if st.earlier != nil && st.earlier.Cache.Files > 0 {
		if err := st.restore(ctx, workspace.CacheDir); err == nil {
			st.use.RestoredBytes = st.earlier.Cache.Bytes
		} else if err := st.abandon(ctx, err, cache); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(cache, 0o755); err != nil || !st.use.Writable {
		return err
	}
	st.saver, err = newSaver(st)
	return err
}

// setup returns what is left for the runner to do.
func (st *start) setup() *runner.Setup {
	setup := &runner.Setup{Mirror: st.mirror, Clone: st.loan.Clone, Log: io.Discard}
	switch {
	case st.adopted:
		setup.Adopted = &runner.Prepared{Commit: st.earlier.Commit, Steps: st.earlier.Steps, LeftOut: st.earlier.LeftOut}
	case st.saver != nil:
		setup.Saver = st.saver
	}
	return setup
}

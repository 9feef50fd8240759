package session

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/rs/zerolog"

	"github.com/paddock-app/paddock/internal/git/workspace"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/run/prepared"
	"github.com/paddock-app/paddock/internal/store"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/webhook"
)

// refreshPrefix begins the name of a refresh's directory, which lies among the sessions'.
const refreshPrefix = "refresh-"

// PreparedRoles returns those for which this worker has a whole prepared workspace of a repository.
func (w *Worker) PreparedRoles(repoID int64) []string { return w.prepared().Roles(repoID) }

// Refresh prepares a role's workspace again at the default branch's head, unless the one that there is still
// serves. It makes none that no session has asked for. Calls must not overlap.
func (w *Worker) Refresh(ctx context.Context, installation int64, repo webhook.Repo, roleName string) (err error) {
	if served, err := w.Enrolment.Serves(ctx, installation, repo); err != nil || !served {
		return err
	}
	// It is a session that is never stored, and has no agent.
	s := &record.Session{ID: refreshPrefix + strings.ToLower(rand.Text()[:12])}
	s.Installation, s.Repo = installation, repo
	p := preparer{w.open(&store.Lease{Session: s})}
	defer p.repo.Close(ctx)
	defer func() { err = errors.Join(err, p.dir.remove()) }()
	if found, err := p.describeRefresh(ctx, roleName); err != nil || !found {
		return err
	}
	st, err := p.startRefresh(ctx)
	if st == nil || err != nil {
		return err
	}
	role, err := readOnlyRole(s, p.settings.Roles.Ceiling())
	if err != nil {
		return err
	}
	held := newTurnTokens(w.GitHub, s, role)
	defer held.revoke(ctx)
	bot, err := p.repo.People().BotIdentity(ctx)
	if err != nil {
		return err
	}
	job := p.job(s, st.mirror)
	s.Run.Bot, role.Verify = record.Author(bot), nil
	job.Role, job.Agent.Setup, job.GitHub = role, st.setup(), held.access(s, p.repo.Pacer())
	ran, err := p.settings.Runner.Verify(ctx, job)
	if err == nil && len(ran.Commands) > 0 {
		err = fmt.Errorf("the setup command %.100q failed: %s", ran.Commands[0].Name, ran.Commands[0].Failure)
	}
	if st.use.Saved {
		zerolog.Ctx(ctx).Info().Str("repo", repo.FullName()).Str("role", roleName).Str("commit", st.loan.Start).Msg("workspace prepared")
	}
	return err
}

// describeRefresh fills in the session as one on a new issue would be now, and reports whether there could be one.
func (p preparer) describeRefresh(ctx context.Context, roleName string) (bool, error) {
	s := p.lease.Session
	role, err := p.currentRole(ctx, roleName)
	if _, broken := errors.AsType[roles.Problems](err); broken || record.Classify(err) == record.Cancelled {
		return false, nil
	} else if err != nil {
		return false, err
	}
	s.Role = role
	live, err := p.repo.Current(ctx)
	if err != nil {
		return false, err
	}
	base, err := p.repo.Branches().Get(ctx, live.DefaultBranch)
	if err != nil || base.Head == "" {
		return false, err
	}
	s.Run.Checkout = record.Checkout{Branch: "paddock/" + s.ID, Start: base.Head, Base: live.DefaultBranch, BaseCommit: base.Head}
	if role, err = grantedRole(s.Request, s.Run.Checkout, p.settings.Roles.Ceiling()); err != nil {
		return false, err
	}
	if s.Run.Token.Withheld, err = p.withholdPrivate(ctx, &role); err != nil {
		return false, err
	}
	s.Run.Build, err = p.readBuild(ctx)
	return err == nil, err
}

// startRefresh returns a fresh checkout that is to be saved, or nil if none is needed.
func (p preparer) startRefresh(ctx context.Context) (*start, error) {
	s := p.lease.Session
	if err := p.dir.reset(); err != nil {
		return nil, err
	}
	if key, err := p.keyOf(s); err != nil || !p.worker.prepared().Has(key) {
		return nil, err
	}
	mirror, err := openMirror(ctx, p.scope)
	if err == nil {
		err = p.fetch(ctx, mirror, s.Run.Checkout)
	}
	var loan *workspace.Loan
	if err == nil {
		loan, err = mirror.Lend(ctx, p.clone(s))
	}
	if err != nil {
		return nil, err
	}
	st, err := newStart(ctx, p.scope, s, mirror, loan)
	if err != nil {
		return nil, err
	}
	st.use.Writable = true
	if st.findUsable(ctx) || st.earlier != nil && st.earlier.CacheOnly != "" {
		return nil, nil
	}
	if err := errors.Join(st.checkOut(ctx, nil), os.RemoveAll(p.dir.path(heldName))); err != nil || st.saver == nil {
		return nil, err
	}
	s.Run.Needs = st.needs
	return st, nil
}

// RemoveRefreshes removes what a refresh left when its process was killed. None may be running.
func (w *Worker) RemoveRefreshes() error {
	entries, err := os.ReadDir(w.Settings.SessionsDir)
	errs := []error{ignoreAbsent(err)}
	for _, entry := range entries {
		if id, found := strings.CutPrefix(entry.Name(), refreshPrefix); found && sessionID.MatchString(id) {
			errs = append(errs, w.directory(entry.Name()).remove())
		}
	}
	return errors.Join(errs...)
}

func (w *Worker) prepared() prepared.Store {
	return prepared.Store{Records: w.Settings.CacheDir, Trees: w.Settings.PreparedDir, Links: w.links, Limits: prepared.DefaultLimits()}
}

// links returns every path from which a session or a refresh may lead to a prepared workspace.
func (w *Worker) links() (links []string, _ error) {
	entries, err := os.ReadDir(w.Settings.SessionsDir)
	for _, entry := range entries {
		for _, dir := range []directory{w.directory(entry.Name()), w.directory(entry.Name()).verification()} {
			links = append(links, dir.path(heldName), dir.path(lowerName))
		}
	}
	return links, ignoreAbsent(err)
}

// Prune removes the prepared workspaces that are due, and that no session has.
func (w *Worker) Prune() error { return w.prepared().Prune() }

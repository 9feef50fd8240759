package session

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/paddock-app/paddock/internal/confine/purge"
	"github.com/paddock-app/paddock/internal/git/workspace"
	"github.com/paddock-app/paddock/internal/github"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/run/runner"
	"github.com/paddock-app/paddock/internal/text/prompt"
	"github.com/paddock-app/paddock/sandbox"
	"github.com/paddock-app/paddock/tokens"
)

const notServed = "Paddock no longer serves this repository"

// preparer does the step [record.Prepare].
type preparer struct{ scope }

// prepare returns a turn that the caller must run or close.
func (p preparer) prepare(ctx context.Context) (*turn, error) {
	s := p.lease.Session
	// The budget comes first, so that waiting for it asks nothing of GitHub.
	allowance, err := reserve(ctx, p.lease, p.settings, p.worker.Settings.BudgetRetry)
	if record.Classify(err) == record.Wait && s.Run.Checkout == (record.Checkout{}) {
		p.announceQueued(ctx)
	}
	if err == nil {
		err = p.refreshRole(ctx)
	}
	if err != nil {
		return nil, err
	}
	early := mintEarly(ctx, p.worker.GitHub, s)
	defer early.discard(ctx)
	snapshot, release := p.repo.Snapshot(ctx, likelyReads(s)...)
	defer release()
	p.repo = snapshot
	checkout, err := locate(ctx, p.repo, s)
	if err != nil {
		return nil, err
	}
	from, err := p.findPast(ctx, checkout)
	if err == nil && from.here {
		err = p.salvageConversation()
	}
	if err != nil {
		return nil, err
	}
	checkout = from.checkout
	// With the checkout recorded, a failure from here on can be shown in a check run on its commit.
	record.Apply(s, record.Located{Checkout: checkout})
	role, err := grantedRole(s.Request, checkout, p.settings.Roles.Ceiling())
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(allowance.spent, requireMeter(s, p.settings, p.settings.Runner.Metering(role))); err != nil {
		return nil, err
	}
	if s.Role.Permissions.Allows(tokens.Contents, tokens.Write) && !checkout.Fork {
		if err := checkPushable(ctx, p.repo, checkout); err != nil {
			return nil, err
		}
	}
	withheld, err := p.withholdPrivate(ctx, &role)
	if err != nil {
		return nil, err
	}
	build, err := p.readBuild(ctx)
	if err != nil {
		return nil, err
	}
	mirror, err := openMirror(ctx, p.scope)
	if err != nil {
		return nil, err
	}
	record.Apply(s, record.Preparing{At: time.Now(), Work: from.work, Bundle: from.bundle, Checkout: checkout, Build: build, Permissions: role.Permissions, Withheld: withheld})
	found, err := p.gather(ctx, mirror, from)
	if err != nil {
		if !from.here {
			_ = p.dir.remove() // It may be what has filled the disk. If this fails, so will the next try, and say why.
		}
		return nil, err
	}
	record.Apply(s, found.prepared)
	if s.MayPush() {
		record.Apply(s, found.ci)
	}
	grants := grantsOf(s, role)
	role.Permissions, found.prompt.Approval = s.Run.Token.Permissions, approval(s)
	p.repo = snapshot.Live()
	t, err := newTurn(ctx, p.scope, mirror, role, allowance, found.prompt, early)
	if err == nil {
		t.past, t.grants, t.start = from, grants, found.start
	}
	return t, err
}

// refreshRole gives a session that has waited its role as it is now. Whatever the operator or
// the repository has taken away meanwhile must not come back through the queue.
func (p preparer) refreshRole(ctx context.Context) error {
	s := p.lease.Session
	switch served, err := p.worker.Enrolment.Serves(ctx, s.Installation, s.Repo); {
	case err != nil:
		return err
	case !served:
		return record.Errorf(record.Cancelled, notServed)
	}
	if !p.lease.Waited() && p.settings.Roles.AllowsMode(s.Role.Sandbox.Mode) {
		return nil
	}
	role, err := p.currentRole(ctx, s.Role.Name)
	if err != nil {
		return err
	}
	// A further turn's changes would not be collected, and the earlier ones would be pushed without them.
	if s.Run.Work.State != record.NoWork && !role.Permissions.Allows(tokens.Contents, tokens.Write) {
		return record.Errorf(record.Cancelled, "the role may no longer push")
	}
	leasedFor := s.Role.Sandbox.Mode
	record.Apply(s, record.RoleChanged{Role: role})
	if err := p.lease.SaveRole(); err != nil {
		return err
	}
	if role.Sandbox.Mode == leasedFor {
		return nil
	}
	return record.WaitFor(0, "the role has another mode now, which may be for another worker")
}

// readBuild returns how to build the role's image, if it has one to build. The definition comes from
// the default branch, whatever the session works on.
func (p preparer) readBuild(ctx context.Context) (*sandbox.Build, error) {
	role := p.lease.Session.Role
	path := runner.DefinitionPath(role)
	if path == "" {
		return nil, nil
	}
	data, found, err := p.repo.Contents().File(ctx, path, "")
	switch {
	case errors.Is(err, github.ErrNotAFile):
		return nil, record.As(record.Permanent, err)
	case err != nil:
		return nil, err
	case !found:
		return nil, record.Errorf(record.Permanent, "the role's sandbox.build needs %s on the default branch; add it there, or set sandbox.image", path)
	}
	build, err := p.settings.Runner.ParseBuild(role, data)
	if err != nil {
		return nil, record.As(record.Permanent, err)
	}
	return build, nil
}

// gathered is what a turn needs of GitHub and the mirror.
type gathered struct {
	prepared record.Prepared
	start    *start
	ci       record.CIForeseen
	prompt   prompt.Session
}

// gather announces the session, makes its workspace, and reads its workflows and its prompt, side by side.
func (p preparer) gather(ctx context.Context, mirror *workspace.Mirror, from past) (found gathered, err error) {
	s := *p.lease.Session // The announcement changes the original.
	var parts errgroup.Group
	parts.Go(func() error {
		p.announce(ctx, record.Running)
		return nil
	})
	parts.Go(func() (err error) {
		if err := p.fetch(ctx, mirror, s.Run.Checkout); err != nil {
			return err
		}
		if s.MayPush() {
			parts.Go(func() (err error) {
				found.ci, err = p.foreseeCI(ctx, mirror, &s)
				return err
			})
		}
		found.prepared.Needs = s.Run.Needs
		if found.prepared.Workspace, found.start, err = p.checkOut(ctx, mirror, &s, from); found.start != nil {
			found.prepared.Needs = found.start.needs
		}
		return err
	})
	parts.Go(func() error {
		bot, err := p.repo.People().BotIdentity(ctx)
		if err == nil {
			found.prepared.Bot = record.Author(bot)
			found.prompt, err = draftPrompt(ctx, p.repo, &s, bot.Name)
		}
		if err == nil {
			err = quoteVerification(ctx, p.worker.Store, &s, &found.prompt)
		}
		return err
	})
	err = parts.Wait()
	return found, err
}

func (p preparer) fetch(ctx context.Context, mirror *workspace.Mirror, checkout record.Checkout) error {
	for _, commit := range slices.Compact([]string{checkout.BaseCommit, checkout.Start}) {
		if err := mirror.FetchCommit(ctx, p.repo.Remote(), commit); err != nil {
			return err
		}
	}
	return nil
}

// checkOut makes the turn's workspace ready, and returns its name. Its start is nil if the workspace is not new.
func (p preparer) checkOut(ctx context.Context, mirror *workspace.Mirror, s *record.Session, from past) (string, *start, error) {
	if from.here {
		if p.dir.marked(lowerName) && !runner.TakesOverlay(s.Role) {
			return "", nil, record.Errorf(record.Permanent, "the role's sandbox has changed, and cannot use the session's workspace; start the role again")
		}
		_ = p.clone(s).Unlock() // The agent may have removed the clone.
		return s.Run.Work.Workspace, nil, errors.Join(purge.Tree(p.dir.temp()), os.MkdirAll(p.dir.temp(), 0o700))
	}
	if err := p.dir.reset(); err != nil {
		return "", nil, err
	}
	var saved *workspace.Saved
	if streams := p.worker.Store.Streams; from.bundle != "" {
		saved = &workspace.Saved{Bundle: streams.Read(ctx, from.bundle, record.BundleStream), LFS: streams.Read(ctx, from.bundle, record.LFSStream)}
	}
	loan, err := mirror.Lend(ctx, p.clone(s))
	if err != nil {
		return "", nil, err
	}
	st, err := newStart(ctx, p.scope, s, mirror, loan)
	if err != nil {
		return "", nil, err
	}
	// Only the default branch's code may be saved: an issue's session, before anything is pushed to its branch.
	st.use.Writable = !s.Subject.Pull && loan.Start == loan.BaseCommit && saved == nil
	if err := st.fill(ctx, saved); err != nil {
		return "", nil, err
	}
	name, err := p.dir.name()
	return name, st, err
}

package publish

import (
	"context"
	"fmt"
	"slices"

	"github.com/paddock-app/paddock/internal/github"
	"github.com/paddock-app/paddock/internal/jobs/subject"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/tokens"
)

// target is where a session's work goes: its subject, its branch and its base. Any of them may have
// changed since the session began, and the event that says so may be late or lost.
type target struct {
	scope
	// baseConfirmed spares a second look under the same lease.
	baseConfirmed bool
}

// likelyReads are those that usually come before a push. A wrong guess costs a request, and no more.
func likelyReads(s *record.Session) []github.Read {
	number, checkout := s.Subject.Number, s.Run.Checkout
	reads := []github.Read{
		func(ctx context.Context, r *github.Repo) { _, _ = r.Issues().Get(ctx, number) },
		func(ctx context.Context, r *github.Repo) { _, _ = r.Current(ctx) },
		func(ctx context.Context, r *github.Repo) { _, _ = r.Rulesets().Rules(ctx, checkout.Base) },
		func(ctx context.Context, r *github.Repo) { _, _ = r.Rulesets().Rules(ctx, checkout.Branch) },
	}
	if checkout.Pull != 0 {
		return append(reads, func(ctx context.Context, r *github.Repo) { _, _ = r.Pulls().Get(ctx, checkout.Pull) })
	}
	return append(reads,
		func(ctx context.Context, r *github.Repo) { _, _ = r.Branches().Get(ctx, checkout.Base) },
		func(ctx context.Context, r *github.Repo) { _, _ = r.Pulls().From(ctx, checkout.Branch) })
}

// confirm comes before a push. It gives the session its present base, cancels it if its work is no
// longer wanted, or returns why the work cannot go where it was meant to.
func (t *target) confirm(ctx context.Context) error {
	s := t.lease.Session
	if err := t.repo.Require(ctx, tokens.Contents); err != nil {
		return err
	}
	if !s.Outputs.Forced {
		if err := t.requireBranch(ctx); err != nil {
			return err
		}
		if err := t.cancelIfUnwanted(ctx); err != nil || s.CancelReason != "" {
			return err
		}
	}
	if s.Run.Checkout.Pull == 0 {
		// A branch without its pull request would only start CI.
		if err := t.repo.Require(ctx, tokens.PullRequests); err != nil {
			return err
		}
		return t.confirmBase(ctx)
	}
	pull, err := t.repo.Pulls().Get(ctx, s.Run.Checkout.Pull)
	if err != nil {
		return fmt.Errorf("look up the pull request: %w", err)
	}
	// An earlier try may have pushed in time, which opening the pull request finds out.
	if !pull.Open() && !s.Outputs.Forced && !s.Outputs.Push.Intended {
		return pullEnded(pull, "while the session ran")
	}
	record.Apply(s, record.Retargeted{Base: pull.Base.Branch})
	return nil
}

func pullEnded(pull github.Pull, when string) error {
	how := "closed"
	if pull.Merged {
		how = "merged"
	}
	return record.Errorf(record.Permanent, "pull request #%d was %s %s", pull.Number, how, when)
}

// requireBranch keeps a push from bringing back a branch that somebody has merged or given up.
func (t *target) requireBranch(ctx context.Context) error {
	checkout := t.lease.Session.Run.Checkout
	if checkout.Pull == 0 {
		return nil
	}
	branch, err := t.repo.Branches().Get(ctx, checkout.Branch)
	switch {
	case err != nil || branch.Head != "":
		return err
	case branch.RenamedTo != "":
		return record.Errorf(record.Permanent, "the pull request's branch was renamed to %s while the session ran", branch.RenamedTo)
	default:
		return record.Errorf(record.Permanent, "the pull request's branch was deleted while the session ran")
	}
}

// cancelIfUnwanted does what the subject's event would have done. Labels do not count: another
// session that the same label started may have taken it off.
func (t *target) cancelIfUnwanted(ctx context.Context) error {
	s := t.lease.Session
	state, err := subject.Read(ctx, t.repo, s.Subject.Number)
	if err != nil {
		return err
	}
	if reason := state.WhyUnwanted(record.Trigger{Subject: s.Subject, Carrier: s.Carrier}); reason != "" {
		return t.cancel(ctx, reason)
	}
	return nil
}

// confirmBase finds the base for a pull request that has yet to be opened. It must still have the commit
// that the work began from, or the pull request would bring back what was taken off it.
func (t *target) confirmBase(ctx context.Context) error {
	if t.baseConfirmed {
		return nil
	}
	s := t.lease.Session
	checkout := s.Run.Checkout
	names := []string{checkout.Base}
	if !s.Subject.Pull { // Only a pull request into the default branch closes its issue.
		live, err := t.repo.Current(ctx)
		if err != nil {
			return fmt.Errorf("look up the repository: %w", err)
		}
		names = slices.Compact([]string{live.DefaultBranch, checkout.Base})
	}
	var rewritten string
	for i := 0; i < len(names); i++ {
		branch, err := t.repo.Branches().Get(ctx, names[i])
		if err != nil {
			return err
		}
		if branch.RenamedTo != "" && !slices.Contains(names, branch.RenamedTo) {
			names = append(names, branch.RenamedTo)
		}
		if branch.Head == "" {
			continue
		}
		if has, err := t.repo.Branches().Contains(ctx, branch.Head, checkout.BaseCommit); err != nil {
			return err
		} else if has {
			record.Apply(s, record.Retargeted{Base: names[i]})
			t.baseConfirmed = true
			return nil
		}
		rewritten = names[i]
	}
	if rewritten != "" {
		return record.Errorf(record.Permanent, "the work began from commit %.12s, which the base branch %s no longer has, as after a force-push; "+
			"a pull request would bring it back, so run the role again", checkout.BaseCommit, rewritten)
	}
	return record.Errorf(record.Permanent, "the base branch %s was deleted while the session ran", checkout.Base)
}

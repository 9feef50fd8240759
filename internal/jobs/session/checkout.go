package session

import (
	"cmp"
	"context"
	"fmt"

	"github.com/paddock-app/paddock/internal/github"
	"github.com/paddock-app/paddock/internal/record"
)

// locate finds the session's branch and commits as the repository has them now.
func locate(ctx context.Context, repo *github.Repo, s *record.Session) (record.Checkout, error) {
	if s.Subject.Pull {
		return locatePull(ctx, repo, s)
	}
	return locateIssue(ctx, repo, s)
}

func locateIssue(ctx context.Context, repo *github.Repo, s *record.Session) (record.Checkout, error) {
	// The event's default branch may be old: a re-run repeats the first trigger.
	live, err := repo.Current(ctx)
	if err != nil {
		return record.Checkout{}, fmt.Errorf("look up the repository: %w", err)
	}
	base, err := repo.Branches().Get(ctx, live.DefaultBranch)
	if err != nil {
		return record.Checkout{}, err
	}
	if base.Head == "" {
		return record.Checkout{}, record.Errorf(record.Permanent, "the repository has no commits; push a first one to %s", live.DefaultBranch)
	}
	return ownBranch(ctx, repo, s.OwnBranch(), live.DefaultBranch, base.Head)
}

func locatePull(ctx context.Context, repo *github.Repo, s *record.Session) (record.Checkout, error) {
	pull, err := repo.Pulls().Get(ctx, s.Subject.Number)
	if err != nil {
		return record.Checkout{}, fmt.Errorf("look up the pull request: %w", err)
	}
	base, err := repo.Branches().Get(ctx, pull.Base.Branch)
	if err != nil {
		return record.Checkout{}, err
	}
	checkout := record.Checkout{
		Branch: pull.Head.Branch,
		Base:   pull.Base.Branch, BaseCommit: cmp.Or(base.Head, pull.Base.SHA),
		Pull: s.Subject.Number, OnHead: true,
	}
	if pull.Head.RepoID != s.Repo.ID {
		// Whoever triggered the session vouched for the commit that they saw, not for a later one.
		checkout.Start = cmp.Or(s.Subject.HeadSHA, pull.Head.SHA)
		checkout.Branch, checkout.Fork = s.OwnBranch(), true
		if checkout.Start == pull.Head.SHA {
			return checkout, nil
		}
		// The mirror may still have a commit that has been purged from GitHub.
		if _, err = repo.Branches().MergeBase(ctx, checkout.BaseCommit, checkout.Start); github.Gone(err) {
			err = record.Errorf(record.Permanent, "GitHub no longer has commit %.12s of the pull request; start the role again on its present head", checkout.Start)
		}
		return checkout, err
	}
	head, err := repo.Branches().Get(ctx, checkout.Branch)
	switch {
	case err != nil:
		return record.Checkout{}, err
	case head.Head == "":
		return record.Checkout{}, record.Errorf(record.Permanent, "the pull request's branch %s has been deleted; restore it and try again", checkout.Branch)
	case checkout.Branch == cmp.Or(pull.Base.DefaultBranch, s.Repo.DefaultBranch):
		return ownBranch(ctx, repo, s.OwnBranch(), checkout.Branch, head.Head)
	}
	if guarded, err := repo.Rulesets().Guarded(ctx, head); err != nil {
		return record.Checkout{}, err
	} else if guarded {
		checkout, err = ownBranch(ctx, repo, s.OwnBranch(), checkout.Branch, head.Head)
		checkout.OnHead = checkout.Start == head.Head
		return checkout, err
	}
	checkout.Start = head.Head
	return checkout, nil
}

// ownBranch puts the session on a branch of Paddock's. It goes on from what an earlier session or
// a person left there, unless that has been merged.
func ownBranch(ctx context.Context, repo *github.Repo, name, base, baseCommit string) (record.Checkout, error) {
	checkout := record.Checkout{Branch: name, Start: baseCommit, Base: base, BaseCommit: baseCommit}
	branch, err := repo.Branches().Get(ctx, checkout.Branch)
	if err != nil || branch.Head == "" {
		return checkout, err
	}
	pulls, err := repo.Pulls().From(ctx, checkout.Branch)
	if err != nil {
		return checkout, err
	}
	checkout.Start, checkout.LacksPull = branch.Head, len(pulls) == 0 && branch.Head != baseCommit
	for _, pull := range pulls {
		if pull.Open() {
			checkout.Pull = pull.Number
			return checkout, nil
		}
	}
	if len(pulls) > 0 && pulls[0].Merged && pulls[0].Head.SHA == branch.Head {
		checkout.Start, checkout.Merged = baseCommit, branch.Head
	}
	return checkout, nil
}

package session

import (
	"cmp"
	"context"
	"fmt"

	"github.com/paddock-app/paddock/internal/store"
)

// locate finds the session's place as the repository stands now.
func (s *session) locate(ctx context.Context) error {
	find := s.locateIssue
	if s.Subject.Pull {
		find = s.locatePull
	}
	place, err := find(ctx)
	if err == nil {
		s.Run.Place = place
	}
	return err
}

func (s *session) locateIssue(ctx context.Context) (store.Place, error) {
	// The event's default branch may be old: a re-run repeats the first trigger.
	repo, _, err := s.repo.API.Repositories.Get(ctx, s.Repo.Owner, s.Repo.Name)
	if err != nil {
		return store.Place{}, fmt.Errorf("look up the repository: %w", err)
	}
	base, err := s.repo.Branch(ctx, repo.GetDefaultBranch())
	if err != nil {
		return store.Place{}, err
	}
	if base.Head == "" {
		return store.Place{}, hopeless("the repository has no commits; push a first one to %s", repo.GetDefaultBranch())
	}
	return s.ownBranch(ctx, "issue", repo.GetDefaultBranch(), base.Head)
}

func (s *session) locatePull(ctx context.Context) (store.Place, error) {
	pull, _, err := s.repo.API.PullRequests.Get(ctx, s.Repo.Owner, s.Repo.Name, s.Subject.Number)
	if err != nil {
		return store.Place{}, fmt.Errorf("look up the pull request: %w", err)
	}
	base, err := s.repo.Branch(ctx, pull.GetBase().GetRef())
	if err != nil {
		return store.Place{}, err
	}
	place := store.Place{
		Branch: pull.GetHead().GetRef(),
		Base:   pull.GetBase().GetRef(), BaseCommit: cmp.Or(base.Head, pull.GetBase().GetSHA()),
		Pull: s.Subject.Number, OnHead: true,
	}
	if pull.GetHead().GetRepo().GetID() != s.Repo.ID {
		// Whoever triggered the session vouched for the commit that they saw, not for a later one.
		place.Start = cmp.Or(s.Subject.HeadSHA, pull.GetHead().GetSHA())
		place.Branch, place.Fork = s.branchName("pull"), true
		return place, nil
	}
	head, err := s.repo.Branch(ctx, place.Branch)
	switch {
	case err != nil:
		return store.Place{}, err
	case head.Head == "":
		return store.Place{}, hopeless("the pull request's branch %s has been deleted; restore it and try again", place.Branch)
	case place.Branch == cmp.Or(pull.GetBase().GetRepo().GetDefaultBranch(), s.Repo.DefaultBranch):
		return s.ownBranch(ctx, "pull", place.Branch, head.Head)
	case head.Protected:
		place, err = s.ownBranch(ctx, "pull", place.Branch, head.Head)
		place.OnHead = place.Start == head.Head
		return place, err
	}
	place.Start = head.Head
	return place, nil
}

func (s *session) branchName(subject string) string {
	return fmt.Sprintf("paddock/%s/%s-%d", s.Role.Name, subject, s.Subject.Number)
}

// ownBranch places the session on a branch of Paddock's. It goes on from what an earlier session or
// a person left there, unless that has been merged.
func (s *session) ownBranch(ctx context.Context, subject, base, baseCommit string) (store.Place, error) {
	place := store.Place{Branch: s.branchName(subject), Start: baseCommit, Base: base, BaseCommit: baseCommit}
	branch, err := s.repo.Branch(ctx, place.Branch)
	if err != nil || branch.Head == "" {
		return place, err
	}
	pulls, err := s.repo.PullsFrom(ctx, place.Branch)
	if err != nil {
		return place, err
	}
	place.Start, place.Unproposed = branch.Head, len(pulls) == 0 && branch.Head != baseCommit
	for _, pull := range pulls {
		if pull.GetState() == "open" {
			place.Pull = pull.GetNumber()
			return place, nil
		}
	}
	if len(pulls) > 0 && pulls[0].MergedAt != nil && pulls[0].GetHead().GetSHA() == branch.Head {
		place.Start, place.Merged = baseCommit, branch.Head
	}
	return place, nil
}

package publish

import (
	"context"
	"slices"

	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/store"
)

// drafter keeps a pull request of Paddock's a draft for as long as its work fails verification. A person's
// pull request, and a draft that a person made, are left as they are.
type drafter struct{ scope }

// setDraft is the step [record.SetDraft].
func (d drafter) setDraft(ctx context.Context) (record.Result, error) {
	s := d.lease.Session
	pull, err := d.repo.Pulls().Get(ctx, s.VerifiedPull())
	if err != nil || !pull.Open() || pull.Author != s.Run.Bot.Name {
		return nil, err
	}
	wanted, write := s.Unverified(), s.Outputs.Draft
	held := write.Intended || s.OpenedPull() != 0
	if !held {
		if held, err = d.heldBefore(ctx, pull.Number); err != nil {
			return nil, err
		}
	}
	// GitHub may show the head from before the push for a moment. Any other is somebody else's, and was not verified.
	overtaken := pull.Head.SHA != s.Outputs.Push.Commit && pull.Head.SHA != s.Run.Checkout.Start
	if pull.Draft && !held || !wanted && (overtaken || !pull.Draft && !write.Intended) {
		return nil, nil
	}
	write.Intended = true
	if pull.Draft != wanted {
		if err := d.save(record.Wrote{Step: record.SetDraft, Write: write}); err != nil {
			return nil, err
		}
		if err := d.repo.Pulls().SetDraft(ctx, pull, wanted); err != nil {
			return nil, err
		}
	}
	write.ID = int64(pull.Number)
	return record.Wrote{Step: record.SetDraft, Write: write}, nil
}

// heldBefore reports whether the last session to decide the matter left the pull request a draft, and this one may undo that.
func (d drafter) heldBefore(ctx context.Context, pull int) (bool, error) {
	const maxSessions = 100
	s := d.lease.Session
	earlier, err := d.store.Sessions.Search(ctx, store.Filter{Repos: []int64{s.Repo.ID}, Number: s.Issue, Before: s.ID}, maxSessions)
	i := slices.IndexFunc(earlier, func(other record.Session) bool { return other.Outputs.Draft.ID == int64(pull) })
	if i < 0 || !earlier[i].Unverified() {
		return false, err
	}
	// Another role's pass says nothing of commands that it lacks.
	holder := earlier[i].Role
	return holder.Name == s.Role.Name || !slices.ContainsFunc(holder.Verify, func(c string) bool { return !slices.Contains(s.Role.Verify, c) }), err
}

package publish

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/paddock-app/paddock/internal/github"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/text/report"
)

func pullKey(s *record.Session) string { return "pull-" + s.ID }

// openPull finds or creates the pull request. GitHub allows one for a branch, so the branch is its marker.
func (r reporter) openPull(ctx context.Context, target *target) (record.Result, error) {
	s := r.lease.Session
	// If the branch had none just before the push, GitHub's refusal of a second one tells soon enough.
	if target.repo != r.repo && s.Run.Checkout.Pull == 0 && !s.Outputs.Pull.Intended {
		if before, err := target.repo.Pulls().From(ctx, s.Run.Checkout.Branch); err == nil && len(before) == 0 {
			if result, err := r.createPull(ctx, target); !github.Permanent(err) {
				return result, err
			}
		}
	}
	pulls, err := r.repo.Pulls().From(ctx, s.Run.Checkout.Branch)
	if err != nil {
		return nil, err
	}
	for _, pull := range pulls {
		// A closed one counts only if it got the work, and is the session's own or was opened by an earlier try.
		ours := pull.Number == s.Run.Checkout.Pull || s.Outputs.Pull.Intended
		if pull.Open() || ours && pull.Head.SHA == cmp.Or(s.Outputs.Push.Commit, s.Run.Checkout.Start) {
			return record.Wrote{Step: record.OpenPull, Write: pullWrite(pull)}, nil
		}
	}
	if i := slices.IndexFunc(pulls, func(pull github.Pull) bool { return pull.Number == s.Run.Checkout.Pull }); i >= 0 && !s.Outputs.Forced {
		return nil, pullEnded(pulls[i], "with its head at another commit than the one that was pushed")
	}
	return r.createPull(ctx, target)
}

func (r reporter) createPull(ctx context.Context, target *target) (record.Result, error) {
	s := r.lease.Session
	if err := target.confirmBase(ctx); err != nil {
		return nil, err
	}
	if wanted, err := r.intend(record.OpenPull); err != nil || !wanted {
		return nil, err
	}
	checkout, described, create := s.Run.Checkout, r.describe(), r.repo.Pulls().Create
	if s.Unverified() && s.Outputs.Draft.Abandoned == "" {
		create = r.repo.Pulls().CreateDraft
	}
	pull, err := create(ctx, checkout.Branch, checkout.Base, report.PullTitle(described), report.PullBody(pullKey(s), described))
	if errors.Is(err, github.ErrNoDrafts) { // The step is still due.
		return record.Wrote{Step: record.SetDraft, Write: record.Write{Abandoned: err.Error()}}, nil
	}
	if err != nil {
		return nil, err
	}
	return record.Wrote{Step: record.OpenPull, Write: pullWrite(pull)}, nil
}

// describePull gives a pull request that an earlier session opened its new verdict, and the agent's new words for it.
func (r reporter) describePull(ctx context.Context) (record.Result, error) {
	number := r.lease.Session.Run.Checkout.Pull
	bot, err := r.repo.People().BotLogin(ctx)
	if err != nil {
		return nil, err
	}
	if err := r.confirmLease(); err != nil {
		return nil, err
	}
	pull, err := r.repo.Pulls().Get(ctx, number)
	if err != nil || pull.Author != bot {
		return nil, err
	}
	title, body := pull.Title, report.ReviseVerdict(pull.Body, r.describe())
	if r.lease.Session.HasNewWords() {
		if title, body, err = report.RevisePull(title, body, r.describe()); err != nil {
			return nil, record.As(record.Permanent, err)
		}
	}
	if title != pull.Title || body != pull.Body {
		if err := r.repo.Pulls().Edit(ctx, number, title, body); err != nil {
			return nil, err
		}
	}
	return record.Wrote{Step: record.DescribePull, Write: record.Write{Digest: "described"}}, nil
}

func pullWrite(pull github.Pull) record.Write {
	return record.Write{Intended: true, ID: int64(pull.Number), URL: pull.URL, Commit: pull.Head.SHA}
}

package publish

import (
	"context"
	"slices"

	"github.com/paddock-app/paddock/internal/github"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/text/report"
	"github.com/paddock-app/paddock/roles"
)

// Recall is the step [record.Recall].
func (*Publisher) Recall(ctx context.Context, repo *github.Repo, s *record.Session) (record.Result, error) {
	return recall(ctx, repo, s)
}

func recall(ctx context.Context, repo *github.Repo, s *record.Session) (record.Result, error) {
	status, commented, err := repo.OwnComment(ctx, s.Subject.Number, report.Marker(statusKey(s)))
	if err != nil {
		return nil, err
	}
	pulls, err := repo.PullsFrom(ctx, s.OwnBranch())
	if err != nil {
		return nil, err
	}
	bot, err := repo.Login(ctx)
	if err != nil {
		return nil, err
	}
	// Only a published outcome is recovered. Unpublished work was lost with the store's record of it.
	found := record.Found{Outcome: report.PublishedOutcome(statusKey(s), status.Body)}
	opened := slices.IndexFunc(pulls, func(pull github.Pull) bool {
		return pull.Marked(bot, report.Marker(pullKey(s)))
	})
	switch {
	case opened >= 0:
		found.Pull, found.Opened = pullWrite(pulls[opened]), true
	case found.Outcome != roles.PROpened && found.Outcome != roles.PRUpdated:
	case len(pulls) > 0:
		found.Pull, found.Opened = pullWrite(pulls[0]), found.Outcome == roles.PROpened
	case s.Subject.Pull:
		pull, err := repo.Pull(ctx, s.Subject.Number)
		if err != nil {
			return nil, err
		}
		found.Pull = pullWrite(pull)
	}
	if !commented && opened < 0 {
		return nil, nil
	}
	return found, nil
}

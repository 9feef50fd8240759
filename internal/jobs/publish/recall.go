package publish

import (
	"cmp"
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
	shown, began, err := recallReport(ctx, repo, s)
	if err != nil {
		return nil, err
	}
	pulls, err := repo.Pulls().From(ctx, s.OwnBranch())
	if err != nil {
		return nil, err
	}
	bot, err := repo.People().BotLogin(ctx)
	if err != nil {
		return nil, err
	}
	// Only a published outcome is recovered. Unpublished work was lost with the store's record of it.
	found := record.Found{Outcome: report.PublishedOutcome(shown)}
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
		pull, err := repo.Pulls().Get(ctx, s.Subject.Number)
		if err != nil {
			return nil, err
		}
		found.Pull = pullWrite(pull)
	}
	if !began && opened < 0 {
		return nil, nil
	}
	return found, nil
}

// recallReport returns what the subject's status comment says of the session or, on a pull request, the title
// of its check run. began is false if the session has certainly written neither.
func recallReport(ctx context.Context, repo *github.Repo, s *record.Session) (shown string, began bool, _ error) {
	current, err := findStatus(ctx, repo, s.ID, s.Subject.Number)
	if entry, found := current.entries.Of(s.ID); err != nil || !s.Subject.Pull || report.PublishedOutcome(entry.Text) != "" {
		return entry.Text, found, err
	}
	commit := cmp.Or(s.Run.Checkout.Start, s.Subject.HeadSHA)
	if commit == "" {
		return "", true, nil
	}
	for run, err := range repo.Checks().Own(ctx, commit, report.CheckName(s.Role.Name)) {
		if err != nil && !github.Permanent(err) {
			return "", false, err
		}
		if run.ExternalID == s.ID {
			return run.Title, true, nil
		}
	}
	return "", true, nil
}

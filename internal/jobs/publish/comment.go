package publish

import (
	"context"

	gogithub "github.com/google/go-github/v66/github"

	"github.com/paddock-app/paddock/internal/github"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/text/report"
)

func statusKey(s *record.Session) string { return "status-" + s.ID }

func (r reporter) writeStatus(ctx context.Context) error {
	s := r.lease.Session
	key := statusKey(s)
	return r.put(ctx, record.WriteStatus, s.Outputs.Status, comment{r.repo, s.Subject.Number, key, report.StatusComment(key, r.describe())})
}

// writeResult comments on the pull request that got the work, unless the status comment is there already.
func (r reporter) writeResult(ctx context.Context) error {
	s := r.lease.Session
	pull := int(s.Outputs.Pull.ID)
	if pull == 0 || pull == s.Subject.Number {
		return nil
	}
	key := "result-" + s.ID
	return r.put(ctx, record.WriteResult, s.Outputs.Result, comment{r.repo, pull, key, report.ResultComment(key, r.describe())})
}

// comment is known by its author and by the marker that its body starts with.
type comment struct {
	repo      *github.Repo
	number    int
	key, body string
}

func (c comment) content() string { return c.body }

func (c comment) find(ctx context.Context) (located, error) {
	found, err := c.repo.OwnComment(ctx, c.number, report.Marker(c.key))
	return located{found.GetID(), found.GetHTMLURL()}, err
}

func (c comment) create(ctx context.Context) (located, error) {
	created, _, err := c.repo.API.Issues.CreateComment(ctx, c.repo.Owner, c.repo.Name, c.number, &gogithub.IssueComment{Body: &c.body})
	return located{created.GetID(), created.GetHTMLURL()}, err
}

func (c comment) update(ctx context.Context, id int64) error {
	_, _, err := c.repo.API.Issues.EditComment(ctx, c.repo.Owner, c.repo.Name, id, &gogithub.IssueComment{Body: &c.body})
	return err
}

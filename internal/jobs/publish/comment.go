package publish

import (
	"context"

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
	found, _, err := c.repo.OwnComment(ctx, c.number, report.Marker(c.key))
	return located{found.ID, found.URL}, err
}

func (c comment) create(ctx context.Context) (located, error) {
	created, err := c.repo.CreateComment(ctx, c.number, c.body)
	return located{created.ID, created.URL}, err
}

func (c comment) update(ctx context.Context, id int64) error {
	return c.repo.EditComment(ctx, id, c.body)
}

package publish

import (
	"context"
	"strings"

	"github.com/google/go-github/v66/github"

	"github.com/paddock-app/paddock/internal/hub"
	"github.com/paddock-app/paddock/internal/report"
)

func (p *publication) writeStatus(ctx context.Context) error {
	key := "status-" + p.ID
	return p.put(ctx, &p.Outputs.Status, comment{p.repo, p.Subject.Number, key, report.StatusComment(key, p.report())})
}

// writeResult comments on the pull request that got the work, unless the status comment is there already.
func (p *publication) writeResult(ctx context.Context) error {
	pull := int(p.Outputs.Pull.ID)
	if pull == 0 || pull == p.Subject.Number {
		return nil
	}
	key := "result-" + p.ID
	return p.put(ctx, &p.Outputs.Result, comment{p.repo, pull, key, report.ResultComment(key, p.report())})
}

// Notice leaves a comment that belongs to no session, unless the App has left one under that key.
// The body must start with the key's marker.
func Notice(ctx context.Context, repo *hub.Repo, number int, key, body string) error {
	notice := comment{repo, number, key, body}
	found, err := notice.find(ctx)
	if err == nil && found.id == 0 {
		_, err = notice.create(ctx)
	}
	return err
}

// comment is known by its author and by the marker that its body starts with.
type comment struct {
	repo      *hub.Repo
	number    int
	key, body string
}

func (c comment) content() string { return c.body }

func (c comment) find(ctx context.Context) (located, error) {
	bot, err := c.repo.Login(ctx)
	if err != nil {
		return located{}, err
	}
	for found, err := range c.repo.Comments(ctx, c.number) {
		if err != nil {
			return located{}, err
		}
		if found.GetUser().GetLogin() == bot && strings.HasPrefix(found.GetBody(), report.Marker(c.key)) {
			return located{found.GetID(), found.GetHTMLURL()}, nil
		}
	}
	return located{}, nil
}

func (c comment) create(ctx context.Context) (located, error) {
	created, _, err := c.repo.API.Issues.CreateComment(ctx, c.repo.Owner, c.repo.Name, c.number, &github.IssueComment{Body: &c.body})
	return located{created.GetID(), created.GetHTMLURL()}, err
}

func (c comment) update(ctx context.Context, id int64) error {
	_, _, err := c.repo.API.Issues.EditComment(ctx, c.repo.Owner, c.repo.Name, id, &github.IssueComment{Body: &c.body})
	return err
}

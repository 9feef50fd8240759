package publish

import (
	"cmp"
	"context"
	"fmt"

	gogithub "github.com/google/go-github/v66/github"

	"github.com/paddock-app/paddock/internal/github"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/text/report"
	"github.com/paddock-app/paddock/roles"
)

// writeCheck keeps the check on the commit where the session was first shown.
func (r reporter) writeCheck(ctx context.Context) error {
	s := r.lease.Session
	progress := s.Outputs.Check
	if progress.Commit = cmp.Or(progress.Commit, s.Run.Checkout.Start); progress.Commit == "" {
		return nil // the session never found a commit
	}
	return r.put(ctx, record.WriteCheck, progress, r.check(progress.Commit, s.Run.Checkout.OnHead))
}

// writeHeadCheck repeats the check on a pull request's head, if that is another commit.
func (r reporter) writeHeadCheck(ctx context.Context) error {
	s := r.lease.Session
	head, progress := s.Outputs.Push.Commit, s.Outputs.HeadCheck
	if head == "" && s.Run.Checkout.OnHead {
		head = s.Run.Checkout.Start
	}
	if head == "" || head == cmp.Or(s.Outputs.Check.Commit, s.Run.Checkout.Start) {
		return nil
	}
	if progress.Commit != "" && progress.Commit != head {
		progress = record.Write{}
	}
	progress.Commit = head
	return r.put(ctx, record.WriteHeadCheck, progress, r.check(head, true))
}

// check returns the session's check run on a commit.
func (r reporter) check(commit string, onHead bool) check {
	s, described := r.lease.Session, r.describe()
	described.Links.Check = ""
	c := check{repo: r.repo, name: report.CheckName(s.Role.Name), commit: commit, session: s.ID, page: r.pageURL, output: report.Check(described)}
	switch r.state {
	case record.Queued:
		c.status = "queued"
	case record.Running:
		c.status = "in_progress"
	default:
		c.status, c.conclusion, c.buttons = "completed", conclusion(s.Outcome, onHead), buttons(s)
	}
	return c
}

func buttons(s *record.Session) []*gogithub.CheckRunAction {
	var buttons []*gogithub.CheckRunAction
	if s.Previewed() {
		buttons = append(buttons, &gogithub.CheckRunAction{
			Label: report.PublishButton, Description: "Push the changes that are shown here", Identifier: report.PublishAction,
		})
	}
	if len(report.Offered(s.Run.Grantable)) > 0 {
		buttons = append(buttons, &gogithub.CheckRunAction{
			Label: report.AllowButton, Description: "Admins: allow the listed hosts once", Identifier: report.AllowAction,
		})
	}
	return buttons
}

// conclusion marks only a pull request's head as failing: anywhere else that would blame a commit that
// the session only started from.
func conclusion(outcome roles.Outcome, onHead bool) string {
	switch {
	case record.Succeeded(outcome):
		return "success"
	case !onHead:
		return "neutral"
	case outcome == roles.NeedsHuman:
		return "action_required"
	case outcome == roles.TimedOut:
		return "timed_out"
	case outcome == roles.Cancelled:
		return "cancelled"
	default:
		return "failure"
	}
}

// check is known by its commit and by its external id, which is the session's.
type check struct {
	repo                  *github.Repo
	name, commit, session string
	page                  string
	status, conclusion    string
	output                report.Output
	buttons               []*gogithub.CheckRunAction
}

func (c check) content() string { return fmt.Sprint(c.status, c.conclusion, c.output) }

func (c check) find(ctx context.Context) (located, error) {
	for run, err := range c.repo.Checks(ctx, c.commit, c.name) {
		if err != nil || run.GetExternalID() == c.session {
			return located{run.GetID(), run.GetHTMLURL()}, err
		}
	}
	return located{}, nil
}

func (c check) create(ctx context.Context) (located, error) {
	run, _, err := c.repo.API.Checks.CreateCheckRun(ctx, c.repo.Owner, c.repo.Name, gogithub.CreateCheckRunOptions{
		Name: c.name, HeadSHA: c.commit, ExternalID: &c.session, DetailsURL: optional(c.page),
		Status: &c.status, Conclusion: optional(c.conclusion), Output: github.CheckOutput(c.output.Title, c.output.Summary, c.output.Text), Actions: c.buttons,
	})
	return located{run.GetID(), run.GetHTMLURL()}, err
}

func (c check) update(ctx context.Context, id int64) error {
	_, _, err := c.repo.API.Checks.UpdateCheckRun(ctx, c.repo.Owner, c.repo.Name, id, gogithub.UpdateCheckRunOptions{
		Name: c.name, DetailsURL: optional(c.page),
		Status: &c.status, Conclusion: optional(c.conclusion), Output: github.CheckOutput(c.output.Title, c.output.Summary, c.output.Text), Actions: c.buttons,
	})
	return err
}

func optional(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

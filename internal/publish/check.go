package publish

import (
	"cmp"
	"context"
	"fmt"

	"github.com/google/go-github/v66/github"

	"github.com/paddock-app/paddock/internal/hub"
	"github.com/paddock-app/paddock/internal/report"
	"github.com/paddock-app/paddock/internal/store"
	"github.com/paddock-app/paddock/roles"
)

// AllowButton identifies the button that grants a session's refused hosts for one more run.
const AllowButton = "allow-and-rerun"

// CheckName returns the name of a role's check runs.
func CheckName(role string) string { return "paddock / " + role }

// writeCheck keeps the check on the commit where the session was first shown.
func (p *publication) writeCheck(ctx context.Context) error {
	progress := &p.Outputs.Check
	if progress.Commit = cmp.Or(progress.Commit, p.Run.Place.Start); progress.Commit == "" {
		return nil // the session never found a commit
	}
	return p.put(ctx, progress, p.check(progress.Commit, p.Run.Place.OnHead))
}

// writeHeadCheck repeats the check on a pull request's head, if that is another commit.
func (p *publication) writeHeadCheck(ctx context.Context) error {
	head := p.Outputs.Push.Commit
	if head == "" && p.Run.Place.OnHead {
		head = p.Run.Place.Start
	}
	if head == "" || head == cmp.Or(p.Outputs.Check.Commit, p.Run.Place.Start) {
		return nil
	}
	if progress := &p.Outputs.HeadCheck; progress.Commit != head {
		*progress = store.Write{Commit: head}
	}
	return p.put(ctx, &p.Outputs.HeadCheck, p.check(head, true))
}

// check returns the session's check run on a commit. Only a pull request's head may be marked as
// failing: anywhere else that would blame a commit that the session only started from.
func (p *publication) check(commit string, onHead bool) check {
	described := p.report()
	described.Links.Check = ""
	c := check{repo: p.repo, name: CheckName(p.Role.Name), commit: commit, session: p.ID, output: report.Check(described)}
	c.page = p.Config.SessionURL(p.ID)
	switch p.State {
	case store.Queued:
		c.status = "queued"
	case store.Running:
		c.status = "in_progress"
	default:
		c.status, c.conclusion = "completed", conclusion(p.Outcome)
		if !onHead && c.conclusion != "success" {
			c.conclusion = "neutral"
		}
		c.buttons = p.buttons()
	}
	return c
}

func (p *publication) buttons() []*github.CheckRunAction {
	var buttons []*github.CheckRunAction
	if previewed(&p.Session) {
		buttons = append(buttons, &github.CheckRunAction{
			Label: report.PublishButton, Description: "Push the changes that are shown here", Identifier: PublishButton,
		})
	}
	if len(report.Offered(p.Run.Grantable)) > 0 {
		buttons = append(buttons, &github.CheckRunAction{
			Label: report.AllowButton, Description: "Admins: allow the listed hosts once", Identifier: AllowButton,
		})
	}
	return buttons
}

func conclusion(outcome roles.Outcome) string {
	switch outcome {
	case roles.PROpened, roles.PRUpdated, roles.Approved, roles.Done:
		return "success"
	case roles.NeedsHuman:
		return "action_required"
	case roles.TimedOut:
		return "timed_out"
	case roles.Cancelled:
		return "cancelled"
	default:
		return "failure"
	}
}

// check is known by its commit and by its external id, which is the session's.
type check struct {
	repo                  *hub.Repo
	name, commit, session string
	page                  string
	status, conclusion    string
	output                report.Output
	buttons               []*github.CheckRunAction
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
	run, _, err := c.repo.API.Checks.CreateCheckRun(ctx, c.repo.Owner, c.repo.Name, github.CreateCheckRunOptions{
		Name: c.name, HeadSHA: c.commit, ExternalID: &c.session, DetailsURL: optional(c.page),
		Status: &c.status, Conclusion: optional(c.conclusion), Output: CheckOutput(c.output), Actions: c.buttons,
	})
	return located{run.GetID(), run.GetHTMLURL()}, err
}

func (c check) update(ctx context.Context, id int64) error {
	_, _, err := c.repo.API.Checks.UpdateCheckRun(ctx, c.repo.Owner, c.repo.Name, id, github.UpdateCheckRunOptions{
		Name: c.name, DetailsURL: optional(c.page),
		Status: &c.status, Conclusion: optional(c.conclusion), Output: CheckOutput(c.output), Actions: c.buttons,
	})
	return err
}

// CheckOutput returns a report as GitHub's API takes it.
func CheckOutput(output report.Output) *github.CheckRunOutput {
	return &github.CheckRunOutput{Title: &output.Title, Summary: &output.Summary, Text: optional(output.Text)}
}

func optional(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

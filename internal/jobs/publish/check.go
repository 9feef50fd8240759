package publish

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/paddock-app/paddock/internal/github"
	"github.com/paddock-app/paddock/internal/jobs/verify"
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
	// Once the work has a check of its own, one here is only completed, and never begun.
	if pushed := s.Outputs.Push.Commit; progress.ID == 0 && pushed != "" && pushed != progress.Commit && s.Outputs.HeadCheck.Abandoned == "" {
		if !progress.Intended {
			return nil
		}
		if found, err := r.check(r.describe(), progress.Commit, false).find(ctx); err != nil || found.id == 0 {
			return err
		}
	}
	// GitHub counts a neutral check as passed, so one must not replace that of a head which failed verification.
	return r.putCheck(ctx, record.WriteCheck, progress, s.Run.Checkout.OnHead || len(s.Role.Verify) > 0 && s.Run.Checkout.Pull != 0)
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
	return r.putCheck(ctx, record.WriteHeadCheck, progress, true)
}

func (r reporter) putCheck(ctx context.Context, step record.Step, progress record.Write, onHead bool) error {
	described := r.describe()
	if described.Receipt.Commit == progress.Commit {
		envelope, err := io.ReadAll(r.read(ctx, record.ReceiptStream))
		if err != nil {
			return err
		}
		described.Receipt.Envelope = string(envelope)
	}
	run := r.check(described, progress.Commit, onHead)
	// The branch may be reset to the commit from which this work began, which must not look verified then.
	if pushed := r.lease.Session.Outputs.Push.Commit; run.Conclusion == "success" && pushed != "" && pushed != progress.Commit {
		run.Title = report.Superseded(described)
		if failed, err := r.startFailed(ctx); err != nil {
			return err
		} else if failed {
			run.Conclusion = conclusion(roles.NeedsHuman, true)
		}
	}
	return r.put(ctx, step, progress, run)
}

// startFailed reports whether the role's last verdict on the commit from which the session began was against it.
func (r reporter) startFailed(ctx context.Context) (bool, error) {
	s := r.lease.Session
	earlier, err := verify.OfStart(ctx, r.store, s)
	i := slices.IndexFunc(earlier, func(other record.Session) bool { return other.Role.Name == s.Role.Name })
	return i >= 0 && earlier[i].Unverified(), err
}

// check returns the session's check run on a commit.
func (r reporter) check(described report.Session, commit string, onHead bool) check {
	s := r.lease.Session
	described.Links.Check = ""
	output := report.Check(described)
	draft := github.CheckDraft{
		Name: report.CheckName(s.Role.Name), Commit: commit, ExternalID: s.ID, DetailsURL: r.pageURL,
		Title: output.Title, Summary: output.Summary, Text: output.Text,
	}
	switch r.state {
	case record.Queued:
		draft.Status = "queued"
	case record.Running:
		draft.Status = "in_progress"
	default:
		draft.Status, draft.Conclusion, draft.Buttons = "completed", conclusion(s.Outcome, onHead), buttons(s)
	}
	return check{r.repo, draft}
}

func buttons(s *record.Session) []github.Button {
	var buttons []github.Button
	if s.Previewed() {
		buttons = append(buttons, github.Button{
			Label: report.PublishButton, Description: "Push the changes that are shown here", Identifier: report.PublishAction,
		})
	}
	if len(report.Offered(s.Run.Grantable)) > 0 {
		buttons = append(buttons, github.Button{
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
	repo *github.Repo
	github.CheckDraft
}

func (c check) content() string {
	return fmt.Sprint(c.Status, c.Conclusion, report.Output{Title: c.Title, Summary: c.Summary, Text: c.Text})
}

func (c check) find(ctx context.Context) (located, error) {
	for run, err := range c.repo.Checks().Own(ctx, c.Commit, c.Name) {
		if err != nil {
			return located{}, err
		}
		if run.ExternalID == c.ExternalID {
			return located{run.ID, run.URL}, nil
		}
	}
	return located{}, nil
}

func (c check) create(ctx context.Context) (located, error) {
	run, err := c.repo.Checks().Create(ctx, c.CheckDraft)
	return located{run.ID, run.URL}, err
}

func (c check) update(ctx context.Context, id int64) error {
	return c.repo.Checks().Update(ctx, id, c.CheckDraft)
}

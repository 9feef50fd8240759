package dispatch

import (
	"context"
	"errors"
	"fmt"

	"github.com/rs/zerolog"

	"github.com/paddock-app/paddock/internal/github"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/text/report"
	"github.com/paddock-app/paddock/roles"
)

// notices tell people why nothing started.
type notices struct {
	repo *github.Repo
	// delivery is the key of a notice, so that a retry posts none twice.
	delivery string
	// thread is the review thread in which they go, or zero for the conversation.
	thread int64
}

// to returns notices that go to where a message was written. All its edits get one.
func (n notices) to(m *message) notices {
	n.thread = m.Thread
	if m.edited {
		n.delivery = fmt.Sprintf("edit-%s%d", m.Kind, m.ID)
	}
	return n
}

// acknowledge reacts to a message. The request matters more than that, so a failure does not hold it up.
func (n notices) acknowledge(ctx context.Context, m *message) {
	if !m.answerable() {
		return
	}
	if err := n.repo.Comments().Acknowledge(ctx, m.Comment); err != nil {
		zerolog.Ctx(ctx).Warn().Err(err).Msg("a comment got no reaction")
	}
}

// reportLoadError comments on why the roles could not be loaded. It returns an error that is worth a retry.
func (n notices) reportLoadError(ctx context.Context, number int, err error) error {
	if problems, ok := errors.AsType[roles.Problems](err); ok {
		zerolog.Ctx(ctx).Warn().Err(err).Msg("nothing started: a roles file is broken")
		key := "notice-" + n.delivery
		return n.repo.Comments().AnswerOnce(ctx, number, n.thread, report.Marker(key), report.BrokenRolesNotice(key, problems))
	}
	if github.Permanent(err) {
		return n.refuse(ctx, number, "", record.Explain(err))
	}
	return err
}

// ignoreBrokenRoles drops an error that a broken roles file caused, which another try would meet again.
func ignoreBrokenRoles(ctx context.Context, err error) error {
	if _, broken := errors.AsType[roles.Problems](err); broken {
		zerolog.Ctx(ctx).Warn().Err(err).Msg("nothing started: a roles file is broken")
		return nil
	}
	return err
}

// refuse comments on why nothing started. The role may be empty.
func (n notices) refuse(ctx context.Context, number int, role, cause string) error {
	zerolog.Ctx(ctx).Info().Str("reason", cause).Msg("nothing started")
	key := "notice-" + n.delivery
	return n.repo.Comments().AnswerOnce(ctx, number, n.thread, report.Marker(key), report.RefusalNotice(key, role, cause))
}

// refuseForbidden answers each time that a person asked. What starts a role by itself, such as a push or
// a hand-off, is answered once on a subject.
func (n notices) refuseForbidden(ctx context.Context, number int, forbidden roles.Forbidden, asked bool) error {
	zerolog.Ctx(ctx).Info().Str("reason", forbidden.Reason()).Msg("nothing started")
	key := "forbidden-" + forbidden.Role.Name
	if asked {
		key += "-" + n.delivery
	}
	cause := "it " + forbidden.Problem.Cause + "; " + forbidden.Problem.Suggestion
	return n.repo.Comments().AnswerOnce(ctx, number, n.thread, report.Marker(key), report.RefusalNotice(key, forbidden.Role.Name, cause))
}

// nothingStopped answers a stop that found nothing to end.
func (n notices) nothingStopped(ctx context.Context, number int, cause string) error {
	key := "notice-" + n.delivery
	return n.repo.Comments().AnswerOnce(ctx, number, n.thread, report.Marker(key), report.NothingStoppedNotice(key, cause))
}

// unstartedID is the external id of a check run that says why a schedule's run did not start.
const unstartedID = "schedule"

// explainUnstarted says why a schedule's run did not start, if only a person can mend the cause. There may be no issue
// to say it in, so it goes in a check run on the head of the default branch, once for each commit and cause.
func (n notices) explainUnstarted(ctx context.Context, role string, cause error) error {
	problems, broken := errors.AsType[roles.Problems](cause)
	if !broken && !github.Permanent(cause) {
		return nil
	}
	branch, err := n.repo.Branches().Get(ctx, n.repo.DefaultBranch)
	if err != nil || branch.Head == "" {
		return err
	}
	name, output := "paddock / schedule / "+role, report.UnstartedRun(role, record.Explain(cause), problems)
	for run, err := range n.repo.Checks().Own(ctx, branch.Head, name) {
		if err != nil || run.Summary == output.Summary {
			return err
		}
	}
	_, err = n.repo.Checks().Create(ctx, github.CheckDraft{
		Name: name, Commit: branch.Head, ExternalID: unstartedID, Status: "completed", Conclusion: "failure", Title: output.Title, Summary: output.Summary,
	})
	return err
}

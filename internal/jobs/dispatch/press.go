package dispatch

import (
	"context"
	"errors"

	"github.com/rs/zerolog"

	"github.com/paddock-app/paddock/internal/jobs/configcheck"
	"github.com/paddock-app/paddock/internal/jobs/subject"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/store"
	"github.com/paddock-app/paddock/internal/text/report"
	"github.com/paddock-app/paddock/webhook"
)

// buttons answers the buttons on check runs.
type buttons struct{ *job }

// press answers a button on a check run or a check suite.
func (b buttons) press(ctx context.Context, event webhook.Event) error {
	sender, err := b.senders.authorise(ctx, event.Sender)
	if err != nil {
		return err
	}
	if sender.refusal != "" {
		zerolog.Ctx(ctx).Info().Str("reason", sender.refusal).Msg("nothing started")
		return nil
	}
	if event.Kind != webhook.CheckSuiteRerequested {
		return b.pressOne(ctx, event, sender, event.Check.ExternalID)
	}
	for run, err := range b.repo.Checks().Own(ctx, event.Check.HeadSHA, "") {
		if err == nil {
			err = b.pressOne(ctx, event, sender, run.ExternalID)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (b buttons) pressOne(ctx context.Context, event webhook.Event, sender permission, externalID string) error {
	if externalID == unstartedID {
		return nil // It has no session, and says that it cannot be re-run.
	}
	if earlier, ok := configcheck.ParseID(externalID); ok {
		if event.Check.Button == configcheck.ApproveButton {
			if sender.admin {
				earlier.ApprovedBy = event.Sender.Login
			} else {
				earlier.RefusedTo = event.Sender.Login
			}
		}
		return b.configCheck().Rerun(ctx, event.Check.HeadSHA, event.Delivery, earlier)
	}
	session, err := b.store.Sessions.Get(ctx, externalID)
	if errors.Is(err, store.ErrNoSession) || err == nil && session.Repo.ID != event.Repo.ID {
		zerolog.Ctx(ctx).Info().Str("session", externalID).Msg("nothing started: the check's session is unknown")
		return b.answerUnknown(ctx, event.Check.HeadSHA, externalID)
	}
	if err != nil {
		return err
	}
	live, err := b.pruner.prune(ctx, session.Subject.Number)
	if err != nil {
		return err
	}
	if refusal := refusePress(event, sender, &session, live); refusal != "" {
		return b.notices.refuse(ctx, session.Subject.Number, session.Role.Name, refusal)
	}
	if event.Check.Button == report.PublishAction {
		refusal, err := b.approve(ctx, &session, event.Sender, nil)
		if refusal == "" {
			return err
		}
		return b.notices.refuse(ctx, session.Subject.Number, session.Role.Name, refusal)
	}
	slot, err := b.queue.add(ctx, rerunOf(event, &session))
	if err != nil {
		return err
	}
	return starter(b).resume(ctx, slot)
}

// answerUnknown answers on the check run itself, since nothing else says which issue it was for.
func (b buttons) answerUnknown(ctx context.Context, commit, session string) error {
	run, err := b.repo.Checks().Find(ctx, commit, session)
	if err != nil || run.ID == 0 {
		return err
	}
	answer, news := report.UnknownSession(report.Output{Title: run.Title, Summary: run.Summary})
	if !news {
		return nil
	}
	run.Title, run.Summary = answer.Title, answer.Summary
	return b.repo.Checks().Reword(ctx, run)
}

// refusePress says why a button does nothing for somebody who may start sessions, or returns "".
func refusePress(event webhook.Event, sender permission, session *record.Session, live subject.State) string {
	switch button := event.Check.Button; {
	case button == report.PublishAction && session.CancelReason != "":
		return "its changes were not published, because " + session.CancelReason + `; to have them finished, write "` + generalCommand + ` continue"`
	case button == report.PublishAction && !session.AwaitsApproval():
		return "" // It has been pressed already.
	case !live.Open:
		return "the " + subject.Noun(session.Subject) + " is closed; reopen it, and press the button again"
	case button == report.PublishAction && event.Sender.Bot:
		return "approving its changes takes a person, not a bot"
	case button == report.AllowAction && !sender.admin:
		return "only a repository admin can allow hosts, and " + event.Sender.Login + " is not one"
	default:
		return ""
	}
}

// rerunOf returns the trigger for a press of Re-run, or of the button that allows hosts as well.
func rerunOf(event webhook.Event, session *record.Session) record.Waiting {
	rerun := session.Rerun(event.Delivery, event.Sender)
	rerun.Installation, rerun.Repo = event.Installation, event.Repo
	if event.Check.Button == report.AllowAction {
		rerun.Grant = record.Grant{By: event.Sender.Login, Hosts: report.Offered(session.Run.Grantable)}
	}
	return rerun
}

// approve releases work that waits for it, or says why not. Given a head, it releases only that.
func (b buttons) approve(ctx context.Context, session *record.Session, sender webhook.Account, head *string) (refusal string, err error) {
	const unpublished = "its changes were not published, because "
	if !session.AwaitsApproval() {
		zerolog.Ctx(ctx).Info().Str("session", session.ID).Msg("nothing waits for approval")
		return "", nil
	}
	sessions, err := b.recentOn(ctx, session.Subject.Number)
	if err != nil {
		return "", err
	}
	if later := sessions.successor(session); later != "" {
		return unpublished + "the session " + later + " has since gone on from them; see that one's check run", nil
	}
	err = b.store.Sessions.Reopen(ctx, session.ID, func(s *record.Session) error {
		if head != nil && (s.State != record.Finished || s.Outputs.Preview.Head != *head) && s.AwaitsApproval() {
			return errOtherWork
		}
		return record.Approve(s, sender.Login)
	})
	if errors.Is(err, record.ErrExpired) || errors.Is(err, store.ErrSlotTaken) || errors.Is(err, errOtherWork) {
		return unpublished + err.Error(), nil
	}
	return "", err
}

var errOtherWork = errors.New("the agent has worked on them since you loaded the page; read them again")

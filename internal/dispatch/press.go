package dispatch

import (
	"context"
	"errors"

	"github.com/rs/zerolog"

	"github.com/paddock-app/paddock/internal/configcheck"
	"github.com/paddock-app/paddock/internal/publish"
	"github.com/paddock-app/paddock/internal/report"
	"github.com/paddock-app/paddock/internal/store"
	"github.com/paddock-app/paddock/webhook"
)

func (v *visit) configCheck() configcheck.Checker {
	return configcheck.Checker{Config: v.Config, Repo: v.repo}
}

// press answers a button on a check run or a check suite.
func (v *visit) press(ctx context.Context, event webhook.Event) error {
	sender, err := v.authorise(ctx, event.Sender)
	if err != nil {
		return err
	}
	if sender.refusal != "" {
		zerolog.Ctx(ctx).Info().Str("reason", sender.refusal).Msg("nothing started")
		return nil
	}
	if event.Kind != webhook.CheckSuiteRerequested {
		return v.pressOne(ctx, event, sender, event.Check.ExternalID)
	}
	for run, err := range v.repo.Checks(ctx, event.Check.HeadSHA, "") {
		if err == nil {
			err = v.pressOne(ctx, event, sender, run.GetExternalID())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (v *visit) pressOne(ctx context.Context, event webhook.Event, sender standing, externalID string) error {
	if earlier, ok := configcheck.ParseID(externalID); ok {
		if event.Check.Button == configcheck.ApproveButton {
			if sender.admin {
				earlier.ApprovedBy = event.Sender.Login
			} else {
				earlier.RefusedTo = event.Sender.Login
			}
		}
		return v.configCheck().Rerun(ctx, event.Check.HeadSHA, event.Delivery, earlier)
	}
	session, err := v.Store.Session(ctx, externalID)
	if errors.Is(err, store.ErrNoSession) || err == nil && session.Repo.ID != event.Repo.ID {
		zerolog.Ctx(ctx).Info().Str("session", externalID).Msg("nothing started: the check's session is unknown")
		return nil
	}
	if err != nil {
		return err
	}
	live, err := v.prune(ctx, session.Subject.Number)
	if err != nil {
		return err
	}
	if !live.open {
		return v.refuse(ctx, session.Subject.Number, session.Role.Name,
			"the "+noun(session.Subject)+" is closed; reopen it, and press the button again")
	}
	if event.Check.Button == publish.PublishButton {
		return v.approve(ctx, &session, event.Sender)
	}
	trigger := session.Again(event.Delivery, event.Sender)
	trigger.Installation, trigger.Repo = event.Installation, event.Repo
	if event.Check.Button == publish.AllowButton {
		if !sender.admin {
			return v.refuse(ctx, session.Subject.Number, session.Role.Name,
				"only a repository admin can allow hosts, and "+event.Sender.Login+" is not one")
		}
		trigger.Grant = store.Grant{By: event.Sender.Login, Hosts: report.Offered(session.Run.Grantable)}
	}
	slot, err := v.Store.AddTrigger(ctx, session.Role.Name, trigger)
	if err != nil {
		return err
	}
	return v.resume(ctx, slot)
}

// approve releases work that waits for it.
func (v *visit) approve(ctx context.Context, session *store.Session, sender webhook.Account) error {
	switch {
	case !publish.AwaitsApproval(session):
		zerolog.Ctx(ctx).Info().Str("session", session.ID).Msg("nothing waits for approval")
		return nil
	case sender.Bot:
		return v.refuse(ctx, session.Subject.Number, session.Role.Name, "approving its changes takes a person, not a bot")
	}
	err := v.Store.Approve(ctx, session.ID, sender.Login)
	// The button is there a moment before its own session has finished, and then another try succeeds.
	if errors.Is(err, store.ErrExpired) || errors.Is(err, store.ErrSlotTaken) && session.State == store.Finished {
		return v.refuse(ctx, session.Subject.Number, session.Role.Name, "its changes were not published, because "+err.Error())
	}
	return err
}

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

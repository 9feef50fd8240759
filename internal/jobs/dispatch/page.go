package dispatch

import (
	"context"
	"strings"

	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/webhook"
)

// Cancel stops a session for a person who pressed the button on its page. It returns why it did not,
// or "".
func (d *Dispatcher) Cancel(ctx context.Context, session *record.Session, sender webhook.Account) (refusal string, err error) {
	if refusal, err = d.admit(ctx, session, sender); err != nil {
		return "", err
	}
	if refusal != "" {
		return refusal, nil
	}
	cancelled, err := d.Store.Sessions.Cancel(ctx, session.ID, sender.Login+" cancelled it")
	if err == nil && !cancelled {
		refusal = "it has ended, or its push has begun"
	}
	return refusal, err
}

// Rerun is [Dispatcher.Cancel] for running a session's role again. Presses with the same id count once.
func (d *Dispatcher) Rerun(ctx context.Context, session *record.Session, sender webhook.Account, press string) (refusal string, err error) {
	if refusal, err = d.admit(ctx, session, sender); err != nil {
		return "", err
	}
	if refusal != "" {
		return refusal, nil
	}
	return "", d.Store.Triggers.FollowUp(ctx, session.Rerun("page-"+strings.ToLower(press), sender))
}

// admit checks the sender as for a button on the session's check run.
func (d *Dispatcher) admit(ctx context.Context, session *record.Session, sender webhook.Account) (refusal string, err error) {
	// It stands wherever visit gives up without an error.
	refusal = "Paddock no longer serves " + session.Repo.FullName() + ", or cannot reach it"
	err = d.visit(ctx, session.Installation, session.Repo, "page", func(ctx context.Context, v *visit) error {
		standing, err := v.authorise(ctx, sender)
		if err == nil {
			refusal = standing.refusal
		}
		return err
	})
	return refusal, err
}

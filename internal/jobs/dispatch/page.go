package dispatch

import (
	"context"
	"strings"
	"time"

	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/text/prompt"
	"github.com/paddock-app/paddock/webhook"
)

// Cancel stops a session for a person who pressed the button on its page. It returns why it did not,
// or "".
func (d *Dispatcher) Cancel(ctx context.Context, session *record.Session, sender webhook.Account) (refusal string, err error) {
	if refusal, err = d.checkSender(ctx, session, sender); err != nil {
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

// Rerun runs a session's role again for a person who pressed the button on its page. It returns why it
// did not, or "". Presses with the same id count once.
func (d *Dispatcher) Rerun(ctx context.Context, session *record.Session, sender webhook.Account, press string) (refusal string, err error) {
	if refusal, err = d.checkSender(ctx, session, sender); err != nil {
		return "", err
	}
	if refusal != "" {
		return refusal, nil
	}
	return "", d.Store.Triggers.FollowUp(ctx, session.Rerun("page-"+strings.ToLower(press), sender))
}

// Tell passes a person's correction or answer from a session's page to its agent, or to the one that
// follows it. It returns why it did not, or "". Presses with the same id count once.
func (d *Dispatcher) Tell(ctx context.Context, session *record.Session, sender webhook.Account, press, text string) (refusal string, err error) {
	if refusal, err = d.checkSender(ctx, session, sender); err != nil || refusal != "" {
		return refusal, err
	}
	message := webhook.Comment{Body: text, Words: prompt.Speech(text).Words(), Created: time.Now(), Author: sender.Login}
	return "", d.Store.Triggers.FollowUp(ctx, session.Tell("page-"+strings.ToLower(press), sender, message))
}

// checkSender checks the sender as for a button on the session's check run.
func (d *Dispatcher) checkSender(ctx context.Context, session *record.Session, sender webhook.Account) (refusal string, err error) {
	// This is the answer if inRepo skips the repository, or GitHub refuses the check.
	refusal = "Paddock no longer serves " + session.Repo.FullName() + ", or cannot reach it"
	err = d.inRepo(ctx, webhook.Event{Delivery: "page", Installation: session.Installation, Repo: session.Repo}, func(ctx context.Context, j *job) error {
		permission, err := j.authorise(ctx, sender)
		if err == nil {
			refusal = permission.refusal
		}
		return err
	})
	return refusal, err
}

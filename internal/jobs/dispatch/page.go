package dispatch

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/paddock-app/paddock/internal/jobs/subject"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/text/prompt"
	"github.com/paddock-app/paddock/internal/text/report"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/webhook"
)

// Action is what a button on a session's page does.
type Action string

// The actions. Those that a check run has too go by its names for them.
const (
	Cancel  Action = "cancel"
	Rerun   Action = "rerun"
	Allow   Action = report.AllowAction
	Publish Action = report.PublishAction
	// Tell passes a correction or an answer to the session's agent, or to the one that follows it.
	Tell Action = "tell"
)

// Press is a person's use of a button on a session's page.
type Press struct {
	Action Action
	Sender webhook.Account
	// ID makes a press that is sent twice count once.
	ID string
	// Text is for [Tell], and Head is the work that was shown beside [Publish].
	Text, Head string
}

// Response is what came of a [Press] at once.
type Response struct {
	// Refusal says why nothing was done.
	Refusal string
	// Delivery is that of the trigger which now stands for the press, if it needs one.
	Delivery string
}

// Press does what a button on a session's page asks, by the rules for one on its check run. A refusal
// is returned, and not posted.
func (d *Dispatcher) Press(ctx context.Context, session *record.Session, press Press) (Response, error) {
	// This is the answer if inRepo skips the repository, or GitHub refuses what the press needs.
	response := Response{Refusal: "Paddock no longer serves " + session.Repo.FullName() + ", or cannot reach it"}
	event := webhook.Event{Delivery: "page-" + strings.ToLower(press.ID), Installation: session.Installation, Repo: session.Repo}
	err := d.inRepo(ctx, event, func(ctx context.Context, j *job) error {
		event.Sender, event.Check.Button = press.Sender, string(press.Action)
		answer, err := pagePress{j, press, event, session}.answer(ctx)
		if err == nil {
			response = answer
		}
		return err
	})
	return response, err
}

// pagePress is the work on a [Press]. Its event is the one that the check run's button would have caused.
type pagePress struct {
	*job
	Press
	event   webhook.Event
	session *record.Session
}

func (p pagePress) answer(ctx context.Context) (Response, error) {
	sender, err := p.senders.authorise(ctx, p.Sender)
	if err != nil || sender.refusal != "" {
		return Response{Refusal: sender.refusal}, err
	}
	if p.Action == Cancel || p.Action == Tell && stopWords.MatchString(strings.Join(strings.Fields(p.Text), " ")+". ") {
		return p.cancel(ctx)
	}
	live, err := subject.Read(ctx, p.repo, p.session.Subject.Number)
	if err != nil {
		return Response{}, err
	}
	if refusal := refusePress(p.event, sender, p.session, live); refusal != "" {
		return Response{Refusal: refusal}, nil
	}
	if live.Moved {
		return Response{Refusal: live.WhyUnwanted(p.session.Trigger)}, nil
	}
	switch p.Action {
	case Publish:
		return p.publish(ctx)
	case Tell:
		message := webhook.Comment{Body: p.Text, Words: prompt.Speech(p.Text).Words(), Created: time.Now(), Author: p.Sender.Login}
		return p.request(ctx, p.session.Tell(p.delivery, p.Sender, message))
	default:
		return p.request(ctx, rerunOf(p.event, p.session))
	}
}

func (p pagePress) cancel(ctx context.Context) (response Response, err error) {
	cancelled, err := p.store.Sessions.Stop(ctx, p.session.ID, p.Sender.Login+" cancelled it")
	if !cancelled {
		response.Refusal = "it has ended, or its push has begun"
	}
	return response, err
}

func (p pagePress) publish(ctx context.Context) (Response, error) {
	if !p.session.AwaitsApproval() && p.session.Outputs.ApprovedBy == "" {
		return Response{Refusal: "none of its work waits for approval"}, nil
	}
	refusal, err := buttons{p.job}.approve(ctx, p.session, p.Sender, &p.Head)
	return Response{Refusal: refusal}, err
}

// request leaves a trigger waiting, unless its role could not run.
func (p pagePress) request(ctx context.Context, waiting record.Waiting) (Response, error) {
	if refusal, err := p.whyNoRole(ctx); err != nil || refusal != "" {
		return Response{Refusal: refusal}, err
	}
	delivery, err := p.store.Triggers.Request(ctx, waiting)
	return Response{Delivery: delivery}, err
}

func (p pagePress) whyNoRole(ctx context.Context) (refusal string, err error) {
	set, err := p.loadRoles(ctx)
	if problems, broken := errors.AsType[roles.Problems](err); broken {
		return "a roles file is invalid; mend it on the default branch, and try again:\n" + problems.Error(), nil
	} else if err != nil {
		return "", err
	}
	if forbidden, found := set.Forbids(p.session.Role.Name); found {
		return forbidden.Reason(), nil
	}
	if _, found := set.Get(p.session.Role.Name); !found {
		return "the role has been removed or disabled", nil
	}
	return "", nil
}

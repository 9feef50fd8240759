package dispatch

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/paddock-app/paddock/internal/github"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/store"
	"github.com/paddock-app/paddock/internal/text/report"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/webhook"
)

// maxPrompt is as much as an agent is sure to be shown whole.
const maxPrompt = 16 << 10

// Order is the operator's request for a session.
type Order struct {
	Installation int64
	Repo         webhook.Repo
	Role         string
	// Number is the subject. If it is zero, an issue is opened to carry the session.
	Number int
	Prompt string
}

// Ordered is what an [Order] has started.
type Ordered struct {
	Number int
	URL    string
	// Session is empty if the order waits for the role's present session on the subject.
	Session string
}

// Run queues the session that the operator asks for. Whoever can write to the store needs no further check.
func (d *Dispatcher) Run(ctx context.Context, order Order) (ordered Ordered, _ error) {
	order.Prompt = strings.TrimSpace(strings.ReplaceAll(strings.TrimPrefix(order.Prompt, "\ufeff"), "\r\n", "\n"))
	if len(order.Prompt) > maxPrompt || !utf8.ValidString(order.Prompt) {
		return ordered, fmt.Errorf("the prompt must be UTF-8 text of at most %d KiB; put a longer one in the role", maxPrompt>>10)
	}
	status, err := d.Enrolment.Check(ctx, order.Installation, order.Repo)
	if err != nil {
		return ordered, err
	}
	failure := fmt.Errorf("nothing runs in %s: %s", order.Repo.FullName(), status.Refusal)
	event := webhook.Event{Delivery: "run-" + strings.ToLower(rand.Text()), Installation: order.Installation, Repo: order.Repo}
	err = d.inRepo(ctx, event, func(ctx context.Context, j *job) error {
		if ordered, failure = (carrier{j}).order(ctx, order); failure != nil {
			return j.queue.withdrawAdded(context.WithoutCancel(ctx)) // Nothing tries again.
		}
		return nil
	})
	return ordered, errors.Join(failure, err)
}

// carrier starts a run that nobody labelled, on an issue that it opens if need be.
type carrier struct{ *job }

func (c carrier) order(ctx context.Context, order Order) (Ordered, error) {
	set, err := c.loadRoles(ctx)
	if err != nil {
		return Ordered{}, err
	}
	role, found := set.Get(order.Role)
	if !found {
		return Ordered{}, set.Lacks(order.Role)
	}
	var issue github.Issue
	var trigger record.Trigger
	if order.Number == 0 {
		trigger.Carrier = record.OpenCarrier
		title, body := report.RunIssue(c.delivery, role.Name, order.Prompt)
		issue, err = c.openCarrier(ctx, title, body)
	} else {
		issue, trigger.Subject.HeadSHA, err = c.openSubject(ctx, order.Number)
	}
	if err != nil {
		return Ordered{}, err
	}
	if order.Prompt != "" {
		trigger.Feedback = []record.Feedback{{About: "the request with which the operator started this session", Author: "operator", Member: true, Text: order.Prompt}}
	}
	trigger.Installation = order.Installation
	if err := c.startOn(ctx, issue, role, trigger); err != nil {
		return Ordered{}, err
	}
	fate, err := c.store.Triggers.Fate(ctx, record.Slot{RepoID: c.repo.ID, Number: issue.Number, Role: role.Name}, c.delivery)
	if err == nil && fate == (store.Fate{}) {
		err = fmt.Errorf("#%d was closed or moved before the session could begin", issue.Number)
	}
	return Ordered{Number: issue.Number, URL: issue.URL, Session: fate.Session}, err
}

// openSubject returns an issue or a pull request that is open, and a pull request's head.
func (c carrier) openSubject(ctx context.Context, number int) (issue github.Issue, head string, err error) {
	issue, err = c.repo.Issues().Get(ctx, number)
	switch {
	case github.Gone(err) || err == nil && !issue.In(c.repo.Repo):
		return issue, "", fmt.Errorf("%s has no issue or pull request #%d", c.repo.FullName(), number)
	case err == nil && !issue.Open():
		return issue, "", fmt.Errorf("#%d is closed; reopen it, or leave --number out", number)
	case err != nil || !issue.IsPull:
		return issue, "", err
	}
	pull, err := c.repo.Pulls().Get(ctx, number)
	return issue, pull.Head.SHA, err
}

type issuesOffError struct{ repo string }

func (e issuesOffError) Error() string {
	return e.repo + " has issues turned off, and a run needs one to carry it; turn them on in its settings"
}

func (issuesOffError) Permanent() bool { return true }

// openCarrier opens an issue to carry a run.
func (c carrier) openCarrier(ctx context.Context, title, body string) (github.Issue, error) {
	issue, err := c.repo.Issues().Create(ctx, title, body)
	if github.Status(err) == http.StatusGone {
		return issue, issuesOffError{c.repo.FullName()}
	}
	return issue, err
}

// startOn completes a trigger that no event brought, and begins its session. Paddock itself is the sender.
func (c carrier) startOn(ctx context.Context, issue github.Issue, role roles.Role, trigger record.Trigger) error {
	bot, err := c.repo.People().BotLogin(ctx)
	if err != nil {
		return err
	}
	trigger.Delivery, trigger.Repo, trigger.Sender = c.delivery, c.repo.Repo, webhook.Account{Login: bot, Bot: true}
	trigger.Subject = webhook.Subject{
		Number: issue.Number, Pull: issue.IsPull, Title: issue.Title, Body: issue.Body, Author: issue.Author, Association: issue.Association,
		AsOf: time.Now(), HeadSHA: trigger.Subject.HeadSHA,
	}
	slot, err := c.queue.add(ctx, record.Waiting{Trigger: trigger, Role: role.Name})
	if err != nil {
		return err
	}
	return c.queue.begin(ctx, slot, role)
}

package dispatch

import (
	"strings"
	"testing"

	"github.com/paddock-app/paddock/internal/jobs/subject"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/text/report"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/tokens"
	"github.com/paddock-app/paddock/webhook"
)

// says reports whether a reason is as wanted: both empty, or holding the words.
func says(reason, want string) bool {
	return (reason == "") == (want == "") && strings.Contains(reason, want)
}

func TestWhoMayPressWhichButton(t *testing.T) {
	for name, c := range map[string]struct {
		button                       string
		bot, admin, closed, approved bool
		want                         string
	}{
		"a writer re-runs":             {},
		"on a closed issue":            {closed: true, want: "is closed"},
		"a writer publishes":           {button: report.PublishAction},
		"a bot publishes":              {button: report.PublishAction, bot: true, want: "takes a person"},
		"publish on a closed issue":    {button: report.PublishAction, closed: true, want: "is closed"},
		"publish again, after a merge": {button: report.PublishAction, closed: true, approved: true},
		"an admin allows hosts":        {button: report.AllowAction, admin: true},
		"a writer allows hosts":        {button: report.AllowAction, want: "only a repository admin"},
	} {
		session := record.Session{Run: record.Run{Outcome: roles.Done, Work: record.Work{State: record.Bundled}}}
		if session.Role.Publish = roles.OnApproval; c.approved {
			session.Outputs.ApprovedBy = "writer"
		}
		event := webhook.Event{Sender: webhook.Account{Bot: c.bot}, Check: webhook.Check{Button: c.button}}
		if got := refusePress(event, permission{admin: c.admin}, &session, subject.State{Open: !c.closed}); !says(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestASecondPressAsksForNothingNew(t *testing.T) {
	session := &record.Session{ID: "s", Run: record.Run{Grantable: []string{"a.example"}}}
	session.Grant = record.Grant{By: "admin", Hosts: []string{"earlier.example"}}
	press := func(button string) record.Trigger {
		return rerunOf(webhook.Event{Sender: webhook.Account{Login: "admin"}, Check: webhook.Check{Button: button}}, session).Trigger
	}
	rerun, allow := press(""), press(report.AllowAction)
	if len(rerun.Grant.Hosts) > 0 || strings.Join(allow.Grant.Hosts, " ") != "a.example" {
		t.Errorf("Re-run grants %v, and the other button %v", rerun.Grant, allow.Grant)
	}
	if !rerun.Repeats(rerun) || !allow.Repeats(allow) || !rerun.Repeats(allow) || allow.Repeats(rerun) || rerun.Repeats(record.Trigger{}) {
		t.Error("the wrong presses count as repeats")
	}
}

func TestFeedbackIsKeptWholeOrLeftOut(t *testing.T) {
	huge, small := record.Feedback{Text: strings.Repeat("x", maxFeedback)}, record.Feedback{Text: "small"}
	if kept := bounded([]record.Feedback{small, huge, small}); len(kept) != 3 || kept[1] != small || !strings.HasPrefix(kept[2].Title, "1 more") {
		t.Errorf("kept %d pieces, of which the last is %q", len(kept), kept[len(kept)-1].Title)
	}
}

func TestWhenARoleThatPushesMayFollowOnAPullRequest(t *testing.T) {
	const bot, pull = "paddock[bot]", 2
	for name, c := range map[string]struct {
		author     string
		askedOn    int
		asked      tokens.Level
		pushedTo   int64
		fork, want bool
	}{
		"a review of a person's":                {author: "ann", askedOn: pull, asked: tokens.Read},
		"a review of another bot's":             {author: "renovate[bot]", askedOn: pull, asked: tokens.Read},
		"a review of Paddock's own":             {author: bot, askedOn: pull, asked: tokens.Read, want: true},
		"a change to a person's":                {author: "ann", askedOn: pull, asked: tokens.Write, want: true},
		"a change to something else":            {author: "ann", askedOn: 1, asked: tokens.Write},
		"a change that went to a person's":      {author: "ann", askedOn: 1, asked: tokens.Write, pushedTo: pull, want: true},
		"a review of a fork, where none pushes": {author: "ann", askedOn: pull, asked: tokens.Read, fork: true, want: true},
		"a chain whose beginning is unknown":    {author: "ann"},
	} {
		var first record.Session
		first.Subject.Number, first.Role.Permissions = c.askedOn, tokens.Permissions{tokens.Contents: c.asked}
		first.Outputs.Pull.ID, first.Run.Checkout.Fork = c.pushedTo, c.fork
		trigger := record.Trigger{Subject: webhook.Subject{Number: pull, Pull: true, Author: c.author}}
		if got := mayFollow(trigger, &first, bot); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

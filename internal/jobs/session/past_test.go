package session

import (
	"testing"

	"github.com/paddock-app/paddock/internal/git/workspace"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/tokens"
	"github.com/paddock-app/paddock/webhook"
)

func pusher(id string) *record.Session {
	s := &record.Session{ID: id}
	s.Role = roles.Role{Name: "fix", Permissions: tokens.Permissions{tokens.Contents: tokens.Write}}
	return s
}

func TestWhoMayResumeAConversation(t *testing.T) {
	for name, c := range map[string]struct {
		change func(earlier, later *record.Session)
		may    bool
	}{
		"the same role on the same subject": {func(_, _ *record.Session) {}, true},
		"another subject":                   {func(_, s *record.Session) { s.Subject.Number++ }, false},
		"another installation":              {func(_, s *record.Session) { s.Installation++ }, false},
		"another role":                      {func(_, s *record.Session) { s.Role.Name = "other" }, false},
		"a role that reaches more":          {func(_, s *record.Session) { s.Role.Sandbox.Network.Allow = []string{"x.example"} }, false},
		"a role that reads less":            {func(s, _ *record.Session) { s.Role.ReadRepos = []string{"acme/secret"} }, false},
		"a fork's":                          {func(a, b *record.Session) { a.Run.Checkout.Fork, b.Run.Checkout.Fork = true, true }, false},
	} {
		earlier, later := pusher("a"), pusher("b")
		if c.change(earlier, later); (grantsOf(earlier, earlier.Role) == grantsOf(later, later.Role)) != c.may {
			t.Errorf("%s: want %v", name, c.may)
		}
	}
}

func TestStoppedWorkIsMarkedUntilSomebodyAsksForIt(t *testing.T) {
	for name, c := range map[string]struct {
		stopped, marked, lost, pushed bool
		words, rerunOf                string
		want                          bool
	}{
		"work that nobody stopped":             {},
		"a question":                           {stopped: true, words: "why?", want: true},
		"a wake-up":                            {stopped: true, want: true},
		"a second question":                    {marked: true, words: "why?", want: true},
		"a request to go on":                   {stopped: true, marked: true, words: "continue"},
		"the stopped session, with more hosts": {stopped: true, rerunOf: "a"},
		"a question, with more hosts":          {marked: true, rerunOf: "a", want: true},
		"work that is gone":                    {stopped: true, lost: true},
		"work that is only on the branch":      {stopped: true, lost: true, pushed: true, want: true},
	} {
		earlier, later := pusher("a"), pusher("b")
		later.Comments, later.RerunOf = []webhook.Comment{{Words: c.words}}, c.rerunOf
		if earlier.Run.Work.Stopped = c.marked; !c.lost {
			earlier.Run.Work.State = record.Bundled
		}
		if got := inheritedPast(later, earlier, record.Checkout{LacksPull: c.pushed}, c.stopped); got.work.Stopped != c.want {
			t.Errorf("%s: got %t", name, got.work.Stopped)
		}
	}
}

func TestWhichWorkALaterSessionGoesOnFrom(t *testing.T) {
	type checkout = record.Checkout
	fresh, onPull := checkout{Start: "old", BaseCommit: "old"}, checkout{Start: "head", BaseCommit: "old", Pull: 2}
	for name, c := range map[string]struct {
		was, live checkout
		change    func(earlier *record.Session)
		// start is empty if the work is not restored.
		start string
	}{
		"nothing has moved":      {was: onPull, live: onPull, start: "head"},
		"the base has moved":     {was: fresh, live: checkout{Start: "new", BaseCommit: "new"}, start: "old"},
		"a person has pushed":    {was: onPull, live: checkout{Start: "theirs", BaseCommit: "old", Pull: 2}},
		"the branch was merged":  {was: onPull, live: checkout{Start: "new", BaseCommit: "new", Merged: "head"}},
		"the base is another":    {was: fresh, live: checkout{Start: "old", BaseCommit: "old", Base: "next"}},
		"the work was published": {was: fresh, live: fresh, change: func(s *record.Session) { s.Outputs.Push.Commit = "work" }},
		"the work is held back":  {was: fresh, live: fresh, change: func(s *record.Session) { s.Run.Work.Held = []workspace.Finding{{}} }},
		"the work has expired":   {was: fresh, live: fresh, change: func(s *record.Session) { s.Run.Expired = []record.Stream{record.BundleStream} }},
		"the agent had pushed": {
			was: fresh, live: checkout{Start: "own", BaseCommit: "old"}, change: func(s *record.Session) { s.Run.Work.Replaceable = "own" }, start: "old",
		},
	} {
		earlier := pusher("a")
		earlier.Run.Checkout, earlier.Run.Work.State = c.was, record.Bundled
		if c.change != nil {
			c.change(earlier)
		}
		got := inheritedPast(pusher("b"), earlier, c.live, false)
		if restored := got.bundle != ""; restored != (c.start != "") || restored && got.checkout.Start != c.start || !restored && got.checkout != c.live {
			t.Errorf("%s: got the bundle of %q at %+v, want the start %q", name, got.bundle, got.checkout, c.start)
		}
	}
}

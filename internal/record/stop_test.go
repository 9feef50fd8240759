package record

import (
	"testing"
	"time"

	"github.com/paddock-app/paddock/internal/git/workspace"
	"github.com/paddock-app/paddock/webhook"
)

func TestWhichRequestsAStopIsFor(t *testing.T) {
	at := func(second int64) time.Time { return time.Unix(second, 0) }
	label := func(second int64) Trigger {
		return Trigger{Subject: webhook.Subject{AsOf: at(second)}, Labels: []string{"fix"}}
	}
	comment := func(kind webhook.CommentKind, id, written, asOf int64) Trigger {
		return Trigger{Subject: webhook.Subject{AsOf: at(asOf)}, Comments: []webhook.Comment{{Kind: kind, ID: id, Created: at(written)}}}
	}
	rerun, handOff := label(9), label(9)
	rerun.RerunOf, handOff.Chain = "s", "s"
	stop := Stop{Comment: webhook.Comment{ID: 50, Created: at(10)}, Roles: []string{"fix"}}
	for name, c := range map[string]struct {
		trigger        Trigger
		ends, overtook bool
	}{
		"an earlier label":                   {label(9), true, true},
		"a label of the same second":         {label(10), true, false},
		"a later label":                      {label(11), false, false},
		"the comment before":                 {comment(webhook.Conversation, 49, 10, 10), true, true},
		"the comment after":                  {comment(webhook.Conversation, 51, 10, 10), false, false},
		"a comment whose event was slow":     {comment(webhook.Conversation, 49, 9, 12), true, true},
		"a draft that was submitted later":   {comment(webhook.Inline, 7, 5, 11), false, false},
		"an inline comment, with other ids":  {comment(webhook.Inline, 7, 10, 10), true, false},
		"words on a page, by another clock":  {comment(webhook.Conversation, 0, 9, 9), true, false},
		"a re-run, which has its first time": {rerun, true, false},
		"a hand-off":                         {handOff, true, false},
	} {
		if ends, overtook := stop.Ends("fix", c.trigger), stop.Overtook("fix", c.trigger); ends != c.ends || overtook != c.overtook {
			t.Errorf("%s: ends %t, overtook %t", name, ends, overtook)
		}
		if stop.Ends("other", c.trigger) || stop.Overtook("other", c.trigger) {
			t.Errorf("%s: another role is stopped", name)
		}
	}
}

func TestWhichWordsResumeStoppedWork(t *testing.T) {
	for words, want := range map[string]bool{
		"continue": true, "OK, carry on": true, "Please resume work": true, "go on, but in blue": true, "Continue with the parser": true,
		"": false, "why did you do that?": false, "continue?": false, "do not continue": false, "continue is the wrong keyword": false,
		"resume uploads are broken": false, "go online": false,
	} {
		if got := (Trigger{Comments: []webhook.Comment{{Words: words}}}).Resumes(); got != want {
			t.Errorf("%q: got %t", words, got)
		}
	}
}

func TestWorkIsSupersededOnlyByAWholeCopy(t *testing.T) {
	for name, c := range map[string]struct {
		omitted []workspace.Finding
		later   Work
		keeps   bool
	}{
		"the later session stored it": {later: Work{From: "a", State: Bundled}},
		"it dropped the work":         {later: Work{From: "a", State: Unchanged}, keeps: true},
		"it could not bundle":         {later: Work{From: "a", State: Unbundled}, keeps: true},
		"it began afresh":             {later: Work{State: Bundled}, keeps: true},
		"it got only a part":          {later: Work{From: "a", State: Bundled}, omitted: []workspace.Finding{{}}, keeps: true},
	} {
		s := &Session{ID: "a", State: Finished, Run: Run{Work: Work{State: Bundled, Omitted: c.omitted}}}
		if Supersede(s, &Session{ID: "b", Run: Run{Work: c.later}}); s.KeepsWork() != c.keeps {
			t.Errorf("%s: want %t", name, c.keeps)
		}
	}
}

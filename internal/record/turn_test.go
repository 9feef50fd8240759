package record

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/paddock-app/paddock/internal/git/workspace"
	"github.com/paddock-app/paddock/internal/run/agent"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/webhook"
)

func correction() Message {
	return Message{Comment: 7, Feedback: Feedback{Author: "writer", Member: true, Text: "In blue."}}
}

func TestAMessageAtEveryStep(t *testing.T) {
	const ran, published = "prepare, turn, bundle", ", release, check, push, open pull request"
	asks := TurnEnded{Outcome: roles.NeedsHuman, Tools: Tools{Question: "Which?", Posts: []Post{{Kind: QuestionPost}}}}
	for name, c := range map[string]struct {
		during Step
		twists map[Step][]twist
		steps  string
		// waits says that the message is left for the next session.
		waits bool
	}{
		"preparing":                {during: Prepare, steps: ran + published},
		"the turn":                 {during: Turn, steps: ran + ", " + ran + published},
		"bundling":                 {during: Bundle, steps: ran + ", " + ran + published},
		"releasing":                {during: Release, steps: ran + ", release, return, " + ran + published},
		"checking":                 {during: Check, steps: ran + ", release, check, return, " + ran + published},
		"the push":                 {during: Push, steps: ran + published, waits: true},
		"opening the pull request": {during: OpenPull, steps: ran + published, waits: true},
		"reporting":                {during: WriteStatus, steps: ran + published, waits: true},

		"a turn that ends with a question": {during: Turn, twists: map[Step][]twist{Turn: gives(asks)}, steps: ran + ", " + ran + published},
		"posting the question": {
			during: SendPost, twists: map[Step][]twist{Turn: gives(asks)}, steps: ran + ", release, send post, return, " + ran + published,
		},
		"a turn that its agent calls a failure": {
			during: Turn, twists: map[Step][]twist{Turn: gives(TurnEnded{Outcome: roles.Failed})}, steps: ran + ", " + ran + published,
		},
		"a turn that crashes": {
			during: Turn, twists: map[Step][]twist{Turn: gives(TurnEnded{Outcome: roles.Failed, Agent: agent.Result{Failure: "exit 1"}})},
			steps: ran + ", release, check", waits: true,
		},
		"a turn that times out": {
			during: Turn, twists: map[Step][]twist{Turn: gives(TurnEnded{Outcome: roles.TimedOut})}, steps: ran + ", release, check", waits: true,
		},
		"a turn that is cancelled": {
			during: Turn, twists: map[Step][]twist{Turn: cancels(TurnEnded{Outcome: roles.Done})}, steps: ran + ", release, check", waits: true,
		},
		"a turn that the engine interrupts": {
			during: Turn, twists: map[Step][]twist{Turn: fails(1, Errorf(WorkerFault, "away"))}, steps: "prepare, turn, " + ran + published,
		},
		"a check that holds the work back": {
			during: Check, twists: map[Step][]twist{Check: gives(Checked{Held: []workspace.Finding{{}}})}, steps: ran + ", release, check", waits: true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			run := &script{session: newSession(), twists: c.twists}
			run.before = func(step Step) {
				if step == c.during {
					run.inbox, c.during = []Message{correction(), correction()}, NoStep
				}
			}
			if diff := cmp.Diff(c.steps, run.finish(t, false)); diff != "" {
				t.Error(diff)
			}
			told := slices.DeleteFunc(run.session.Run.Told, func(m Message) bool { return !m.Member })
			if waits := len(run.inbox) > 0; waits != c.waits || waits == (len(told) == 1) {
				t.Errorf("the message waits: %v, and the agent was told %v", waits, told)
			}
		})
	}
}

func TestAMessageThatTheTurnMissedGetsAnother(t *testing.T) {
	missed := func(s *Session) (Result, error) {
		Apply(s, AnotherTurn{[]Message{correction()}})
		return TurnEnded{Outcome: roles.Done, Worked: time.Minute}, nil
	}
	second := gives(TurnEnded{Outcome: roles.Done, Worked: time.Minute, Heard: 1})
	run := &script{session: newSession(), twists: map[Step][]twist{Turn: {missed, second[0]}}}
	steps := run.finish(t, false)
	if got := run.session.Run; strings.Count(steps, "turn") != 2 || got.Worked != 2*time.Minute || len(got.Untold) != 0 {
		t.Errorf("did %s, worked for %s and left %v untold", steps, got.Worked, got.Untold)
	}
}

func TestAMessageVoidsAnApproval(t *testing.T) {
	run := &script{session: newSession()}
	run.session.Role.Publish = roles.OnApproval
	run.finish(t, false)
	if err := Approve(run.session, "writer"); err != nil {
		t.Fatal(err)
	}
	run.inbox = []Message{correction()}
	if steps := run.finish(t, false); steps != "return, prepare, turn, bundle, release, check" || !run.session.Previewed() {
		t.Errorf("did %s, and waits for approval: %v", steps, run.session.Previewed())
	}
}

func TestOnlyCrashesCountAsInterruptions(t *testing.T) {
	s := newSession()
	for range 3 {
		Apply(s, TurnBegan{})
		Apply(s, TurnEnded{Outcome: roles.Done})
		Apply(s, AnotherTurn{[]Message{{}}})
		Apply(s, TurnBegan{})
		Apply(s, Stopped{})
	}
	for _, want := range []roles.Outcome{"", roles.Failed} {
		Apply(s, TurnBegan{})
		if Apply(s, Leased{}); s.Run.Outcome != want {
			t.Errorf("after %d turns the outcome is %q, want %q", s.Run.Turns, s.Run.Outcome, want)
		}
	}
}

func TestWhichTriggersAreMessagesAndWhichContinue(t *testing.T) {
	s := newSession()
	s.Subject.HeadSHA, s.Comments = "head", []webhook.Comment{{ID: 1}}
	said, feedback := []webhook.Comment{{ID: 2}}, []Feedback{{Text: "No."}}
	allowed := s.Rerun("d", webhook.Account{}).Trigger
	allowed.Grant.By = "admin"
	for name, c := range map[string]struct {
		trigger          Trigger
		takes, continues bool
	}{
		"a comment":                    {Trigger{Comments: said}, true, true},
		"a comment on a later commit":  {Trigger{Comments: said, Subject: webhook.Subject{HeadSHA: "later"}}, false, true},
		"a person's request to change": {Trigger{Feedback: feedback}, true, true},
		"words on a session's page":    {s.Tell("d", webhook.Account{}, webhook.Comment{Body: "In blue."}).Trigger, true, true},
		"a hand-off":                   {Trigger{Feedback: feedback, Chain: "c"}, false, true},
		"a label":                      {Trigger{Labels: []string{"fix"}}, false, false},
		"a re-run":                     {s.Rerun("d", webhook.Account{}).Trigger, false, false},
		"allow and re-run":             {allowed, false, true},
	} {
		if takes, continues := s.Takes(c.trigger), c.trigger.Continues(); takes != c.takes || continues != c.continues {
			t.Errorf("%s: is a message: %v, and continues: %v", name, takes, continues)
		}
	}
}

func TestWordsWithoutAnIDAreNotHeardTwice(t *testing.T) {
	s, words := newSession(), Message{Sent: time.Unix(1, 0), Feedback: Feedback{Text: "Again."}}
	later := words
	later.Sent = time.Unix(2, 0)
	if Apply(s, AnotherTurn{Messages: []Message{words, words, later}}); len(s.Run.Untold) != 2 {
		t.Errorf("the agent is to hear %v", s.Run.Untold)
	}
}

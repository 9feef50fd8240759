package record

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/paddock-app/paddock/internal/ci"
	"github.com/paddock-app/paddock/internal/confine/secret"
	"github.com/paddock-app/paddock/internal/git/workspace"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/sandbox"
	"github.com/paddock-app/paddock/tokens"
)

func newSession() *Session {
	s := &Session{ID: "s", State: Running}
	s.Role = roles.Role{Name: "fix", Permissions: tokens.Permissions{tokens.Contents: tokens.Write}}
	return s
}

// script stands for a worker and a publisher. A step succeeds unless it has a twist left.
type script struct {
	session *Session
	twists  map[Step][]twist
	steps   []string
	// inbox has the messages that wait in the session's slot.
	inbox []Message
	// before, if set, is called as each step begins.
	before func(Step)
}

func (c *script) listen() error {
	Apply(c.session, AnotherTurn{c.inbox})
	c.inbox = nil
	return nil
}

type twist func(*Session) (Result, error)

func gives(result Result) []twist {
	return []twist{func(*Session) (Result, error) { return result, nil }}
}

func fails(times int, err error) (twists []twist) {
	for range times {
		twists = append(twists, func(*Session) (Result, error) { return nil, err })
	}
	return twists
}

func (c *script) do(_ context.Context, step Step) (Result, error) {
	s := c.session
	c.steps = append(c.steps, string(step))
	if c.before != nil {
		c.before(step)
	}
	if step == Turn {
		Apply(s, TurnBegan{})
		Apply(s, AgentStarting{})
	}
	if step == Verify {
		Apply(s, VerifyBegan{})
	}
	if left := c.twists[step]; len(left) > 0 {
		c.twists[step] = left[1:]
		return left[0](s)
	}
	return map[Step]Result{
		Prepare: Preparing{}, Turn: TurnEnded{Outcome: roles.Done, Heard: len(s.Run.Untold)}, Return: Returned{},
		Verify: Verified{Verification: Verification{Commit: "head", Verdict: VerifyPassed, Tree: "tree"}},
		Bundle: Collected{Bundled: true}, Release: Released{},
		SendPost: Wrote{SendPost, Write{Digest: "sent"}}, Check: Checked{Preview: Preview{Head: "head"}},
		Push: Wrote{Push, Write{Intended: true, Commit: "head"}}, OpenPull: Wrote{OpenPull, Write{ID: 2}},
		Conclude: Concluded{}, Finish: Ended{},
	}[step], nil
}

// finish takes leases until the session has finished, and returns its steps up to the reports.
func (c *script) finish(t *testing.T, mayBeStale bool) string {
	t.Helper()
	c.steps = nil
	for leases := 0; c.session.State != Finished; leases++ {
		if leases == 100 {
			t.Fatalf("the session never finishes: %v", c.steps)
		}
		Apply(c.session, Leased{MayBeStale: mayBeStale && leases == 0})
		state := c.session.State
		err := Loop{
			Session: c.session, Do: c.do, Listen: c.listen, Save: func() error { return nil }, Secrets: secret.NewSet("made-up-key"),
			Diagnose: func(_ context.Context, _ Step, err error) error { return err },
		}.Run(t.Context())
		if (err == nil) == (c.session.State == state) {
			t.Fatalf("a lease ended in the state %s with the error %v", c.session.State, err)
		}
	}
	before, _, _ := strings.Cut(strings.Join(c.steps, ", "), ", conclude")
	return before
}

func cancels(result Result) []twist {
	return []twist{func(s *Session) (Result, error) {
		Cancel(s, "enough")
		return result, nil
	}}
}

func pushes(result Result, err error) []twist {
	return []twist{func(s *Session) (Result, error) {
		Apply(s, AgentPushing{Commit: "pushed"})
		return result, err
	}}
}

func gated(s *Session) { s.Role.Publish = roles.UnlessCIHasSecrets }

func meets(accepted bool) []twist {
	return []twist{func(s *Session) (Result, error) {
		Apply(s, CIChecked{ci.Exposures{{Name: "KEY", Accepted: accepted}}})
		return Checked{Preview: Preview{Head: "head"}}, nil
	}}
}

func TestASessionsLife(t *testing.T) {
	const ran, published = "prepare, turn, bundle, release", ", check, push, open pull request"
	flaky, away := errors.New("flaky"), Errorf(WorkerFault, "the engine is away")
	finding, huge := []workspace.Finding{{Path: "core"}}, []workspace.Finding{{Kind: workspace.Oversized}}
	again := func(times int, steps string) string { return strings.Repeat(steps+", ", times) }
	for name, c := range map[string]struct {
		given   func(*Session)
		twists  map[Step][]twist
		stale   bool
		steps   string
		outcome roles.Outcome
		keeps   bool
	}{
		"the work is published": {steps: ran + published, outcome: roles.PROpened},
		"a push of its own gets a receipt": {
			twists: map[Step][]twist{Push: gives(Pushed{Commit: "head"}), SignReceipt: append(fails(1, flaky), gives(Wrote{SignReceipt, Write{Digest: "key"}})...)},
			steps:  ran + ", check, push, sign receipt, sign receipt, open pull request", outcome: roles.PROpened,
		},
		"on a pull request": {
			twists: map[Step][]twist{Prepare: gives(Preparing{Checkout: Checkout{Pull: 2}})}, steps: ran + published, outcome: roles.PRUpdated,
		},
		"a role that cannot push": {given: func(s *Session) { s.Role.Permissions = nil }, steps: "prepare, turn, release", outcome: roles.Done},
		"no change":               {twists: map[Step][]twist{Bundle: gives(Collected{})}, steps: ran, outcome: roles.Done},
		"an earlier session's push gets its pull request": {
			twists: map[Step][]twist{Prepare: gives(Preparing{Checkout: Checkout{LacksPull: true}}), Bundle: gives(Collected{})},
			steps:  ran + ", open pull request", outcome: roles.PROpened,
		},
		"a push that the agent undid only in its clone": {
			twists: map[Step][]twist{Turn: pushes(TurnEnded{Outcome: roles.Done}, nil), Bundle: gives(Collected{})}, steps: ran, outcome: roles.NeedsHuman,
		},
		"a push by a turn that was interrupted": {
			twists: map[Step][]twist{
				Prepare: append(gives(Preparing{}), gives(Preparing{Checkout: Checkout{Pull: 2, Start: "pushed"}})...), Turn: pushes(nil, away), Bundle: gives(Collected{}),
			},
			steps: "prepare, turn, " + ran + ", open pull request", outcome: roles.PRUpdated,
		},
		"a request for changes, with edits": {
			twists: map[Step][]twist{Turn: gives(TurnEnded{Outcome: roles.ChangesRequested})}, steps: ran + published, outcome: roles.ChangesRequested,
		},
		"an agent that timed out": {
			twists: map[Step][]twist{Turn: gives(TurnEnded{Outcome: roles.TimedOut})}, steps: ran + ", check", outcome: roles.TimedOut, keeps: true,
		},
		"an unfinished merge": {
			twists: map[Step][]twist{Bundle: gives(Collected{Bundled: true, Held: finding})}, steps: ran, outcome: roles.NeedsHuman, keeps: true,
		},
		"nothing but a file that is left behind": {
			twists: map[Step][]twist{Bundle: gives(Collected{Held: huge})}, steps: ran, outcome: roles.NeedsHuman, keeps: true,
		},
		"nothing but the file that filled the disk": {
			twists: map[Step][]twist{Turn: gives(TurnEnded{Outcome: roles.Failed, OverDisk: true}), Bundle: gives(Collected{Held: huge})}, steps: ran, outcome: roles.Failed,
		},
		"a file is left out": {
			twists: map[Step][]twist{Bundle: gives(Collected{Bundled: true, Omitted: finding})}, steps: ran + ", check", outcome: roles.NeedsHuman, keeps: true,
		},
		"the check finds a secret": {twists: map[Step][]twist{Check: gives(Checked{Held: finding})}, steps: ran + ", check", outcome: roles.NeedsHuman, keeps: true},
		"CI has a secret": {
			given: gated, twists: map[Step][]twist{Check: meets(false)}, steps: ran + ", check", outcome: roles.NeedsHuman, keeps: true,
		},
		"CI has a secret that is accepted": {given: gated, twists: map[Step][]twist{Check: meets(true)}, steps: ran + published, outcome: roles.PROpened},
		"CI has a secret, and the role is as the first release stored it": {
			twists: map[Step][]twist{Check: meets(false)}, steps: ran + published, outcome: roles.PROpened,
		},
		"the work misses the secret that was foreseen": {
			given: gated, twists: map[Step][]twist{Prepare: gives(CIForeseen{ci.Exposures{{}}})}, steps: ran + published, outcome: roles.PROpened,
		},
		"an earlier session's push gets no pull request that would meet a secret": {
			given: func(s *Session) {
				gated(s)
				Apply(s, CIForeseen{ci.Exposures{{}}})
			},
			twists: map[Step][]twist{Prepare: gives(Preparing{Checkout: Checkout{LacksPull: true}}), Bundle: gives(Collected{})},
			steps:  ran, outcome: roles.NeedsHuman,
		},
		"the role needs approval": {
			given: func(s *Session) { s.Role.Publish = roles.OnApproval }, steps: ran + ", check", outcome: roles.NeedsHuman, keeps: true,
		},

		"preparing fails for a while": {twists: map[Step][]twist{Prepare: fails(5, flaky)}, steps: again(5, "prepare") + ran + published, outcome: roles.PROpened},
		"preparing keeps failing":     {twists: map[Step][]twist{Prepare: fails(6, flaky)}, steps: again(6, "prepare") + "release", outcome: roles.Failed},
		"waiting is no try": {
			twists: map[Step][]twist{Prepare: fails(9, WaitFor(time.Hour, "later"))}, steps: again(9, "prepare") + ran + published, outcome: roles.PROpened,
		},
		"a permanent error": {twists: map[Step][]twist{Prepare: fails(1, As(Permanent, flaky))}, steps: "prepare, release", outcome: roles.Failed},
		"the engine interrupts the agent": {
			twists: map[Step][]twist{Turn: fails(3, away)}, steps: again(3, "prepare, turn") + ran + published, outcome: roles.PROpened,
		},
		"the agent keeps bringing the engine down": {
			twists: map[Step][]twist{Turn: fails(99, away)}, steps: again(12, "prepare, turn") + "bundle, release, check", outcome: roles.Failed, keeps: true,
		},
		"the service was stopped twice": {given: func(s *Session) { s.Run.Turns = 2 }, steps: "release", outcome: roles.Failed},
		"bundling fails once": {
			twists: map[Step][]twist{Bundle: fails(1, flaky)}, steps: "prepare, turn, bundle, bundle, release" + published, outcome: roles.PROpened,
		},
		"bundling keeps failing": {
			twists: map[Step][]twist{Bundle: fails(6, flaky)}, steps: "prepare, turn, " + again(6, "bundle") + "release", outcome: roles.Failed, keeps: true,
		},
		"the workspace is on another worker": {twists: map[Step][]twist{Bundle: gives(WorkspaceAbsent{})}, steps: ran, outcome: roles.Failed, keeps: true},
		"each try at a push checks again": {
			twists: map[Step][]twist{Push: fails(1, flaky)}, steps: ran + ", check, push" + published, outcome: roles.PROpened,
		},
		"the branch has moved": {
			twists: map[Step][]twist{Push: fails(1, workspace.ErrBranchMoved)}, steps: ran + ", check, push", outcome: roles.Failed, keeps: true,
		},
		"a panic is tried a few times": {
			twists: map[Step][]twist{Check: append(fails(5, flaky), func(*Session) (Result, error) { panic("boom") })},
			steps:  ran + strings.Repeat(", check", 6), outcome: roles.Failed, keeps: true,
		},
		"no pull request can be opened": {twists: map[Step][]twist{OpenPull: fails(1, As(Permanent, flaky))}, steps: ran + published, outcome: roles.Failed},

		"a cancel before the turn":  {twists: map[Step][]twist{Prepare: cancels(Preparing{})}, steps: "prepare, release", outcome: roles.Cancelled},
		"a cancel during the turn":  {twists: map[Step][]twist{Turn: fails(1, Errorf(Cancelled, "enough"))}, steps: ran + ", check", outcome: roles.Cancelled, keeps: true},
		"a cancel before the push":  {twists: map[Step][]twist{Check: cancels(Checked{})}, steps: ran + ", check", outcome: roles.Cancelled, keeps: true},
		"a cancel after it is late": {twists: map[Step][]twist{OpenPull: cancels(Wrote{OpenPull, Write{ID: 2}})}, steps: ran + published, outcome: roles.PROpened},

		"a stored review is sent": {
			twists: map[Step][]twist{Turn: gives(TurnEnded{Outcome: roles.Approved, Tools: Tools{Posts: make([]Post, 2)}}), Bundle: gives(Collected{})},
			steps:  ran + ", send post, send post", outcome: roles.Approved,
		},
		"a stored review is refused": {
			twists: map[Step][]twist{
				Turn: gives(TurnEnded{Outcome: roles.Approved, Tools: Tools{Posts: make([]Post, 1)}}), Bundle: gives(Collected{}), SendPost: fails(1, As(Permanent, flaky)),
			},
			steps: ran + ", send post", outcome: roles.Failed,
		},

		"after a restart": {stale: true, steps: "recall, " + ran + published, outcome: roles.PROpened},
		"after a restore": {
			stale: true, twists: map[Step][]twist{Recall: gives(Found{Outcome: roles.PRUpdated, Pull: Write{ID: 2, Commit: "head"}})},
			steps: "recall, release", outcome: roles.PRUpdated,
		},
		"after a restore that lost half of the publishing": {
			stale: true, twists: map[Step][]twist{Recall: gives(Found{Pull: Write{ID: 2, Commit: "head"}, Opened: true})},
			steps: "recall, release", outcome: roles.PROpened,
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSession()
			if c.given != nil {
				c.given(s)
			}
			if diff := cmp.Diff(c.steps, (&script{session: s, twists: c.twists}).finish(t, c.stale)); diff != "" {
				t.Error(diff)
			}
			if s.Outcome != c.outcome || s.KeepsWork() != c.keeps {
				t.Errorf("ended as %s and keeps work: %v, want %s and %v", s.Outcome, s.KeepsWork(), c.outcome, c.keeps)
			}
		})
	}
}

func TestEveryReportIsTriedAndThenSaysWhichWasGivenUp(t *testing.T) {
	c := &script{session: newSession(), twists: map[Step][]twist{WriteCheck: fails(99, errors.New("no, made-up-key"))}}
	c.finish(t, false)
	_, reported, _ := strings.Cut(strings.Join(c.steps, ", "), "conclude, ")
	const all = "remove labels, write head check, write check, write result, write status, "
	want := strings.Repeat(all, 7) + "remove labels, write head check, write check, remove labels, write head check, write result, write status, finish"
	if diff := cmp.Diff(want, reported); diff != "" {
		t.Error(diff)
	}
	if got := c.session.Outputs.Check.Abandoned; got != "no, [redacted]" {
		t.Errorf("the check was given up because of %q", got)
	}
}

func TestRequestsAreSafeToRepeat(t *testing.T) {
	const republished = "check, push, open pull request"
	approve := func(s *Session) error { return Approve(s, "writer") }
	finding := []workspace.Finding{{Path: "core", Detail: "is huge"}}
	unbundled := func(then ...twist) map[Step][]twist {
		return map[Step][]twist{Bundle: append(fails(1, Errorf(Permanent, "no")), then...)}
	}
	for name, c := range map[string]struct {
		twists  map[Step][]twist
		request func(*Session) error
		refusal string
		steps   string
		outcome roles.Outcome
	}{
		"approve what leaves something out": {
			twists: map[Step][]twist{Bundle: gives(Collected{Bundled: true, Omitted: finding})}, request: approve, steps: republished, outcome: roles.PROpened,
		},
		"approve what is held back": {
			twists: map[Step][]twist{Bundle: gives(Collected{Bundled: true, Held: finding})}, request: approve, outcome: roles.NeedsHuman,
		},
		"force what is held back": {
			twists: map[Step][]twist{Bundle: gives(Collected{Bundled: true, Held: finding})}, request: Force, refusal: "held back", outcome: roles.NeedsHuman,
		},
		"force what was cancelled": {twists: map[Step][]twist{Check: cancels(Checked{})}, request: Force, steps: republished, outcome: roles.PROpened},
		"force what is published":  {request: Force, outcome: roles.PROpened},
		"force no change":          {twists: map[Step][]twist{Bundle: gives(Collected{})}, request: Force, refusal: "kept no work", outcome: roles.Done},
		"force what is unbundled":  {twists: unbundled(), request: Force, steps: "bundle, release, " + republished, outcome: roles.PROpened},
		"force what turns out to leave something out": {
			twists: unbundled(gives(Collected{Bundled: true, Omitted: finding})...), request: Force, steps: "bundle, release, check", outcome: roles.NeedsHuman,
		},
		"export what is unbundled": {twists: unbundled(), request: Rebundle, steps: "bundle, release, check", outcome: roles.Failed},
		"export what is on a worker that was away": {
			twists: map[Step][]twist{Bundle: gives(WorkspaceAbsent{})}, request: Rebundle, steps: "bundle, release, " + republished, outcome: roles.PROpened,
		},
		"force a cancelled session that has posts": {
			twists:  map[Step][]twist{Turn: cancels(TurnEnded{Outcome: roles.Done, Tools: Tools{Posts: make([]Post, 1)}})},
			request: Force, steps: republished, outcome: roles.PROpened,
		},
		"export what is bundled": {request: Rebundle, outcome: roles.PROpened},
	} {
		t.Run(name, func(t *testing.T) {
			run := &script{session: newSession(), twists: c.twists}
			run.finish(t, false)
			for range 2 {
				if err := c.request(run.session); (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
					t.Fatalf("got %v, want the refusal %q", err, c.refusal)
				}
			}
			if steps := run.finish(t, false); steps != c.steps || run.session.Outcome != c.outcome {
				t.Errorf("did %q and ended as %s, want %q and %s", steps, run.session.Outcome, c.steps, c.outcome)
			}
		})
	}
}

func TestATurnThatIsNeverHeardOfAgainIsChargedOnce(t *testing.T) {
	s, share := newSession(), Spending{CostUSD: 5, Tokens: 100}
	Apply(s, AgentStarting{AtRisk: share})
	Apply(s, Leased{})
	Apply(s, Leased{})
	Apply(s, AgentStarting{AtRisk: share})
	Apply(s, TurnEnded{Outcome: roles.Done})
	Apply(s, Leased{})
	if s.Run.Charged != share {
		t.Errorf("charged %v, want %v", s.Run.Charged, share)
	}
}

func TestAnInterruptedWorkspaceKeepsItsCommit(t *testing.T) {
	s := newSession()
	Apply(s, Preparing{Checkout: Checkout{Start: "old"}})
	Apply(s, TurnBegan{})
	Apply(s, AgentStarting{})
	if Apply(s, Located{Checkout{Start: "new"}}); s.Run.Checkout.Start != "old" {
		t.Error("the workspace would be read against a commit that it did not begin from")
	}
}

func TestALaterTurnDoesNotHideWhatAnEarlierOneHad(t *testing.T) {
	s, docs, db := newSession(), roles.FailedServer{Name: "docs"}, roles.FailedServer{Name: "db"}
	posture := func(mode sandbox.Mode) sandbox.Posture {
		return sandbox.Posture{Mode: mode, Rows: make([]sandbox.Row, 1)}
	}
	Apply(s, TurnEnded{Outcome: roles.Done, Posture: posture(sandbox.Claude), Probes: make([]sandbox.Probe, 2), FailedServers: []roles.FailedServer{docs}})
	Apply(s, TurnEnded{}) // Its sandbox did not open.
	if run := s.Run; run.Posture.Mode != sandbox.Claude || len(run.Probes) != 2 || len(run.FailedServers) != 1 {
		t.Errorf("the report would have the posture %v, the probes %v and the failed servers %v", run.Posture, run.Probes, run.FailedServers)
	}
	Apply(s, TurnEnded{Outcome: roles.Done, Posture: posture(sandbox.Box), FailedServers: []roles.FailedServer{db, docs}})
	if diff := cmp.Diff([]roles.FailedServer{docs, db}, s.Run.FailedServers); diff != "" || s.Run.Posture.Mode != sandbox.Box {
		t.Errorf("the mode is %s, and the failed servers differ by %s", s.Run.Posture.Mode, diff)
	}
}

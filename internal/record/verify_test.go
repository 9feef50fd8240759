package record

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/paddock-app/paddock/roles"
)

func TestVerifyingInASessionsLife(t *testing.T) {
	const (
		round     = "prepare, turn, bundle, verify, "
		published = "release, check, push, open pull request"
		drafted   = published + ", set draft"
	)
	failure := func(verdict VerifyVerdict, trees ...string) (twists []twist) {
		for _, tree := range trees {
			twists = append(twists, gives(Verified{Verification: Verification{Verdict: verdict, Tree: tree, Commands: Commands{{Failure: "exit status 1"}}}})...)
		}
		return twists
	}
	failed, finished := failure(VerifyFailed, "a"), gives(TurnEnded{Outcome: roles.Done})
	onEarlierWork := gives(Preparing{Checkout: Checkout{Pull: 2, Start: "head", BaseCommit: "base"}})
	for name, c := range map[string]struct {
		twists  map[Step][]twist
		steps   string
		outcome roles.Outcome
	}{
		"it passes":    {nil, round + published, roles.PROpened},
		"it is mended": {map[Step][]twist{Verify: failed}, round + round + published, roles.PROpened},
		"it goes back twice at most": {
			map[Step][]twist{Verify: failure(VerifyFailed, "a", "a", "a")}, round + round + round + drafted, roles.NeedsHuman,
		},
		"the agent leaves the base's failure alone": {
			map[Step][]twist{Verify: failure(VerifyFailedLikeBase, "a", "a")}, round + round + drafted, roles.NeedsHuman,
		},
		"the role's time is spent": {
			map[Step][]twist{Turn: gives(TurnEnded{Outcome: roles.Done, Worked: time.Hour}), Verify: failed}, round + drafted, roles.NeedsHuman,
		},
		"the budget is spent": {
			map[Step][]twist{Prepare: append(gives(Preparing{}), fails(1, Errorf(Permanent, "spent"))...), Verify: failed},
			round + "prepare, " + drafted, roles.NeedsHuman,
		},
		"the agent times out while mending, though its work passes": {
			map[Step][]twist{Turn: slices.Concat(finished, gives(TurnEnded{Outcome: roles.TimedOut})), Verify: failed}, round + round + published, roles.NeedsHuman,
		},
		"the agent had asked for a person": {
			map[Step][]twist{Turn: gives(TurnEnded{Outcome: roles.NeedsHuman}), Verify: failed}, round + drafted, roles.NeedsHuman,
		},
		"the agent had not finished": {
			map[Step][]twist{Turn: gives(TurnEnded{Outcome: roles.TimedOut})}, "prepare, turn, bundle, release, check", roles.TimedOut,
		},
		"it cannot be run": {
			map[Step][]twist{Verify: fails(99, errors.New("flaky"))}, round + strings.Repeat("verify, ", maxTries-1) + drafted, roles.NeedsHuman,
		},
		"an outage is waited out": {
			map[Step][]twist{Verify: fails(9, WaitFor(0, "away"))}, round + strings.Repeat("verify, ", 9) + published, roles.PROpened,
		},
		"it is cancelled": {map[Step][]twist{Verify: cancels(nil)}, round + "release, check", roles.Cancelled},
		"other files are pushed": {
			map[Step][]twist{Push: gives(Pushed{Commit: "head", Tree: "other"}), SignReceipt: gives(Wrote{SignReceipt, Write{Digest: "key"}})},
			round + "release, check, push, sign receipt, open pull request, set draft", roles.NeedsHuman,
		},
		"nothing is added to the base": {map[Step][]twist{Bundle: gives(Collected{})}, "prepare, turn, bundle, release", roles.Done},
		"nothing is added to work that passes": {
			map[Step][]twist{Prepare: onEarlierWork, Bundle: gives(Collected{})}, round + "release, set draft", roles.Done,
		},
		"nothing is added to work that fails": {
			map[Step][]twist{Prepare: onEarlierWork, Bundle: gives(Collected{}), Verify: failed}, round + "release, set draft", roles.NeedsHuman,
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSession()
			s.Role.Verify, s.Role.Timeout = []string{"true"}, time.Hour
			if diff := cmp.Diff(c.steps, (&script{session: s, twists: c.twists}).finish(t, false)); diff != "" {
				t.Error(diff)
			}
			if s.Outcome != c.outcome {
				t.Errorf("ended as %s, want %s", s.Outcome, c.outcome)
			}
		})
	}
}

func TestAPassDoesNotOutliveTheNextTurn(t *testing.T) {
	s := newSession()
	s.Role.Verify = []string{"true"}
	c := &script{session: s}
	c.twists = map[Step][]twist{Check: {func(*Session) (Result, error) {
		c.inbox = []Message{{Comment: 1}}
		return Checked{}, nil
	}}}
	if steps := c.finish(t, false); strings.Count(steps, "bundle, verify") != 2 {
		t.Errorf("got %s", steps)
	}
}

func TestForcedWorkIsNotTakenForVerified(t *testing.T) {
	s := newSession()
	s.Role.Verify = []string{"true"}
	c := &script{session: s, twists: map[Step][]twist{Turn: gives(TurnEnded{Outcome: roles.Failed})}}
	c.finish(t, false)
	if err := Force(s); err != nil {
		t.Fatal(err)
	}
	if steps := c.finish(t, false); s.Outcome != roles.NeedsHuman || !strings.HasSuffix(steps, "set draft") {
		t.Errorf("ended as %s after %s", s.Outcome, steps)
	}
}

func TestAPassSaysNothingOfAHeadThatWasOnlyFound(t *testing.T) {
	for head, want := range map[string]roles.Outcome{"verified": roles.PROpened, "anybody's": roles.NeedsHuman} {
		s := newSession()
		s.Role.Verify, s.Run.Verification = []string{"true"}, Verification{Verdict: VerifyPassed, Commit: "verified"}
		if Apply(s, Found{Pull: Write{ID: 2, Commit: head}, Opened: true}); s.outcome() != want {
			t.Errorf("%s: got %s, want %s", head, s.outcome(), want)
		}
	}
}

func TestAPullRequestForEarlierWorkSaysThatNothingWasVerified(t *testing.T) {
	s := newSession()
	if s.Outputs.Pull.ID = 2; s.Verification().Verdict != VerifyUnconfigured {
		t.Errorf("got %q", s.Verification().Verdict)
	}
}

func TestInheritedWorkKeepsItsAuthor(t *testing.T) {
	s := newSession()
	for _, bundle := range []string{"earlier", s.ID, ""} {
		if Apply(s, Preparing{Bundle: bundle}); s.Run.InheritedFrom != "earlier" {
			t.Errorf("after %q: got %q", bundle, s.Run.InheritedFrom)
		}
	}
}

package record

import (
	"cmp"
	"slices"

	"github.com/paddock-app/paddock/roles"
)

// maxMendings is how often a failed verification goes back to the agent.
const maxMendings = 2

// needsVerify holds for work that is to be pushed, and for a branch with earlier work to which the session
// adds nothing, since a green check on its head would vouch for that.
func (s *Session) needsVerify() bool {
	run := s.Run
	if len(s.Role.Verify) == 0 || run.Verification.Verdict != "" {
		return false
	}
	if run.Work.State != Unchanged {
		return s.Pushable()
	}
	return run.Checkout.Start != run.Checkout.BaseCommit && len(run.Work.Held) == 0 && s.offersWork() && s.CancelReason == ""
}

// cutShortMending reports whether an agent that had finished its work then failed, or ran out of time or budget,
// while mending it. Such work is still published, for a person to finish.
func (s *Session) cutShortMending() bool {
	return s.Run.Verification.Mending && (s.Run.Outcome == roles.Failed || s.Run.Outcome == roles.TimedOut)
}

// offersWork reports whether the run ended in a way that lets its work be published.
func (s *Session) offersWork() bool {
	return !unfinished(s.Run.Outcome) && !s.Asks() || s.cutShortMending()
}

// Verification returns the run's, as it bears on what was published. Reports and receipts go by this one.
func (s *Session) Verification() Verification {
	v, out := s.Run.Verification, s.Outputs
	switch published := out.Push.Commit != "" || out.Pushed.Commit != "" || out.Pull.ID != 0; {
	case !published:
	case out.Recalled != "": // The record is older than what happened.
		return Verification{}
	case len(s.Role.Verify) == 0:
		v.Verdict = VerifyUnconfigured
	case v.Verdict == "":
		v.Verdict, v.Cause = VerifyIncomplete, "the work was published before they could be run"
	case v.Verdict != VerifyPassed:
	case out.Pushed.Commit != "" && out.Pushed.Tree != v.Tree:
		v.Verdict = VerifyIncomplete
		v.Cause = "they passed, but GitHub took the work only with the base merged into it; run the role again to verify the result"
	case out.Pushed.Commit == "" && s.VerifiedHead() != v.Commit: // The head was only found there.
		v.Verdict, v.Cause = VerifyIncomplete, "they passed on another commit than the one that the branch has; run the role again to verify that"
	}
	return v
}

// Unverified reports whether the role has verify commands that the session's work has not passed.
func (s *Session) Unverified() bool { return s.Verification().Wanting() && s.Outputs.Recalled == "" }

// VerifiedHead returns the commit on which the verification bears, as the branch has it.
func (s *Session) VerifiedHead() string {
	return cmp.Or(s.Outputs.Push.Commit, s.Run.Verification.Commit)
}

// VerifiedPull returns the number of the pull request on which the verification bears, or zero.
func (s *Session) VerifiedPull() int {
	if s.Run.Work.State == Unchanged && s.Run.Verification.Verdict != "" {
		return cmp.Or(int(s.Outputs.Pull.ID), s.Run.Checkout.Pull)
	}
	return int(s.Outputs.Pull.ID)
}

// needsDraft holds once for a pull request that may have to become a draft, or stop being one.
func (s *Session) needsDraft() bool {
	mayChange := s.Unverified() || s.Run.Verification.Verdict == VerifyPassed && s.OpenedPull() == 0
	return mayChange && s.VerifiedPull() != 0 && s.Outcome == "" && s.CancelReason == "" && s.Outputs.Draft.Abandoned == "" && !s.pass.did(SetDraft)
}

// mayMend reports whether a verification's failure is one for the agent to look into.
func (s *Session) mayMend() bool {
	run, v := s.Run, s.Run.Verification
	switch {
	case v.Verdict != VerifyFailed && v.Verdict != VerifyFailedLikeBase, len(v.Earlier) >= maxMendings:
		return false
	case v.Commands.TimedOut(), run.Worked >= s.Role.Timeout, run.Outcome != roles.Done, !s.Listening():
		return false
	case len(v.Earlier) == 0: // An agent that only answered a question was not asked to mend the branch.
		return run.Work.State == Bundled || run.Checkout.Pushed
	default: // It has been told that the base fails too, and has left that alone.
		return v.Verdict == VerifyFailed || v.Tree != v.Earlier[len(v.Earlier)-1].Tree
	}
}

// VerifyBegan counts a try before the commands run, since they may be what ends the worker.
type VerifyBegan struct{}

func (VerifyBegan) apply(s *Session) {
	v := &s.Run.Verification
	if v.Tries++; v.Tries > maxTries {
		v.Verdict, v.Cause = VerifyIncomplete, "Paddock was stopped each time that it ran them"
	}
}

// Verified is the result of [Verify].
type Verified struct {
	Verification Verification
	// Feedback is what the agent is told, if the work goes back to it.
	Feedback string
}

func (r Verified) apply(s *Session) {
	v := &s.Run.Verification
	r.Verification.Earlier, r.Verification.Mending = v.Earlier, v.Mending && unfinished(s.Run.Outcome)
	if *v = r.Verification; s.mayMend() {
		brought := slices.DeleteFunc(slices.Clone(v.Survey.TestFiles), TestFile.Altered)
		v.Earlier, v.Mending = append(v.Earlier, FailedRound{Tree: v.Tree, Failed: v.Commands.Failed(), TestFiles: brought}), true
		Apply(s, AnotherTurn{Messages: []Message{{Feedback: Feedback{About: "a failed verification", Author: s.Run.Bot.Name, Text: r.Feedback}}}})
	}
}

// Surveyed is what [Check] reads in the work of a role that has no verify commands.
type Surveyed struct{ Survey Survey }

func (r Surveyed) apply(s *Session) {
	s.Run.Verification = Verification{Verdict: VerifyUnconfigured, Survey: r.Survey}
}

package record

import (
	"slices"
	"time"

	"github.com/paddock-app/paddock/roles"
)

// Step is one thing that is done for a session. Each is safe to repeat after a crash.
type Step string

// The steps of a session that is Running.
const (
	// Prepare makes a prompt, and a workspace unless an earlier turn's is at hand.
	Prepare Step = "prepare"
	// Turn runs the agent there, once.
	Turn Step = "turn"
	// Bundle stores what the agent changed.
	Bundle Step = "bundle"
	// Verify runs the role's commands on a fresh checkout of that.
	Verify Step = "verify"
	// Release removes the workspace, unless that holds the only copy of the work.
	Release Step = "release"
)

// The steps of a session that is Publishing.
const (
	// Return sends the session back to a worker, since its agent has more to hear.
	Return Step = "return"
	// SendPost makes a write that a tool could not.
	SendPost Step = "send post"
	// Check inspects the bundle, and previews it if it needs approval.
	Check          Step = "check"
	Push           Step = "push"
	SignReceipt    Step = "sign receipt"
	CheckSignature Step = "check signature"
	OpenPull       Step = "open pull request"
	// SetDraft makes the pull request a draft if its work is not verified, and undoes that once it is.
	SetDraft Step = "set draft"
	// Conclude fixes the outcome, after which the session cannot be cancelled.
	Conclude       Step = "conclude"
	SendReply      Step = "send reply"
	RemoveLabels   Step = "remove labels"
	DescribePull   Step = "describe pull request"
	WriteHeadCheck Step = "write head check"
	WriteCheck     Step = "write check"
	WriteResult    Step = "write result"
	WriteStatus    Step = "write status"
	Finish         Step = "finish"
)

const (
	// Recall comes first in either state, if the store may have been restored from a backup. It looks on
	// GitHub for a result that the record does not know of.
	Recall Step = "recall"
	// NoStep says that nothing can be done for now.
	NoStep Step = ""
)

// reports are the steps that show the outcome. Each is tried, whichever of the others fail. The labels
// come off first, so that anyone who sees the result can put them on again.
func reports() []Step {
	return []Step{RemoveLabels, DescribePull, WriteHeadCheck, WriteCheck, WriteResult, WriteStatus}
}

// pass is what has happened under the present lease. It is not stored, since the steps that it
// remembers leave something in the memory of a process, or cost little to repeat.
type pass struct {
	mayBeStale bool
	// done are the steps that have succeeded, and postponed those that must wait for another lease.
	done, postponed []Step
	// prepared is when the work on the latest turn began.
	prepared time.Time
}

func (p pass) did(step Step) bool { return slices.Contains(p.done, step) }

// keepOnly makes every other step that has succeeded due again.
func (p *pass) keepOnly(steps ...Step) {
	p.done = slices.DeleteFunc(slices.Clone(p.done), func(done Step) bool { return !slices.Contains(steps, done) })
}

// Next returns the step that is due.
func Next(s *Session) Step {
	step := NoStep
	switch {
	case s.State == Queued || s.State == Finished:
	case s.pass.mayBeStale && !s.pass.did(Recall):
		step = Recall
	case s.State == Running:
		step = nextWhileRunning(s)
	default:
		step = nextWhilePublishing(s)
	}
	if slices.Contains(s.pass.postponed, step) {
		return NoStep
	}
	return step
}

func nextWhileRunning(s *Session) Step {
	switch wanted := s.Run.Outcome == "" && s.CancelReason == ""; {
	case wanted && !s.pass.did(Prepare):
		return Prepare
	case wanted:
		return Turn
	case s.Run.Work.State == InWorkspace:
		return Bundle
	case s.needsVerify():
		return Verify
	default:
		return Release
	}
}

func nextWhilePublishing(s *Session) Step {
	switch {
	case len(s.Run.Untold) > 0 && s.Listening():
		return Return
	case s.CancelReason == "" && s.nextPost() != nil:
		return SendPost
	case s.needsCheck():
		return Check
	case s.PushDue():
		return Push
	case s.needsReceipt():
		return SignReceipt
	case s.needsPull():
		return OpenPull
	case s.needsDraft():
		return SetDraft
	case s.needsSignatureCheck():
		return CheckSignature
	case s.Outcome != s.outcome():
		return Conclude
	case s.Outputs.Recalled != "":
		return Finish
	case s.nextReply() != nil:
		return SendReply
	}
	for _, step := range reports() {
		if step == DescribePull && !s.needsDescription() {
			continue
		}
		if !s.pass.did(step) && !slices.Contains(s.pass.postponed, step) && s.Output(step).Abandoned == "" {
			return step
		}
	}
	if len(s.pass.postponed) > 0 {
		return NoStep
	}
	return Finish
}

// needsCheck holds before every push, and once for work that is only kept, whose report must say if it is held back.
func (s *Session) needsCheck() bool {
	work, push := s.Run.Work, s.Outputs.Push
	unjudged := work.State == Bundled && len(work.Held) == 0 && push.Commit == "" && push.Abandoned == ""
	return unjudged && !s.pass.did(Check) && (s.Outcome == "" || s.PushDue())
}

// needsReceipt goes by Pushed, since Push may have a head that was only found on GitHub, which could be anybody's.
func (s *Session) needsReceipt() bool {
	return s.Outputs.Pushed.Commit != "" && s.Outputs.Receipt.Pending()
}

func (s *Session) needsSignatureCheck() bool {
	out := s.Outputs
	return out.Push.Commit != "" && out.Signed.Commit != "" && out.Signed.Abandoned == "" && s.Outcome == "" && !s.pass.did(CheckSignature)
}

func (s *Session) needsPull() bool {
	out := s.Outputs
	ungated := s.pushedEarlier() && s.Role.Publish != roles.OnApproval && !s.WithholdsPull()
	return (out.Push.Commit != "" || ungated) && out.Pull.ID == 0 && out.Pull.Abandoned == ""
}

// needsDescription holds if there are new words, or a new verdict, for a pull request that was there already.
func (s *Session) needsDescription() bool {
	news := s.HasNewWords() || len(s.Role.Verify) > 0 && s.VerifiedPull() != 0
	return news && s.Run.Checkout.Pull != 0 && s.OpenedPull() == 0 && !s.Outputs.Description.Made()
}

// HasNewWords reports whether the agent gave a title or a body for the pull request. They must be true of its
// head, so they wait for the work to be pushed.
func (s *Session) HasNewWords() bool {
	tools := s.Run.Tools
	return tools.PullTitle+tools.PullBody != "" && s.MayPush() && (s.Outputs.Push.Commit != "" || Succeeded(s.Outcome))
}

// pushedEarlier reports whether an earlier session, or a turn that was cut short, has pushed all of the work itself.
func (s *Session) pushedEarlier() bool {
	run := s.Run
	return run.Work.State == Unchanged && len(run.Work.Held) == 0 && (run.Checkout.LacksPull || run.Checkout.Pushed) &&
		!unfinished(run.Outcome) && s.CancelReason == "" && !s.Outputs.KeepOnly && !s.Asks()
}

package record

import (
	"cmp"
	"slices"

	"github.com/paddock-app/paddock/roles"
)

const (
	// maxTries takes about half a minute, with the pauses between tries. Until then nothing shows on GitHub.
	maxTries = 6
	// maxReportTries takes about a minute and a half, and holds up nothing but the hand-offs.
	maxReportTries = 8
	// maxExcused bounds the turns that a fault of the machine may cut short, since an agent may be its cause.
	maxExcused = 10
)

// fail records that a step failed, and reports whether it is given up. If not, it waits for another lease.
func (s *Session) fail(step Step, class Class, cause string) (givenUp bool) {
	// Nobody wants a cancelled session to wait for a machine to be repaired.
	if class == WorkerFault && s.CancelReason != "" {
		class = Retry
	}
	switch class {
	case Permanent, Cancelled:
		givenUp = true
	case Retry:
		givenUp = s.countFailure(step)
	case WorkerFault:
		if step == Turn {
			s.Run.excuse()
		}
	case Wait:
	}
	if step == Verify && (class == Wait || class == WorkerFault) { // This try does not count.
		s.Run.Verification.Tries = max(0, s.Run.Verification.Tries-1)
	}
	if givenUp {
		s.giveUp(step, class, cause)
	} else {
		s.pass.postponed = append(s.pass.postponed, step)
	}
	return givenUp
}

// countFailure reports whether the step has had all its tries.
func (s *Session) countFailure(step Step) bool {
	failures, limit := &s.Run.Failures, maxTries
	if write := s.output(step); write != nil {
		failures = &write.Failures
	} else if step == Bundle {
		failures = &s.Run.Work.Failures
	} else if step == Verify { // Its tries are counted as they begin.
		return s.Run.Verification.Tries >= limit
	}
	if slices.Contains(reports(), step) {
		limit = maxReportTries
	}
	*failures++
	return *failures >= limit
}

func (s *Session) giveUp(step Step, class Class, cause string) {
	cause = cmp.Or(cause, "the step "+string(step)+" failed")
	switch step {
	case Prepare, Turn:
		if s.Run.Outcome != "" {
			return // The agent's own result stands, whatever went wrong after it.
		}
		if s.Run.Outcome, s.Run.Cause = roles.Failed, cause; class == Cancelled {
			s.Run.Outcome = roles.Cancelled
		}
	case Bundle:
		s.Run.Work.State, s.Run.Work.Error = Unbundled, cause
	case Verify:
		s.Run.Verification.Verdict, s.Run.Verification.Cause = VerifyIncomplete, cause
	case Recall:
		s.pass.mayBeStale, s.Run.Failures = false, 0 // Preparing has tries of its own.
	case Release:
		Apply(s, Released{})
	case Conclude:
		Apply(s, Concluded{})
	case Finish:
		Apply(s, Ended{})
	default:
		if write := s.output(step); write != nil {
			write.Abandoned = cause
		}
		// The reports that have been written must now say which could not be.
		s.pass.done = slices.DeleteFunc(s.pass.done, func(done Step) bool { return slices.Contains(reports(), done) })
	}
}

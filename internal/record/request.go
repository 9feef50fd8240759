package record

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/webhook"
)

// The functions here are what people, and the janitor, can ask of a session. Each is safe to repeat.

// Cancellable reports whether a cancel would still stop anything, as it does until the push begins.
func (s *Session) Cancellable() bool {
	out := s.Outputs
	return s.State != Finished && s.Outcome == "" && !out.Push.Intended && out.Push.Commit == "" && !out.Pull.Intended
}

// Cancel stops a session if it can, and reports whether it is cancelled now. The first reason stands.
func Cancel(s *Session, reason string) bool {
	if s.Cancellable() {
		s.CancelReason = cmp.Or(s.CancelReason, reason)
		if s.State == Queued { // It need not wait for a worker just to be told that it is over.
			s.State = Publishing
		}
		return true
	}
	return s.Outcome == roles.Cancelled || s.State != Finished && s.CancelReason != ""
}

// Approve releases work that waits for approval, and does nothing to any other session.
func Approve(s *Session, login string) error {
	switch {
	case !s.AwaitsApproval():
		return nil
	case s.State != Finished: // The button is there a moment before its session has finished.
		return WaitFor(time.Second, "the session has not finished yet")
	case s.Expired(BundleStream):
		return fmt.Errorf("the work was %w", ErrExpired)
	}
	s.Outputs.ApprovedBy = login
	s.reopen(Publishing)
	return nil
}

// Force has a finished session's work published, however the session ended, and bundled first if
// it has to be. It does nothing while the session is being published, or once it has been.
func Force(s *Session) error {
	if err := s.RequireWork(); err != nil {
		return err
	}
	work := s.Run.Work
	switch {
	case len(work.Held) > 0:
		return fmt.Errorf("the work is held back (%s); review it with \"paddock sessions export %s\" and push it yourself", work.Held[0], s.ID)
	case s.State != Finished || s.Outputs.Pull.ID != 0:
		return nil
	}
	if s.CancelReason != "" && (s.Run.Outcome == "" || !unfinished(s.Run.Outcome)) {
		s.Run.Outcome, s.Run.Cause = roles.Cancelled, s.CancelReason
	}
	if s.CancelReason != "" { // Only its work is asked for, and not what else the cancel stopped.
		s.Run.Tools.Posts = nil
	}
	s.CancelReason, s.Outputs.Forced = "", true
	if work.AwaitsBundle() {
		s.reopen(Running)
	} else {
		s.reopen(Publishing)
	}
	return nil
}

// Rebundle has a finished session's workspace bundled, if that failed before. It asks for no push.
func Rebundle(s *Session) error {
	if err := s.RequireWork(); err != nil {
		return err
	}
	if s.State == Finished && s.Run.Work.AwaitsBundle() {
		// Work whose worker was away is still due to be published when that comes back.
		s.Outputs.KeepOnly, s.Outputs.Forced = s.Run.Work.State == Unbundled, false
		s.reopen(Running)
	}
	return nil
}

// RequireWork returns an error unless the session has work to publish or export, or is bundling it now.
func (s *Session) RequireWork() error {
	switch work := s.Run.Work; {
	case s.Expired(BundleStream):
		return fmt.Errorf("the work of session %s was %w", s.ID, ErrExpired)
	case work.State == Bundled || work.AwaitsBundle() || work.State == InWorkspace && (s.Run.Outcome != "" || s.CancelReason != ""):
		return nil
	case s.State == Queued || s.State == Running:
		return fmt.Errorf("session %s is still %s", s.ID, s.State)
	case len(work.Held) > 0:
		return fmt.Errorf("session %s kept no work: %s", s.ID, work.Held[0])
	default:
		return errors.New("session " + s.ID + " kept no work: it changed nothing, or its role cannot push")
	}
}

// Reclaimable reports whether the session finished without its work because the worker that has it was away.
func (s *Session) Reclaimable() bool {
	return s.State == Finished && s.Run.Work.State == WorkerAway && !s.Expired(BundleStream)
}

// Reclaim has such work bundled and published, now that its worker is back. Given a reason why it is no
// longer wanted, it is only kept, as after a cancel.
func Reclaim(s *Session, unwanted string) {
	if s.Reclaimable() {
		s.CancelReason = cmp.Or(s.CancelReason, unwanted)
		s.reopen(Running)
	}
}

// reopen sends a finished session back to an earlier state, with fresh tries for all that was given up.
func (s *Session) reopen(state State) {
	s.State, s.Outcome, s.Run.Work.TakenBy = state, "", ""
	if work := &s.Run.Work; state == Running {
		work.State, work.Failures, work.Error = InWorkspace, 0, ""
	}
	out := &s.Outputs
	out.Made = nil // GitHub discards, in time, the objects that no branch has.
	for _, write := range []*Write{&out.Check, &out.HeadCheck, &out.Status, &out.Result, &out.Description, &out.Push, &out.Pull, &out.Draft, &out.Signed, &out.Receipt} {
		write.Failures, write.Abandoned = 0, ""
	}
	out.Push.Intended = out.Push.Commit != ""
}

// Relocate gives the session its repository's present name and installation. After a transfer, work
// that a worker has yet to bring back will only be kept.
func Relocate(s *Session, installation int64, repo webhook.Repo) {
	if s.Run.Work.State == WorkerAway && s.Transferred(installation, repo) {
		s.CancelReason = cmp.Or(s.CancelReason, ReasonTransferred)
	}
	s.Trigger = s.At(installation, repo)
}

// Expire records that retention deletes one of a finished session's streams, and reports whether that is news.
func Expire(s *Session, stream Stream) bool {
	if s.State != Finished || s.Expired(stream) {
		return false
	}
	s.Run.Expired = append(s.Run.Expired, stream)
	return true
}

// Shelve cancels what a finished session still waits to do: to have its question answered, or its work published.
// It reports whether there was anything.
func Shelve(s *Session, reason string) bool {
	if s.State != Finished || s.CancelReason != "" || !s.Asks() && !s.KeepsWork() {
		return false
	}
	s.CancelReason = reason
	return true
}

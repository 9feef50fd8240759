package session

import (
	"context"
	"fmt"
	"slices"

	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/tokens"
)

// maxLookBack is how many sessions that never started an agent may lie between one and the one that it continues.
const maxLookBack = 10

// past is what a turn goes on from. Its zero value is nothing.
type past struct {
	// here says that the last turn's workspace is on this worker.
	here bool
	// bundle and conversation are the ids of the sessions whose streams have them.
	bundle, conversation string
	checkout             record.Checkout
	work                 record.Work
	// notes are for the agent.
	notes []string
	// told is what was said in the session that this one continues, after it began.
	told []record.Message
}

// findPast looks for the work so far: in this worker's workspace, in the session's bundle, or in that of
// the session which this one continues.
func (p preparer) findPast(ctx context.Context, live record.Checkout) (past, error) {
	s := p.lease.Session
	here, err := p.dir.has(s.Run)
	if err != nil {
		return past{}, err
	}
	here = here && !needsNewWorkspace(s.Run)
	if run := s.Run; here && run.Work.Used || run.Work.Restorable() || run.Continued > 0 || run.Work.State == record.Unchanged || !s.Continues() {
		return ownPast(s, live, here && run.Work.Used), nil
	}
	latest, err := p.worker.Store.Sessions.Latest(ctx, s.Slot(), maxLookBack)
	if err != nil {
		return past{}, err
	}
	i := slices.IndexFunc(latest, func(other record.Session) bool {
		return other.ID != s.ID && (other.Run.Work.Used || other.Run.Work.State != record.NoWork)
	})
	if i < 0 {
		return ownPast(s, live, false), nil
	}
	// A session that was stopped before its agent began would have gone on from the same work.
	stopped := slices.ContainsFunc(latest[:i+1], func(other record.Session) bool { return other.CancelReason != "" })
	return inheritedPast(s, &latest[i], live, stopped), nil
}

// needsNewWorkspace reports whether set-up must run again, and can without costing any of the work. In the
// same workspace it could undo that, or add to it.
func needsNewWorkspace(run record.Run) bool {
	work := run.Work
	stored := work.State == record.Bundled || work.State == record.Unchanged || work.State == record.NoWork && !run.Interrupted()
	return run.Setup.Transient && stored && len(work.Held)+len(work.Omitted) == 0
}

// ownPast is that of the session's earlier turns.
func ownPast(s *record.Session, live record.Checkout, here bool) past {
	run := s.Run
	found := past{here: here, checkout: live}
	if run.Turns == 0 {
		return found
	}
	found.conversation, found.work.Stopped = s.ID, run.Work.Stopped
	if run.Interrupted() {
		found.notes = []string{"Paddock was restarted during your last turn, and whatever was running has ended. Go on with the task."}
	}
	switch {
	case here:
		found.checkout, found.work = run.Checkout, run.Work
		found.notes = append(found.notes, "The clone is as you left it, so look at `git status` and `git log` before you do anything again.")
	case run.Work.Restorable():
		found.restore(s, live)
		found.work = run.Work
		found.work.State, found.work.Used, found.work.Partial = record.Bundled, false, false
	default:
		found.notes = append(found.notes, "The clone is new, and has the branch as it is on GitHub. Any change of yours that was not pushed is gone.")
	}
	return found
}

// inheritedPast is that of an earlier session in the same slot. stopped says that its work was cancelled.
func inheritedPast(s, earlier *record.Session, live record.Checkout, stopped bool) past {
	found := past{checkout: live, conversation: earlier.ID, told: slices.Concat(earlier.Run.Told, earlier.Run.Untold)}
	if earlier.Asks() {
		found.told = append(found.told, earlier.Run.LastWords()...)
	}
	was, work := earlier.Run.Checkout, earlier.Run.Work
	unbegun := !was.OnHead && was.Pull == 0 && !was.LacksPull && live.Pull == 0 && live.Start == live.BaseCommit
	unmoved := was.Branch == live.Branch && was.Base == live.Base && (unbegun || live.Start == was.Start || live.Start == work.Replaceable)
	switch {
	case !earlier.KeepsWork():
	case work.Restorable() && unmoved && s.Role.Permissions.Allows(tokens.Contents, tokens.Write) && !live.Fork && !was.Fork:
		found.restore(earlier, live)
		found.work.From, found.work.Replaceable = earlier.ID, work.Replaceable
		found.notes = append(found.notes, "Those commits are from your role's last session here, and have not been published. "+
			"They will be published as part of your work, so finish them, change them or drop them.")
	default:
		found.notes = []string{"Your role's last session here left changes that were never published. They are not in this clone."}
	}
	// Running the stopped session again asks for its work, and running one that only had that work does not.
	stopped = stopped && s.RerunOf != earlier.ID || work.Stopped
	// The stopped agent may have pushed to its branch, which then has only a pull request to go.
	if stopped && (found.bundle != "" || live.LacksPull) && !s.Resumes() {
		found.work.Stopped = true
		found.notes = append(found.notes, "The work on the branch was stopped on purpose, so nothing is published until a person approves it. "+
			"If you are only asked a question, answer it and change nothing. If you are asked for something else in its place, drop it first.")
	}
	return found
}

// restore has the workspace made from a session's bundle, which can only be read against the commit from which that began.
func (p *past) restore(from *record.Session, live record.Checkout) {
	p.bundle, p.checkout = from.ID, live
	p.checkout.Start, p.checkout.OnHead = from.Run.Checkout.Start, from.Run.Checkout.OnHead
	p.notes = append(p.notes, "The clone is new, and its branch has the work as it was last saved, all of it committed. "+
		"Ignored files are gone. Look at `git log` before you do anything again.")
	if n := len(from.Run.Work.Omitted); n > 0 {
		p.notes = append(p.notes, fmt.Sprintf("Things that could not be saved with it, such as other branches and very large files: %d. Say so in your summary.", n))
	}
}

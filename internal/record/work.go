package record

import (
	"encoding/json"

	"github.com/paddock-app/paddock/internal/git/workspace"
	"github.com/paddock-app/paddock/roles"
)

// WorkState says where the agent's changes are.
type WorkState int

// The states of work.
const (
	// NoWork is that of a role that cannot push, or of an agent that never started.
	NoWork WorkState = iota
	// InWorkspace work is on its worker's disk alone, and has not been looked at.
	InWorkspace
	// Unchanged says that there was nothing to bundle.
	Unchanged
	// Bundled work is in the session's [BundleStream].
	Bundled
	// Unbundled work could not be bundled, so its workspace is kept.
	Unbundled
	// WorkerAway is Unbundled only because the worker that has the workspace was away.
	WorkerAway
)

// Work is what the agent changed.
type Work struct {
	State WorkState `json:"-"`
	// Workspace tells the one that holds the work from older ones and from copies, on other workers.
	Workspace string `json:"workspace,omitempty"`
	// Used says that an agent has started in that workspace, and Running that its turn has not come to an end of its own.
	Used    bool `json:"used,omitempty"`
	Running bool `json:"running,omitempty"`
	// Saved says that, while the work is InWorkspace, the [BundleStream] has it as it was before this turn.
	Saved bool `json:"saved,omitempty"`
	// Failures counts the failed tries at bundling, and Error is the last of them once there will be no more.
	Failures int    `json:"failures,omitempty"`
	Error    string `json:"stranded,omitempty"`
	// Held lists why the work must never be pushed.
	Held []workspace.Finding `json:"held,omitempty"`
	// Omitted lists what the agent left that a push would leave out, which only a person may accept.
	Omitted []workspace.Finding `json:"omitted,omitempty"`
	// Partial says that the workspace is kept for files that no bundle could take.
	Partial bool `json:"partial,omitempty"`
	// Replaceable is what the session itself last pushed to its branch.
	Replaceable string `json:"replaceable,omitempty"`
	// From is the earlier session whose unpublished work this goes on from, and TakenBy the later one that has all of this.
	From    string `json:"from,omitempty"`
	TakenBy string `json:"taken_by,omitempty"`
	// Stopped says that it began with work that was cancelled, and that nobody has asked to have finished.
	Stopped bool `json:"stopped,omitempty"`
}

// Restorable reports whether a new workspace can go on from the [BundleStream].
func (w Work) Restorable() bool { return (w.State == Bundled || w.Saved) && len(w.Held) == 0 }

// AwaitsBundle reports whether bundling has failed, and may be asked for again.
func (w Work) AwaitsBundle() bool { return w.State == Unbundled || w.State == WorkerAway }

// KeepsWorkspace reports whether the workspace outlasts the session.
func (w Work) KeepsWorkspace() bool { return w.AwaitsBundle() || w.Partial }

// OnlyInWorkspace reports whether a kept workspace is all that there is of the work.
func (w Work) OnlyInWorkspace() bool { return w.KeepsWorkspace() && w.State != Bundled }

// workFields is Work without its methods.
type workFields Work

// storedWork is the stored form of Work, in which the state is a set of flags.
type storedWork struct {
	Pending   bool `json:"pending,omitempty"`
	Bundled   bool `json:"bundled,omitempty"`
	Unchanged bool `json:"unchanged,omitempty"`
	Elsewhere bool `json:"elsewhere,omitempty"`
	workFields
}

// MarshalJSON implements [json.Marshaler].
func (w Work) MarshalJSON() ([]byte, error) {
	return json.Marshal(storedWork{w.State == InWorkspace, w.State == Bundled, w.State == Unchanged, w.State == WorkerAway, workFields(w)})
}

// UnmarshalJSON implements [json.Unmarshaler].
func (w *Work) UnmarshalJSON(data []byte) error {
	var stored storedWork
	err := json.Unmarshal(data, &stored)
	*w = Work(stored.workFields)
	switch {
	case stored.Pending:
		w.State = InWorkspace
	case stored.Bundled:
		w.State = Bundled
	case stored.Unchanged:
		w.State = Unchanged
	case stored.Elsewhere:
		w.State = WorkerAway
	case stored.Error != "":
		w.State = Unbundled
	}
	return err
}

// KeepsWork reports whether Paddock has the only copy of what the session changed.
func (s *Session) KeepsWork() bool {
	work := s.Run.Work
	return (work.State == Bundled && s.Outputs.Push.Commit == "" && work.TakenBy == "" || work.OnlyInWorkspace()) && !s.Expired(BundleStream)
}

// Supersede notes that a later session has stored what it made of a session's work, and reports whether that is news.
func Supersede(s, later *Session) bool {
	work, theirs := &s.Run.Work, later.Run.Work
	// What was left out of the branch is in this bundle alone.
	if s.State != Finished || work.TakenBy != "" || len(work.Omitted) > 0 || theirs.From != s.ID || theirs.State != Bundled {
		return false
	}
	work.TakenBy = later.ID
	return true
}

// Pushable reports whether the session has work that is to be pushed, at once or after an approval.
// That of an agent that did not finish is only kept, until the operator forces the push.
func (s *Session) Pushable() bool {
	work, out := s.Run.Work, s.Outputs
	wanted := s.CancelReason == "" && (out.Forced || !out.KeepOnly && s.offersWork())
	return wanted && work.State == Bundled && len(work.Held) == 0
}

// AwaitsApproval reports whether the session's work would be pushed, if only a person approved it.
func (s *Session) AwaitsApproval() bool {
	needed := s.Role.Publish == roles.OnApproval || s.Run.CI.Gated || len(s.Run.Work.Omitted) > 0 || s.Run.Work.Stopped
	return needed && s.Pushable() && s.Outputs.ApprovedBy == "" && !s.Outputs.Forced
}

// Previewed reports whether the session's work waits for approval, and can be shown to whoever gives it.
func (s *Session) Previewed() bool {
	preview := s.Outputs.Preview
	return s.AwaitsApproval() && (preview.Head != "" || preview.FileCount > 0)
}

// PushDue reports whether nothing but the push itself stands between the work and its branch.
func (s *Session) PushDue() bool {
	return s.Pushable() && !s.AwaitsApproval() && s.Outputs.Push.Commit == "" && s.Outputs.Push.Abandoned == ""
}

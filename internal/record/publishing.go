package record

import (
	"github.com/paddock-app/paddock/internal/git/workspace"
	"github.com/paddock-app/paddock/roles"
)

// The results here are those of a publisher's steps.

// Retargeted has the branch that the work is meant for now.
type Retargeted struct{ Base string }

func (r Retargeted) apply(s *Session) { s.Run.Checkout.Base = r.Base }

// Checked is the result of [Check].
type Checked struct {
	Held    []workspace.Finding
	Preview Preview
}

func (r Checked) apply(s *Session) {
	s.Run.Work.Held, s.Outputs.Preview, s.Run.Token.Sealed = r.Held, r.Preview, nil
}

// Wrote is the progress of the write that a step makes. A step saves its intent as one, too.
type Wrote struct {
	Step  Step
	Write Write
}

func (r Wrote) apply(s *Session) { *s.output(r.Step) = r.Write }

// Signed has the head of the work with its signatures, before that is pushed.
type Signed struct{ Commit string }

func (r Signed) apply(s *Session) { s.Outputs.Signed.Commit, s.Outputs.Made = r.Commit, nil }

// ObjectMade says that GitHub has made a git object, for one of the work's that is being signed.
type ObjectMade struct{ For, ID string }

func (r ObjectMade) apply(s *Session) {
	if s.Outputs.Made == nil {
		s.Outputs.Made = map[string]string{}
	}
	s.Outputs.Made[r.For] = r.ID
}

// Concluded is the result of [Conclude].
type Concluded struct{}

func (Concluded) apply(s *Session) { s.Outcome = s.outcome() }

// Ended is the result of [Finish].
type Ended struct{}

func (Ended) apply(s *Session) { s.State = Finished }

// Found is the result of [Recall], if GitHub shows more of the session than its record has.
type Found struct {
	// Outcome is the one that the status comment shows, or is empty if that shows no result.
	Outcome roles.Outcome
	// Pull is the pull request that got the work, with its head as its Commit. Opened says that the session opened it.
	Pull   Write
	Opened bool
}

func (r Found) apply(s *Session) {
	run, out := &s.Run, &s.Outputs
	for _, write := range []*Write{&out.Check, &out.HeadCheck, &out.Status, &out.Result} {
		write.Intended = true
	}
	if r.Outcome == "" && r.Pull.ID == 0 {
		return
	}
	out.Recalled, out.Pull, out.Push = r.Outcome, r.Pull, Write{Commit: r.Pull.Commit}
	run.Outcome, run.Cause, run.Tools.Posts, run.Checkout.Pull = roles.Done, "", nil, int(r.Pull.ID)
	if r.Opened {
		run.Checkout.Pull = 0
	}
	if run.Work.State != Bundled || r.Pull.ID == 0 {
		run.Work = Work{}
	}
}

// Pushed is what the session's own push put on its branch. As a [Result] it is that of [Push].
type Pushed struct {
	Commit string `json:"commit"`
	Tree   string `json:"tree"`
	// BaseMerged says that Paddock had to merge the base, so that Tree is not the one that the agent left.
	BaseMerged bool `json:"base_merged,omitempty"`
	Commits    int  `json:"commits"`
	// Files may be only the first of FileCount. Added and Deleted count the lines of all.
	Files     []workspace.FileChange `json:"files,omitempty"`
	FileCount int                    `json:"file_count"`
	Added     int                    `json:"added"`
	Deleted   int                    `json:"deleted"`
}

func (r Pushed) apply(s *Session) {
	s.Outputs.Push, s.Outputs.Pushed = Write{Intended: true, Commit: r.Commit}, r
}

// Returned is the result of [Return].
type Returned struct{}

func (Returned) apply(s *Session) { s.State = Running }

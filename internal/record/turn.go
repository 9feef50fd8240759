package record

import (
	"slices"
	"strings"
	"time"

	"github.com/paddock-app/paddock/roles"
)

// Message is something that an agent is told after its session was asked for.
type Message struct {
	// Comment is GitHub's id for it, which tells one that arrives twice. It is zero for Paddock's own words.
	Comment int64 `json:"comment,omitempty"`
	// Sent is by GitHub's clock.
	Sent time.Time `json:"sent,omitzero"`
	// Thread is the review thread in which it was written, if any.
	Thread int64 `json:"thread,omitempty"`
	Feedback
}

// EndedSuffix is added to a workspace's name when its agent has ended. A copy of the directory that was
// made before then cannot pass for the finished work.
const EndedSuffix = "-ended"

// AnotherTurn has the agent told more before its work goes any further. A turn that is due or under way
// takes the messages. Otherwise [Next] goes back to Prepare and Turn, and the work is bundled again.
type AnotherTurn struct{ Messages []Message }

func (r AnotherTurn) apply(s *Session) {
	run := &s.Run
	for _, message := range r.Messages {
		if !s.has(message) {
			run.Untold = append(run.Untold, message)
		}
	}
	if run.Outcome == "" || len(run.Untold) == 0 {
		return
	}
	if said := run.Agent.Summary; said != "" {
		run.Told = append(run.Told, Message{Feedback: Feedback{About: "what you said at the end of an earlier turn", Author: run.Bot.Name, Text: said}})
	}
	run.Outcome, run.Cause, run.Rested, run.Continued, run.Failures = "", "", false, run.Continued+1, 0
	run.Work.Workspace = strings.TrimSuffix(run.Work.Workspace, EndedSuffix)
	// An approval was of the work as it stood.
	out := &s.Outputs
	out.Preview, out.ApprovedBy, out.Push, out.Signed, out.Made = Preview{}, "", Write{}, Write{}, nil
	s.pass.keepOnly(Recall)
}

func (s *Session) has(m Message) bool {
	known := slices.Concat(s.Trigger.Messages(), s.Run.Told, s.Run.Untold)
	return m.Comment != 0 && slices.ContainsFunc(known, func(earlier Message) bool { return earlier.Comment == m.Comment && earlier.Text == m.Text })
}

// Listening reports whether a message can still reach the agent before its work is published. One that
// cannot waits for the slot's next session.
func (s *Session) Listening() bool {
	run, out := s.Run, s.Outputs
	switch {
	case s.CancelReason != "" || !s.Cancellable() || out.Forced || out.KeepOnly || out.Recalled != "" || out.Pull.ID != 0:
		return false
	case run.Outcome == "":
		return true
	default: // Once the workspace has gone, the next turn has only the bundle to go on from.
		return run.Rested && !run.Work.AwaitsBundle() && (s.State == Running || len(run.Work.Held) == 0)
	}
}

// Takes reports whether a trigger that waits in the session's slot is a message for its agent. A button,
// or a comment on a commit that the agent does not have, asks for a session of its own.
func (s *Session) Takes(t Trigger) bool {
	known := []string{"", s.Subject.HeadSHA, s.Run.Checkout.Start, s.Run.Work.Replaceable}
	return len(t.Comments) > 0 && t.RerunOf == "" && slices.Contains(known, t.Subject.HeadSHA)
}

// Messages returns what the trigger's sender wrote.
func (t Trigger) Messages() (messages []Message) {
	for _, comment := range t.Comments {
		words := Feedback{About: "message", Author: t.Sender.Login, Member: true, Title: comment.Place(), Text: comment.Body}
		messages = append(messages, Message{Comment: comment.ID, Sent: comment.Created, Thread: comment.Thread, Feedback: words})
	}
	return messages
}

// Addressed returns all that people wrote on GitHub to start the session or to steer it.
func (s *Session) Addressed() []Message {
	return slices.DeleteFunc(slices.Concat(s.Messages(), s.Run.Told, s.Run.Untold), func(m Message) bool { return m.Comment == 0 })
}

// SteeredBy returns who else, besides the sender, wrote to the session's agent.
func (s *Session) SteeredBy() (logins []string) {
	for _, m := range s.Run.Told {
		if m.Comment != 0 && m.Author != s.Sender.Login && !slices.Contains(logins, m.Author) {
			logins = append(logins, m.Author)
		}
	}
	return logins
}

// ChainBegun makes the session the first of a new chain, because a person has spoken to it.
type ChainBegun struct{}

func (ChainBegun) apply(s *Session) { s.Chain = "" }

// Continues reports whether the trigger goes on from the slot's last session. A label and a plain re-run start afresh.
func (t Trigger) Continues() bool {
	return t.Grant.By != "" || t.RerunOf == "" && len(t.Comments)+len(t.Feedback) > 0
}

// Returned is the result of [Return].
type Returned struct{}

func (Returned) apply(s *Session) { s.State = Running }

// Stopped says that the service was shut down in good order during a turn, which is no fault of the agent's.
type Stopped struct{}

func (Stopped) apply(s *Session) { s.Run.excuse() }

// excuse keeps the latest turn from counting as interrupted.
func (r *Run) excuse() { r.Excused = min(r.Excused+1, r.Turns-r.Continued, maxExcused) }

// Interrupted reports whether the latest turn began and did not come to an end of its own.
func (r Run) Interrupted() bool { return r.Outcome == "" && r.Work.Running }

// rested reports whether an agent ended its turn when it chose to.
func (r TurnEnded) rested() bool {
	return r.Outcome != "" && r.Outcome != roles.TimedOut && r.Agent.Failure == ""
}

package record

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// Message is something that an agent is told after its session was asked for.
type Message struct {
	// Comment is GitHub's id for it, which tells one that arrives twice. It is zero for Paddock's own words.
	Comment int64 `json:"comment,omitempty"`
	// Sent is by GitHub's clock.
	Sent time.Time `json:"sent,omitzero"`
	// Thread and Review are those in which it was written, if any.
	Thread int64 `json:"thread,omitempty"`
	Review int64 `json:"review,omitempty"`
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
	run.Told = append(run.Told, run.LastWords()...)
	run.Tools.Question = ""
	run.Tools.Posts = slices.DeleteFunc(slices.Clone(run.Tools.Posts), func(p Post) bool { return p.Kind == QuestionPost })
	run.Outcome, run.Cause, run.Rested, run.Continued, run.Failures = "", "", false, run.Continued+1, 0
	run.Work.Workspace = strings.TrimSuffix(run.Work.Workspace, EndedSuffix)
	// An approval was of the work as it stood.
	out := &s.Outputs
	out.Preview, out.ApprovedBy, out.Push, out.Signed, out.Made = Preview{}, "", Write{}, Write{}, nil
	out.Diff = Diff{}
	s.pass.keepOnly(Recall)
}

// LastWords returns what the agent said and asked at the end of its latest turn.
func (r Run) LastWords() (words []Message) {
	add := func(about, text string) {
		if text != "" {
			words = append(words, Message{Feedback: Feedback{About: about, Author: r.Bot.Name, Text: text}})
		}
	}
	add("what you said at the end of an earlier turn", r.Agent.Summary)
	add("the question that you asked", r.Tools.Question)
	return words
}

// Asks reports whether the session has ended with a question, which a reply answers.
func (s *Session) Asks() bool {
	return s.Run.Tools.Question != "" && s.CancelReason == "" && !s.Outputs.Forced
}

// Requester returns the login of the person to whom a question is put.
func (s *Session) Requester() string {
	if s.Sender.Bot {
		return cmp.Or(s.Origin.Author, s.Subject.Author)
	}
	return s.Sender.Login
}

// AsksOf reports whether somebody's next comment is the answer, even if it does not mention Paddock.
func (s *Session) AsksOf(login string) bool {
	anybody := s.Sender.Bot && s.Sender.Login == s.Subject.Author // as on a schedule's issue, which no person asked for
	return s.Asks() && (anybody || strings.EqualFold(login, s.Requester()) || strings.EqualFold(login, s.Subject.Author))
}

func (s *Session) has(m Message) bool {
	if m.Comment == 0 { // A write to the store that is tried again brings it again.
		return !m.Sent.IsZero() && slices.Contains(s.Run.Untold, m)
	}
	known := slices.Concat(s.Messages(), s.Run.Told, s.Run.Untold)
	return slices.ContainsFunc(known, func(earlier Message) bool { return earlier.Comment == m.Comment && earlier.Text == m.Text })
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

// Takes reports whether a trigger that waits in the session's slot is a person's message for its agent. A button,
// or a comment on a commit that the agent does not have, asks for a session of its own.
func (s *Session) Takes(t Trigger) bool {
	known := []string{"", s.Subject.HeadSHA, s.Run.Checkout.Start, s.Run.Work.Replaceable}
	return len(t.Messages()) > 0 && t.Chain == "" && t.RerunOf == "" && slices.Contains(known, t.Subject.HeadSHA)
}

// Messages returns what the trigger's sender wrote.
func (t Trigger) Messages() (messages []Message) {
	for _, comment := range t.Comments {
		words := Feedback{About: "message", Author: cmp.Or(comment.Author, t.Sender.Login), Member: true, Title: comment.Place(), Text: comment.Body}
		messages = append(messages, Message{Comment: comment.ID, Sent: comment.Created, Thread: comment.Thread, Review: comment.Review, Feedback: words})
	}
	for _, feedback := range t.Feedback {
		messages = append(messages, Message{Sent: t.Subject.AsOf, Feedback: feedback})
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
		if (m.Comment != 0 || m.Member) && m.Author != s.Sender.Login && !slices.Contains(logins, m.Author) {
			logins = append(logins, m.Author)
		}
	}
	return logins
}

// ChainBegun makes the session the first of a new chain, because a person has spoken to it.
type ChainBegun struct{}

func (ChainBegun) apply(s *Session) { s.Chain = "" }

// Stopped says that the service was shut down in good order during a turn, which is no fault of the agent's.
type Stopped struct{}

func (Stopped) apply(s *Session) { s.Run.excuse() }

// excuse keeps the latest turn from counting as interrupted.
func (r *Run) excuse() { r.Excused = min(r.Excused+1, r.Turns-r.Continued, maxExcused) }

// Interrupted reports whether the latest turn began and did not come to an end of its own.
func (r Run) Interrupted() bool { return r.Outcome == "" && r.Work.Running }

package record

import "slices"

// Reply is an agent's answer in a review thread of [Session.OwnPull]. Its text holds no secret.
type Reply struct {
	Thread int64  `json:"thread"`
	Body   string `json:"body"`
	// Resolve says that the agent has dealt with the thread.
	Resolve bool  `json:"resolve,omitempty"`
	Write   Write `json:"write,omitzero"`
}

// OwnPull returns the pull request whose reviews the session answers, or zero.
func (s *Session) OwnPull() int {
	if s.Subject.Pull {
		return s.Subject.Number
	}
	return s.Run.Checkout.Pull
}

// NextReply returns the reply that the step [SendReply] is for.
func (s *Session) NextReply() Reply { return *s.nextReply() }

// nextReply returns nil until the replies are true: the work is pushed, or the agent finished and left none.
func (s *Session) nextReply() *Reply {
	if s.Outputs.Push.Commit == "" && (s.KeepsWork() || len(s.Run.Work.Held) > 0 || unfinished(s.Outcome)) {
		return nil
	}
	replies := s.Run.Tools.Replies
	if i := slices.IndexFunc(replies, func(r Reply) bool { return r.Write.Pending() }); i >= 0 {
		return &replies[i]
	}
	return nil
}

// MayResolve reports whether the threads that the agent says it has dealt with are to be resolved. That takes
// a sound change to their pull request, since an open thread may be what keeps it from being merged.
func (s *Session) MayResolve() bool {
	return Succeeded(s.Outcome) && s.Outputs.Push.Commit != "" && int(s.Outputs.Pull.ID) == s.OwnPull()
}

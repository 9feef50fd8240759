// Package record is a session's stored record, and the rules by which it changes. It does no I/O.
//
//	prepare → turn → bundle → verify → release ┊ post → check → (approval) → push → receipt → pull request → reports → finish
//	on a worker, while Running                 ┊ in a job, while Publishing
//
// Until the push begins, [AnotherTurn] leads back to prepare.
// [Next] names the step that is due, and [Apply] writes its result. [Classify] and one ladder of tries
// decide what follows a failure. Workers and publishers are a [Loop] over those. What people ask of a
// session goes through [Cancel], [Shelve], [Approve], [Force] and [Rebundle]. No other package changes a record.
//
// [Request], [Run] and [Outputs] are stored as JSON, so a tag never changes. The files in testdata pin them.
package record

import (
	"fmt"
	"time"

	"github.com/paddock-app/paddock/internal/confine/secret"
	"github.com/paddock-app/paddock/internal/git/workspace"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/tokens"
)

// State is how far a session has come.
type State string

// The states, in order.
const (
	Queued     State = "queued"
	Running    State = "running"
	Publishing State = "publishing"
	Finished   State = "finished"
)

// Session is one run of a role on an issue or pull request, which is its subject.
type Session struct {
	ID string
	// Issue is the subject's number or, if a session opened the subject, that of the issue for which it did.
	Issue int
	State State
	// Outcome is empty until the session's work has been published, or found unfit to be.
	Outcome           roles.Outcome
	CancelReason      string
	Created, Finished time.Time

	Request
	Run     Run
	Outputs Outputs

	pass pass
}

// Request is what was asked for, with the role as it resolved when the session started.
type Request struct {
	Trigger `json:"trigger"`
	Role    roles.Role `json:"role"`
}

// Slot returns the slot that the session takes while it is active.
func (s *Session) Slot() Slot {
	return Slot{RepoID: s.Repo.ID, Number: s.Subject.Number, Role: s.Role.Name}
}

// OwnBranch returns the name of Paddock's branch for the session's slot. A session on a pull request
// uses it only if it cannot push to that pull request's.
func (s *Session) OwnBranch() string {
	kind := "issue"
	if s.Subject.Pull {
		kind = "pull"
	}
	return fmt.Sprintf("paddock/%s/%s-%d", s.Role.Name, kind, s.Subject.Number)
}

// MayPush reports whether the session's changes are meant for GitHub.
func (s *Session) MayPush() bool {
	return s.Role.Permissions.Allows(tokens.Contents, tokens.Write) && !s.Run.Checkout.Fork
}

// Rules returns what the session's work is checked against. The signer is the address of the
// operator's signing key, if there is one.
func (s *Session) Rules(secrets *secret.Set, signer string) workspace.Rules {
	own := []string{s.Run.Bot.Email}
	if signer != "" {
		own = append(own, signer)
	}
	return workspace.Rules{
		Start: s.Run.Checkout.Start, Base: s.Run.Checkout.Base, Secrets: secrets, Own: own,
		Exempt: s.Role.ExemptPaths, Workflows: s.Role.Permissions.Allows(tokens.Workflows, tokens.Write),
	}
}

// OpenedPull returns the number of the pull request that the session opened, or zero.
func (s *Session) OpenedPull() int {
	if pull := int(s.Outputs.Pull.ID); pull != s.Run.Checkout.Pull {
		return pull
	}
	return 0
}

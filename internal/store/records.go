package store

import (
	"time"

	"github.com/paddock-app/paddock/internal/agent"
	"github.com/paddock-app/paddock/internal/policy"
	"github.com/paddock-app/paddock/internal/secret"
	"github.com/paddock-app/paddock/internal/workspace"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/sandbox"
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

// Session is one run of a role on an issue or pull request. Each of its three parts is written by
// one job, and is stored as JSON, so their fields only ever grow in number.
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
}

// Slot returns the slot that the session takes while it is active.
func (s *Session) Slot() Slot {
	return Slot{RepoID: s.Repo.ID, Number: s.Subject.Number, Role: s.Role.Name}
}

// Rules returns what the session's work is checked against.
func (s *Session) Rules(secrets *secret.Set) workspace.Rules {
	return workspace.Rules{
		Start: s.Run.Place.Start, Base: s.Run.Place.Base, Secrets: secrets,
		Exempt: s.Role.ExemptPaths, Workflows: s.Role.Permissions.Allows(tokens.Workflows, tokens.Write),
	}
}

// Publishes reports whether the session's changes are meant for GitHub.
func (s *Session) Publishes() bool {
	return s.Role.Permissions.Allows(tokens.Contents, tokens.Write) && !s.Run.Place.Fork
}

// Request is what was asked for, with the role as it resolved when the session started.
type Request struct {
	Trigger `json:"trigger"`
	Role    roles.Role `json:"role"`
}

// Run is what happened on the worker. Its text holds no secret.
type Run struct {
	Place Place `json:"place,omitzero"`
	// Bot is the author of the session's commits.
	Bot Author `json:"bot,omitzero"`
	// Build is the definition of the role's image, as the default branch had it.
	Build *sandbox.Build `json:"build,omitempty"`
	// Needs is what the first commit asked for, and Setup what was done before the agent started.
	Needs workspace.Needs       `json:"needs,omitzero"`
	Setup workspace.Preparation `json:"setup,omitzero"`
	// Setbacks counts the tries that failed before the agent started, although GitHub was reachable.
	Setbacks int `json:"setbacks,omitempty"`
	// Launches counts the times that the agent was started.
	Launches int           `json:"launches,omitempty"`
	Started  time.Time     `json:"started,omitzero"`
	Duration time.Duration `json:"duration,omitempty"`

	// Outcome is set once the agent has ended or could not start, and then it never runs again.
	Outcome roles.Outcome `json:"outcome,omitempty"`
	// Cause says why the outcome is not a success.
	Cause string       `json:"cause,omitempty"`
	Agent agent.Result `json:"agent,omitzero"`

	// Spent covers every launch whose agent said what it used.
	Spent Spending `json:"spent,omitzero"`

	Posture   sandbox.Posture `json:"posture,omitzero"`
	Probes    []sandbox.Probe `json:"probes,omitempty"`
	Decisions policy.Summary  `json:"decisions,omitzero"`
	// Grantable are the refused hosts that the ceiling covers, and Forbidden are the others.
	Grantable []string `json:"grantable,omitempty"`
	Forbidden []string `json:"forbidden,omitempty"`

	Token Token `json:"token,omitzero"`
	Work  Work  `json:"work,omitzero"`
	// Expired are the streams that retention has deleted.
	Expired []Stream `json:"expired,omitempty"`
	Tools   Tools    `json:"tools,omitzero"`
	// Skills are the role's, each with the commit that it stood for.
	Skills []roles.PinnedSkill `json:"skills,omitempty"`
}

// Tools is what a session's use of the built-in tools leaves for the jobs that follow.
type Tools struct {
	// HandOff is the role whose label the agent applied. The session's role declares that hand-off.
	HandOff string `json:"hand_off,omitempty"`
	// Review is the text of the review that the agent submitted, with its remarks on lines.
	Review string `json:"review,omitempty"`
	// PullTitle and PullBody are the agent's words for a pull request that the session opens.
	PullTitle string `json:"pull_title,omitempty"`
	PullBody  string `json:"pull_body,omitempty"`
	// MailRead has the ids of the messages that count as read once the session has finished.
	MailRead []string `json:"mail_read,omitempty"`
}

// Author is a git identity.
type Author struct {
	Name  string `json:"name"`
	Email string `json:"email"`
}

// Place is where in a repository a session works.
type Place struct {
	// Branch is the session's own, and it starts at the commit Start.
	Branch string `json:"branch"`
	Start  string `json:"start"`
	// Base is the branch that the work is meant for, and BaseCommit was its head.
	Base       string `json:"base"`
	BaseCommit string `json:"base_commit"`
	// Pull is the pull request that Branch had when the session started, if any.
	Pull int `json:"pull,omitempty"`
	// OnHead says that Start is the head of the session's subject, and not that of the default branch.
	OnHead bool `json:"on_head,omitempty"`
	// Fork says that the code is somebody else's, so the session may write nothing.
	Fork bool `json:"fork,omitempty"`
	// Unproposed says that Branch held work already, and has never had a pull request.
	Unproposed bool `json:"unproposed,omitempty"`
	// Merged is the head of Branch if that was merged earlier, which makes it safe to replace.
	Merged string `json:"merged,omitempty"`
}

// Token is the scope of a session's token and what became of it.
type Token struct {
	Permissions tokens.Permissions `json:"permissions,omitempty"`
	// ReadRepos are the other repositories for which a token was minted.
	ReadRepos []string `json:"read_repos,omitempty"`
	// Issued and Revoked count leases. One that a crash left behind is never revoked.
	Issued  int `json:"issued,omitempty"`
	Revoked int `json:"revoked,omitempty"`
}

// Work is what the agent changed. At most one of its first four fields is set.
type Work struct {
	// Pending says that the workspace may hold changes that nobody has looked for.
	Pending bool `json:"pending,omitempty"`
	// Bundled says that the session's [Bundle] stream is complete.
	Bundled   bool `json:"bundled,omitempty"`
	Unchanged bool `json:"unchanged,omitempty"`
	// Stranded says why no bundle could be made. The workspace is then left on the worker.
	Stranded string `json:"stranded,omitempty"`
	// Elsewhere says that it is stranded only because that worker was away.
	Elsewhere bool `json:"elsewhere,omitempty"`
	// Workspace tells the one in which the agent last started from those of earlier starts, on other workers.
	Workspace string `json:"workspace,omitempty"`
	// Held lists why the bundle must not be pushed.
	Held []workspace.Finding `json:"held,omitempty"`
	// Replaceable is what the session itself last pushed to its branch.
	Replaceable string `json:"replaceable,omitempty"`
}

// Outputs is what has been written to GitHub.
type Outputs struct {
	// Check is on the commit where the session began, and HeadCheck on a later head.
	Check     Write `json:"check,omitzero"`
	HeadCheck Write `json:"head_check,omitzero"`
	// Status is the comment on the subject, and Result the one on another pull request.
	Status Write `json:"status,omitzero"`
	Result Write `json:"result,omitzero"`
	Label  Write `json:"label,omitzero"`

	// Push has the commit that was pushed. Pull's ID is the pull request's number.
	Push Write `json:"push,omitzero"`
	Pull Write `json:"pull,omitzero"`
	// Signed has the head of the work once it has been signed.
	Signed Write `json:"signed,omitzero"`
	// Made maps the work's git objects to those that GitHub has made for them, while that goes on.
	Made map[string]string `json:"made,omitempty"`
	// Preview is set while the work waits for approval, and ApprovedBy once it has it.
	Preview    Preview `json:"preview,omitzero"`
	ApprovedBy string  `json:"approved_by,omitempty"`
	// Insisted says that the operator asked for the work to be pushed, however the session ended.
	Insisted bool `json:"insisted,omitempty"`
}

// Preview is as much of a session's work as a check run can show.
type Preview struct {
	Files     []workspace.FileChange `json:"files"`
	FileCount int                    `json:"file_count"`
	Patch     string                 `json:"patch"`
	// Whole says that Patch was not cut short.
	Whole bool `json:"whole"`
}

// Write is the progress of one effect on GitHub.
type Write struct {
	// Intended is saved before the request is sent. After that the thing may exist, although ID is
	// zero, and must be looked for before it is created.
	Intended bool   `json:"intended,omitempty"`
	ID       int64  `json:"id,omitempty"`
	URL      string `json:"url,omitempty"`
	Commit   string `json:"commit,omitempty"`
	// Digest identifies what was last written, so that it is not written again.
	Digest string `json:"digest,omitempty"`
	// Setbacks counts the tries that failed although GitHub was reachable.
	Setbacks int `json:"setbacks,omitempty"`
	// Abandoned says why the write was given up.
	Abandoned string `json:"abandoned,omitempty"`
}

// revive gives every write that was abandoned a fresh start.
func (o *Outputs) revive() {
	o.Made = nil // GitHub discards, in time, the objects that no branch has
	for _, write := range []*Write{&o.Check, &o.HeadCheck, &o.Status, &o.Result, &o.Push, &o.Pull, &o.Signed} {
		write.Setbacks, write.Abandoned = 0, ""
	}
}

// Package report writes what people read about a session or a change to the roles: check runs,
// comments, pull requests and the explanation of a role. Every function is pure.
//
// Every string that goes in is plain text and may be hostile; secrets must already be redacted.
// Everything that comes out fits GitHub's limits, dropping detail where it has to.
package report

import (
	"time"

	"github.com/paddock-app/paddock/internal/confine/policy"
	"github.com/paddock-app/paddock/internal/git/workspace"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/text/markdown"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/sandbox"
	"github.com/paddock-app/paddock/tokens"
)

// Session is what is known about a session. Fields that are not known yet stay zero.
type Session struct {
	ID   string
	Role string
	// Definition is the role's, and Drift how it differs from that of its previous session.
	Definition Definition
	Drift      record.Drift
	// Chain is the id of the session from which this one follows, by hand-offs and wake-ups.
	Chain string
	// SteeredBy are the others whose messages reached the agent, and Models those that it used.
	SteeredBy, Models []string
	// Number is the issue or pull request that the session works on, and Title is its title.
	Number int
	Title  string
	// OnPull says that the subject is a pull request.
	OnPull bool
	// Requester is the login of whoever asked for the session, or for its chain.
	Requester string
	// Scheduled says that nobody did, and that the role's schedule started it.
	Scheduled bool

	// Started is false while the session waits in the queue.
	Started bool
	// Outcome is empty until the session has finished.
	Outcome roles.Outcome
	// Cause says why the session failed, timed out, was cancelled or needs a person.
	Cause string
	// Summary is the agent's final message.
	Summary string
	// Reviewed says that the outcome is a verdict which a review on GitHub gives already.
	Reviewed bool
	// LinkHosts are those to which the agent's words may link.
	LinkHosts markdown.Hosts
	// status, if set, replaces the usual words for the outcome.
	status string
	// PullTitle and PullBody, if set, are the agent's words for the pull request that gets its work.
	PullTitle, PullBody string
	Duration            time.Duration
	// Estimated says that some of the tokens were not counted by the provider.
	Estimated bool
	// Unpriced are the models that have no price, and Unmetered the credentials whose use was not counted.
	Unpriced, Unmetered []string
	// CostUSD is nil if the cost is unknown.
	CostUSD *float64
	// ChargedUSD is what the budgets were charged for a cost that is unknown.
	ChargedUSD float64
	// Tokens are the model's, in and out.
	Tokens int64
	Links  Links

	Mode Mode
	// Posture is zero if no sandbox was opened.
	Posture   sandbox.Posture
	Probes    []sandbox.Probe
	Token     Token
	Decisions policy.Summary
	Skills    []roles.PinnedSkill
	Setup     workspace.Preparation
	Hosts     Hosts
	Work      Work
	CI        CI
	Receipt   Receipt

	Verification Verification

	MissedImages record.MissedImages
	// FailedServers are the role's MCP servers that did not start.
	FailedServers []roles.FailedServer
	// ReadOnly says why the session got less than its role's permissions, such as a fork's code.
	ReadOnly string
	// Unwritten has a sentence for each output that could not be written to GitHub.
	Unwritten []string
}

// Links are the web addresses of what a session touched. An empty one is left out.
type Links struct {
	Subject string
	Check   string
	Pull    string
	// Site is GitHub itself, and Changes its comparison of what the session pushed.
	Site, Changes string
	// Page is the session's own, if there are pages.
	Page string
}

// Mode is a role's choice of sandbox.
type Mode struct {
	Name   sandbox.Mode
	Reason string
	// Origin is the file and line that chose the mode.
	Origin roles.Origin
}

// Token is the scope of a session's GitHub token and what became of it.
type Token struct {
	Repo string
	// Permissions are the session's, even if no token was issued.
	Permissions tokens.Permissions
	// ReadRepos are the repositories that each had a read-only token of their own.
	ReadRepos []string
	// Withheld are the private repositories that the role names, and that were not opened to a public one.
	Withheld []string
	Issued   bool
	Revoked  bool
}

// Hosts holds allow entries: those that a session had, and those that it lacked.
type Hosts struct {
	// Allow is the role's network.allow as written, presets unexpanded, without Granted.
	Allow []string
	// Granted were allowed for this run alone, by the admin GrantedBy.
	Granted   []string
	GrantedBy string
	// Grantable were refused and are within the ceiling. See [Offered].
	Grantable []string
	// Forbidden were refused and are beyond the ceiling.
	Forbidden []string
}

// Work is what became of the agent's changes. It is zero for a role that cannot push.
type Work struct {
	// InheritedFrom is the session whose unpublished commits it goes on from.
	InheritedFrom string
	Branch        string
	// Pushed says that the changes are on Branch, and Pull is their pull request, if it has one.
	Pushed bool
	Pull   int
	// Changes are what this session itself pushed, and Forced says that the operator asked for that.
	Changes record.Pushed
	Forced  bool
	// Unchanged says that the agent could have made a change and made none.
	Unchanged bool
	// Held lists why the changes must not be pushed, and Omitted what a push leaves out.
	Held, Omitted []workspace.Finding
	// Stopped says that the changes began with work that was cancelled.
	Stopped bool
	// WorkspaceKept says that the worker has files which no bundle could take.
	WorkspaceKept bool
	// Preview is set while the changes wait for approval, and ApprovedBy once they have it.
	Preview    *record.Preview
	ApprovedBy string
	// Unpublished says why changes that are kept in the store could not be published.
	Unpublished string
}

func (s Session) finished() bool { return s.Outcome != "" }

func (s Session) mayPush() bool { return s.Token.Permissions.Allows(tokens.Contents, tokens.Write) }

package record

import (
	"slices"
	"time"

	"github.com/paddock-app/paddock/internal/confine/meter"
	"github.com/paddock-app/paddock/internal/confine/policy"
	"github.com/paddock-app/paddock/internal/git/workspace"
	"github.com/paddock-app/paddock/internal/run/agent"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/sandbox"
	"github.com/paddock-app/paddock/tokens"
)

// Run is what happened on the worker. Its text holds no secret.
type Run struct {
	Checkout Checkout `json:"place,omitzero"`
	// Bot is the author of the session's commits.
	Bot Author `json:"bot,omitzero"`
	// Build is the definition of the role's image, as the default branch had it.
	Build *sandbox.Build `json:"build,omitempty"`
	// Needs is what the first commit asked for, and Setup what was done before the agent started.
	Needs workspace.Needs       `json:"needs,omitzero"`
	Setup workspace.Preparation `json:"setup,omitzero"`
	// Failures counts the failed tries at preparing the session.
	Failures int `json:"setbacks,omitempty"`
	// Turns counts the turns that have begun, and Excused those of them that a fault of the machine cut short.
	// Continued counts those that came to an end, and were followed by another.
	Turns     int `json:"launches,omitempty"`
	Excused   int `json:"excused,omitempty"`
	Continued int `json:"continued,omitempty"`
	// Duration is that of all turns, and Worked the part of it that counts towards the role's timeout.
	Started  time.Time     `json:"started,omitzero"`
	Duration time.Duration `json:"duration,omitempty"`
	Worked   time.Duration `json:"worked,omitempty"`

	// Untold is what the agent has yet to hear, and Told is what was said to it, and by it, before that.
	Untold []Message `json:"untold,omitempty"`
	Told   []Message `json:"told,omitempty"`
	// Writes and Pushes are how many of those the agent has taken of the session's allowance.
	Writes int64 `json:"writes,omitempty"`
	Pushes int64 `json:"pushes,omitempty"`
	// Rested says that the agent ended its latest turn when it chose to, so that it can have another.
	Rested bool `json:"rested,omitempty"`
	// Grants is a digest of all that decided what the agent could read and reach. Only a turn with the
	// same may resume its conversation.
	Grants string `json:"grants,omitempty"`

	// Outcome is set once the agent has ended or could not start. While it is set, no turn begins.
	Outcome roles.Outcome `json:"outcome,omitempty"`
	// Cause says why the outcome is not a success.
	Cause string       `json:"cause,omitempty"`
	Agent agent.Result `json:"agent,omitzero"`

	// OverDisk says that the agent was stopped for the room that its files took.
	OverDisk bool `json:"over_disk,omitempty"`

	// Usage is what was asked of each model over all turns, as the gateway counted it or, without one, the agent.
	Usage meter.Usage `json:"usage,omitempty"`
	// Unmetered names the credentials and variables that led to a model which Usage leaves out.
	Unmetered []string `json:"unmetered,omitempty"`
	// Spent is what was counted, over all turns. Charged is what the budgets are charged besides, for what was not.
	Spent   Spending `json:"spent,omitzero"`
	Charged Spending `json:"charged,omitzero"`
	// AtRisk is what is charged if the turn that is running is never heard of again.
	AtRisk Spending `json:"at_risk,omitzero"`

	Posture   sandbox.Posture `json:"posture,omitzero"`
	Probes    []sandbox.Probe `json:"probes,omitempty"`
	Decisions policy.Summary  `json:"decisions,omitzero"`
	// Grantable are the refused hosts that the ceiling covers, and Forbidden are the others.
	Grantable []string `json:"grantable,omitempty"`
	Forbidden []string `json:"forbidden,omitempty"`

	Drift Drift `json:"drift,omitzero"`
	Token Token `json:"token,omitzero"`
	Work  Work  `json:"work,omitzero"`
	CI    CI    `json:"ci,omitzero"`
	// InheritedFrom is the session whose unpublished commits this one went on from.
	InheritedFrom string `json:"inherited_from,omitempty"`
	// Verification is that of the latest bundle. [Session.Verification] says what it shows of the published work.
	Verification Verification `json:"verification,omitzero"`
	// Expired are the streams that retention has deleted.
	Expired []Stream `json:"expired,omitempty"`
	Tools   Tools    `json:"tools,omitzero"`
	// Skills are the role's, each with the commit that it stood for.
	Skills       []roles.PinnedSkill `json:"skills,omitempty"`
	MissedImages MissedImages        `json:"missed_images,omitzero"`
	// FailedServers are the role's MCP servers that did not start in one of the turns.
	FailedServers []roles.FailedServer `json:"failed_servers,omitempty"`
}

// Spending is an amount of a model's use.
type Spending = meter.Amount

// CostKnown reports whether Spent has the cost of all that was counted, at real prices.
func (r *Run) CostKnown() bool {
	if len(r.Usage) == 0 { // Earlier releases kept only the agent's own count.
		return r.Agent.Usage != nil && !r.Agent.Usage.CostUnknown
	}
	return len(r.Unmetered) == 0 && !r.Usage.Total().CostUnknown
}

// Tools is what a session's use of the built-in tools leaves for the steps that follow.
type Tools struct {
	// HandOff is the role whose label the agent applied. The session's role declares that hand-off.
	HandOff string `json:"hand_off,omitempty"`
	// Review is the text of the review that the agent submitted, with its remarks on lines.
	Review string `json:"review,omitempty"`
	// Verdict is the last that a review gave, and Reviews is how many there have been.
	Verdict roles.Outcome `json:"verdict,omitempty"`
	Reviews int           `json:"reviews,omitempty"`
	// Question is what the agent asked. Its work is only kept, for the session that the answer starts.
	Question string `json:"question,omitempty"`
	// Opened are the issues that the agent opened.
	Opened []int `json:"opened,omitempty"`
	// PullTitle and PullBody are the agent's words for the pull request that gets its work.
	PullTitle string `json:"pull_title,omitempty"`
	PullBody  string `json:"pull_body,omitempty"`
	// Replies are for review threads, one each.
	Replies []Reply `json:"replies,omitempty"`
	// MailRead has the ids of the messages that count as read once the session has finished.
	MailRead []string `json:"mail_read,omitempty"`
	// Posts are the writes that GitHub could not take while the agent ran, in the order of the calls.
	Posts []Post `json:"posts,omitempty"`
}

// Author is a git identity.
type Author struct {
	Name  string `json:"name"`
	Email string `json:"email"`
}

// Checkout is the branch and the commits on which a session works.
type Checkout struct {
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
	// LacksPull says that Branch held work already, and has never had a pull request.
	LacksPull bool `json:"unproposed,omitempty"`
	// Pushed says that an interrupted turn of this session pushed Start.
	Pushed bool `json:"pushed,omitempty"`
	// Merged is the head of Branch if that was merged earlier, which makes it safe to replace.
	Merged string `json:"merged,omitempty"`
}

// Token is the scope of a session's tokens and what became of them.
type Token struct {
	Permissions tokens.Permissions `json:"permissions,omitempty"`
	// ReadRepos are the other repositories for which a token was minted.
	ReadRepos []string `json:"read_repos,omitempty"`
	// Withheld are the private repositories that the role names, and that a public one's session did not get.
	Withheld []string `json:"withheld,omitempty"`
	// Issued and Revoked count tokens, and not their renewals. One that a crash left behind is never revoked.
	Issued  int `json:"issued,omitempty"`
	Revoked int `json:"revoked,omitempty"`
	// Sealed are the tokens that the agent may have seen. They are kept until its work has been searched for them.
	Sealed []tokens.Sealed `json:"sealed,omitempty"`
}

// MissedImages are those that people showed in a prompt's texts, and that the agent did not get. It is a [Result].
type MissedImages struct {
	Count int `json:"count"`
	// Reasons has each once.
	Reasons []string `json:"reasons"`
}

// With returns them and one more.
func (m MissedImages) With(reason string) MissedImages {
	if m.Count++; !slices.Contains(m.Reasons, reason) {
		m.Reasons = append(m.Reasons, reason)
	}
	return m
}

func (m MissedImages) apply(s *Session) { s.Run.MissedImages = m }

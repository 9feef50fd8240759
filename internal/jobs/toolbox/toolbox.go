// Package toolbox does the work of the built-in MCP tools for one session. It acts with the service's
// own token, on the session's repository alone.
package toolbox

import (
	"context"
	"slices"

	"github.com/paddock-app/paddock/internal/confine/policy"
	"github.com/paddock-app/paddock/internal/confine/secret"
	"github.com/paddock-app/paddock/internal/github"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/store"
	"github.com/paddock-app/paddock/mcp"
	"github.com/paddock-app/paddock/roles"
)

// The rules under which a tool refuses a call that the role is otherwise allowed.
const (
	ruleFork    = "tools: fork"
	ruleSubject = "tools: other subject"
	ruleHandOff = "tools: undeclared hand-off"
	ruleLabel   = "tools: unlisted label"
	ruleTaint   = "tools: outsider's text"
)

// The most bytes that an agent may write at once.
const (
	maxTitle = 256
	maxText  = 20_000
)

// Guard records a session's refusals, and caps its writes.
type Guard interface {
	// Refuse records that a call of the tool was refused, and returns the error for the agent.
	Refuse(tool string, denial policy.Denial) error
	// SpendWrite takes one of the session's writes to GitHub, or refuses.
	SpendWrite(tool string) error
}

// Notebook is the notes of one role in one repository.
type Notebook interface {
	Read(ctx context.Context) (string, error)
	Write(ctx context.Context, text string) error
}

// Mailbox is the mail of a session's role in its repository.
type Mailbox interface {
	SendMail(ctx context.Context, role string, reach store.Reach, subject, body string) error
	SetReach(ctx context.Context, id string, reach store.Reach) error
	Mail(ctx context.Context) ([]store.Letter, error)
}

// Config is what a session gives its tools.
type Config struct {
	// Session is a copy, as it was when the turn began.
	Session *record.Session
	Repo    *github.Repo
	// Send makes a write on GitHub.
	Send    func(context.Context, record.Post) (record.Write, error)
	Mailbox Mailbox
	Taint   *Taint
	// Roles returns the repository's roles as they are now.
	Roles func(context.Context) (*roles.Set, error)
	// Workflows returns the default branch's workflows and local actions, by path.
	Workflows func(context.Context) (map[string][]byte, error)
	Notebook  Notebook
	Secrets   *secret.Set
	// RequireHeard, if set, refuses a write to GitHub while the agent has a person's message waiting.
	RequireHeard func() error
}

// Toolbox is one session's tools. It is safe for concurrent use.
type Toolbox struct {
	*scope
	viewTools
	labelTools
	memoryTools
	reviewTools

	result   mcp.Result
	question string
}

// New returns a turn's tools, which go on from what the earlier turns' left.
func New(cfg Config) *Toolbox {
	left := cfg.Session.Run.Tools
	s := &scope{Config: cfg, outbox: outbox{send: cfg.Send, posts: slices.Clone(left.Posts)}}
	return &Toolbox{
		scope:       s,
		viewTools:   viewTools{s},
		labelTools:  labelTools{scope: s, handOff: left.HandOff},
		memoryTools: memoryTools{viewTools: viewTools{s}, mail: slices.Clone(left.MailRead)},
		reviewTools: reviewTools{s, reviewState{count: left.Reviews, verdict: left.Verdict, text: left.Review}, slices.Clone(left.Replies)},
		result:      mcp.Result{PullTitle: left.PullTitle, PullBody: left.PullBody},
	}
}

// Open returns the tools for an agent whose refusals and writes go to guard.
func (t *Toolbox) Open(guard Guard) mcp.Backend {
	t.guard = guard
	return t
}

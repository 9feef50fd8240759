// Package toolbox does the work of the built-in MCP tools for one session. It acts with the service's
// own token, on the session's repository alone.
package toolbox

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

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
	Config
	guard Guard

	// mu is held for the whole of a call that changes anything, so those never overlap.
	mu        sync.Mutex
	outbox    outbox
	review    reviewState
	replies   []record.Reply
	roles     *roles.Set    // nil until they are needed
	workflows workflowTexts // likewise
	notes     notesSeen
	mail      []string // the ids of the messages that the agent was shown

	result   mcp.Result
	handOff  string
	question string
}

// New returns a turn's tools, which go on from what the earlier turns' left.
func New(cfg Config) *Toolbox {
	left := cfg.Session.Run.Tools
	return &Toolbox{
		Config: cfg, outbox: outbox{send: cfg.Send, posts: slices.Clone(left.Posts)},
		review:  reviewState{count: left.Reviews, verdict: left.Verdict, text: left.Review},
		replies: slices.Clone(left.Replies),
		mail:    slices.Clone(left.MailRead), handOff: left.HandOff,
		result: mcp.Result{PullTitle: left.PullTitle, PullBody: left.PullBody},
	}
}

// Open returns the tools for an agent whose refusals and writes go to guard.
func (t *Toolbox) Open(guard Guard) mcp.Backend {
	t.guard = guard
	return t
}

func (t *Toolbox) repositoryRoles(ctx context.Context) (_ *roles.Set, err error) {
	if t.roles == nil {
		if t.roles, err = t.Roles(ctx); err != nil {
			return nil, fmt.Errorf("read the repository's roles: %w", err)
		}
	}
	return t.roles, nil
}

// answer takes secrets out of what an agent is told.
func (t *Toolbox) answer(text string, err error) (string, error) {
	if err != nil {
		return "", errors.New(t.Secrets.Redact(record.Explain(err)))
	}
	return t.Secrets.Redact(text), nil
}

// change runs a call that has a lasting effect, which a session on a fork's code may not make.
func (t *Toolbox) change(tool string, do func() (string, error)) (string, error) {
	if t.Session.Run.Checkout.Fork {
		return "", t.refuse(tool, ruleFork, "the pull request comes from a fork, so this session leaves nothing behind but its review and its summary")
	}
	return t.exclusively(do)
}

func (t *Toolbox) exclusively(do func() (string, error)) (string, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.answer(do())
}

func (t *Toolbox) refuse(tool, rule, format string, args ...any) error {
	return t.guard.Refuse(tool, policy.Denial{Rule: rule, Reason: fmt.Sprintf(format, args...)})
}

// clean returns an agent's text as it may be stored: valid UTF-8 without NUL or secrets.
func (t *Toolbox) clean(text string) string {
	return t.Secrets.Redact(strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", ""), "\uFFFD"))
}

// within refuses text that is too long. Cutting it would lose what the agent meant to say.
func within(name, text string, limit int) error {
	if len(text) > limit {
		return fmt.Errorf("%s has %d bytes, and may have %d; shorten it", name, len(text), limit)
	}
	return nil
}

// required is within for text that must not be blank.
func required(name, text string, limit int) error {
	if strings.TrimSpace(text) == "" {
		return fmt.Errorf("%s is empty; write something", name)
	}
	return within(name, text, limit)
}

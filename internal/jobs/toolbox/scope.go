package toolbox

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/paddock-app/paddock/internal/confine/policy"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/roles"
)

// scope is what all of a session's tools share.
type scope struct {
	Config
	guard Guard

	// mu is held for the whole of a call that changes anything, so those never overlap.
	mu     sync.Mutex
	outbox outbox
	roles  *roles.Set // nil until they are needed
}

func (t *scope) repositoryRoles(ctx context.Context) (_ *roles.Set, err error) {
	if t.roles == nil {
		if t.roles, err = t.Roles(ctx); err != nil {
			return nil, fmt.Errorf("read the repository's roles: %w", err)
		}
	}
	return t.roles, nil
}

// answer takes secrets out of what an agent is told.
func (t *scope) answer(text string, err error) (string, error) {
	if err != nil {
		return "", errors.New(t.Secrets.Redact(record.Explain(err)))
	}
	return t.Secrets.Redact(text), nil
}

// change runs a call that has a lasting effect, which a session on a fork's code may not make.
func (t *scope) change(tool string, do func() (string, error)) (string, error) {
	if t.Session.Run.Checkout.Fork {
		return "", t.refuse(tool, ruleFork, "the pull request comes from a fork, so this session leaves nothing behind but its review and its summary")
	}
	return t.exclusively(do)
}

func (t *scope) exclusively(do func() (string, error)) (string, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.answer(do())
}

func (t *scope) refuse(tool, rule, format string, args ...any) error {
	return t.guard.Refuse(tool, policy.Denial{Rule: rule, Reason: fmt.Sprintf(format, args...)})
}

// clean returns an agent's text as it may be stored: valid UTF-8 without NUL or secrets.
func (t *scope) clean(text string) string {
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

package toolbox

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/paddock-app/paddock/internal/github"
	"github.com/paddock-app/paddock/internal/store"
)

// taintTimeout keeps an outage of the store from stalling an agent's reads.
const taintTimeout = 2 * time.Second

// TaintLog keeps the issues on which an agent has been shown an outsider's text.
type TaintLog interface {
	// Taint adds the session's issue.
	Taint(ctx context.Context) error
	Tainted(ctx context.Context, number int) (bool, error)
}

// Taint tracks whether a turn's agent may have been misled by an outsider. It is safe for concurrent use.
type Taint struct {
	Log          TaintLog
	seen, stored atomic.Bool
}

// Set notes that the agent is about to be shown an outsider's text.
func (t *Taint) Set(ctx context.Context) {
	t.seen.Store(true)
	t.Flush(ctx)
}

// Flush tells the log, if that is still to be done. The turn itself knows whether or not it succeeds.
func (t *Taint) Flush(ctx context.Context) {
	if !t.seen.Load() || t.stored.Load() {
		return
	}
	ctx, stop := context.WithTimeout(context.WithoutCancel(ctx), taintTimeout)
	defer stop()
	if err := t.Log.Taint(ctx); err != nil {
		zerolog.Ctx(ctx).Warn().Err(err).Msg("it is not yet stored that the agent was shown an outsider's text")
		return
	}
	t.stored.Store(true)
}

// Inherit sets the taint if another issue or pull request has it, since agents have written there.
func (t *Taint) Inherit(ctx context.Context, number int) {
	ctx, stop := context.WithTimeout(ctx, taintTimeout)
	defer stop()
	if tainted, err := t.Log.Tainted(ctx, number); tainted || err != nil {
		t.Set(ctx)
	}
}

// tainted reports whether this agent, or an earlier one on the same issue, has been shown an outsider's text.
func (t *memoryTools) tainted(ctx context.Context) (bool, error) {
	if t.Taint.seen.Load() {
		t.Taint.Flush(ctx)
		return true, nil
	}
	return t.Taint.Log.Tainted(ctx, t.Session.Issue)
}

// readableMail returns the role's mail that may be read on this issue. A message of unknown reach gets that
// from what GitHub shows where it was sent from, and waits if GitHub cannot say.
func (t *memoryTools) readableMail(ctx context.Context) ([]store.Letter, error) {
	all, err := t.Mailbox.Mail(ctx)
	if err != nil {
		return nil, err
	}
	var readable []store.Letter
	for _, letter := range all {
		if letter.Reach == store.ReachUnknown {
			if letter.Reach, err = t.settleReach(ctx, letter); err != nil {
				zerolog.Ctx(ctx).Warn().Err(err).Msg("a message waits for a later session")
				continue
			}
		}
		if letter.Reach == store.ReachIssue {
			if letter.Issue != t.Session.Issue {
				continue
			}
			t.Taint.Set(ctx)
		}
		readable = append(readable, letter)
	}
	return readable, nil
}

func (t *memoryTools) settleReach(ctx context.Context, letter store.Letter) (store.Reach, error) {
	reach := store.ReachRepository
	for _, number := range slices.Compact([]int{letter.Number, letter.Issue}) {
		switch found, err := t.hasOutsiderText(ctx, number); {
		case found || github.Gone(err):
			reach = store.ReachIssue
		case err != nil:
			return "", fmt.Errorf("read #%d: %w", number, err)
		}
	}
	return reach, t.Mailbox.SetReach(ctx, letter.ID, reach)
}

// hasOutsiderText reports whether the views of an issue or a pull request would show any.
func (t *memoryTools) hasOutsiderText(ctx context.Context, number int) (found bool, _ error) {
	bot, err := t.Repo.People().BotLogin(ctx)
	if err != nil {
		return false, err
	}
	issue, err := t.Repo.Issues().Get(ctx, number)
	if err != nil {
		return false, err
	}
	comments, err := t.Repo.Comments().History(ctx, number)
	if err != nil {
		return false, err
	}
	v := t.newViewer(ctx, bot, func() { found = true })
	v.vet(issue)
	shown := historyEntries(comments, v.commentEntry)
	if issue.IsPull {
		reviews, err := t.reviewEntries(ctx, v, number)
		if err != nil {
			return false, err
		}
		shown = joined(shown, reviews)
	}
	for _, err := range shown {
		if found || err != nil {
			return found, err
		}
	}
	return found, nil
}

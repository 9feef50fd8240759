// Package subject decides whether work on a subject is still wanted. A subject is the issue or pull
// request that a session is about.
package subject

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/paddock-app/paddock/internal/github"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/webhook"
)

// State is a subject as GitHub has it now. Events come late and out of order, so they cannot be relied
// on for that. The zero value is a subject that is closed.
type State struct {
	Open bool
	// Moved says that the issue has been transferred to another repository.
	Moved  bool
	Labels []string

	updated time.Time
	// missing says that GitHub did not find it, and deleted that GitHub knows why.
	missing, deleted bool
}

// Read returns the state of a subject.
func Read(ctx context.Context, repo *github.Repo, number int) (State, error) {
	issue, err := repo.Issues().Get(ctx, number)
	if github.Gone(err) {
		return State{missing: true, deleted: github.Status(err) == http.StatusGone}, nil
	}
	if err != nil {
		return State{}, fmt.Errorf("look up #%d: %w", number, err)
	}
	state := State{Open: issue.Open(), Labels: issue.Labels, updated: issue.Updated}
	if !issue.In(repo.Repo) {
		// Either the issue has moved, or the repository has been renamed.
		current, err := repo.Current(ctx)
		if err != nil {
			return State{}, fmt.Errorf("look up the repository of #%d: %w", number, err)
		}
		state.Moved = !issue.In(current)
	}
	return state, nil
}

// WhyUnwanted says why the work that a trigger asked for is no longer wanted, or returns "".
func (s State) WhyUnwanted(trigger record.Trigger) string {
	switch {
	case s.Moved:
		return "the " + Noun(trigger.Subject) + " was moved"
	case s.missing:
		return "the " + Noun(trigger.Subject) + " was moved or deleted"
	case !s.Open && trigger.Carrier != record.ClosedCarrier:
		return "the " + Noun(trigger.Subject) + " was closed"
	case len(trigger.Labels) > 0 && !slices.ContainsFunc(trigger.Labels, s.hasLabel):
		return "the label " + trigger.Labels[0] + " was removed"
	}
	return ""
}

func (s State) hasLabel(name string) bool {
	return slices.ContainsFunc(s.Labels, func(label string) bool { return strings.EqualFold(label, name) })
}

// Noun returns "issue" or "pull request".
func Noun(subject webhook.Subject) string {
	if subject.Pull {
		return "pull request"
	}
	return "issue"
}

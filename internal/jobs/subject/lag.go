package subject

import (
	"context"
	"fmt"
	"time"

	"github.com/paddock-app/paddock/internal/github"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/webhook"
)

const (
	// MaxLag is how long after an event GitHub's API may still not show it.
	MaxLag = 2 * time.Minute
	// lagTimeout is how long [ReadAfter] itself waits for that.
	lagTimeout = 10 * time.Second
)

// Change is something that an event has said of a subject. A webhook can outrun the replica that answers a read.
type Change struct {
	// At is by GitHub's clock, in whole seconds.
	At time.Time
	// Shown reports whether a state agrees with the event.
	Shown func(State) bool
}

// Requested returns what a trigger implies: that its subject exists, with its label.
func Requested(trigger record.Trigger) Change {
	return Change{trigger.Subject.AsOf, func(s State) bool {
		// A closed subject can be labelled, so only an older state may have missed that it was reopened.
		closed := !s.Open && !s.missing && (trigger.Chain != "" || !s.updated.Before(trigger.Subject.AsOf))
		return closed || s.Moved || s.WhyUnwanted(trigger) == ""
	}}
}

// Withdrawn returns what an event that closes a subject, or takes a label off it, implies.
func Withdrawn(event webhook.Event) Change {
	return Change{event.Subject.AsOf, func(s State) bool {
		if event.Label != "" {
			return !s.hasLabel(event.Label)
		}
		return !s.Open || event.Kind == webhook.IssueTransferred
	}}
}

// ReadAfter is [Read] for a state that shows the changes, or is newer than they are. An error asks for another try.
func ReadAfter(ctx context.Context, repo *github.Repo, number int, changes []Change) (State, error) {
	for pause, began := 25*time.Millisecond, time.Now(); ; pause = min(2*pause, 2*time.Second) {
		state, err := Read(ctx, repo, number)
		if err != nil {
			return state, err
		}
		behind, unsure := state.compare(changes)
		switch waited := time.Since(began) >= lagTimeout; {
		case !behind && (!unsure || waited):
			return state, nil
		case waited:
			return State{}, fmt.Errorf("GitHub does not show #%d as its event did yet", number)
		}
		select {
		case <-ctx.Done():
			return State{}, ctx.Err()
		case <-time.After(pause):
		}
	}
}

// compare says whether the state misses a recent change. It is unsure about one of the same second,
// which may have been undone at once.
func (s State) compare(changes []Change) (behind, unsure bool) {
	for _, change := range changes {
		if at := change.At.Truncate(time.Second); !s.deleted && time.Since(at) < MaxLag && !change.Shown(s) {
			behind, unsure = behind || s.updated.Before(at), unsure || s.updated.Equal(at)
		}
	}
	return behind, unsure
}

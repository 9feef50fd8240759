package subject

import (
	"testing"
	"time"

	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/webhook"
)

func TestStateIsBelievedOnlyIfItCanHaveSeenTheEvent(t *testing.T) {
	now := time.Now().Truncate(time.Second)
	before, after := now.Add(-time.Second), now.Add(time.Second)
	labelled := func(at time.Time) Change {
		return Requested(record.Trigger{Labels: []string{"fix"}, Subject: webhook.Subject{AsOf: at}})
	}
	closed := Withdrawn(webhook.Event{Kind: webhook.IssueClosed, Subject: webhook.Subject{AsOf: now}})
	for name, c := range map[string]struct {
		state          State
		change         Change
		behind, unsure bool
	}{
		"the label is on":           {State{Open: true, Labels: []string{"fix"}, updated: now}, labelled(now), false, false},
		"it is not on yet":          {State{Open: true, updated: before}, labelled(now), true, false},
		"it is off in that second":  {State{Open: true, updated: now}, labelled(now), false, true},
		"it came off later":         {State{Open: true, updated: after}, labelled(now), false, false},
		"a new issue is not found":  {State{missing: true}, labelled(now), true, false},
		"an old one is not found":   {State{missing: true}, labelled(now.Add(-time.Hour)), false, false},
		"it was deleted":            {State{missing: true, deleted: true}, labelled(now), false, false},
		"a closed one was labelled": {State{updated: now}, labelled(now), false, false},
		"its reopening is not seen": {State{updated: before}, labelled(now), true, false},
		"its closing is not seen":   {State{Open: true, updated: before}, closed, true, false},
		"it was reopened since":     {State{Open: true, updated: after}, closed, false, false},
	} {
		if behind, unsure := c.state.compare([]Change{c.change}); behind != c.behind || unsure != c.unsure {
			t.Errorf("%s: behind is %v and unsure is %v", name, behind, unsure)
		}
	}
}

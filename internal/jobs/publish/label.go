package publish

import (
	"context"
	"slices"

	"github.com/paddock-app/paddock/internal/record"
)

// removeLabels takes off the labels that started the session, once: after that a label of the same
// name is somebody's new request.
func (r reporter) removeLabels(ctx context.Context) (record.Result, error) {
	s := r.lease.Session
	if len(s.Labels) == 0 || s.Outputs.Label.Made() {
		return nil, nil
	}
	others, err := r.otherTriggers(ctx)
	if err != nil {
		return nil, err
	}
	for _, label := range s.Labels {
		if slices.ContainsFunc(others, func(t record.Trigger) bool { return t.HasLabel(label) }) {
			continue
		}
		if err := r.confirmLease(); err != nil {
			return nil, err
		}
		if err := r.repo.Labels().Remove(ctx, s.Subject.Number, label); err != nil {
			return nil, err
		}
	}
	return record.Wrote{Step: record.RemoveLabels, Write: record.Write{Digest: "removed"}}, nil
}

// otherTriggers returns the triggers on the same subject whose sessions have yet to end.
func (r reporter) otherTriggers(ctx context.Context) ([]record.Trigger, error) {
	slot := r.lease.Session.Slot()
	// In this order, a trigger that becomes a session meanwhile is seen at least once.
	waiting, err := r.store.Triggers.Waiting(ctx, slot.RepoID, slot.Number)
	if err != nil {
		return nil, err
	}
	active, err := r.store.Sessions.Active(ctx, slot.RepoID, slot.Number)
	var triggers []record.Trigger
	for _, other := range waiting {
		triggers = append(triggers, other.Trigger)
	}
	for _, other := range active {
		if other.State != record.Publishing {
			triggers = append(triggers, other.Trigger)
		}
	}
	return triggers, err
}

package publish

import (
	"context"
	"net/url"
	"slices"

	"github.com/paddock-app/paddock/internal/hub"
	"github.com/paddock-app/paddock/internal/store"
)

// removeLabels takes off the labels that started the session, once: after that a label of the same
// name is somebody's new request.
func (p *publication) removeLabels(ctx context.Context) error {
	const removed = "removed"
	if len(p.Labels) == 0 || p.Outputs.Label.Digest == removed {
		return nil
	}
	others, err := p.otherTriggers(ctx)
	if err != nil {
		return err
	}
	for _, label := range p.Labels {
		if slices.ContainsFunc(others, func(t store.Trigger) bool { return t.HasLabel(label) }) {
			continue
		}
		if err := p.Save(ctx); err != nil {
			return err
		}
		_, err := p.repo.API.Issues.RemoveLabelForIssue(ctx, p.Repo.Owner, p.Repo.Name, p.Subject.Number, url.PathEscape(label))
		if err != nil && !hub.Gone(err) {
			return err
		}
	}
	p.Outputs.Label.Digest = removed
	return p.Save(ctx)
}

// otherTriggers returns the triggers on the same subject whose sessions have yet to end.
func (p *publication) otherTriggers(ctx context.Context) ([]store.Trigger, error) {
	// In this order, a trigger that becomes a session meanwhile is seen at least once.
	waiting, err := p.Store.Waiting(ctx, p.Repo.ID, p.Subject.Number)
	if err != nil {
		return nil, err
	}
	active, err := p.Store.Active(ctx, p.Repo.ID, p.Subject.Number)
	var triggers []store.Trigger
	for _, other := range waiting {
		triggers = append(triggers, other.Trigger)
	}
	for _, other := range active {
		if other.State != store.Publishing {
			triggers = append(triggers, other.Trigger)
		}
	}
	return triggers, err
}

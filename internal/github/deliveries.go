package github

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/google/go-github/v66/github"
)

// FailedDelivery is a delivery whose latest attempt got no 2xx answer.
type FailedDelivery struct {
	// GUID is the X-GitHub-Delivery header.
	GUID string
	// Event is the X-GitHub-Event header, and Action is that of the body.
	Event, Action string
	At            time.Time
	// Status is zero if no answer came.
	Status int
	// Repeated says that the attempt was a redelivery.
	Repeated bool

	attempt int64
}

// FailedDeliveries returns those that were last attempted after a time, oldest first, and the time of
// the latest attempt at any delivery.
func (c *Client) FailedDeliveries(ctx context.Context, after time.Time) (failures []FailedDelivery, latest time.Time, err error) {
	seen := map[string]bool{}
	for cursor, more := "", true; more; {
		attempts, resp, err := c.asApp.Apps.ListHookDeliveries(ctx, &github.ListCursorOptions{Cursor: cursor, PerPage: 100})
		if err != nil {
			return nil, latest, fmt.Errorf("list the App's deliveries: %w", apiError(err))
		}
		cursor, more = resp.Cursor, resp.Cursor != ""
		for _, attempt := range attempts {
			at, guid := attempt.GetDeliveredAt().Time, attempt.GetGUID()
			if at.Before(after) {
				more = false
				continue
			}
			if at.After(latest) {
				latest = at
			}
			if status := attempt.GetStatusCode(); !seen[guid] && status/100 != 2 {
				failures = append(failures, FailedDelivery{
					GUID: guid, Event: attempt.GetEvent(), Action: attempt.GetAction(),
					At: at, Status: status, Repeated: attempt.GetRedelivery(), attempt: attempt.GetID(),
				})
			}
			seen[guid] = true
		}
	}
	slices.Reverse(failures)
	return failures, latest, nil
}

// Redeliver asks GitHub to attempt a delivery again.
func (c *Client) Redeliver(ctx context.Context, failure FailedDelivery) error {
	_, _, err := c.asApp.Apps.RedeliverHookDelivery(ctx, failure.attempt)
	if _, accepted := errors.AsType[*github.AcceptedError](err); accepted || err == nil {
		return nil
	}
	return fmt.Errorf("ask for the delivery %s again: %w", failure.GUID, apiError(err))
}

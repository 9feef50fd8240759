package github

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/google/go-github/v66/github"
)

// Attempt is one attempt at a delivery.
type Attempt struct {
	ID, RepoID int64
	// GUID and Event are the headers X-GitHub-Delivery and X-GitHub-Event, and Action is that of the body.
	GUID, Event, Action string
	At                  time.Time
	// Status is zero if no answer came.
	Status int
	// Repeated says that the attempt was a redelivery.
	Repeated bool
}

// Attempts returns a page of the App's attempts, newest first, and the cursor of the next page if there is one.
func (c *Client) Attempts(ctx context.Context, cursor string, size int) (_ []Attempt, next string, _ error) {
	attempts, resp, err := c.asApp.Apps.ListHookDeliveries(ctx, &github.ListCursorOptions{Cursor: cursor, PerPage: size})
	if err != nil {
		return nil, "", fmt.Errorf("list the App's deliveries: %w", apiError(err))
	}
	return convertAll(attempts, func(a *github.HookDelivery) Attempt {
		return Attempt{
			ID: a.GetID(), RepoID: a.GetRepositoryID(), GUID: a.GetGUID(), Event: a.GetEvent(), Action: a.GetAction(),
			At: a.GetDeliveredAt().Time, Status: a.GetStatusCode(), Repeated: a.GetRedelivery(),
		}
	}), resp.Cursor, nil
}

// FailedDeliveries returns the last attempt at each delivery, oldest first, if that came after a time and got no
// 2xx answer. It also returns the time of the latest attempt at any delivery.
func (c *Client) FailedDeliveries(ctx context.Context, after time.Time) (failures []Attempt, latest time.Time, _ error) {
	seen := map[string]bool{}
	for cursor, more := "", true; more; {
		attempts, next, err := c.Attempts(ctx, cursor, perPage)
		if err != nil {
			return nil, latest, err
		}
		cursor, more = next, next != ""
		for _, attempt := range attempts {
			if attempt.At.Before(after) {
				more = false
				continue
			}
			if attempt.At.After(latest) {
				latest = attempt.At
			}
			if !seen[attempt.GUID] && attempt.Status/100 != 2 {
				failures = append(failures, attempt)
			}
			seen[attempt.GUID] = true
		}
	}
	slices.Reverse(failures)
	return failures, latest, nil
}

// Redeliver asks GitHub to attempt a delivery again.
func (c *Client) Redeliver(ctx context.Context, attempt Attempt) error {
	_, _, err := c.asApp.Apps.RedeliverHookDelivery(ctx, attempt.ID)
	if _, accepted := errors.AsType[*github.AcceptedError](err); accepted || err == nil {
		return nil
	}
	return fmt.Errorf("ask for the delivery %s again: %w", attempt.GUID, apiError(err))
}

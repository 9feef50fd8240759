package live

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/paddock-app/paddock/internal/github"
)

const (
	title  = `A trial by "paddock doctor --live"`
	remark = "This is only a trial, and needs nothing of you."
	// attemptsPage is how many of the latest attempts are searched.
	attemptsPage = 100
)

// marker begins the body of the run's issue.
func marker(t *trial) string { return "This belongs to " + t.name + ", and will be closed." }

// tryIssue assumes that a new issue can soon be read, with its label.
func tryIssue(ctx context.Context, t *trial) error {
	t.awaitTurn(ctx)
	t.made.issueSent, t.made.opened = true, time.Now()
	created, err := t.repo.Trial().CreateLabelledIssue(ctx, title, marker(t), t.name)
	if err != nil {
		return err
	}
	t.made.issue = created.Number
	delay, err := t.await(ctx, func() (bool, error) {
		issue, err := t.repo.Issues().Get(ctx, created.Number)
		if github.Gone(err) {
			return false, nil
		}
		return slices.Contains(issue.Labels, t.name), err
	})
	if errors.Is(err, errLate) {
		return fmt.Errorf("a new issue is not shown with its label %s", after(delay))
	} else if err != nil {
		return err
	}
	t.log.holds("issue", "a new issue is shown with its label %s", after(delay))
	return nil
}

// tryDelivery assumes that the issue's webhook is listed, and can be asked for again under the same GUID.
func tryDelivery(ctx context.Context, t *trial) error {
	if t.made.issue == 0 {
		return errSkipped
	}
	numbers := map[int64]int{}
	first, err := awaitAttempt(ctx, t, func(a github.Attempt) (own bool, err error) {
		if a.RepoID != t.repo.ID || a.Event != "issues" || a.Action != "opened" {
			return false, nil
		}
		if _, known := numbers[a.ID]; !known {
			numbers[a.ID], err = t.client.IssueOf(ctx, a)
		}
		return numbers[a.ID] == t.made.issue, err
	})
	if errors.Is(err, errLate) {
		return fmt.Errorf("no delivery of the new issue is listed within %s; the App needs an active webhook and the event issues", t.pace.Timeout)
	} else if err != nil {
		return err
	}
	listed := time.Since(t.made.opened)
	t.awaitTurn(ctx)
	if err := t.client.Redeliver(ctx, first); err != nil {
		return err
	}
	_, err = awaitAttempt(ctx, t, func(a github.Attempt) (bool, error) { return a.GUID == first.GUID && a.Repeated, nil })
	if errors.Is(err, errLate) {
		return fmt.Errorf("a delivery that was asked for again is not listed under its GUID within %s", t.pace.Timeout)
	} else if err != nil {
		return err
	}
	say := t.log.holds
	if first.Status/100 != 2 {
		say = t.log.differs
	}
	say("delivery", "the issue's webhook was listed %s, and repeated on request; the service answered %d", after(listed), first.Status)
	return nil
}

func awaitAttempt(ctx context.Context, t *trial, matches func(github.Attempt) (bool, error)) (found github.Attempt, err error) {
	_, err = t.await(ctx, func() (bool, error) {
		attempts, _, err := t.client.Attempts(ctx, "", attemptsPage)
		for _, found = range attempts {
			if ok, err := matches(found); ok || err != nil {
				return ok, err
			}
		}
		return false, err
	})
	return found, err
}

// tryPaging assumes that attempts come newest first, and that a cursor leads to older ones.
func tryPaging(ctx context.Context, t *trial) error {
	all, _, err := t.client.Attempts(ctx, "", attemptsPage)
	if err != nil {
		return err
	}
	if len(all) < 2 {
		return errSkipped
	}
	newer, cursor, err := t.client.Attempts(ctx, "", 1)
	if err != nil {
		return err
	}
	older, _, err := t.client.Attempts(ctx, cursor, 1)
	switch {
	case err != nil:
		return err
	case len(newer) != 1 || len(older) != 1 || cursor == "" || older[0].ID == newer[0].ID:
		return errors.New("the cursor of a page of deliveries does not lead to the next")
	case all[0].At.Before(all[len(all)-1].At):
		return errors.New("deliveries are not listed newest first")
	}
	t.log.holds("paging", "deliveries come newest first, and a cursor leads to the next page")
	return nil
}

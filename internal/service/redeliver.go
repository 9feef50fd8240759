package service

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/time/rate"

	"github.com/paddock-app/paddock/internal/github"
	"github.com/paddock-app/paddock/internal/store"
)

const (
	// redeliverEvery is counted in leases: two minutes by default.
	redeliverEvery = 4
	// listingLag is how late a delivery may show in GitHub's list.
	listingLag = 10 * time.Minute
	// maxRepeats bounds the requests, in one pass, for deliveries that have failed more than once. An
	// address that stays unreachable must not use up the App's rate limit.
	maxRepeats = 40
)

// redeliverer asks GitHub for the deliveries that failed, since it never sends one again by itself.
type redeliverer struct {
	github *github.Client
	store  *store.Store
	lease  time.Duration
}

// run asks at once, soon after the store has refused a delivery, and from time to time in one of the web processes.
func (s redeliverer) run(ctx context.Context) {
	for pending := true; ; {
		pending = s.store.Deliveries.Refused() || pending
		due, _ := s.store.Due(ctx, "redeliver", redeliverEvery*s.lease)
		// It is no use asking for what could not be stored.
		if (due || pending) && s.store.Ping(ctx) == nil {
			err := s.askAgain(ctx)
			warn(ctx, err, "failed deliveries will be asked for later")
			pending = err != nil
		}
		if !sleep(ctx, s.lease) {
			return
		}
	}
}

func (s redeliverer) askAgain(ctx context.Context) error {
	checked, err := s.store.Deliveries.Checked(ctx)
	if err != nil {
		return err
	}
	failures, latest, err := s.github.FailedDeliveries(ctx, checked.Add(-listingLag))
	if err != nil {
		return err
	}
	// Each request costs 5 of the 900 points that GitHub allows in a minute.
	pace := rate.NewLimiter(2, 50)
	repeats := 0
	var retryErr error
	// postpone makes the next pass start early enough to include a failure.
	postpone := func(failure github.Attempt) {
		if failure.At.Before(latest) {
			latest = failure.At
		}
	}
	slices.SortStableFunc(failures, func(a, b github.Attempt) int { return urgency(b) - urgency(a) })
	for _, failure := range slices.DeleteFunc(failures, malformed) {
		// GitHub counts an answer that came late as a failure.
		if stored, err := s.store.Deliveries.Accepted(ctx, failure.GUID); err != nil {
			return err
		} else if stored {
			continue
		}
		if failure.Repeated {
			if repeats++; repeats > maxRepeats {
				postpone(failure)
				continue
			}
		}
		if err := pace.Wait(ctx); err != nil {
			return err
		}
		switch err := s.github.Redeliver(ctx, failure); {
		case err == nil:
			zerolog.Ctx(ctx).Info().Str("delivery", failure.GUID).Int("status", failure.Status).Msg("asked for a failed delivery again")
		case github.RateLimited(err):
			return err
		case github.Permanent(err):
			zerolog.Ctx(ctx).Warn().Err(err).Str("delivery", failure.GUID).Msg("GitHub will not send a failed delivery again")
		default:
			retryErr = err
			postpone(failure)
		}
	}
	return errors.Join(retryErr, s.store.Deliveries.SetChecked(ctx, latest))
}

// urgency puts what a person may be waiting for ahead of CI's reports. After a long outage those are
// most of the deliveries, and only two can be asked for in a second.
func urgency(failure github.Attempt) int {
	switch failure.Event {
	case "issues", "pull_request", "issue_comment":
		if failure.Action == "labeled" || failure.Action == "created" {
			return 2
		}
	case "check_run", "check_suite", "status":
		if failure.Action != "rerequested" && failure.Action != "requested_action" {
			return 0
		}
	}
	return 1
}

// malformed reports whether the delivery itself was refused, as it would be again.
func malformed(failure github.Attempt) bool {
	return failure.Status == http.StatusBadRequest || failure.Status == http.StatusRequestEntityTooLarge
}

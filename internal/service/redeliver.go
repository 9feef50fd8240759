package service

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"github.com/paddock-app/paddock/internal/github"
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

// redeliver asks GitHub for the deliveries that failed, since it never sends one again by itself: at
// once, soon after the store has refused one, and from time to time in one of the web processes.
func (s *Service) redeliver(ctx context.Context) {
	lease := s.current().config.Lease
	for pending := true; ; {
		pending = s.store.Deliveries.Refused() || pending
		due, _ := s.store.Due(ctx, "redeliver", redeliverEvery*lease)
		// It is no use asking for what could not be stored.
		if (due || pending) && s.store.Ping(ctx) == nil {
			err := s.redeliverFailed(ctx)
			if pending = err != nil; pending && ctx.Err() == nil {
				s.log.Warn().Err(err).Msg("failed deliveries will be asked for later")
			}
		}
		if !sleep(ctx, lease) {
			return
		}
	}
}

func (s *Service) redeliverFailed(ctx context.Context) error {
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
			s.log.Info().Str("delivery", failure.GUID).Int("status", failure.Status).Msg("asked for a failed delivery again")
		case github.RateLimited(err):
			return err
		case github.Permanent(err):
			s.log.Warn().Err(err).Str("delivery", failure.GUID).Msg("GitHub will not send a failed delivery again")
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

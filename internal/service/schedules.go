package service

import (
	"context"
	"errors"
	"time"

	"github.com/paddock-app/paddock/internal/store"
)

const (
	// surveyEvery bounds how long a change to a schedule goes unnoticed if its push was not heard of.
	surveyEvery = 6 * time.Hour
	// scheduleRetry, in leases, is how soon a run that could not be started, or a survey that failed, is tried again.
	scheduleRetry = 4
)

// scheduler finds the roles that have a schedule, and starts them when they are due.
type scheduler struct {
	current func() *components
	store   *store.Store
}

// runDue starts the runs that are due. Until one is, it asks only the store.
func (s scheduler) runDue(ctx context.Context) {
	for {
		c := s.current()
		found, err := c.dispatcher.RunDue(ctx, s.store.Now(), max(scheduleRetry*c.config.Lease, 15*time.Second))
		warn(ctx, err, "a schedule will be tried again")
		if (err != nil || !found) && !sleep(ctx, c.config.Lease/10) {
			return
		}
	}
}

// survey has one of the workers look for schedules: at a start, after a reload, when asked, and from time to time.
// At a start and after a reload, it also looks for repositories that are newly enrolled.
func (s scheduler) survey(ctx context.Context) {
	var surveyed *components
	for possible := false; ; {
		c := s.current()
		var err error
		if c != surveyed {
			if possible = c.config.Roles.MayHaveSchedules(); possible {
				err = s.store.Schedules.AskForSurvey(ctx)
			}
		}
		if possible && err == nil {
			err = s.surveyIfDue(ctx, c)
		}
		if c != surveyed {
			err = errors.Join(err, c.dispatcher.LabelEnrolled(ctx))
		}
		pause := c.config.Lease / 10
		if surveyed = c; err != nil {
			warn(ctx, err, "the repositories will be looked at again later")
			surveyed, pause = nil, scheduleRetry*c.config.Lease
		}
		if !sleep(ctx, pause) {
			return
		}
	}
}

func (s scheduler) surveyIfDue(ctx context.Context, c *components) error {
	if due, err := s.store.Schedules.SurveyDue(ctx, surveyEvery); err != nil || !due {
		return err
	}
	return c.dispatcher.Survey(ctx, s.store.Now)
}

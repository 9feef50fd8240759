package operator

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/paddock-app/paddock/internal/store"
)

// Pause keeps sessions from starting. With wait it returns only once none is running or being published.
func (c Console) Pause(ctx context.Context, wait bool) error {
	if err := c.Store.Pause(ctx); err != nil {
		return err
	}
	var told store.Stats
	for {
		now, err := c.Store.Stats(ctx)
		if err != nil {
			return err
		}
		if told.Paused.IsZero() || now.Running != told.Running || now.Publishing != told.Publishing {
			fmt.Fprintf(c.Out, "paused: %d running, %d publishing, %d queued until \"paddock resume\"\n", now.Running, now.Publishing, now.Queued)
			told = now
		}
		switch {
		case !wait || now.Running+now.Publishing == 0 || now.Workers == 0:
			return nil
		case now.Paused.IsZero():
			return errors.New("somebody has resumed the service")
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pollEvery):
		}
	}
}

// Resume lets sessions start again.
func (c Console) Resume(ctx context.Context) error {
	wasPaused, err := c.Store.Resume(ctx)
	if err != nil {
		return err
	}
	answer := "resumed"
	if !wasPaused {
		answer = "the service was not paused"
	}
	_, err = fmt.Fprintln(c.Out, answer)
	return err
}

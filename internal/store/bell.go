package store

import (
	"context"
	"database/sql"

	"github.com/riverqueue/river/riverdriver"
)

// bell wakes whoever waits for it, now or next. Rings do not add up.
type bell chan struct{}

func newBell() bell { return make(bell, 1) }

func (b bell) ring() {
	select {
	case b <- struct{}{}:
	default:
	}
}

// ringingDriver tells River of this process's new jobs at once. SQLite has no notifications, and
// River's stand-in for them polls, which would add up to 50 ms to each job. Another process's jobs
// are found within [pollEvery].
type ringingDriver struct {
	riverdriver.Driver[*sql.Tx]
	enqueued bell
}

func (d ringingDriver) GetListener(params *riverdriver.GetListenenerParams) riverdriver.Listener {
	return ringingListener{d.Driver.GetListener(params), d.enqueued}
}

type ringingListener struct {
	riverdriver.Listener
	enqueued bell
}

func (l ringingListener) WaitForNotification(ctx context.Context) (*riverdriver.Notification, error) {
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-l.enqueued:
		return &riverdriver.Notification{Topic: "river_insert", Payload: `{"queue": "` + shortQueue + `"}`}, nil
	}
}

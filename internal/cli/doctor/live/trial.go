package live

import (
	"context"
	"errors"
	"time"

	"github.com/paddock-app/paddock/internal/config"
	"github.com/paddock-app/paddock/internal/git/workspace"
	"github.com/paddock-app/paddock/internal/github"
)

// trial is what the steps of one run share.
type trial struct {
	cfg          *config.Config
	client       *github.Client
	installation *github.Installation
	repo         *github.Repo
	bot          github.Identity
	git          *workspace.Scratch
	log          *log
	// name is that of the run's branch, label and directory.
	name string

	pace      Pace
	lastWrite time.Time
	made      made
}

// made is what the steps have put on GitHub. A write counts from when it is sent, since its answer may be lost.
type made struct {
	issueSent, pushSent bool
	issue, pull         int
	opened              time.Time
	// head is the branch's commit, and next is one to push on top of it.
	head, next string
	// runningCheck is zero once the check run is complete.
	runningCheck int64
	// pointer is that of the uploaded Git LFS file.
	pointer string
}

// awaitTurn comes before every write.
func (t *trial) awaitTurn(ctx context.Context) {
	sleep(ctx, time.Until(t.lastWrite.Add(t.pace.Pause)))
	t.lastWrite = time.Now()
}

// errLate says that GitHub did not catch up in time.
var errLate = errors.New("it did not happen in time")

// await asks until the answer is yes, and returns how long that took: zero if the first answer was.
func (t *trial) await(ctx context.Context, ask func() (bool, error)) (time.Duration, error) {
	began := time.Now()
	for waited, pause := time.Duration(0), t.pace.Pause/8; ; pause = min(2*pause, 3*t.pace.Pause) {
		switch done, err := ask(); {
		case done || err != nil:
			return waited, err
		case waited >= t.pace.Timeout:
			return waited, errLate
		}
		if sleep(ctx, pause); ctx.Err() != nil {
			return waited, ctx.Err()
		}
		waited = time.Since(began)
	}
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}

// after words a delay.
func after(d time.Duration) string {
	if d == 0 {
		return "at once"
	}
	return "after " + d.Round(time.Millisecond).String()
}

package doctor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/paddock-app/paddock/internal/config"
	"github.com/paddock-app/paddock/internal/store"
)

// storeTime bounds the checks of the store, which read all of it.
const storeTime = 2 * time.Minute

func checkStore(ctx context.Context, cfg *config.Config) []Finding {
	if cfg.CheckStore() != nil {
		return nil // The file's check says which variable is unset.
	}
	if owner, other := otherOwner(cfg.DataDir); other && os.Geteuid() == 0 {
		return []Finding{warn("store", "it was not opened: root could leave files in %s that its owner cannot use", cfg.DataDir).
			fix("run this command as the service's user: sudo -u '#%d' paddock doctor --config %s", owner, cfg.Path)}
	}
	ctx, stop := context.WithTimeout(ctx, storeTime)
	defer stop()
	kind, remedy := "SQLite", "check the directory's owner and free space"
	if cfg.Database != "" {
		kind, remedy = "Postgres", "check that the server in database is up, and that its user may create tables"
	}
	db, err := store.Open(ctx, cfg.DataDir, string(cfg.Database))
	if err != nil {
		return storeFailure(err, remedy)
	}
	defer db.Close()
	if err := db.Ping(ctx); err != nil {
		return storeFailure(fmt.Errorf("%s is not ready: %w", kind, err), remedy)
	}
	backlog := checkBacklog(ctx, db)
	if err := db.LeftBehind(ctx); err != nil {
		backlog = append(backlog, warn("old store", "%v", err).fix(`see "Moving to Postgres" in docs/operators/backup.md`))
	}
	switch err := db.Verify(ctx); {
	case err == nil:
		return append([]Finding{good("store", "%s took a write, and no damage was found in its tables", kind)}, backlog...)
	case ctx.Err() != nil:
		return append([]Finding{warn("store", "%s took a write, but could not be read to its end in %s", kind, storeTime).
			fix("see /readyz, whose search for damage has no time limit")}, backlog...)
	default:
		return storeFailure(fmt.Errorf("%s cannot be read: %w", kind, err), remedy)
	}
}

func storeFailure(err error, remedy string) []Finding {
	if errors.Is(err, store.ErrDamaged) {
		remedy = "keep a copy of the damaged store, then restore a backup or start with an empty store (docs/operators/backup.md)"
	}
	return []Finding{fail("store", "%v", err).fix("%s", remedy)}
}

// checkBacklog finds what waits for the operator.
func checkBacklog(ctx context.Context, db *store.Store) (findings []Finding) {
	now, statsErr := db.Stats(ctx)
	kept, err := db.Sessions.WithKeptWork(ctx, 0)
	if err := errors.Join(statsErr, err); err != nil {
		return []Finding{fail("store", "its sessions cannot be read: %v", err).fix("restore a backup if this lasts (docs/operators/backup.md)")}
	}
	if !now.Paused.IsZero() {
		findings = append(findings, warn("queue", "paused since %s, with %d queued", now.Paused.Format(time.DateTime), now.Queued).fix(`run "paddock resume"`))
	}
	if now.Workers == 0 && now.Queued+now.Jobs > 0 {
		findings = append(findings, warn("queue", "%d sessions and %d jobs wait, and no worker is alive", now.Queued, now.Jobs).fix(`start "paddock serve"`))
	}
	if now.FailingJobs > 0 {
		findings = append(findings, warn("queue", "%d jobs have failed and will be tried again", now.FailingJobs).fix(`look in the log for "job will be tried again"`))
	}
	if len(kept) > 0 {
		findings = append(findings, warn("kept work", "sessions whose work is not on GitHub: %d, the latest being %s", len(kept), kept[len(kept)-1].ID).
			fix(`see "paddock sessions show ID", then approve, publish or export it; retention.unpublished and .stranded say how long it stays`))
	}
	return findings
}

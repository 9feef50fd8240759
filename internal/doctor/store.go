package doctor

import (
	"context"
	"os"
	"time"

	"github.com/paddock-app/paddock/internal/config"
	"github.com/paddock-app/paddock/internal/store"
)

func checkStore(ctx context.Context, cfg *config.Config) []Finding {
	if cfg.CheckStore() != nil {
		return nil // The file's check says which variable is unset.
	}
	if owner, other := otherOwner(cfg.DataDir); other && os.Geteuid() == 0 {
		return []Finding{warn("store", "it was not opened: root could leave files in %s that its owner cannot use", cfg.DataDir).
			fix("run this command as the service's user: sudo -u '#%d' paddock doctor --config %s", owner, cfg.Path)}
	}
	ctx, stop := context.WithTimeout(ctx, time.Minute)
	defer stop()
	kind, remedy := "SQLite", "check the directory's owner and free space; if the file is damaged, restore a backup (docs/operating.md)"
	if cfg.Database != "" {
		kind, remedy = "Postgres", "check that the server in database is up, and that its user may create tables"
	}
	db, err := store.Open(ctx, cfg.DataDir, string(cfg.Database))
	if err != nil {
		return []Finding{fail("store", "%v", err).fix("%s", remedy)}
	}
	defer db.Close()
	if err := db.Ping(ctx); err != nil {
		return []Finding{fail("store", "%s takes no write: %v", kind, err).fix("%s", remedy)}
	}
	return []Finding{good("store", "%s took a write", kind)}
}

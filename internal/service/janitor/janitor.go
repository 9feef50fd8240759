// Package janitor deletes what has outlived its period under retention, and the files of
// repositories that the App has left.
package janitor

import (
	"context"
	"errors"
	"os"
	"sync"
	"time"

	"github.com/paddock-app/paddock/internal/config"
	"github.com/paddock-app/paddock/internal/run/skills"
	"github.com/paddock-app/paddock/internal/store"
)

// Janitor looks after one worker's data directory, and takes its turn with the store. It is safe
// for concurrent use, except that one Tend must end before the next begins.
type Janitor struct {
	store *store.Store

	mu sync.Mutex
	// users counts the jobs in each repository, and used has those that had one since Tend last began.
	// A data directory has only one worker, so no other process can be using a mirror.
	users map[int64]int
	used  map[int64]bool
}

// New returns a worker's janitor.
func New(db *store.Store) *Janitor {
	return &Janitor{store: db, users: map[int64]int{}, used: map[int64]bool{}}
}

// Use keeps a repository's mirror and caches in place until release is called.
func (j *Janitor) Use(cfg *config.Config, repoID int64) (release func()) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.users[repoID]++
	return func() {
		_ = os.Chtimes(mirrorOf(cfg, repoID), time.Time{}, time.Now()) // The job may have needed no mirror.
		j.mu.Lock()
		defer j.mu.Unlock()
		j.used[repoID] = true
		if j.users[repoID]--; j.users[repoID] == 0 {
			delete(j.users, repoID)
		}
	}
}

// Tend deletes what is due. Whatever it fails to delete is due again at the next call.
func (j *Janitor) Tend(ctx context.Context, cfg *config.Config) error {
	j.mu.Lock()
	clear(j.used)
	j.mu.Unlock()
	library := skills.Library{Dir: cfg.SkillsDir()}
	return errors.Join(j.tendStore(ctx, cfg.Retention), j.tendFiles(ctx, cfg), library.Prune(cfg.Retention.Mirrors))
}

// Package janitor deletes what has outlived its period under retention, and the files of
// repositories from which the App was removed.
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

// Settings are the operator's settings that a [Janitor] needs. Each call is given them, since a
// janitor outlives a reload.
type Settings struct {
	DataDir, SessionsDir, MirrorDir, CacheDir, SkillsDir string

	Retention config.Retention
}

// Janitor cleans one worker's data directory, and shares the cleaning of the store with the other workers.
// It is safe for concurrent use, except that calls of Clean must not overlap.
type Janitor struct {
	store *store.Store

	mu sync.Mutex
	// users counts the jobs in each repository, and used has those that had one since Clean last began.
	// A data directory has only one worker, so no other process can be using a mirror.
	users map[int64]int
	used  map[int64]bool
}

// New returns a worker's janitor.
func New(db *store.Store) *Janitor {
	return &Janitor{store: db, users: map[int64]int{}, used: map[int64]bool{}}
}

// Use keeps a repository's mirror and caches in place until release is called.
func (j *Janitor) Use(settings Settings, repoID int64) (release func()) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.users[repoID]++
	return func() {
		_ = os.Chtimes(mirrorOf(settings, repoID), time.Time{}, time.Now()) // The job may have needed no mirror.
		j.mu.Lock()
		defer j.mu.Unlock()
		j.used[repoID] = true
		if j.users[repoID]--; j.users[repoID] == 0 {
			delete(j.users, repoID)
		}
	}
}

// Clean deletes what is due. Whatever it fails to delete is due again at the next call.
func (j *Janitor) Clean(ctx context.Context, settings Settings) error {
	j.mu.Lock()
	clear(j.used)
	j.mu.Unlock()
	library := skills.Library{Dir: settings.SkillsDir}
	return errors.Join(j.cleanStore(ctx, settings.Retention), j.cleanFiles(ctx, settings), library.Prune(settings.Retention.Mirrors))
}

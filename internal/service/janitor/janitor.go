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

// Settings are the operator's settings that a [Janitor] needs. Each call is given them, since a
// janitor outlives a reload.
type Settings struct {
	DataDir, SessionsDir, MirrorDir, CacheDir, SkillsDir string

	Retention config.Retention
}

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

// Tend deletes what is due. Whatever it fails to delete is due again at the next call.
func (j *Janitor) Tend(ctx context.Context, settings Settings) error {
	j.mu.Lock()
	clear(j.used)
	j.mu.Unlock()
	library := skills.Library{Dir: settings.SkillsDir}
	return errors.Join(j.tendStore(ctx, settings.Retention), j.tendFiles(ctx, settings), library.Prune(settings.Retention.Mirrors))
}

package janitor

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"github.com/paddock-app/paddock/internal/git/workspace"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/run/prepared"
)

func mirrorOf(settings Settings, repoID int64) string {
	return filepath.Join(settings.MirrorDir, strconv.FormatInt(repoID, 10)+".git")
}

// cleanRepositories deletes or compacts each repository's files. working has the sessions that have a workspace here.
func (j *Janitor) cleanRepositories(ctx context.Context, settings Settings, working map[int64][]record.Session) error {
	removed, err := j.store.Repos.Removed(ctx)
	if err != nil {
		return err
	}
	repos, err := lastUses(settings)
	errs := []error{err}
	for id, lastUse := range repos {
		idle := len(working[id]) == 0
		switch {
		case idle && slices.Contains(removed, id):
			errs = append(errs, j.discard(ctx, settings, id, "the App has left the repository"))
			continue
		case idle && time.Since(lastUse) > settings.Retention.Mirrors:
			// A bundle builds on commits that GitHub may have lost since.
			kept, err := j.store.Sessions.WithKeptWork(ctx, id)
			if err == nil && len(kept) == 0 {
				err = j.discard(ctx, settings, id, "unused for retention.mirrors")
			}
			errs = append(errs, err)
		}
		errs = append(errs, j.compact(ctx, settings, id, working[id]))
	}
	return errors.Join(errs...)
}

// lastUses returns when each repository that has files here was last used.
func lastUses(settings Settings) (map[int64]time.Time, error) {
	uses := map[int64]time.Time{}
	note := func(id int64, path string) {
		if info, err := os.Stat(path); err == nil && info.ModTime().After(uses[id]) {
			uses[id] = info.ModTime()
		}
	}
	for _, id := range (prepared.Store{Records: settings.CacheDir}).Repositories() {
		note(id, filepath.Join(settings.CacheDir, strconv.FormatInt(id, 10)))
	}
	mirrors, err := readDir(settings.MirrorDir)
	for _, entry := range mirrors {
		if id, err := strconv.ParseInt(strings.TrimSuffix(entry.Name(), ".git"), 10, 64); err == nil && workspace.IsMirror(mirrorOf(settings, id)) {
			note(id, mirrorOf(settings, id))
		}
	}
	return uses, err
}

// discard deletes a repository's files, unless a job has used them since this round began.
func (j *Janitor) discard(ctx context.Context, settings Settings, repoID int64, reason string) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.users[repoID] > 0 || j.used[repoID] {
		return nil
	}
	err := prepared.Store{Records: settings.CacheDir}.Remove(repoID)
	if mirror := mirrorOf(settings, repoID); workspace.IsMirror(mirror) {
		err = errors.Join(err, moveToTrash(settings, mirror))
	}
	if err == nil {
		zerolog.Ctx(ctx).Info().Int64("repo_id", repoID).Str("reason", reason).Msg("mirror and caches deleted")
	}
	return err
}

// compact keeps in a mirror what its workspaces and its kept work build on, which GitHub may have lost.
func (j *Janitor) compact(ctx context.Context, settings Settings, repoID int64, working []record.Session) error {
	readsMirror := func(s record.Session) bool {
		return workspace.ReadsMirror(filepath.Join(settings.SessionsDir, s.ID, "work"))
	}
	if !workspace.IsMirror(mirrorOf(settings, repoID)) || slices.ContainsFunc(working, readsMirror) {
		return nil
	}
	mirror, err := workspace.OpenMirror(ctx, settings.MirrorDir, repoID)
	if err != nil {
		return err
	}
	if !mirror.CompactionDue() {
		return nil
	}
	kept, err := j.store.Sessions.WithKeptWork(ctx, repoID)
	if err != nil {
		return err
	}
	var needed []string
	for _, s := range slices.Concat(working, kept) {
		needed = append(needed, s.Run.Checkout.Start, s.Run.Checkout.BaseCommit)
	}
	return mirror.Compact(ctx, needed, time.Now().Add(-workspace.KeepUnused))
}

package janitor

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/rs/zerolog"

	"github.com/paddock-app/paddock/internal/confine/purge"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/store"
)

func mirrorOf(settings Settings, repoID int64) string {
	return filepath.Join(settings.MirrorDir, strconv.FormatInt(repoID, 10)+".git")
}

func cachesOf(settings Settings, repoID int64) string {
	return filepath.Join(settings.CacheDir, strconv.FormatInt(repoID, 10))
}

// trashDir is where a directory is renamed to before it is deleted, so that no job finds it half deleted.
func trashDir(settings Settings) string { return filepath.Join(settings.DataDir, "trash") }

func (j *Janitor) cleanFiles(ctx context.Context, settings Settings) (err error) {
	defer func() { err = errors.Join(err, purge.Tree(trashDir(settings))) }()
	inUse, err := j.cleanWorkspaces(ctx, settings)
	if err != nil {
		return err
	}
	removed, err := j.store.Repos.Removed(ctx)
	if err != nil {
		return err
	}
	repos, err := lastUses(settings)
	errs := []error{err}
	for id, lastUse := range repos {
		switch {
		case inUse[id]:
		case slices.Contains(removed, id):
			errs = append(errs, j.discard(ctx, settings, id, "the App has left the repository"))
		case time.Since(lastUse) > settings.Retention.Mirrors:
			// A bundle builds on commits that GitHub may have lost since.
			kept, err := j.store.Sessions.WithKeptWork(ctx, id)
			if err == nil && len(kept) == 0 {
				err = j.discard(ctx, settings, id, "unused for retention.mirrors")
			}
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}

// cleanWorkspaces removes the unbundled workspaces that have expired, and returns the repositories
// whose mirrors the remaining workspaces depend on.
func (j *Janitor) cleanWorkspaces(ctx context.Context, settings Settings) (map[int64]bool, error) {
	entries, err := readDir(settings.SessionsDir)
	if err != nil {
		return nil, err
	}
	due := func(s *record.Session) bool {
		return s.State == record.Finished && s.Run.Work.OnlyInWorkspace() && time.Since(s.Finished) > settings.Retention.Stranded
	}
	inUse := map[int64]bool{}
	for _, entry := range entries {
		session, err := j.store.Sessions.Get(ctx, entry.Name())
		if errors.Is(err, store.ErrNoSession) {
			continue
		}
		expired := session.Expired(record.BundleStream)
		if err == nil && !expired && due(&session) {
			if _, expired, err = j.store.Streams.Expire(ctx, session.ID, record.BundleStream, due); expired {
				warnOfLoss(ctx, &session, "retention.stranded")
			}
		}
		if err == nil && expired {
			err = moveToTrash(settings, filepath.Join(settings.SessionsDir, entry.Name()))
		}
		if err != nil {
			return nil, err
		}
		if !expired {
			inUse[session.Repo.ID] = true
		}
	}
	return inUse, nil
}

// lastUses returns when each repository that has files here was last used.
func lastUses(settings Settings) (map[int64]time.Time, error) {
	mirrors, mirrorsErr := readDir(settings.MirrorDir)
	caches, cachesErr := readDir(settings.CacheDir)
	uses := map[int64]time.Time{}
	for _, entry := range slices.Concat(mirrors, caches) {
		id, err := strconv.ParseInt(strings.TrimSuffix(entry.Name(), ".git"), 10, 64)
		if err != nil {
			continue
		}
		if info, err := entry.Info(); err == nil && info.ModTime().After(uses[id]) {
			uses[id] = info.ModTime()
		}
	}
	return uses, errors.Join(mirrorsErr, cachesErr)
}

// discard deletes a repository's files, unless a job has used them since this round began.
func (j *Janitor) discard(ctx context.Context, settings Settings, repoID int64, reason string) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.users[repoID] > 0 || j.used[repoID] {
		return nil
	}
	if err := errors.Join(moveToTrash(settings, cachesOf(settings, repoID)), moveToTrash(settings, mirrorOf(settings, repoID))); err != nil {
		return err
	}
	zerolog.Ctx(ctx).Info().Int64("repo_id", repoID).Str("reason", reason).Msg("mirror and caches deleted")
	return nil
}

func moveToTrash(settings Settings, path string) error {
	if err := os.MkdirAll(trashDir(settings), 0o700); err != nil {
		return err
	}
	err := os.Rename(path, filepath.Join(trashDir(settings), rand.Text()))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case errors.Is(err, syscall.EXDEV): // The operator has put its parent on a disk of its own.
		return purge.Tree(path)
	default:
		return err
	}
}

func readDir(dir string) ([]fs.DirEntry, error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return entries, err
}

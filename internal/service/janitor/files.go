package janitor

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"syscall"
	"time"

	"github.com/paddock-app/paddock/internal/confine/purge"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/store"
)

// trashDir is where a directory is renamed to before it is deleted, so that no job finds it half deleted.
func trashDir(settings Settings) string { return filepath.Join(settings.DataDir, "trash") }

// trashName is that of what [moveToTrash] has moved.
var trashName = regexp.MustCompile(`^[A-Z2-7]{26}$`)

func (j *Janitor) cleanFiles(ctx context.Context, settings Settings) error {
	working, err := j.cleanWorkspaces(ctx, settings)
	if err == nil {
		err = j.cleanRepositories(ctx, settings, working)
	}
	return errors.Join(err, purge.Matching(trashDir(settings), func(path string) bool { return trashName.MatchString(filepath.Base(path)) }))
}

// cleanWorkspaces removes the unbundled workspaces that have expired, and returns the sessions of the
// others, by repository.
func (j *Janitor) cleanWorkspaces(ctx context.Context, settings Settings) (map[int64][]record.Session, error) {
	entries, err := readDir(settings.SessionsDir)
	if err != nil {
		return nil, err
	}
	due := func(s *record.Session) bool {
		return s.State == record.Finished && s.Run.Work.OnlyInWorkspace() && time.Since(s.Finished) > settings.Retention.Stranded
	}
	working := map[int64][]record.Session{}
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
			working[session.Repo.ID] = append(working[session.Repo.ID], session)
		}
	}
	return working, nil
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

package workspace

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
)

// Mirror is the bare repository in which one remote repository's objects are kept. No sandbox sees it.
// Any number of goroutines and processes may use one mirror at once.
type Mirror struct{ mirrorDir }

func (m *Mirror) fetcher() fetcher   { return fetcher{m.mirrorDir} }
func (m *Mirror) lender() lender     { return lender{m.mirrorDir} }
func (m *Mirror) repairer() repairer { return repairer{m.mirrorDir} }

// OpenMirror returns the mirror of a repository under dir, creating an empty one if there is none.
// Mirrors go by id because a repository's name can pass to another repository.
func OpenMirror(ctx context.Context, dir string, repositoryID int64) (*Mirror, error) {
	return openMirror(ctx, dir, strconv.FormatInt(repositoryID, 10))
}

func openMirror(ctx context.Context, dir, name string) (*Mirror, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	// A sandbox sees the objects at their real path.
	if dir, err = filepath.EvalSymlinks(dir); err != nil {
		return nil, err
	}
	path := filepath.Join(dir, name+".git")
	if _, err = os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		err = createMirror(ctx, path)
	}
	if err != nil {
		return nil, fmt.Errorf("open the mirror %s: %w", path, err)
	}
	return &Mirror{mirrorDir{repository(path)}}, nil
}

// createMirror makes path appear whole or not at all. Of several callers, one wins and all succeed.
func createMirror(ctx context.Context, path string) error {
	draft, err := os.MkdirTemp(filepath.Dir(path), "new-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(draft)
	if err := initMirror(ctx, repository(draft)); err != nil {
		return err
	}
	if err := os.Rename(draft, path); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// initMirror makes objects readable whatever the umask, since a container's user is not the
// service's. The directory above keeps other users out.
func initMirror(ctx context.Context, repo repository) error {
	if _, err := CheckGit(ctx); err != nil {
		return err
	}
	// Git 3.0 changes both defaults.
	_, err := repo.output(ctx, "-c", "init.defaultRefFormat=files", "init", "--quiet", "--bare", "--template=", "--shared=0644", "--object-format=sha1")
	return err
}

// IsMirror reports whether path is a mirror that Paddock made, sound or damaged, and not somebody's own repository.
func IsMirror(path string) bool {
	if info, err := os.Lstat(path); err != nil || !info.IsDir() {
		return false
	}
	if _, err := os.Lstat(filepath.Join(path, "refs", "fetched")); err == nil {
		return true
	}
	// Nothing has been fetched. Unless it is told to, git neither shares a repository so nor leaves out its template.
	config, _ := os.ReadFile(filepath.Join(path, "config"))
	_, noTemplate := os.Lstat(filepath.Join(path, "description"))
	return bytes.Contains(config, []byte("sharedrepository = 0644")) && noTemplate != nil
}

// FetchBranch brings a branch into the mirror and returns its commit, or [ErrNoSuchRef].
func (m *Mirror) FetchBranch(ctx context.Context, remote Remote, branch string) (string, error) {
	if err := ValidateBranch(branch); err != nil {
		return "", err
	}
	release, err := m.use(ctx)
	if err != nil {
		return "", err
	}
	defer release()
	commit, err := m.fetcher().fetchWithTags(ctx, remote, "refs/heads/"+branch)
	if err != nil {
		return "", err
	}
	return commit, m.noteUse(commit)
}

// FetchCommit makes sure that the mirror has a commit and its history, or returns [ErrNoSuchRef].
// It contacts the remote only if something is missing.
func (m *Mirror) FetchCommit(ctx context.Context, remote Remote, commit string) error {
	if err := validateCommit(commit); err != nil {
		return err
	}
	release, err := m.use(ctx)
	if err != nil {
		return err
	}
	defer release()
	// An interrupted fetch can leave a commit without its files, so its presence proves nothing.
	if _, err := m.repo.output(ctx, "rev-list", "--quiet", "--objects", commit, "--not", "--all"); err != nil {
		if m.isNew() {
			_, err = m.fetcher().fetchWithTags(ctx, remote, commit)
		} else {
			_, err = m.fetcher().fetch(ctx, remote, commit, fetchOptions{})
		}
		if err != nil {
			return err
		}
	}
	return m.noteUse(commit)
}

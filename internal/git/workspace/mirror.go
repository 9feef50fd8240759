package workspace

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"time"
)

// Mirror is the bare repository in which one remote repository's objects are kept. No sandbox sees it.
// Any number of goroutines and processes may use one mirror at once.
type Mirror struct {
	repo repository
}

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
	return &Mirror{repo: repository(path)}, nil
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

func (m *Mirror) objects() string { return m.path("objects") }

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
	commit, err := m.fetchWithTags(ctx, remote, "refs/heads/"+branch)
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
			_, err = m.fetchWithTags(ctx, remote, commit)
		} else {
			_, err = m.fetch(ctx, remote, commit, fetchOptions{})
		}
		if err != nil {
			return err
		}
	}
	return m.noteUse(commit)
}

type fetchOptions struct {
	tags bool
	// listAll asks for git's older protocol, whose first answer lists every ref. The newer takes another request for that.
	listAll bool
}

func (m *Mirror) fetch(ctx context.Context, remote Remote, source string, options fetchOptions) (string, error) {
	unlock, err := m.lock(ctx)
	if err != nil {
		return "", err
	}
	defer unlock()
	commit, err := m.fetchLocked(ctx, remote, source, options)
	if err != nil && looksDamaged.MatchString(err.Error()) {
		if err = m.repair(ctx, err); errors.Is(err, ErrRepaired) {
			return m.fetchLocked(ctx, remote, source, options)
		}
	}
	return commit, err
}

// fetchedRef is where a fetch of source is kept. Hashed names cannot collide as "a" and "a/b" do, or as
// "a" and "A" do on some file systems.
func fetchedRef(source string) string {
	return fmt.Sprintf("refs/fetched/%x", sha256.Sum256([]byte(source)))
}

func (m *Mirror) fetchLocked(ctx context.Context, remote Remote, source string, options fetchOptions) (string, error) {
	ref := fetchedRef(source)
	// Under the mirror's lock, a lock on the ref can only be left from a fetch that was killed.
	if err := os.Remove(filepath.Join(string(m.repo), ref+".lock")); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	args := []string{"-c", "core.fsync=committed", "-c", "core.fsyncMethod=batch"}
	if options.listAll {
		args = append(args, "-c", "protocol.version=0")
	}
	args = append(args, "fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules")
	refspecs := []string{"+" + source + ":" + ref}
	if options.tags {
		args, refspecs = append(args, "--prune"), append(refspecs, "+refs/tags/*:refs/tags/*")
	}
	if err := remote.read(ctx, m.repo, slices.Concat(args, []string{"--", remote.URL}, refspecs)...); err != nil {
		return "", fmt.Errorf("fetch %s: %w", source, err)
	}
	return m.repo.output(ctx, "rev-parse", "--verify", ref+"^{commit}")
}

// lock takes turns with other fetches, in this process or another.
func (m *Mirror) lock(ctx context.Context) (unlock func(), err error) {
	return m.lockDir(ctx, ".", syscall.LOCK_EX)
}

// lockDir locks one of the mirror's directories, which it makes if need be. The kernel releases the lock
// if the process dies.
func (m *Mirror) lockDir(ctx context.Context, name string, how int) (unlock func(), err error) {
	if err := os.Mkdir(m.path(name), 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	dir, err := os.Open(m.path(name))
	if err != nil {
		return nil, err
	}
	unlock = func() { _ = dir.Close() }
	for {
		err := syscall.Flock(int(dir.Fd()), how|syscall.LOCK_NB)
		if err == nil {
			return unlock, nil
		}
		if !errors.Is(err, syscall.EWOULDBLOCK) {
			unlock()
			return nil, fmt.Errorf("lock the mirror %s: %w", m.repo, err)
		}
		select {
		case <-ctx.Done():
			unlock()
			return nil, context.Cause(ctx)
		case <-time.After(5 * time.Millisecond):
		}
	}
}

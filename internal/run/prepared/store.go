// Package prepared keeps a checked-out, set-up workspace for each repository and reach, and decides
// whether a session may start from it without running set-up again.
//
// A prepared workspace is a tree that never changes, and a record that names it. A record may be replaced
// or deleted at any time. A tree stays for as long as a record or a session's link leads to it.
package prepared

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/paddock-app/paddock/internal/confine/purge"
)

// Limits bound the prepared workspaces of one worker.
type Limits struct {
	// Each is for one workspace, and TotalBytes for all. The oldest are removed first.
	Each       Size
	TotalBytes int64
	// Age counts from [Workspace.Created], so that what is no longer used drops out.
	Age time.Duration
}

// DefaultLimits are the service's.
func DefaultLimits() Limits {
	return Limits{Each: Size{Bytes: 8 << 30, Files: 1_000_000}, TotalBytes: 20 << 30, Age: 7 * 24 * time.Hour}
}

// Store is a worker's prepared workspaces. It is safe for concurrent use.
type Store struct {
	// Records has a directory for each repository, named by its id. Trees has those of all repositories.
	Records, Trees string
	// Links returns every path at which [Store.Hold] or [Store.Save] may have been asked to make a link.
	Links  func() ([]string, error)
	Limits Limits
}

// Key names the workspace that sessions share if they have the same repository and reach.
type Key struct {
	RepositoryID int64
	Reach        []byte
}

func (s Store) dirOf(repositoryID int64) string {
	return filepath.Join(s.Records, strconv.FormatInt(repositoryID, 10))
}

func (s Store) pathOf(key Key) string {
	return filepath.Join(s.dirOf(key.RepositoryID), fmt.Sprintf("%.16x.json", sha256.Sum256(key.Reach)))
}

// lock keeps [Store.Prune] from seeing a tree between its record and its link.
func (s Store) lock() (unlock func(), err error) {
	if err := os.MkdirAll(s.Trees, 0o700); err != nil {
		return nil, err
	}
	dir, err := os.Open(s.Trees)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(dir.Fd()), syscall.LOCK_EX); err != nil {
		return nil, errors.Join(err, dir.Close())
	}
	return func() { _ = dir.Close() }, nil
}

// Hold returns a workspace, or nil if there is none. Its tree is then at link until that is removed.
func (s Store) Hold(key Key, link string) (*Workspace, error) {
	if _, err := os.Lstat(s.pathOf(key)); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	unlock, err := s.lock()
	if err != nil {
		return nil, err
	}
	defer unlock()
	w, err := s.read(s.pathOf(key))
	if w == nil {
		return nil, err
	}
	return w, s.link(w.Tree, link)
}

// read returns nil for a record that is absent or no longer of use.
func (s Store) read(path string) (*Workspace, error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var w Workspace
	if err := json.NewDecoder(file).Decode(&w); err != nil {
		return nil, fmt.Errorf("its record is damaged: %w", err)
	}
	if !treeName.MatchString(w.Tree) || time.Since(w.Created) > s.Limits.Age || w.Unsynced != "" && w.Unsynced != bootID() {
		return nil, nil
	}
	if _, err := os.Stat(filepath.Join(s.Trees, w.Tree)); err != nil {
		return nil, err
	}
	return &w, nil
}

// link is relative, so that it survives a move of the data directory.
func (s Store) link(tree, link string) error {
	from, err := filepath.EvalSymlinks(filepath.Dir(link))
	if err != nil {
		return err
	}
	trees, err := filepath.EvalSymlinks(s.Trees)
	if err != nil {
		return err
	}
	target, err := filepath.Rel(from, filepath.Join(trees, tree))
	if err != nil {
		return err
	}
	return os.Symlink(target, link)
}

// Save replaces a workspace with the one that fill describes, after it has filled an empty directory.
// There is a link to that directory at link meanwhile.
func (s Store) Save(key Key, link string, fill func(dir string) (Workspace, error)) error {
	name := rand.Text()
	dir := filepath.Join(s.Trees, name)
	unlock, err := s.lock()
	if err != nil {
		return err
	}
	err = errors.Join(s.link(name, link), os.Mkdir(dir, 0o755))
	unlock()
	defer os.Remove(link)
	if err != nil {
		return err
	}
	w, err := fill(dir)
	if err != nil {
		return errors.Join(err, purge.Tree(dir))
	}
	w.Tree, w.Unsynced = name, bootID()
	if unlock, err = s.lock(); err != nil {
		return err
	}
	defer unlock()
	return write(s.pathOf(key), &w)
}

// write replaces a record whole. The caller holds the lock.
func write(path string, w *Workspace) error {
	content, err := json.Marshal(w)
	if err != nil {
		return err
	}
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path+".new", content, 0o600)); err != nil {
		return errors.Join(err, os.RemoveAll(path+".new"))
	}
	return os.Rename(path+".new", path)
}

// Drop removes a record. Its tree goes with the next [Store.Prune] at which no session has it.
func (s Store) Drop(key Key) error { return os.RemoveAll(s.pathOf(key)) }

// Has reports whether there is a record, which need not be of use.
func (s Store) Has(key Key) bool {
	_, err := os.Lstat(s.pathOf(key))
	return err == nil
}

// bootID is empty where the system has none.
func bootID() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return string(id)
}

package purge

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"
)

// Entry is a file or a directory that [Walk] has reached.
type Entry struct {
	// Parent is a descriptor of the directory that holds Name. It is valid only during the visit.
	Parent int
	Name   string
	// Stat describes a link itself, and not what it leads to.
	Stat unix.Stat_t
}

// IsDir is false for a link to a directory.
func (e Entry) IsDir() bool { return e.Stat.Mode&unix.S_IFMT == unix.S_IFDIR }

// Is reports whether the entry is the file that other describes.
func (e Entry) Is(other *unix.Stat_t) bool { return e.Stat.Dev == other.Dev && e.Stat.Ino == other.Ino }

// Walk calls before for path and for each entry below it, and after, unless it is nil, once the
// entry's own contents have been visited. If before returns [fs.SkipDir], the entry is left alone.
//
// It holds two descriptors at any depth, follows no link, and cannot be led out of the tree by a
// process that is changing it. It goes on after an error, and returns the first.
func Walk(path string, before, after func(Entry) error) error {
	name := filepath.Base(path)
	if name == "." || name == ".." || name == "/" {
		return &fs.PathError{Op: "walk", Path: path, Err: syscall.EINVAL}
	}
	parent, err := os.OpenFile(filepath.Dir(filepath.Clean(path)), os.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return err
	}
	w := &walker{root: path, before: before, after: after, dir: parent, levels: []level{{left: []string{name}}}}
	defer func() { _ = w.dir.Close() }()
	if err := unix.Fstat(w.fd(), &w.levels[0].Stat); err != nil {
		return &fs.PathError{Op: "stat", Path: parent.Name(), Err: err}
	}
	for {
		switch current := &w.levels[len(w.levels)-1]; {
		case len(current.left) > 0:
			name, current.left = current.left[0], current.left[1:]
			w.note(name, w.visit(name))
		case len(w.levels) == 1:
			return w.err
		default:
			if err := w.ascend(); err != nil {
				return fmt.Errorf("walk %s: %w", path, err)
			}
		}
	}
}

type walker struct {
	root          string
	before, after func(Entry) error
	// levels lead from the root's parent down to dir, which is the only one that is open.
	levels []level
	dir    *os.File
	err    error
}

// level is a directory, and the names in it that are still to be visited.
type level struct {
	Entry
	left []string
}

func (w *walker) fd() int { return int(w.dir.Fd()) }

// note keeps the first error. An entry that has gone meanwhile is none.
func (w *walker) note(name string, err error) {
	if w.err == nil && err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.SkipDir) {
		w.err = fmt.Errorf("%q in %s: %w", name, w.root, err)
	}
}

func (w *walker) visit(name string) error {
	entry := Entry{Parent: w.fd(), Name: name}
	if err := unix.Fstatat(entry.Parent, name, &entry.Stat, unix.AT_SYMLINK_NOFOLLOW); err != nil {
		return err
	}
	if err := w.before(entry); err != nil {
		return err
	}
	if entry.IsDir() {
		return w.descend(entry)
	}
	return w.leave(entry)
}

func (w *walker) leave(entry Entry) error {
	if w.after == nil {
		return nil
	}
	entry.Parent = w.fd()
	return w.after(entry)
}

func (w *walker) descend(entry Entry) error {
	if err := w.enter(entry.Name, entry); err != nil {
		return err
	}
	names, err := w.dir.Readdirnames(0)
	w.levels = append(w.levels, level{entry, names})
	return err
}

func (w *walker) ascend() error {
	last := len(w.levels) - 1
	if err := w.enter("..", w.levels[last-1].Entry); err != nil {
		return err
	}
	done := w.levels[last].Entry
	w.levels = w.levels[:last]
	w.note(done.Name, w.leave(done))
	return nil
}

// enter moves to the directory of that name, provided that it is the expected one.
func (w *walker) enter(name string, expected Entry) error {
	fd, err := unix.Openat(w.fd(), name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	dir := os.NewFile(uintptr(fd), name)
	// Looking up "." takes the same permission as the way back does.
	var found unix.Stat_t
	if err = unix.Fstatat(fd, ".", &found, 0); err == nil && !expected.Is(&found) {
		err = errors.New("a directory was moved meanwhile")
	}
	if err == nil {
		dir, w.dir = w.dir, dir
	}
	_ = dir.Close()
	return err
}

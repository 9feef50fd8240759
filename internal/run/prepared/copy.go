package prepared

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"syscall"
	"time"
)

const maxDepth = 200

// ErrTooLarge says that a tree is past its limit.
var ErrTooLarge = errors.New("it is past the limit on size")

// visitor is shown an entry of a tree, by its path and in its directory. It returns [fs.SkipDir] to pass over a directory.
type visitor func(path string, dir *os.Root, info fs.FileInfo) error

// walk visits the directories, regular files and symbolic links below dir. It follows no link.
func walk(ctx context.Context, dir *os.Root, at string, depth int, visit visitor) error {
	entries, err := list(dir)
	if depth > maxDepth {
		return ErrTooLarge
	}
	for _, info := range entries {
		if err = cmp.Or(err, context.Cause(ctx)); err != nil {
			break
		}
		name := path.Join(at, info.Name())
		if err = visit(name, dir, info); errors.Is(err, fs.SkipDir) {
			err = nil
		} else if err == nil && info.IsDir() {
			err = inside(dir, info.Name(), func(sub *os.Root) error { return walk(ctx, sub, name, depth+1, visit) })
		}
	}
	return err
}

// list leaves out pipes, sockets and devices.
func list(dir *os.Root) (entries []fs.FileInfo, err error) {
	file, err := dir.Open(".")
	if err != nil {
		return nil, err
	}
	defer file.Close()
	all, err := file.Readdir(-1)
	for _, info := range all {
		if info.Mode().Type()&^(fs.ModeDir|fs.ModeSymlink) == 0 {
			entries = append(entries, info)
		}
	}
	return entries, err
}

func inside(dir *os.Root, name string, do func(*os.Root) error) error {
	sub, err := dir.OpenRoot(name)
	if err != nil {
		return err
	}
	defer sub.Close()
	return do(sub)
}

// within calls do with the directory sub of top, and follows no link out of top.
func within(top, sub string, do func(*os.Root) error) error {
	root, err := os.OpenRoot(top)
	if err != nil {
		return err
	}
	defer root.Close()
	return inside(root, sub, do)
}

// Copy copies the directory sub of one tree to the same place in another, where it must be absent or empty.
// It keeps times, permissions and hard links, and leaves out the paths for which omit, unless it is nil, is true.
func Copy(ctx context.Context, from, to, sub string, omit func(path string) bool) error {
	if err := os.MkdirAll(path.Join(to, sub), 0o755); err != nil {
		return err
	}
	top, err := os.OpenRoot(to)
	if err != nil {
		return err
	}
	defer top.Close()
	c := copier{top: top, omit: omit, names: map[uint64]string{}}
	return within(from, sub, func(source *os.Root) error {
		return inside(top, sub, func(target *os.Root) error { return c.copyDir(ctx, source, target, sub) })
	})
}

type copier struct {
	top  *os.Root
	omit func(path string) bool
	// names has the first copy of each file that has several names, by its inode.
	names map[uint64]string
}

func (c copier) copyDir(ctx context.Context, from, to *os.Root, at string) error {
	entries, err := list(from)
	for _, info := range entries {
		if err = cmp.Or(err, context.Cause(ctx)); err != nil {
			break
		}
		if full := path.Join(at, info.Name()); c.omit == nil || !c.omit(full) {
			err = c.copyEntry(ctx, from, to, full, info)
		}
	}
	return err
}

func (c copier) copyEntry(ctx context.Context, from, to *os.Root, full string, info fs.FileInfo) error {
	name, stat := info.Name(), info.Sys().(*syscall.Stat_t)
	var err error
	switch {
	case info.Mode().Type() == fs.ModeSymlink:
		target, err := from.Readlink(name)
		if err != nil {
			return err
		}
		return to.Symlink(target, name)
	case info.IsDir():
		if err := to.Mkdir(name, 0o700); err != nil {
			return err
		}
		err = inside(from, name, func(source *os.Root) error {
			return inside(to, name, func(target *os.Root) error { return c.copyDir(ctx, source, target, full) })
		})
		err = cmp.Or(err, to.Chmod(name, info.Mode().Perm()))
	case stat.Nlink > 1 && c.names[stat.Ino] != "":
		return c.top.Link(c.names[stat.Ino], full)
	default:
		if stat.Nlink > 1 {
			c.names[stat.Ino] = full
		}
		err = copyFile(from, to, info)
	}
	return cmp.Or(err, to.Chtimes(name, time.Time{}, info.ModTime()))
}

func copyFile(from, to *os.Root, info fs.FileInfo) error {
	source, err := from.OpenFile(info.Name(), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := to.OpenFile(info.Name(), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	// The kernel copies between two files, and shares their blocks where the file system can.
	_, err = io.Copy(target, io.LimitReader(source, info.Size()))
	return errors.Join(err, target.Chmod(info.Mode().Perm()), target.Close())
}

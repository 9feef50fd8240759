package prepared

import (
	"context"
	"io/fs"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/paddock-app/paddock/internal/confine/secret"
	"github.com/paddock-app/paddock/internal/git/workspace"
)

// Traces are what must not pass from the session that prepares a workspace to another.
type Traces struct {
	// Secrets are its real secrets, its placeholders and its certificate authority.
	Secrets *secret.Set
	// Names are its branch, its id and its directories, which would be wrong for another session.
	Names []string
	// Since is a time before which nothing of the session had been written in the workspace.
	Since time.Time
}

// In reports whether a text has any of them.
func (t Traces) In(text string) bool {
	return t.Secrets.Redact(text) != text || slices.ContainsFunc(t.Names, func(name string) bool { return strings.Contains(text, name) })
}

// Survey is what a tree holds.
type Survey struct {
	// Size is that of all that was surveyed, and Cache that of [workspace.CacheDir]. Both lack the secret files.
	Size, Cache Size
	// Secret has the paths of the files that hold a secret.
	Secret map[string]bool
	// Marked is a path that has a secret or, outside the cache, one of the session's names. It may be empty.
	Marked string
}

// Survey looks at the directory sub of a tree, less the omitted paths. It gives [ErrTooLarge] past the limit.
func (t Traces) Survey(ctx context.Context, tree, sub string, limit Size, omit func(path string) bool) (Survey, error) {
	s := Survey{Secret: map[string]bool{}}
	either := t.Secrets.Clone()
	either.Add(t.Names...)
	seen := map[uint64]bool{}
	err := within(tree, sub, func(top *os.Root) error {
		return walk(ctx, top, sub, 0, func(path string, dir *os.Root, info fs.FileInfo) error {
			if omit(path) {
				return fs.SkipDir
			}
			inCache := strings.HasPrefix(path, workspace.CacheDir+"/")
			wanted := either
			if inCache || s.Marked != "" {
				wanted = t.Secrets
			}
			marked, err := t.holds(wanted, dir, info)
			if marked {
				s.Marked = path
				s.Secret[path], err = t.holds(t.Secrets, dir, info)
			}
			if err != nil {
				return err
			}
			if s.Secret[path] {
				return fs.SkipDir
			}
			if size := s.count(info, inCache, seen); size > limit.Bytes || s.Size.exceeds(limit) {
				return ErrTooLarge
			}
			return nil
		})
	})
	return s, err
}

// count adds an entry, and returns its size. seen has the inodes of the files with several names.
func (s *Survey) count(info fs.FileInfo, inCache bool, seen map[uint64]bool) int64 {
	stat, size := info.Sys().(*syscall.Stat_t), info.Size()
	if info.IsDir() || seen[stat.Ino] {
		size = 0
	} else if stat.Nlink > 1 {
		seen[stat.Ino] = true
	}
	if s.Size = (Size{s.Size.Bytes + size, s.Size.Files + 1}); inCache {
		s.Cache = Size{s.Cache.Bytes + size, s.Cache.Files + 1}
	}
	return size
}

// holds reports whether an entry's name, target or content has one of the values.
func (t Traces) holds(values *secret.Set, dir *os.Root, info fs.FileInfo) (bool, error) {
	const clockTick = 20 * time.Millisecond // by which a file's times may lag
	if _, changed := times(info); changed.Before(t.Since.Add(-clockTick)) {
		return false, nil
	}
	text := info.Name()
	if info.Mode().Type() == fs.ModeSymlink {
		target, err := dir.Readlink(text)
		if err != nil {
			return false, err
		}
		text += "\x00" + target
	}
	if found := values.Redact(text) != text; found || !info.Mode().IsRegular() {
		return found, nil
	}
	file, err := dir.OpenFile(info.Name(), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return false, err
	}
	defer file.Close()
	return values.Scan(file)
}

// Package skills copies the skills that a role names out of their git repositories.
//
// A skill is a directory with a SKILL.md. Nothing else of a repository is copied, so a plugin's hooks
// and servers never reach an agent.
package skills

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/paddock-app/paddock/internal/git/workspace"
	"github.com/paddock-app/paddock/roles"
)

const (
	manifest = "SKILL.md"
	// maxBytes and maxFiles bound what is copied from one of a role's entries.
	maxBytes = 32 << 20
	maxFiles = 2000
	// fetchTime bounds the work for one entry.
	fetchTime = 5 * time.Minute
)

// Library is where skills come from.
type Library struct {
	// Dir holds the cache.
	Dir string
	// CAFile holds roots to trust beside the system's.
	CAFile string
	// Access is nil if every repository is fetched anonymously.
	Access Access
}

// Access returns the token with which to fetch a repository, or nil if there is none.
type Access func(ctx context.Context, url string) (token func(context.Context) (string, error))

// Install copies each skill to a directory of its name in dest, which must exist, and returns the
// commit that each entry stood for. Everyone can read the copies.
func (l Library) Install(ctx context.Context, entries []roles.Skill, dest string) ([]roles.PinnedSkill, error) {
	if err := os.MkdirAll(l.Dir, 0o700); err != nil {
		return nil, err
	}
	unlock, err := l.lock(syscall.LOCK_SH)
	if err != nil {
		return nil, err
	}
	defer unlock()
	root, err := os.OpenRoot(dest)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	var pinned []roles.PinnedSkill
	for _, entry := range entries {
		pin, err := l.install(ctx, entry, root)
		if err != nil {
			return nil, fmt.Errorf("skill %s: %w", entry, err)
		}
		pinned = append(pinned, pin)
	}
	return pinned, nil
}

func (l Library) install(ctx context.Context, entry roles.Skill, root *os.Root) (roles.PinnedSkill, error) {
	ctx, stop := context.WithTimeout(ctx, fetchTime)
	defer stop()
	cache, pin, err := l.fetch(ctx, entry)
	if errors.Is(err, workspace.ErrNoSuchRef) {
		err = fmt.Errorf("%w; name a branch, a tag or all 40 digits of a commit", err)
	}
	if err != nil {
		return pin, err
	}
	files, err := cache.Files(ctx, pin.Commit, entry.Dir)
	if err != nil {
		return pin, err
	}
	dirs := find(files, path.Clean(entry.Dir))
	if len(dirs) == 0 {
		return pin, fmt.Errorf("commit %.12s has no %s there, or in a directory just below; name the skill's directory after #", pin.Commit, manifest)
	}
	c := copier{root: root, names: map[string]string{}}
	for _, dir := range dirs {
		if err := c.reserve(dir, nameOf(entry, dir)); err != nil {
			return pin, err
		}
	}
	archive, w := io.Pipe()
	written := make(chan struct{})
	go func() {
		defer close(written)
		w.CloseWithError(cache.Archive(ctx, pin.Commit, dirs, w))
	}()
	err = c.copy(tar.NewReader(archive))
	stop()
	_ = archive.Close()
	<-written
	return pin, err
}

func (l Library) fetch(ctx context.Context, entry roles.Skill) (cache *workspace.Source, pin roles.PinnedSkill, err error) {
	remote := workspace.Remote{URL: entry.URL, CAFile: l.CAFile}
	if l.Access != nil {
		remote.Token = l.Access(ctx, entry.URL)
	}
	pin.Skill = entry
	if cache, err = workspace.OpenSource(ctx, l.Dir, remote); err == nil {
		pin.Commit, pin.Stale, err = cache.Resolve(ctx, entry.Ref)
	}
	return cache, pin, err
}

// find returns dir if it is a skill, or else the skills at the first of the usual places that has any.
func find(files []string, dir string) []string {
	for _, below := range []string{"", "skills/*", ".claude/skills/*", ".agents/skills/*", "*"} {
		var found []string
		for _, file := range files {
			rest := strings.TrimPrefix(file, dir+"/")
			if matched, _ := path.Match(path.Join(below, manifest), rest); matched { // The patterns are valid.
				found = append(found, path.Dir(file))
			}
		}
		if len(found) > 0 {
			return found
		}
	}
	return nil
}

func nameOf(entry roles.Skill, dir string) string {
	if dir == "." {
		return strings.TrimSuffix(path.Base(entry.URL), ".git")
	}
	return path.Base(dir)
}

// copier writes an archive's skills under a root.
type copier struct {
	root *os.Root
	// names has the name of each skill, by its directory in the archive.
	names map[string]string
}

func (c copier) reserve(dir, name string) error {
	c.names[dir] = name
	err := c.mkdir(name)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("an earlier entry has a skill named %q too; remove one of them", name)
	}
	return err
}

// mkdir ignores the umask, as the files do: a container's user is not the one who owns them.
func (c copier) mkdir(name string) error {
	if err := c.root.Mkdir(name, 0o755); err != nil {
		return err
	}
	return c.root.Chmod(name, 0o755)
}

// destination returns where an entry of the archive goes, or "" for one that only leads to a skill.
func (c copier) destination(entry string) string {
	entry = path.Clean(entry)
	for dir := path.Dir(entry); filepath.IsLocal(entry); dir = path.Dir(dir) {
		if name, ok := c.names[dir]; ok {
			return path.Join(name, strings.TrimPrefix(entry, dir+"/"))
		}
		if dir == "." {
			break
		}
	}
	return ""
}

func (c copier) copy(archive *tar.Reader) error {
	var size int64
	for files := 1; ; files++ {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if size += header.Size; size > maxBytes || files > maxFiles {
			return fmt.Errorf("it has more than %d MiB or %d files; name a smaller directory after #", maxBytes>>20, maxFiles)
		}
		switch to := c.destination(header.Name); {
		case to == "" || header.Typeflag == tar.TypeXGlobalHeader || slices.Contains(strings.Split(to, "/"), ".git"):
		case header.Typeflag == tar.TypeDir:
			err = c.mkdir(to)
		case header.Typeflag == tar.TypeReg:
			err = c.write(to, header.Mode&0o100 != 0, archive)
		default:
			err = fmt.Errorf("%q is a symbolic link; replace it with the file", header.Name)
		}
		if err != nil {
			return err
		}
	}
}

func (c copier) write(name string, executable bool, content io.Reader) error {
	mode := fs.FileMode(0o444)
	if executable {
		mode = 0o555
	}
	file, err := c.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Chmod(mode), file.Close())
}

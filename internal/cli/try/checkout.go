package try

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/paddock-app/paddock/internal/config"
	"github.com/paddock-app/paddock/internal/git/workspace"
	"github.com/paddock-app/paddock/roles"
)

// Checkout is a person's working tree, which is only ever read.
type Checkout struct {
	// Top is absolute, and has no symbolic link.
	Top string
}

// OpenCheckout finds the working tree that holds dir.
func OpenCheckout(ctx context.Context, dir string) (*Checkout, error) {
	if _, err := workspace.CheckGit(ctx); err != nil {
		return nil, err
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return nil, fmt.Errorf("%s is not a directory; give --dir a git checkout", dir)
	}
	top, err := personalGit(dir).output(ctx, "rev-parse", "--show-toplevel")
	if err != nil {
		return nil, fmt.Errorf(`%s is not in a git checkout; give --dir one, or run "git init" there (%w)`, realPath(dir), err)
	}
	return &Checkout{Top: realPath(top)}, nil
}

// RolesFile returns the checkout's own roles file as it is on disk, or the zero File.
func (c *Checkout) RolesFile() (roles.File, error) {
	for _, name := range roles.FilePaths() {
		file, err := config.ReadFile(filepath.Join(c.Top, name))
		if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
			return roles.File{Name: name, Data: file.Data}, err
		}
	}
	return roles.File{}, nil
}

// Tracks reports whether git tracks the file at path, which may lie anywhere.
func (c *Checkout) Tracks(ctx context.Context, path string) bool {
	path = filepath.Join(realPath(filepath.Dir(path)), filepath.Base(path))
	listed, err := personalGit(c.Top).output(ctx, "ls-files", "--", ":(literal)"+path)
	return err == nil && listed != ""
}

// listing is what goes into a copy.
type listing struct {
	// paths start at the top.
	paths []string
	// head is the commit whose history is copied. It is empty if there is none, or only part of it.
	head string
	// notes say how the copy differs from the checkout.
	notes []string
}

// files lists what is on disk and not ignored, without what is at or under the hidden paths.
func (c *Checkout) files(ctx context.Context, hidden []string) (listing, error) {
	var l listing
	if err := l.addTree(ctx, c.Top, ""); err != nil {
		return l, err
	}
	for _, path := range hidden {
		name, err := filepath.Rel(c.Top, realPath(path))
		if err != nil {
			return l, err
		}
		before := len(l.paths)
		if l.paths = slices.DeleteFunc(l.paths, func(p string) bool { return p == name || strings.HasPrefix(p, name+"/") }); len(l.paths) < before {
			l.notes = append(l.notes, name+" is Paddock's own, and is left out.")
		}
	}
	g := personalGit(c.Top)
	shape, err := g.output(ctx, "rev-parse", "--is-shallow-repository", "--show-object-format")
	// Each of these two fails if there is no such thing.
	promisors, _ := g.output(ctx, "config", "--get-regexp", `^(remote\..*\.promisor|extensions\.partialclone)$`)
	l.head, _ = g.output(ctx, "rev-parse", "--verify", "--quiet", "HEAD^{commit}")
	if l.head != "" && (shape != "false\nsha1" || promisors != "") {
		l.head, l.notes = "", append(l.notes, "The clone is shallow, partial or not SHA-1, so the copy has its files and no history.")
	}
	return l, err
}

// addTree adds the working tree at prefix, and those of its submodules as ordinary directories.
func (l *listing) addTree(ctx context.Context, top, prefix string) error {
	g := personalGit(filepath.Join(top, prefix))
	names, err := g.output(ctx, "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--deduplicate")
	if err != nil {
		return err
	}
	for name := range strings.FieldsFuncSeq(names, func(r rune) bool { return r == 0 }) {
		path := filepath.Join(top, prefix, name)
		info, err := os.Lstat(path)
		switch {
		case errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR):
		case err != nil:
			return err
		case realPath(filepath.Dir(path)) != filepath.Dir(path): // A link has replaced one of its directories.
		case info.Mode().IsRegular() || info.Mode()&fs.ModeSymlink != 0:
			l.paths = append(l.paths, prefix+name)
		case strings.HasSuffix(name, "/"):
			l.notes = append(l.notes, prefix+name+" is another repository, and is left out.")
		case exists(filepath.Join(path, ".git")):
			if err := l.addTree(ctx, top, prefix+name+"/"); err != nil {
				return err
			}
		case info.IsDir():
			if entry, _ := g.output(ctx, "ls-files", "--stage", "--", ":(literal)"+name); strings.HasPrefix(entry, "160000 ") {
				l.notes = append(l.notes, "The submodule "+prefix+name+` is left out; "git submodule update --init --recursive" checks it out.`)
			}
		}
	}
	return nil
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// realPath makes a path absolute and resolves its links, as far as it can.
func realPath(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}

package cireader

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"strings"
	"syscall"

	"github.com/paddock-app/paddock/internal/github"
	"github.com/paddock-app/paddock/tokens"
)

// apiTree is a repository's files as GitHub's API gives them. An empty ref is the default branch.
type apiTree struct {
	ctx       context.Context
	site      *Site
	repo, ref string
}

type fileKey struct{ repo, ref, path string }

// List is only ever asked of the site's own default branch.
func (t *apiTree) List(dir string) ([]string, error) {
	found, known := t.site.dirs[dir]
	if !known {
		if dir == "." {
			found.value, found.err = t.site.repo.Contents().TopDirectory(t.ctx, t.site.setting.DefaultBranch)
		} else {
			found.value, found.err = t.site.repo.Contents().Directory(t.ctx, dir)
		}
		t.site.dirs[dir] = found
	}
	return found.value, found.err
}

func (t *apiTree) Read(path string) ([]byte, error) {
	key := fileKey{t.repo, t.ref, path}
	found, known := t.site.files[key]
	if !known {
		found.value, found.err = t.fetch(path)
		t.site.files[key] = found
	}
	return found.value, found.err
}

func (t *apiTree) fetch(path string) ([]byte, error) {
	if strings.Contains(path, "..") { // The API is not asked for such a path.
		return nil, fs.ErrNotExist
	}
	own := t.site.repo
	owner, name, _ := strings.Cut(t.repo, "/")
	data, found, err := own.Public(owner, name).Contents().File(t.ctx, path, t.ref)
	// Only a private repository can call the workflows of another, and a public one's report must not quote them.
	if !found && err == nil && t.site.setting.Private && strings.EqualFold(owner, own.Owner) && !strings.EqualFold(name, own.Name) {
		sibling := own.Sibling(name, tokens.Permissions{tokens.Contents: tokens.Read})
		defer sibling.Close(t.ctx)
		data, found, err = sibling.Contents().File(t.ctx, path, t.ref)
	}
	switch {
	case errors.Is(err, github.ErrNotAFile):
		if t.ref == "" && t.isDir(path) {
			return nil, fs.ErrNotExist
		}
		return nil, fs.ErrInvalid
	case !found && err == nil, t.ref != "" && unanswered(t.ctx, err):
		return nil, fs.ErrNotExist
	default:
		return data, err
	}
}

func (t *apiTree) isDir(path string) bool {
	names, _ := t.List(path) // After a failure it counts as a file that cannot be read.
	return len(names) > 0
}

// unanswered reports whether a request failed in a way that leaves its answer unknown, which counts as
// an exposure. A rate limit and the end of ctx are worth another try instead.
func unanswered(ctx context.Context, err error) bool {
	return err != nil && ctx.Err() == nil && !github.RateLimited(err)
}

// dirTree is the files of a checkout on this machine.
type dirTree struct{ root *os.Root }

func openDir(dir string) (dirTree, error) {
	root, err := os.OpenRoot(dir)
	return dirTree{root}, err
}

func absent(err error) bool { return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) }

func (t dirTree) List(dir string) (names []string, _ error) {
	if info, err := t.root.Lstat(dir); absent(err) || err == nil && !info.IsDir() {
		return nil, nil
	}
	entries, err := fs.ReadDir(t.root.FS(), dir)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names, err
}

func (t dirTree) Read(path string) ([]byte, error) {
	const maxBytes = 1 << 20
	switch info, err := t.root.Lstat(path); {
	case absent(err) || err == nil && info.IsDir():
		return nil, fs.ErrNotExist
	case err != nil || !info.Mode().IsRegular() || info.Size() > maxBytes:
		return nil, fs.ErrInvalid
	}
	return t.root.ReadFile(path)
}

package try

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/paddock-app/paddock/internal/fake/fakehub"
)

// repoCopy is the bare repository that holds the copy. Its git reads nobody's configuration.
type repoCopy struct{ git }

func newRepoCopy(hub *fakehub.Hub, repo *fakehub.Repo) repoCopy {
	return repoCopy{git{dir: repo.GitDir(), env: hub.GitEnv()}.with("GIT_DIR="+repo.GitDir(), "GIT_ALLOW_PROTOCOL=file")}
}

// fill makes the default branch the checkout's history and, if they differ from that, a commit of its files. It returns the tip.
func (c repoCopy) fill(ctx context.Context, from *Checkout, files listing) (tip string, err error) {
	const branch = "refs/heads/" + fakehub.DefaultBranch
	tree, err := c.writeTree(ctx, from, files.paths)
	if err != nil {
		return "", err
	}
	commit := []string{"commit-tree", "-m", "Add the files as they are in the checkout", tree}
	if files.head != "" {
		fetcher := personalGit(c.dir).with("GIT_DIR=" + c.dir)
		if _, err := fetcher.output(ctx, "fetch", "--quiet", "--no-recurse-submodules", "--update-head-ok", from.Top, "+HEAD:"+branch); err != nil {
			return "", err
		}
		if committed, err := c.output(ctx, "rev-parse", files.head+"^{tree}"); err != nil {
			return "", err
		} else if committed == tree {
			return files.head, nil
		}
		commit = append(commit, "-p", files.head)
	}
	if tip, err = c.output(ctx, commit...); err == nil {
		_, err = c.output(ctx, "update-ref", branch, tip)
	}
	return tip, err
}

// writeTree stores the files. Of the filters that .gitattributes may name, it runs only that of Git LFS.
func (c repoCopy) writeTree(ctx context.Context, from *Checkout, paths []string) (string, error) {
	g := git{dir: from.Top, env: c.env}.with("GIT_WORK_TREE=" + from.Top)
	if _, err := exec.LookPath("git-lfs"); err == nil {
		g = g.with("GIT_CONFIG_COUNT=2", "GIT_CONFIG_KEY_0=filter.lfs.process", "GIT_CONFIG_VALUE_0=git-lfs filter-process",
			"GIT_CONFIG_KEY_1=filter.lfs.required", "GIT_CONFIG_VALUE_1=true")
	}
	var list strings.Builder
	for _, path := range paths {
		list.WriteString(path + "\x00")
	}
	if err := g.run(ctx, strings.NewReader(list.String()), io.Discard, "update-index", "--add", "-z", "--stdin"); err != nil {
		return "", err
	}
	return g.output(ctx, "write-tree")
}

// unbundle stores a session's bundle, and returns the commit of its work.
func (c repoCopy) unbundle(ctx context.Context, bundle io.Reader) (string, error) {
	path := filepath.Join(c.dir, "work.bundle")
	if err := writeFile(path, func(w io.Writer) error { _, err := io.Copy(w, bundle); return err }); err != nil {
		return "", err
	}
	refs, err := c.output(ctx, "bundle", "unbundle", path)
	head, _, _ := strings.Cut(refs, " ")
	return head, err
}

// writePatch writes the diff between two commits to a file, in a form that `git apply` takes.
func (c repoCopy) writePatch(ctx context.Context, from, to, path string) error {
	return writeFile(path, func(w io.Writer) error {
		return c.run(ctx, nil, w, "diff-tree", "-r", "--patch", "--binary", "--find-renames", from, to)
	})
}

func writeFile(path string, write func(io.Writer) error) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(write(file), file.Close())
}

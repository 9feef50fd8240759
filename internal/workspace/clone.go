package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// Clone describes a session's own repository. It is plain data, so a process that did not create
// the clone can still bundle it.
type Clone struct {
	// Dir is the absolute path of the working tree.
	Dir string
	// Branch is checked out at the commit Start.
	Branch, Start string
	// Base is the branch that the work is meant for. The clone has origin/Base at BaseCommit.
	Base, BaseCommit string
	// Origin is the remote's URL.
	Origin string
	// Masked are paths, relative to Dir, that the sandbox hides. They are not taken for deleted.
	Masked []string
}

func (c Clone) validate() error {
	if !filepath.IsAbs(c.Dir) {
		return fmt.Errorf("the workspace %q is not an absolute path", c.Dir)
	}
	return errors.Join(validateBranch(c.Branch), validateCommit(c.Start))
}

// Clone creates c, whose commits must have been fetched and whose directory must be empty or
// absent. No object is copied: the clone reads them from [Mirror.Objects]. A tree past the
// [DefaultQuota] gives [ErrOverQuota]. After [ErrRepaired], fetch the commits and call it again.
func (m *Mirror) Clone(ctx context.Context, c Clone) error {
	if err := errors.Join(c.validate(), validateBranch(c.Base), validateCommit(c.BaseCommit)); err != nil {
		return err
	}
	if entries, _ := os.ReadDir(c.Dir); len(entries) > 0 {
		return fmt.Errorf("cannot clone into %s: it is not empty", c.Dir)
	}
	repo, err := createRepository(filepath.Join(c.Dir, ".git"), m.Objects(), map[string]string{
		"HEAD":        "ref: refs/heads/" + c.Branch + "\n",
		"config":      c.config(),
		"packed-refs": fmt.Sprintf("%s refs/heads/%s\n%s refs/remotes/origin/%s\n", c.Start, c.Branch, c.BaseCommit, c.Base),
	})
	if err != nil {
		return fmt.Errorf("create the clone: %w", err)
	}
	ctx, stop := DefaultQuota().Watch(ctx, c.Dir)
	defer stop()
	checkout := repo.git(ctx, "-c", "checkout.workers=0", "-c", "core.protectHFS=true", "read-tree", "--reset", "-u", "HEAD")
	checkout.Dir = c.Dir
	if _, _, err := run(ctx, checkout); err != nil {
		return errors.Join(m.blame(ctx, fmt.Errorf("check out %s: %w", c.Start, err)), os.RemoveAll(c.Dir))
	}
	if err := c.skipMasked(ctx, repo); err != nil {
		return errors.Join(fmt.Errorf("tell git of the denied paths: %w", err), os.RemoveAll(c.Dir))
	}
	return nil
}

// skipMasked keeps the agent's own "git add -A" from committing a hidden file as empty or deleted.
func (c Clone) skipMasked(ctx context.Context, repo repository) error {
	var paths []string
	var exclude strings.Builder
	for _, path := range c.Masked {
		if filepath.IsLocal(path) {
			path = filepath.Clean(path)
			paths = append(paths, path)
			exclude.WriteString("/" + strings.ReplaceAll(path, "[", `\[`) + "\n")
		}
	}
	if len(paths) == 0 {
		return nil
	}
	list := repo.git(ctx, append([]string{"--literal-pathspecs", "ls-files", "-z", "--"}, paths...)...)
	list.Dir = c.Dir
	tracked, _, err := run(ctx, list)
	if err != nil {
		return err
	}
	mark := repo.git(ctx, "update-index", "-z", "--skip-worktree", "--stdin")
	mark.Dir, mark.Stdin = c.Dir, strings.NewReader(tracked)
	if _, _, err := run(ctx, mark); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(string(repo), "info", "exclude"), []byte(exclude.String()), 0o644)
}

// config makes a plain "git push" or "git pull" mean the session's branch.
func (c Clone) config() string {
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace
	return fmt.Sprintf(`[core]
	repositoryformatversion = 0
	filemode = true
	bare = false
	logallrefupdates = true
[gc]
	auto = 0
[remote "origin"]
	url = "%s"
	fetch = +refs/heads/*:refs/remotes/origin/*
[branch "%[2]s"]
	remote = origin
	merge = "refs/heads/%[2]s"
`, escape(c.Origin), escape(c.Branch))
}

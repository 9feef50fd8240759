package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/paddock-app/paddock/internal/run/agent"
)

// Clone describes a session's own repository. It is plain data, so a process that did not create
// the clone can still bundle it.
type Clone struct {
	// Dir is the absolute path of the working tree.
	Dir string
	// At, if set, is where sandboxes see Dir.
	At string
	// Branch is checked out at the commit Start.
	Branch, Start string
	// OnOrigin says that the remote has Branch at Start, so that the clone has origin/Branch too.
	OnOrigin bool
	// Base is the branch that the work is meant for. The clone has it and origin/Base at BaseCommit.
	Base, BaseCommit string
	// Origin is the remote's URL.
	Origin string
	// Masked are paths, relative to Dir, that the sandbox hides. They are not taken for deleted.
	Masked []string
	// MaxBytes bounds the checkout. Zero stands for the default limit on disk.
	MaxBytes int64
}

func (c Clone) validate() error {
	if !filepath.IsAbs(c.Dir) {
		return fmt.Errorf("the workspace %q is not an absolute path", c.Dir)
	}
	return errors.Join(ValidateBranch(c.Branch), validateCommit(c.Start), ValidateBranch(c.Base), validateCommit(c.BaseCommit))
}

// Clone creates c, whose commits must have been fetched and whose directory must be empty or
// absent. The clone reads their history, and no other object, from [Mirror.ObjectsOf]. A tree past its
// MaxBytes gives [ErrOverQuota]. After [ErrRepaired], fetch the commits and call it again.
func (m *Mirror) Clone(ctx context.Context, c Clone) error {
	loan, err := m.Lend(ctx, c)
	if err != nil {
		return err
	}
	return loan.CheckOut(ctx, nil)
}

// CheckOut creates the clone afresh, with its branch at the head of saved work unless that is nil.
func (l *Loan) CheckOut(ctx context.Context, saved *Saved) error {
	m, c, own := l.mirror, l.Clone, l.ownFiles(l.config())
	own["info/exclude"] = agentExcludes()
	repo, err := createRepository(filepath.Join(c.Dir, ".git"), m.ObjectsOf(c), own)
	if err != nil {
		return fmt.Errorf("create the clone: %w", err)
	}
	if saved != nil {
		if err := saved.restore(ctx, repo, c.Branch); err != nil {
			return errors.Join(fmt.Errorf("the work so far cannot be restored, and the role's label would start afresh: %w", err), os.RemoveAll(c.Dir))
		}
	}
	ctx, stop := Quota{Bytes: c.MaxBytes}.Watch(ctx, c.Dir)
	defer stop()
	files := checkout{repo: repo, dir: c.Dir}
	if _, err := files.git(ctx, nil, "-c", "checkout.workers=0", "-c", "core.protectHFS=true", "read-tree", "--reset", "-u", "HEAD"); err != nil {
		return errors.Join(m.repairer().ifDamaged(ctx, fmt.Errorf("check out %s: %w", c.Start, err)), os.RemoveAll(c.Dir))
	}
	if err := files.makeClean(ctx); err != nil {
		return errors.Join(fmt.Errorf("check out %s: %w", c.Start, err), os.RemoveAll(c.Dir))
	}
	if err := files.skipMasked(ctx, c.masked()); err != nil {
		return errors.Join(fmt.Errorf("tell git of the denied paths: %w", err), os.RemoveAll(c.Dir))
	}
	return nil
}

// packedRefs lists the refs that the clone starts with. A packed tag is never taken for the agent's.
func (c Clone) packedRefs(tags []tag) string {
	var lines strings.Builder
	add := func(object, ref string) { lines.WriteString(object + " " + ref + "\n") }
	add(c.Start, "refs/heads/"+c.Branch)
	add(c.BaseCommit, "refs/remotes/origin/"+c.Base)
	if !c.namesCollide() {
		add(c.BaseCommit, "refs/heads/"+c.Base)
		if c.OnOrigin {
			add(c.Start, "refs/remotes/origin/"+c.Branch)
		}
	}
	for _, t := range tags {
		add(t.object, t.ref)
	}
	return lines.String()
}

// namesCollide reports whether one repository cannot have both branches, as when a fork's has the base's name.
func (c Clone) namesCollide() bool {
	return strings.HasPrefix(c.Branch+"/", c.Base+"/") || strings.HasPrefix(c.Base, c.Branch+"/")
}

// masked returns the masked paths that are inside the tree, as git spells them.
func (c Clone) masked() []string {
	var paths []string
	for _, path := range c.Masked {
		if filepath.IsLocal(path) {
			paths = append(paths, filepath.Clean(path))
		}
	}
	return paths
}

func (c Clone) inside() string { return cmp.Or(c.At, c.Dir) }

func (c Clone) head() string { return "ref: refs/heads/" + c.Branch + "\n" }

func escapeConfig(value string) string {
	return strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(value)
}

// config lacks the branches.
func (c Clone) config() string {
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
`, escapeConfig(c.Origin))
}

// branchConfig has a section for each branch, to make a plain "git push" or "git pull" mean the one that is checked out.
func (c Clone) branchConfig() (sections []string) {
	for _, branch := range slices.Compact([]string{c.Branch, c.Base}) {
		sections = append(sections, fmt.Sprintf(`[branch "%[1]s"]
	remote = origin
	merge = "refs/heads/%[1]s"
`, escapeConfig(branch)))
	}
	return sections
}

// agentExcludes keeps what agents create for themselves, such as their worktrees, out of "git add".
func agentExcludes() string {
	var lines strings.Builder
	for _, d := range agent.All() {
		for _, pattern := range d.Paths.Ignored {
			lines.WriteString(pattern + "\n")
		}
	}
	return lines.String()
}

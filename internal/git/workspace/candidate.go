package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
)

// Candidate is a commit that may be pushed, in a repository from which its files can be read.
type Candidate struct {
	mirror *Mirror
	repo   repository
	span
	// worked is false for a branch on which the agent has yet to work.
	worked bool
}

// Candidate returns a branch as it stands before the agent's work. Both commits must have been fetched.
func (m *Mirror) Candidate(start, base string) Candidate {
	return Candidate{mirror: m, repo: m.repo, span: span{head: start, start: start, base: base}}
}

// Candidate returns the work's head. It is valid until the work is closed.
func (w *Work) Candidate() Candidate { return w.candidate }

func (q *quarantine) candidate(m *Mirror, s span) Candidate {
	return Candidate{mirror: m, repo: q.repository, span: s, worked: true}
}

// Trees are the files of a candidate, of its base, and of one more branch. Those of one commit are the same Tree.
type Trees struct {
	Head, Base, Other *Tree
	objects           *objectReader
}

// Close ends the reading.
func (t Trees) Close() { t.objects.close() }

// Open reads the candidate's files, and fetches those of another branch, which is the base if it is empty.
// A branch that does not exist has no files. The caller must close the trees.
func (c Candidate) Open(ctx context.Context, remote Remote, otherBranch string) (trees Trees, err error) {
	other := c.base
	if otherBranch != "" {
		if other, err = c.mirror.FetchBranch(ctx, remote, otherBranch); err != nil && !errors.Is(err, ErrNoSuchRef) {
			return Trees{}, err
		}
	}
	objects, err := c.repo.readObjects(ctx)
	if err != nil {
		return Trees{}, err
	}
	byCommit := map[string]*Tree{}
	for _, commit := range []string{c.head, c.base, other} {
		root, err := objects.rootOf(commit)
		if err != nil {
			objects.close()
			return Trees{}, err
		}
		byCommit[commit] = &Tree{objects: objects, root: root}
	}
	return Trees{Head: byCommit[c.head], Base: byCommit[c.base], Other: byCommit[other], objects: objects}, nil
}

// Changed returns every path that GitHub may count as changed, by a push of the candidate to a branch or
// by its pull request. They are not known before the agent's work, nor for a push that GitHub does not compare.
func (c Candidate) Changed(ctx context.Context, remote Remote, branch string) (paths []string, known bool, err error) {
	const maxComparedCommits = 1000
	if !c.worked || c.base == "" {
		return nil, false, nil
	}
	tip, err := c.mirror.FetchBranch(ctx, remote, branch)
	if err != nil && !errors.Is(err, ErrNoSuchRef) {
		return nil, false, err
	}
	q := &quarantine{repository: c.repo}
	common, err := q.mergeBase(ctx, c.head, c.base)
	if err != nil || common == "" {
		return nil, false, err
	}
	compared := [][2]string{{common, c.head}, {c.start, c.head}, {cmp.Or(tip, c.start), c.head}}
	// If the base's workflows have changed, the push may need [Work.WithBase], and then brings all that the base has gained.
	if _, err := q.output(ctx, "diff-tree", "--quiet", common, c.base, "--", ".github/workflows"); err != nil {
		compared = append(compared, [2]string{common, c.base})
	}
	for _, pair := range slices.Compact(compared) {
		from, to := pair[0], pair[1]
		counted, err := q.output(ctx, "rev-list", "--count", to, "--not", from)
		if commits, _ := strconv.Atoi(counted); err != nil || commits > maxComparedCommits {
			return nil, false, err
		}
		changes, err := q.changes(ctx, from, to)
		if err != nil {
			return nil, false, err
		}
		for _, change := range changes {
			paths = append(paths, change.path)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths), true, nil
}

// Tree is the files of one commit. It follows no symlink, and is not safe for concurrent use.
type Tree struct {
	objects *objectReader
	root    node
}

// maxFileBytes bounds what [Tree.Read] returns.
const maxFileBytes = 1 << 20

// List returns the names in a directory, and none if there is no such directory. The top one is ".".
func (t *Tree) List(dir string) (names []string, err error) {
	n := t.root
	if dir != "." {
		if n, err = t.objects.lookUp(t.root, dir); err != nil {
			return nil, err
		}
	}
	entries, err := t.objects.children(n)
	for _, entry := range entries {
		names = append(names, entry.name)
	}
	return names, err
}

// Read returns a file. The error is [fs.ErrNotExist] for a directory too, and [fs.ErrInvalid] for a
// symlink, a submodule or a file of more than 1 MiB.
func (t *Tree) Read(path string) ([]byte, error) {
	n, err := t.objects.lookUp(t.root, path)
	switch {
	case err != nil:
		return nil, err
	case n == node{} || n.isTree():
		return nil, fs.ErrNotExist
	case n.isSymlink() || n.isSubmodule():
		return nil, fs.ErrInvalid
	}
	_, size, err := t.objects.request(n.id)
	if err != nil {
		return nil, err
	}
	if size <= maxFileBytes {
		return t.objects.content(n.id, size)
	}
	if _, err := t.objects.answers.Discard(size + len("\n")); err != nil {
		return nil, fmt.Errorf("read object %s: %w", n.id, err)
	}
	return nil, fs.ErrInvalid
}

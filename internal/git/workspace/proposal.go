package workspace

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strings"
)

// Proposal is what a pull request asks to have merged: the work, and all that its branch held before.
// It is valid until its [Work] is closed.
type Proposal struct {
	// Head is the work's, and Tree is its files. Base is the commit of the base branch on which it builds.
	Head, Tree, Base string
	// Paths are those at which the two differ.
	Paths []string

	work    *Work
	changes []change
}

// Unchanged returns the work of a session that added nothing to its start. The caller must close it.
func (m *Mirror) Unchanged(ctx context.Context, remote Remote, rules Rules) (*Work, error) {
	s, err := m.fetchKnown(ctx, remote, rules)
	if err != nil {
		return nil, err
	}
	q, err := m.newQuarantine()
	if err != nil {
		return nil, err
	}
	s.head = s.start
	return &Work{Head: s.head, mirror: m, quarantine: q, rules: rules, candidate: q.candidate(m, s), before: s.start}, nil
}

// Proposal compares the work with its base or, if they have nothing in common, with its start.
func (w *Work) Proposal(ctx context.Context) (p *Proposal, err error) {
	p = &Proposal{Head: w.Head, work: w}
	if base := w.candidate.base; base != "" {
		if p.Base, err = w.quarantine.mergeBase(ctx, w.Head, base); err != nil {
			return nil, err
		}
	}
	p.Base = cmp.Or(p.Base, w.rules.Start)
	if p.changes, err = w.quarantine.changes(ctx, p.Base, p.Head); err != nil {
		return nil, err
	}
	for _, c := range p.changes {
		p.Paths = append(p.Paths, c.path)
	}
	p.Tree, err = w.Tree(ctx)
	return p, err
}

// SinceStart compares the work with the commit from which its session began, at the paths that the branch had
// changed by then. The base shows nothing of what became of those. The result can only be opened.
func (p *Proposal) SinceStart(ctx context.Context) (*Proposal, error) {
	q, start := p.work.quarantine, p.work.rules.Start
	since := &Proposal{Head: p.Head, Base: start, work: p.work}
	if start == p.Base || start == p.Head {
		return since, nil
	}
	fork, err := q.mergeBase(ctx, start, p.Base)
	if err != nil {
		return nil, err
	}
	earlier, err := q.changes(ctx, cmp.Or(fork, start), start)
	if err != nil {
		return nil, err
	}
	brought := map[string]bool{}
	for _, c := range earlier {
		brought[c.path] = true
	}
	later, err := q.changes(ctx, start, p.Head)
	for _, c := range later {
		if brought[c.path] {
			since.Paths = append(since.Paths, c.path)
		}
	}
	return since, err
}

// Open reads the files of Head and Base. The caller must close the trees.
func (p *Proposal) Open(ctx context.Context) (Trees, error) {
	return Candidate{repo: p.work.quarantine.repository, span: span{head: p.Head, base: p.Base}}.Open(ctx, Remote{}, "")
}

// Part returns a commit on Base that has only the changes to some of the paths.
func (p *Proposal) Part(ctx context.Context, wanted func(path string) bool) (string, error) {
	var entries strings.Builder
	for _, c := range p.changes {
		if wanted(c.path) { // The mode zero removes a path.
			fmt.Fprintf(&entries, "%o %s\t%s\x00", c.now.mode, cmp.Or(c.now.id, c.was.id), c.path)
		}
	}
	git := func(input string, args ...string) (string, error) {
		cmd := p.work.quarantine.git(ctx, append([]string{"-c", "user.name=paddock", "-c", "user.email=paddock@localhost"}, args...)...)
		cmd.Env = append(cmd.Env, "GIT_INDEX_FILE="+filepath.Join(cmd.Dir, "part-index"))
		cmd.Stdin = strings.NewReader(input)
		out, _, err := run(ctx, cmd)
		return out, err
	}
	if _, err := git("", "read-tree", p.Base); err != nil {
		return "", err
	}
	if _, err := git(entries.String(), "update-index", "-z", "--index-info"); err != nil {
		return "", err
	}
	tree, err := git("", "write-tree")
	if err != nil {
		return "", err
	}
	return git("Part of the change", "commit-tree", "-p", p.Base, tree)
}

// Lend is [Mirror.Lend] at Head, at Base or at a [Proposal.Part], in place of c.Start.
func (p *Proposal) Lend(ctx context.Context, c Clone, commit string) (*Loan, error) {
	q, known := p.work.quarantine, p.work.candidate.span
	c.Start, c.BaseCommit = known.start, cmp.Or(known.base, known.start)
	loan, err := p.work.mirror.Lend(ctx, c)
	if err != nil {
		return nil, err
	}
	if _, err := q.writePack(ctx, c.Dir+ObjectsSuffix, []string{commit, "^" + c.Start, "^" + c.BaseCommit}); err != nil {
		return nil, fmt.Errorf("gather the history of %s: %w", commit, err)
	}
	loan.repo, loan.Start, loan.OnOrigin = q.repository, commit, false
	return loan, nil
}

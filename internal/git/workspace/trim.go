package workspace

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
)

// trimmer makes commits again without the files that cannot be published. A commit that has no such
// file, and no such parent, keeps its id.
type trimmer struct {
	*collection
	// trimmed maps each commit that has been seen to what replaces it.
	trimmed  map[string]string
	findings []Finding
}

// trim returns what replaces the commit tip.
func (t *trimmer) trim(ctx context.Context, tip string) (string, error) {
	ids, err := t.quarantine.commits(ctx, append(t.known(), tip)...)
	if err != nil {
		return "", err
	}
	for _, id := range ids {
		if t.trimmed[id] == "" {
			if t.trimmed[id], err = t.trimCommit(ctx, id); err != nil {
				return "", err
			}
		}
	}
	return cmp.Or(t.trimmed[tip], tip), nil
}

func (t *trimmer) trimCommit(ctx context.Context, id string) (string, error) {
	c, err := t.objects.commit(id)
	if err != nil {
		return "", err
	}
	parents, trees := make([]string, len(c.parents)), make([]node, len(c.parents))
	for i, parent := range c.parents {
		parents[i] = cmp.Or(t.trimmed[parent], parent)
		if trees[i], err = t.objects.rootOf(parents[i]); err != nil {
			return "", err
		}
	}
	root, err := t.trimNode(ctx, "", c.root, trees)
	if err != nil {
		return "", err
	}
	if root == c.root && slices.Equal(parents, c.parents) {
		return id, nil
	}
	if len(parents) == 1 && root == trees[0] {
		// A commit that the trimming leaves empty is dropped.
		if before, err := t.objects.rootOf(c.parents[0]); err != nil {
			return "", err
		} else if before != c.root {
			return parents[0], nil
		}
	}
	_, raw, err := t.objects.read(id)
	if err != nil {
		return "", err
	}
	return t.quarantine.feed(ctx, withHistory(string(raw), cmp.Or(root.id, emptyTree), parents), "hash-object", "-w", "-t", "commit", "--literally", "--stdin")
}

// withHistory gives a commit object another tree and other parents, and drops its signature.
func withHistory(raw, tree string, parents []string) string {
	header, message, _ := strings.Cut(raw, "\n\n")
	lines := []string{"tree " + tree}
	for _, parent := range parents {
		lines = append(lines, "parent "+parent)
	}
	for line := range strings.SplitSeq(header, "\n") {
		if key, _, _ := strings.Cut(line, " "); key == "author" || key == "committer" || key == "encoding" {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, "\n") + "\n\n" + message
}

// trimNode returns what a commit has at a path once it is trimmed. inherited is what its parents have
// there, the first of which stands in for what cannot be published.
func (t *trimmer) trimNode(ctx context.Context, file string, n node, inherited []node) (node, error) {
	switch {
	case slices.Contains(inherited, n):
		return n, nil
	case t.refuse(file, n):
		return append(inherited, node{})[0], nil
	case !n.isTree():
		return n, nil
	}
	entries, err := t.objects.children(n)
	if err != nil {
		return node{}, err
	}
	byName := map[string][]node{}
	for i, parent := range inherited {
		theirs, err := t.objects.children(parent)
		if err != nil {
			return node{}, err
		}
		for _, entry := range theirs {
			if byName[entry.name] == nil {
				byName[entry.name] = make([]node, len(inherited))
			}
			byName[entry.name][i] = entry.node
		}
	}
	var listing strings.Builder
	changed := false
	for _, entry := range entries {
		kept, err := t.trimNode(ctx, path.Join(file, entry.name), entry.node, byName[entry.name])
		if err != nil {
			return node{}, err
		}
		if changed = changed || kept != entry.node; kept != (node{}) {
			fmt.Fprintf(&listing, "%o %s %s\t%s\x00", kept.mode, kept.kind(), kept.id, entry.name)
		}
	}
	switch {
	case !changed:
		return n, nil
	case listing.Len() == 0:
		return node{}, nil
	}
	n.id, err = t.quarantine.feed(ctx, listing.String(), "mktree", "-z", "--missing")
	return n, err
}

// refuse reports whether a new entry cannot be published, and notes why.
func (t *trimmer) refuse(file string, n node) bool {
	finding, refused := t.unsent[n.id]
	switch name := fold(path.Base(file)); {
	case n.isSubmodule() && t.nested[file]:
		return true // "git add" took a worktree or a clone for a submodule
	case name == ".git" || name == "git~1":
		finding, refused = Finding{Kind: Unpublishable, Detail: "has a name that git does not accept"}, true
	case len(file) > maxPathBytes:
		finding, refused = Finding{Kind: Unpublishable, Detail: fmt.Sprintf("has a path longer than %d bytes", maxPathBytes)}, true
	}
	if refused {
		finding.Path = file
		t.findings = append(t.findings, finding)
	}
	return refused
}

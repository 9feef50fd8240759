package workspace

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"
)

// unsound says why the files of a commit are not fit to publish: they are a flood, hold a conflict, or undo the base.
func (co *collection) unsound(ctx context.Context, commit string) ([]Finding, error) {
	changes, err := co.quarantine.changes(ctx, co.clone.Start, commit)
	if err != nil {
		return nil, err
	}
	base, err := co.objects.rootOf(co.base)
	if err != nil {
		return nil, err
	}
	findings, err := co.undoesBase(ctx, commit)
	if err != nil {
		return nil, err
	}
	// A file with a conflict may have been renamed or copied since.
	carried := len(co.resolved) > 0 || slices.ContainsFunc(changes, func(c change) bool { return c.now == node{} })
	added, busiest, perDir := 0, "", map[string]int{}
	for _, change := range changes {
		inBase, err := co.objects.lookUp(base, change.path)
		if err != nil {
			return nil, err
		}
		isNew := change.was == node{} && inBase == node{}
		if isNew {
			dir, _, _ := strings.Cut(change.path, "/")
			if added, perDir[dir] = added+1, perDir[dir]+1; perDir[dir] > perDir[busiest] {
				busiest = dir
			}
		}
		// Without a conflict, markers are text that the agent wrote, as in a test or a manual.
		if change.now == inBase || !co.resolved[change.path] && (isNew && !carried || !co.combined) {
			continue
		}
		if now := co.conflicts(change.now); now > 0 && now > max(co.conflicts(change.was), co.conflicts(inBase)) {
			findings = append(findings, Finding{Kind: Unfinished, Path: change.path, Detail: "still has the markers of a conflict"})
		}
	}
	if added > maxAddedFiles {
		findings = append(findings, Finding{Kind: Oversized, Path: busiest, Detail: fmt.Sprintf(
			"has %d of the %d files that the work adds, and the limit is %d: add installed packages and build output to .gitignore",
			perDir[busiest], added, maxAddedFiles)})
	}
	return findings, nil
}

// undoesBase finds a commit that takes in newer commits of the base and none of their changes, as after
// "git reset --soft" or "git merge -s ours". Merging it would revert them. One submodule is enough, since a
// merge does not move its files, and "git add -A" then puts it back unasked.
func (co *collection) undoesBase(ctx context.Context, commit string) ([]Finding, error) {
	before, err := co.quarantine.mergeBase(ctx, co.clone.Start, co.base)
	if err != nil || before == "" || before == co.base {
		return nil, err
	}
	now, err := co.quarantine.mergeBase(ctx, commit, co.base)
	if err != nil || now == "" {
		return nil, err
	}
	if newer, err := co.quarantine.isAncestor(ctx, before, now); err != nil || !newer {
		return nil, err
	}
	gained, err := co.quarantine.changes(ctx, before, now)
	if err != nil {
		return nil, err
	}
	root, err := co.objects.rootOf(commit)
	if err != nil {
		return nil, err
	}
	var undone, submodules []Finding
	tookAny := false
	for _, change := range gained {
		has, err := co.objects.lookUp(root, change.path)
		if err != nil {
			return nil, err
		}
		if tookAny = tookAny || has == change.now; has != change.was {
			continue
		}
		finding := Finding{Kind: Unfinished, Path: change.path, Detail: "was changed on the base branch, and the work would undo that"}
		if undone = append(undone, finding); has.isSubmodule() {
			submodules = append(submodules, finding)
		}
	}
	if tookAny {
		return submodules, nil
	}
	return undone, nil
}

// conflicts counts the lines of a file that begin or end a conflict. A file that was not sent has none.
func (co *collection) conflicts(file node) int {
	if file == (node{}) || file.kind() != "blob" {
		return 0
	}
	_, content, _ := co.objects.read(file.id)
	count := 0
	for line := range bytes.Lines(content) {
		for _, sign := range []string{"<", ">"} {
			const markerSize = 7 // or more, by the attribute conflict-marker-size
			if label := bytes.TrimLeft(line, sign); len(line)-len(label) >= markerSize && bytes.HasPrefix(label, []byte(" ")) {
				count++
			}
		}
	}
	return count
}

package workspace

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
)

// collection is one run of [Mirror.Collect] over an inventory, whose objects are in a quarantine.
type collection struct {
	*inventory
	clone      Clone
	email      string
	quarantine *quarantine
	objects    *objectReader
}

// known are the revisions that exclude what the remote had from a list of commits.
func (co *collection) known() []string {
	return []string{"^" + co.clone.Start, "^" + co.clone.BaseCommit, "^" + co.base}
}

// branchTip is the start if the agent deleted the session's branch.
func (co *collection) branchTip() string {
	for _, r := range co.refs {
		if r.name == "refs/heads/"+co.clone.Branch {
			return r.commit
		}
	}
	return co.clone.Start
}

const (
	stashRefs = "refs/paddock/stashes/"
	copyRefs  = "refs/paddock/copies/"
)

// maxCompared bounds the change sets that are compared with each other. Any more are kept and named.
const maxCompared = 20

// changeSets lists the commits that have changes of the agent's, the session's branch first.
func (co *collection) changeSets(ctx context.Context) ([]changeSet, error) {
	var found []changeSet
	for _, c := range co.allChangeSets() {
		changes, err := co.hasChanges(ctx, c)
		if err != nil {
			return nil, err
		}
		if changes {
			found = append(found, c)
		}
	}
	// Beside changes in the clone, a copy outside it was for experiments.
	isCopy := func(c changeSet) bool { return strings.HasPrefix(c.ref, copyRefs) }
	if inClone := slices.DeleteFunc(slices.Clone(found), isCopy); len(inClone) > 0 {
		found = inClone
	}
	compared := found[:min(len(found), maxCompared)]
	for i := range compared {
		if err := co.relate(ctx, &compared[i], compared); err != nil {
			return nil, err
		}
	}
	return found, nil
}

// allChangeSets lists every commit that may have changes.
func (co *collection) allChangeSets() []changeSet {
	all := []changeSet{{location: onSessionBranch, name: "the session's branch", ref: "refs/paddock/session", commit: co.branchTip()}}
	for i, tree := range co.worktrees {
		next := changeSet{location: atHead, name: "what is checked out", ref: "refs/paddock/checked-out"}
		if i > 0 {
			next = changeSet{location: onSideBranch, ref: fmt.Sprintf("refs/paddock/worktrees/%d", i)}
			next.name = fmt.Sprintf("the worktree %q", shorten(strings.TrimPrefix(tree.path, "/")))
		}
		next.commit, next.unfinished = cmp.Or(tree.uncommitted, tree.head), tree.unfinished()
		all = append(all, next)
	}
	var aside []changeSet
	for i, r := range co.refs {
		kind, name, _ := strings.Cut(strings.TrimPrefix(r.name, "refs/"), "/")
		next := changeSet{location: putAside, commit: r.commit, ref: fmt.Sprintf("refs/paddock/%s/%d", kind, i)}
		if ValidateBranch(name) == nil {
			next.ref = "refs/paddock/" + kind + "/" + name
		}
		switch kind {
		case "heads":
			next.location, next.name = onSideBranch, fmt.Sprintf("the branch %q", shorten(name))
			if name != co.clone.Branch {
				all = append(all, next)
			}
			continue
		case "tags":
			next.name = fmt.Sprintf("the tag %q", shorten(name))
		case "remotes":
			next.location, next.name, next.ref = onRemote, "what the session pushed", "refs/paddock/pushed"
		case "stash":
			next.name, next.ref = "a stash", stashRefs+r.commit[:12]
		case "copy":
			next.name, next.ref = "a copy of the repository outside the workspace", copyRefs+r.commit[:12]
		default:
			next.name, next.ref = "a commit made on a detached HEAD", "refs/paddock/detached/"+r.commit[:12]
		}
		if !slices.ContainsFunc(aside, func(other changeSet) bool { return other.ref == next.ref }) {
			aside = append(aside, next)
		}
	}
	return append(all, aside...)
}

// unfinished says which operation or conflict a worktree has left open.
func (t worktree) unfinished() []Finding {
	var findings []Finding
	where := ""
	if t.path != "" {
		where = fmt.Sprintf(" in the worktree %q", shorten(strings.TrimPrefix(t.path, "/")))
	}
	if t.operation != "" {
		findings = append(findings, Finding{Kind: Unfinished, Detail: "a " + t.operation + " was left unfinished" + where})
	}
	for _, path := range t.unmerged {
		findings = append(findings, Finding{Kind: Unfinished, Path: path, Detail: "has a conflict that was not resolved" + where})
	}
	return findings
}

// hasChanges reports whether the agent changed something in a change set, and did not just check it out.
func (co *collection) hasChanges(ctx context.Context, c changeSet) (bool, error) {
	switch {
	case c.location == onSessionBranch:
		return co.changesBranch(ctx, c.commit)
	case !co.made[c.commit]:
		return false, nil
	case strings.HasPrefix(c.ref, "refs/paddock/tags/"): // a fetch brings tags that no branch accounts for
		tagged, err := co.objects.commit(c.commit)
		return strings.EqualFold(tagged.committer.email, co.email), err
	case strings.HasPrefix(c.ref, stashRefs):
		return true, nil
	}
	changes, err := co.changesBranch(ctx, c.commit)
	if err != nil {
		return false, err
	}
	if changes {
		return true, nil
	}
	// To undo what the session's branch did is a change too.
	tip := co.branchTip()
	if descends, err := co.quarantine.isAncestor(ctx, tip, c.commit); err != nil {
		return false, err
	} else if !descends || tip == co.clone.Start {
		return false, nil
	}
	undone, err := co.quarantine.changes(ctx, tip, c.commit)
	return len(undone) > 0, err
}

// changesBranch reports whether pushing a commit would do anything: replace commits, change a file, or
// merge the base into a branch that has commits of its own.
func (co *collection) changesBranch(ctx context.Context, commit string) (bool, error) {
	start := co.clone.Start
	if commit == start {
		return false, nil
	}
	if descends, err := co.quarantine.isAncestor(ctx, start, commit); err != nil {
		return false, err
	} else if !descends {
		return true, nil
	}
	from, err := co.quarantine.mergeBase(ctx, commit, start, co.base)
	if err != nil {
		return false, err
	}
	baseBefore, err := co.quarantine.mergeBase(ctx, start, co.base)
	if err != nil {
		return false, err
	}
	if baseBefore != start { // the branch has commits of its own
		if baseNow, err := co.quarantine.mergeBase(ctx, commit, co.base); err != nil {
			return false, err
		} else if baseNow != baseBefore {
			return true, nil
		}
		from = start
	}
	changes, err := co.quarantine.changes(ctx, from, commit)
	return len(changes) > 0, err
}

// relate finds out how a change set stands to the session's branch and to the other change sets.
func (co *collection) relate(ctx context.Context, c *changeSet, all []changeSet) (err error) {
	tip := co.branchTip()
	if c.location == atHead || c.location == onSideBranch {
		if c.continues, err = co.continues(ctx, c.commit, tip); err != nil {
			return err
		}
	}
	for _, other := range all {
		if other.commit == c.commit {
			continue
		}
		within, err := co.isWithin(ctx, *c, other.commit)
		if err != nil {
			return err
		}
		if within {
			c.within = append(c.within, other.commit)
		}
	}
	return nil
}

func (co *collection) continues(ctx context.Context, commit, tip string) (bool, error) {
	if commit == tip {
		return true, nil
	}
	if descends, err := co.quarantine.isAncestor(ctx, tip, commit); err != nil {
		return false, err
	} else if !descends {
		return false, nil
	}
	// Only on the session's branch itself can the agent take back all that it did there.
	if changes, err := co.changesBranch(ctx, commit); err != nil {
		return false, err
	} else if !changes && co.worktrees[0].head != tip {
		return false, nil
	}
	added, err := co.quarantine.commits(ctx, append(co.known(), commit, "^"+tip)...)
	return !slices.ContainsFunc(added, func(id string) bool { return !co.made[id] }), err
}

// isWithin reports whether other has c's commits, or copies of them, or every file as c changed it.
func (co *collection) isWithin(ctx context.Context, c changeSet, other string) (bool, error) {
	fork, err := co.quarantine.mergeBase(ctx, c.commit, other)
	if err != nil {
		return false, err
	}
	if fork == c.commit || fork == "" || fork == other && c.location != putAside {
		return fork == c.commit, nil
	}
	changes, err := co.ownChanges(ctx, c, other)
	if err != nil {
		return false, err
	}
	theirs, err := co.objects.commit(other)
	if err != nil {
		return false, err
	}
	for _, change := range changes {
		found, err := co.objects.lookUp(theirs.root, change.path)
		if err != nil {
			return false, err
		}
		if found != change.now {
			return co.wasCopied(ctx, c.commit, other), nil
		}
	}
	// With no changes to compare, as after an amended message, only the history differs.
	return len(changes) > 0, nil
}

// ownChanges lists what c changed since it parted from other and from the base.
func (co *collection) ownChanges(ctx context.Context, c changeSet, other string) ([]change, error) {
	if !strings.HasPrefix(c.ref, stashRefs) {
		fork, err := co.quarantine.mergeBase(ctx, c.commit, other, co.base)
		if err != nil {
			return nil, err
		}
		return co.quarantine.changes(ctx, fork, c.commit)
	}
	// A stash's parents are HEAD, the index and any untracked files.
	stash, err := co.objects.commit(c.commit)
	if err != nil {
		return nil, err
	}
	if len(stash.parents) == 0 {
		return nil, nil
	}
	changes, err := co.quarantine.changes(ctx, stash.parents[0], c.commit)
	if err != nil {
		return nil, err
	}
	if len(stash.parents) < 3 {
		return changes, nil
	}
	untracked, err := co.quarantine.changes(ctx, emptyTree, stash.parents[2])
	return append(changes, untracked...), err
}

// wasCopied reports whether other has the same patch as each of the agent's commits that it lacks.
// It reports false if a file that the comparison needs was not sent.
func (co *collection) wasCopied(ctx context.Context, commit, other string) bool {
	unmatched, err := co.quarantine.commits(ctx, "--cherry-pick", "--left-only", commit+"..."+other)
	return err == nil && !slices.ContainsFunc(unmatched, func(id string) bool { return co.made[id] })
}

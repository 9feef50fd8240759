package workspace

import "slices"

// location is where in a clone some changes were found.
type location int

const (
	onSessionBranch location = iota
	atHead
	// onSideBranch stands for a linked worktree too.
	onSideBranch
	// putAside is a stash, a tag, a detached commit that HEAD has left, or a copy outside the clone.
	putAside
	// onRemote is what the session pushed to its branch.
	onRemote
)

// changeSet is a commit that has changes of the agent's. What a worktree has uncommitted counts as a
// commit on its HEAD.
type changeSet struct {
	location location
	// name completes "the work lacks", and ref is the change set's name in a bundle.
	name, ref string
	commit    string
	// continues says that it adds the agent's own commits, and at most the base's besides, to the tip of
	// the session's branch.
	continues bool
	// within are the other change sets' commits that have all of this one's changes.
	within []string
	// unfinished says which operation or conflict its worktree has left open.
	unfinished []Finding
}

// choose applies the rule in docs/role-authors/workspaces.md. It returns the work, if any, and the change sets that
// have changes which the work lacks.
func choose(sets []changeSet) (work *changeSet, others []changeSet) {
	find := func(h location) *changeSet {
		if i := slices.IndexFunc(sets, func(c changeSet) bool { return c.location == h }); i >= 0 {
			return &sets[i]
		}
		return nil
	}
	branch, head := find(onSessionBranch), find(atHead)
	switch {
	case head != nil && head.continues:
		work = head
	case branch != nil:
		work = branch
	default:
		if rest := distinct(sets, nil); len(rest) == 1 && rest[0].location == onSideBranch && rest[0].continues {
			work = &rest[0]
		}
	}
	return work, distinct(sets, work)
}

// distinct returns the change sets whose changes are not in the work or in another of those returned.
// Of two with the same changes it keeps the earlier.
func distinct(sets []changeSet, work *changeSet) []changeSet {
	rest := slices.Clone(sets)
	for i, c := range slices.Backward(sets) {
		covers := func(other changeSet) bool {
			return other.ref != c.ref && (other.commit == c.commit || slices.Contains(c.within, other.commit))
		}
		// The work supersedes what the session pushed earlier.
		inWork := work != nil && (c.ref == work.ref || covers(*work) || c.location == onRemote)
		if inWork || slices.ContainsFunc(rest, covers) {
			rest = slices.Delete(rest, i, i+1)
		}
	}
	return rest
}

package workspace

import "slices"

// location is where in a clone some changes were found.
type location int

const (
	onSessionBranch location = iota
	atHead
	// onSideBranch stands for a linked worktree too.
	onSideBranch
	// putAside is a stash, a tag, or a detached commit that HEAD has left.
	putAside
	// onRemote is what the session pushed to its branch.
	onRemote
)

// candidate is a commit that has changes of the agent's. What a worktree has uncommitted counts as a
// commit on its HEAD.
type candidate struct {
	location location
	// name completes "the work lacks", and ref is the candidate's name in a bundle.
	name, ref string
	commit    string
	// continues says that it adds the agent's own commits, and at most the base's besides, to the tip of
	// the session's branch.
	continues bool
	// within are the other candidates' commits that have all of this one's changes.
	within []string
	// unfinished says which operation or conflict its worktree has left open.
	unfinished []Finding
}

// choose applies the rule in docs/role-authors/workspaces.md. It returns the work, if any, and the candidates that
// have changes which the work lacks.
func choose(candidates []candidate) (work *candidate, others []candidate) {
	find := func(h location) *candidate {
		if i := slices.IndexFunc(candidates, func(c candidate) bool { return c.location == h }); i >= 0 {
			return &candidates[i]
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
		if rest := distinct(candidates, nil); len(rest) == 1 && rest[0].location == onSideBranch && rest[0].continues {
			work = &rest[0]
		}
	}
	return work, distinct(candidates, work)
}

// distinct returns the candidates whose changes are not in the work or in another of those returned.
// Of two with the same changes it keeps the earlier.
func distinct(candidates []candidate, work *candidate) []candidate {
	rest := slices.Clone(candidates)
	for i, c := range slices.Backward(candidates) {
		covers := func(other candidate) bool {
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

package record

import (
	"cmp"
	"slices"

	"github.com/paddock-app/paddock/roles"
)

// outcome is the run's own, unless what became of its work or its posts says more.
func (s *Session) outcome() roles.Outcome {
	ran, work, out := cmp.Or(s.Run.Outcome, roles.Cancelled), s.Run.Work, s.Outputs
	lostPost := slices.ContainsFunc(s.Run.Tools.Posts, func(post Post) bool { return post.Write.Abandoned != "" })
	switch {
	case out.Recalled != "":
		return out.Recalled
	case s.CancelReason != "" && !unfinished(ran):
		return roles.Cancelled
	case ran == roles.NeedsHuman || lostPost && out.Pull.ID != 0:
		return roles.NeedsHuman
	case ran == roles.ChangesRequested && out.Pull.ID != 0: // Its own edits do not answer its own review.
		return ran
	case s.Unverified() && (out.Pull.ID != 0 || work.State == Unchanged && Succeeded(ran)):
		return roles.NeedsHuman
	case s.cutShortMending() && (out.Pull.ID != 0 || s.Previewed()):
		return roles.NeedsHuman
	case s.OpenedPull() != 0:
		return roles.PROpened
	case out.Pull.ID != 0:
		return roles.PRUpdated
	case unfinished(ran):
		return ran
	case len(work.Held) > 0 || s.Previewed() || s.WithholdsPull():
		return roles.NeedsHuman
	case work.State == Bundled || work.AwaitsBundle() || out.Pull.Abandoned != "" || lostPost:
		return roles.Failed
	default:
		return ran
	}
}

// Succeeded reports whether an outcome says that the role did what it had to, and that exactly its work was published.
func Succeeded(outcome roles.Outcome) bool {
	return outcome == roles.PROpened || outcome == roles.PRUpdated || outcome == roles.Approved || outcome == roles.Done
}

func unfinished(outcome roles.Outcome) bool {
	return outcome == "" || outcome == roles.Failed || outcome == roles.TimedOut || outcome == roles.Cancelled
}

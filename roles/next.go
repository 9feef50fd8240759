package roles

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/paddock-app/paddock/internal/yamldoc"
)

const nextPrefix = "next."

// Outcome is how a session ended.
type Outcome string

// The outcomes.
const (
	PROpened         Outcome = "pr-opened"
	PRUpdated        Outcome = "pr-updated"
	Approved         Outcome = "approved"
	ChangesRequested Outcome = "changes-requested"
	Done             Outcome = "done"
	NeedsHuman       Outcome = "needs-human"
	Failed           Outcome = "failed"
	TimedOut         Outcome = "timed-out"
	Cancelled        Outcome = "cancelled"
)

// Wake is something that happens to a pull request, and can start the role that opened it.
type Wake string

// What can wake a role.
const (
	// WakeOnReview is a review that requests changes, by somebody who may start sessions.
	WakeOnReview Wake = "changes-requested"
	// WakeOnCI is a check run or a commit status that fails on the pull request and not on its base.
	WakeOnCI Wake = "ci-failed"
	// WakeOnConflict is a base that can no longer be merged with the pull request.
	WakeOnConflict Wake = "conflict"
)

func readWake(v yamldoc.Value) (Wake, bool) {
	return yamldoc.OneOf(v, "something that can wake a role", WakeOnReview, WakeOnCI, WakeOnConflict)
}

// nextKeys has a key for each outcome but a cancel, after which nothing follows.
func nextKeys() []key {
	var keys []key
	for _, outcome := range []Outcome{PROpened, PRUpdated, Approved, ChangesRequested, Done, NeedsHuman, Failed, TimedOut} {
		keys = append(keys, newKey(nextPrefix+string(outcome), scalar(readNext, replaces), accessor[string]{
			get: func(r *Role) string { return r.Next[outcome] },
			set: func(r *Role, name string) {
				if name == "" {
					delete(r.Next, outcome)
					return
				}
				if r.Next == nil {
					r.Next = map[Outcome]string{}
				}
				r.Next[outcome] = name
			},
		}).free())
	}
	return keys
}

// readNext reads a role's name. An empty value takes away an earlier layer's hand-off.
func readNext(v yamldoc.Value) (string, bool) {
	if v.IsEmpty() {
		return "", true
	}
	name, ok := v.Text()
	return strings.ToLower(strings.TrimSpace(name)), ok
}

// checkHandOffs looks at the hand-offs that the layer wrote, once it has read all its roles.
func (l *layer) checkHandOffs() {
	for _, e := range l.edits {
		for outcome, name := range e.role.Next {
			v, written := e.written[nextPrefix+string(outcome)]
			target, exists := l.set.roles[name]
			switch {
			case !written:
			case !exists:
				v.Reject("a role", "choose from "+strings.Join(slices.Sorted(maps.Keys(l.set.roles)), ", "))
			case !l.trusted && !confines(target.Sandbox.Mode) && e.before.Next[outcome] != name:
				v.Fail(fmt.Sprintf("names a role whose mode is %s, so only the operator can hand off to it", target.Sandbox.Mode), "remove it")
			}
		}
	}
}

package roles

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

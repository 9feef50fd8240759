package workspace

import "time"

// Preparation is the record of what was done to a clone before its agent started. It holds no secret.
type Preparation struct {
	Steps []Step `json:"steps,omitempty"`
	// Unfinished says that the agent never started.
	Unfinished bool `json:"unfinished,omitempty"`
	// Transient says that not all of its effect outlasts the sandbox: some is in a service, or in the home directory.
	Transient bool `json:"transient,omitempty"`
	// Log is the end of the steps' output.
	Log string `json:"log,omitempty"`
	// LeftOut are the first of the paths that are kept out of the work.
	LeftOut []string `json:"left_out,omitempty"`
	Cache   CacheUse `json:"cache,omitzero"`
}

// Step is a fetch or one of the role's commands.
type Step struct {
	Name     string        `json:"name"`
	Duration time.Duration `json:"duration"`
	Failure  string        `json:"failure,omitempty"`
}

// Failed reports whether the step did not succeed.
func (s Step) Failed() bool { return s.Failure != "" }

// CacheUse is what a session took from its repository's prepared workspace, and what it gave.
type CacheUse struct {
	RestoredBytes int64 `json:"restored_bytes,omitempty"`
	// Reused is the commit at which set-up last ran, at the time RanAt, if it did not run again.
	Reused string    `json:"reused,omitempty"`
	RanAt  time.Time `json:"ran_at,omitzero"`
	// Stale says why set-up ran although there was a prepared workspace.
	Stale string `json:"stale,omitempty"`
	// Writable says that the session began on the default branch's code.
	Writable bool `json:"writable,omitempty"`
	Saved    bool `json:"saved,omitempty"`
	// Trouble says why that was not restored or not saved, which stops no session.
	Trouble string `json:"trouble,omitempty"`
}

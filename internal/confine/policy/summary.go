package policy

// Tally counts the decisions that share an action, a target, a verdict and a rule.
type Tally struct {
	Action Action `json:"action"`
	// Target is what was asked for: "host:port", a ref, a method and route, a program, a tool, or a
	// path. Allowed files are counted by directory, which ends in a slash.
	Target  string `json:"target"`
	Allowed bool   `json:"allowed"`
	// Rule names what decided, such as "network.allow: *.npmjs.org" or "default-deny".
	Rule  string `json:"rule"`
	Count int64  `json:"count"`
}

// Summary is a session's decisions in bounded space.
type Summary struct {
	Tallies []Tally `json:"tallies"`
	// Probes holds the traffic of the sandbox's probes, which is not the agent's doing.
	Probes []Tally `json:"probes,omitempty"`
	// UnlistedAllowed and UnlistedRefused count the decisions for which Tallies had no room.
	UnlistedAllowed int64 `json:"unlisted_allowed,omitempty"`
	UnlistedRefused int64 `json:"unlisted_refused,omitempty"`
	// Grantable are the refused hosts that an allow entry would admit, each spelt as that entry.
	Grantable []string `json:"grantable,omitempty"`
	// Unused are the role's allow entries, as written, that admitted nothing.
	Unused []string `json:"unused,omitempty"`
}

package policy

import "slices"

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
	// MoreGrantable is how many other such hosts there were, at least.
	MoreGrantable int `json:"more_grantable,omitempty"`
	// Unused are the role's allow entries, as written, that admitted nothing.
	Unused []string `json:"unused,omitempty"`
}

// Plus returns the summary of two logs, one after the other. Only the later one's probes are kept.
func (s Summary) Plus(later Summary) Summary {
	if s.Tallies == nil && s.Probes == nil && s.Unused == nil {
		return later
	}
	sum := counts{unlistedAllowed: s.UnlistedAllowed + later.UnlistedAllowed, unlistedRefused: s.UnlistedRefused + later.UnlistedRefused}
	for _, tally := range slices.Concat(s.Tallies, later.Tallies) {
		count := tally.Count
		tally.Count = 0
		sum.count(tally, count)
	}
	grantable := slices.Compact(slices.Sorted(slices.Values(slices.Concat(s.Grantable, later.Grantable))))
	named := min(len(grantable), maxGrantable)
	// The two logs may have counted the same hosts.
	all := max(len(grantable), len(s.Grantable)+s.MoreGrantable, len(later.Grantable)+later.MoreGrantable)
	return Summary{
		Tallies: sum.sorted(), Probes: later.Probes, UnlistedAllowed: sum.unlistedAllowed, UnlistedRefused: sum.unlistedRefused,
		Grantable: grantable[:named], MoreGrantable: all - named,
		Unused: slices.DeleteFunc(slices.Clone(later.Unused), func(entry string) bool { return !slices.Contains(s.Unused, entry) }),
	}
}

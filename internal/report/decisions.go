package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/paddock-app/paddock/internal/policy"
)

// group is a kind of decision, as a reader thinks of it.
type group struct{ name, noun string }

// groups lists the groups in the order in which they are reported.
func groups() []group {
	return []group{
		{"net", "Host"}, {"http", "Request"}, {"git", "Push"}, {"github", "GitHub write"},
		{"shell", "Program"}, {"mcp", "MCP call"}, {"fs", "File"}, {"", "Other"},
	}
}

// groupOf returns the index in all of the group that an action's prefix names, or of the last.
func groupOf(all []group, action policy.Action) int {
	prefix, _, _ := strings.Cut(string(action), ":")
	if i := slices.IndexFunc(all, func(g group) bool { return g.name == prefix }); i >= 0 {
		return i
	}
	return len(all) - 1
}

func totals(d policy.Summary) (allowed, refused int64) {
	allowed, refused = d.UnlistedAllowed, d.UnlistedRefused
	for _, t := range d.Tallies {
		if t.Allowed {
			allowed += t.Count
		} else {
			refused += t.Count
		}
	}
	return allowed, refused
}

// ranked returns the tallies with one verdict, by group and then most frequent first.
func ranked(tallies []policy.Tally, allowed bool) []policy.Tally {
	var out []policy.Tally
	for _, t := range tallies {
		if t.Allowed == allowed {
			out = append(out, t)
		}
	}
	all := groups()
	slices.SortStableFunc(out, func(a, b policy.Tally) int {
		if a.Action != b.Action {
			if order := groupOf(all, a.Action) - groupOf(all, b.Action); order != 0 {
				return order
			}
		}
		return cmp.Compare(b.Count, a.Count)
	})
	return out
}

// refusals names the first few things that were refused.
func (p *page) refusals(s Session) string {
	allowed, refused := totals(s.Decisions)
	if refused == 0 {
		if allowed > 0 {
			return "nothing"
		}
		return ""
	}
	var targets []string
	for _, t := range ranked(s.Decisions.Tallies, false) {
		if len(targets) == min(p.items, atAGlance) {
			break
		}
		if target := p.code(t.Target); !slices.Contains(targets, target) {
			targets = append(targets, target)
		}
	}
	for _, t := range s.Decisions.Tallies {
		if !t.Allowed && slices.Contains(targets, p.code(t.Target)) {
			refused -= t.Count
		}
	}
	if refused > 0 {
		targets = append(targets, count(refused, "other attempt"))
	}
	return strings.Join(targets, ", ")
}

func (p *page) decisions(s Session) {
	d := s.Decisions
	allowed, refused := totals(d)
	if allowed+refused == 0 {
		return
	}
	p.add("### Decisions")
	p.add(number(refused) + " refused, " + number(allowed) + " allowed.")
	if refused > 0 {
		p.tallies("Refused", ranked(d.Tallies, false))
		p.unlisted(d.UnlistedRefused)
	}
	if allowed > 0 {
		p.fold("Allowed"+byGroup(d.Tallies), func() {
			p.tallies("Allowed", ranked(d.Tallies, true))
			p.unlisted(d.UnlistedAllowed)
		})
	}
}

// byGroup counts the allowed decisions of each group.
func byGroup(tallies []policy.Tally) string {
	all := groups()
	sums := make([]int64, len(all))
	for _, t := range tallies {
		if t.Allowed {
			sums[groupOf(all, t.Action)] += t.Count
		}
	}
	var out string
	for i, sum := range sums {
		if sum > 0 {
			out += " · " + all[i].noun + " " + number(sum)
		}
	}
	return out
}

func (p *page) tallies(heading string, tallies []policy.Tally) {
	if len(tallies) == 0 {
		return
	}
	all := groups()
	table(p, []string{"Kind", heading, "Times", "Rule"}, tallies, func(t policy.Tally) []string {
		return []string{all[groupOf(all, t.Action)].noun, p.code(t.Target), number(t.Count), p.code(t.Rule)}
	})
}

func (p *page) unlisted(n int64) {
	if n > 0 {
		p.add("The log had no room to name " + count(n, "more decision") + " of this kind.")
	}
}

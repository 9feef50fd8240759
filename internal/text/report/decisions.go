package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/paddock-app/paddock/internal/confine/policy"
)

// group is a kind of decision as a reader thinks of it. Groups are reported in this order.
type group int

const (
	hosts group = iota
	requests
	pushes
	githubWrites
	programs
	mcpCalls
	files
	otherActions
	groupCount
)

// groupOf goes by what an action has before its colon.
func groupOf(t policy.Tally) group {
	prefix, _, _ := strings.Cut(string(t.Action), ":")
	if i := slices.Index([]string{"net", "http", "git", "github", "shell", "mcp", "fs"}, prefix); i >= 0 {
		return group(i)
	}
	return otherActions
}

func (g group) noun() string {
	return [groupCount]string{
		"connection", "request", "push", "GitHub write", "program", "MCP call", "file operation", "other action",
	}[g]
}

// verdicts is the decisions that went one way.
type verdicts struct {
	byGroup  [groupCount][]policy.Tally
	unlisted int64
	total    int64
}

func refused(d policy.Summary) verdicts { return collect(d.Tallies, false, d.UnlistedRefused) }

func allowed(d policy.Summary) verdicts { return collect(d.Tallies, true, d.UnlistedAllowed) }

func collect(tallies []policy.Tally, allowed bool, unlisted int64) verdicts {
	v := verdicts{unlisted: unlisted, total: unlisted}
	for _, t := range tallies {
		if t.Allowed == allowed {
			g := groupOf(t)
			v.byGroup[g] = append(v.byGroup[g], t)
			v.total += t.Count
		}
	}
	for _, group := range v.byGroup {
		slices.SortStableFunc(group, func(a, b policy.Tally) int { return cmp.Compare(b.Count, a.Count) })
	}
	return v
}

// top returns at most n tallies. Groups take turns, so that a thousand refused hosts cannot push
// one refused push out of sight.
func (v verdicts) top(n int) []policy.Tally {
	var out []policy.Tally
	for turn := range n {
		for _, group := range v.byGroup {
			if turn < len(group) && len(out) < n {
				out = append(out, group[turn])
			}
		}
	}
	return out
}

// String counts each group, as in "3 connections, 1 push". A program counts once, however often it ran.
func (v verdicts) String() string {
	var parts []string
	for g, tallies := range v.byGroup {
		n := sum(tallies)
		if group(g) == programs { // An agent's own start-up runs the same few programs hundreds of times.
			names := each(tallies, func(t policy.Tally) string { return t.Target })
			n = int64(len(slices.Compact(slices.Sorted(slices.Values(names)))))
		}
		if n > 0 {
			parts = append(parts, count(n, group(g).noun()))
		}
	}
	if v.unlisted > 0 {
		parts = append(parts, number(v.unlisted)+" that the log had no room to name")
	}
	return strings.Join(parts, ", ")
}

func sum(tallies []policy.Tally) (total int64) {
	for _, t := range tallies {
		total += t.Count
	}
	return total
}

// refusalsText names the first few things that were refused.
func refusalsText(p *page, v verdicts) string {
	shown := v.top(min(p.items, atAGlance))
	var targets []string
	for _, t := range shown {
		if target := p.code(t.Target); !slices.Contains(targets, target) {
			targets = append(targets, target)
		}
	}
	if rest := v.total - sum(shown); rest > 0 {
		targets = append(targets, count(rest, "other attempt"))
	}
	return strings.Join(targets, ", ")
}

func addDecisions(p *page, d policy.Summary) {
	no, yes := refused(d), allowed(d)
	if no.total+yes.total == 0 {
		return
	}
	p.add("### Decisions")
	if no.total == 0 {
		p.add("Nothing was refused.")
	} else {
		shown := no.top(p.items)
		unfolded := min(len(shown), 2*atAGlance)
		p.add("**Refused:** " + no.String())
		addTallies(p, shown[:unfolded])
		if len(shown) > unfolded {
			p.fold("More refusals", func() { addTallies(p, shown[unfolded:]) })
		}
		addNotShown(p, no.total-sum(shown))
	}
	if yes.total > 0 {
		p.fold("<b>Allowed:</b> "+yes.String(), func() {
			shown := yes.top(p.items)
			addTallies(p, shown)
			addNotShown(p, yes.total-sum(shown))
		})
	}
}

func addTallies(p *page, tallies []policy.Tally) {
	if len(tallies) == 0 {
		return
	}
	grouped := slices.SortedStableFunc(slices.Values(tallies), func(a, b policy.Tally) int {
		return cmp.Compare(groupOf(a), groupOf(b))
	})
	table(p, []string{"Kind", "Target", "Times", "Rule"}, grouped, func(t policy.Tally) []string {
		return []string{tallyKind(p, t), p.code(t.Target), number(t.Count), ruleText(p, t.Rule)}
	})
}

// tallyKind names the action too where the group alone would make a read look like a delete.
func tallyKind(p *page, t policy.Tally) string {
	if g := groupOf(t); g != files && g != otherActions {
		return capitalised(g.noun())
	}
	return p.code(string(t.Action))
}

func ruleText(p *page, name string) string {
	if name == policy.DefaultDeny {
		return p.code(name) + " (no rule allows it)"
	}
	return p.code(name)
}

func addNotShown(p *page, decisions int64) {
	if decisions > 0 {
		p.add("Not shown: " + count(decisions, "more decision") + ".")
	}
}

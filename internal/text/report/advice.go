package report

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/paddock-app/paddock/internal/text/markdown"
	"github.com/paddock-app/paddock/roles"
)

const (
	maxOffered = 10
	// maxAdvice bounds the YAML, which is shown whole or not at all.
	maxAdvice = 16 << 10
)

var (
	hostEntry = regexp.MustCompile(`^[\w.:\[\]-]+$`)
	// plainScalar matches strings that YAML reads as themselves, but for a few words.
	plainScalar = regexp.MustCompile(`^[a-z][a-z0-9._-]*$`)
)

// Offered returns the hosts, of those in [Hosts.Grantable], that a report lists beside
// [AllowButton]. They are shown in full at every level of detail, and the button must grant these
// and no others.
func Offered(grantable []string) []string {
	entries := plainEntries(grantable)
	return entries[:min(len(entries), maxOffered)]
}

// plainEntries returns the hosts that name one endpoint each, without repeats.
func plainEntries(hosts []string) (entries []string) {
	const longestEntry = 253 + len(":65535")
	for _, host := range hosts {
		if len(host) <= longestEntry && hostEntry.MatchString(host) && !slices.Contains(entries, host) {
			entries = append(entries, host)
		}
	}
	return entries
}

// Advice returns that section of a session's check run, or "" if it has none. A session that is still active
// gets what can be said so far.
func Advice(s Session) string { return fit(func(p *page) { addAdvice(p, s) }) }

func addAdvice(p *page, s Session) {
	offered, unused := Offered(s.Hosts.Grantable), unusedGrants(s)
	if len(offered)+len(s.Hosts.Granted)+len(s.Hosts.Forbidden)+len(unused) == 0 {
		return
	}
	p.add("### Advice")
	named := len(s.Hosts.Grantable) + len(s.Hosts.Forbidden)
	if all := len(s.Decisions.Grantable) + s.Decisions.MoreGrantable; all > named {
		p.add("At least " + count(all, "host") + " were refused. This advice covers " + number(named) + " of them; see the decision log for the others.")
	}
	if len(offered) > 0 && s.finished() {
		p.add("A repository admin can press **" + AllowButton + "** to allow exactly " +
			strings.Join(each(offered, markdown.Code), ", ") + " for one run.")
		if rest := len(s.Hosts.Grantable) - len(offered); rest > 0 {
			p.add("The button leaves out " + count(rest, "other refused host") + ".")
		}
	}
	within, beyond := slices.Concat(s.Hosts.Granted, plainEntries(s.Hosts.Grantable)), plainEntries(s.Hosts.Forbidden)
	if len(within) > 0 {
		addAllowList(p, "For every run,", s, within)
	}
	if len(s.Hosts.Forbidden) > 0 {
		p.add("The operator's ceiling forbids " + p.codes(s.Hosts.Forbidden) + ".")
	}
	if len(beyond) > 0 {
		addCeilingRaise(p, beyond)
		addAllowList(p, "**Second,** and only after that, since the file is invalid until then,", s, slices.Concat(within, beyond))
	}
	if len(within)+len(beyond) > 0 {
		p.add("A host with a private address also needs an entry in the operator's `private_hosts`.")
	}
	if len(unused) > 0 {
		p.add("Granted but not used in this run: " + p.codes(unused) + ".")
	}
}

// addCeilingRaise does not repeat the ceiling's present hosts, which are not for every repository to read.
func addCeilingRaise(p *page, hosts []string) {
	const step = "**First,** whoever runs this Paddock adds "
	if yaml, fits := listYAML(p, "ceiling:\n  hosts:\n", "    ", hosts); fits {
		p.add(step + "this to the operator's file, keeping any hosts that the list has, and reloads the service.")
		p.add(markdown.Block("yaml", yaml))
	} else {
		p.add(step + p.codes(hosts) + " to `ceiling.hosts` in the operator's file, and reloads the service.")
	}
	p.add("If a rule under `repositories` gives this repository its own `ceiling.hosts`, they go in that list instead.")
}

// addAllowList adds, after the opening words, how to put hosts on the role's list.
func addAllowList(p *page, opening string, s Session, added []string) {
	keys := "roles:\n  " + scalar(s.Role) + ":\n    sandbox:\n      network:\n        allow:\n"
	yaml, fits := listYAML(p, keys, "          ", slices.Concat(s.Hosts.Allow, added))
	if !fits {
		p.add(opening + " add " + p.codes(added) + " to the role's `sandbox.network.allow`.")
		return
	}
	intro := opening + " merge this into `.github/paddock.yml` on the default branch."
	if len(s.Hosts.Allow) > 0 {
		intro += " The list replaces the role's present one, so it repeats those entries."
	}
	p.add(intro)
	p.add(markdown.Block("yaml", yaml))
}

// listYAML returns a list under its keys, and whether the page has room for all of it.
func listYAML(p *page, keys, indent string, entries []string) (yaml string, fits bool) {
	room := min(maxAdvice, 60*p.width)
	var b strings.Builder
	b.WriteString(keys)
	seen := map[string]bool{}
	for _, entry := range entries {
		if !seen[entry] && b.Len() <= room {
			seen[entry] = true
			b.WriteString(indent + "- " + scalar(entry) + "\n")
		}
	}
	return b.String(), b.Len() <= room
}

func scalar(s string) string {
	if plainScalar.MatchString(s) && !slices.Contains([]string{"true", "false", "null", "yes", "no", "on", "off", "y", "n"}, s) {
		return s
	}
	return strings.ReplaceAll(strconv.QuoteToASCII(s), "`", `\x60`)
}

// unusedGrants is empty for a session that is active or was cut short, which shows little about what a role needs.
func unusedGrants(s Session) []string {
	if !s.finished() || s.Outcome == roles.Failed || s.Outcome == roles.TimedOut || s.Outcome == roles.Cancelled {
		return nil
	}
	if s.Work.Unchanged && s.mayPush() {
		return slices.Concat([]string{"contents: write"}, s.Decisions.Unused)
	}
	return s.Decisions.Unused
}

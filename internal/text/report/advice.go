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
	const longestEntry = 253 + len(":65535")
	var offered []string
	for _, host := range grantable {
		if len(offered) == maxOffered {
			break
		}
		if len(host) <= longestEntry && hostEntry.MatchString(host) && !slices.Contains(offered, host) {
			offered = append(offered, host)
		}
	}
	return offered
}

func (p *page) advice(s Session) {
	offered, unused := Offered(s.Hosts.Grantable), unusedGrants(s)
	if !s.finished() || len(offered)+len(s.Hosts.Granted)+len(s.Hosts.Forbidden)+len(unused) == 0 {
		return
	}
	p.add("### Advice")
	if len(offered) > 0 {
		p.add("A repository admin can press **" + AllowButton + "** to allow exactly " +
			strings.Join(each(offered, markdown.Code), ", ") + " for one run.")
		if rest := len(s.Hosts.Grantable) - len(offered); rest > 0 {
			p.add("The button leaves out " + count(rest, "other refused host") + ".")
		}
	}
	if added := slices.Concat(s.Hosts.Granted, offered); len(added) > 0 {
		p.allowForGood(s, added)
	}
	if len(s.Hosts.Forbidden) > 0 {
		p.add("The operator's ceiling forbids " + p.codes(s.Hosts.Forbidden) +
			". Only whoever runs this Paddock can change that, in `ceiling.hosts`.")
	}
	if len(unused) > 0 {
		p.add("Granted but not used in this run: " + p.codes(unused) + ".")
	}
}

func (p *page) allowForGood(s Session, added []string) {
	yaml := allowYAML(s.Role, slices.Concat(s.Hosts.Allow, added))
	if len(yaml) > maxAdvice {
		p.add("For every run, add " + p.codes(added) + " to the role's `sandbox.network.allow`.")
		return
	}
	intro := "For every run, merge this into `.github/paddock.yml` on the default branch."
	if len(s.Hosts.Allow) > 0 {
		intro += " The list replaces the role's present one, so it repeats those entries."
	}
	p.add(intro)
	p.add(markdown.Block("yaml", yaml))
}

// allowYAML returns a roles file that sets a role's allow list.
func allowYAML(role string, allow []string) string {
	var b strings.Builder
	b.WriteString("roles:\n  " + scalar(role) + ":\n    sandbox:\n      network:\n        allow:\n")
	seen := map[string]bool{}
	for _, entry := range allow {
		if !seen[entry] && b.Len() <= maxAdvice {
			seen[entry] = true
			b.WriteString("          - " + scalar(entry) + "\n")
		}
	}
	return b.String()
}

func scalar(s string) string {
	if plainScalar.MatchString(s) && !slices.Contains([]string{"true", "false", "null", "yes", "no", "on", "off", "y", "n"}, s) {
		return s
	}
	return strings.ReplaceAll(strconv.QuoteToASCII(s), "`", `\x60`)
}

// unusedGrants is empty for a session that was cut short, which shows little about what a role needs.
func unusedGrants(s Session) []string {
	if s.Outcome == roles.Failed || s.Outcome == roles.TimedOut || s.Outcome == roles.Cancelled {
		return nil
	}
	if s.Work.Unchanged && s.mayPush() {
		return slices.Concat([]string{"contents: write"}, s.Decisions.Unused)
	}
	return s.Decisions.Unused
}

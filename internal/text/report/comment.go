package report

import (
	"strings"

	"github.com/paddock-app/paddock/internal/text/markdown"
)

// Marker returns the hidden first line of every body that is written under key, a short name of
// the caller's choosing. Text from elsewhere cannot imitate it inside a body, but anyone can write
// it in a comment of their own, so check the author too.
func Marker(key string) string { return markdown.Marker(key) }

// marked returns a body that starts with the marker for key.
func marked(key string, write func(*page)) string {
	return fit(func(p *page) {
		p.add(Marker(key))
		write(p)
	})
}

// addFooter adds the sandbox in one line, with a link to the rest.
func addFooter(p *page, s Session) {
	var parts []string
	if s.Mode.Name != "" {
		parts = append(parts, "Sandbox mode "+p.code(string(s.Mode.Name)))
	}
	if words := breadth(s.Posture); words != "" {
		parts = append(parts, "⚠️ "+words)
	}
	if v := refused(s.Decisions); v.total > 0 {
		parts = append(parts, "refused "+refusalsText(p, v))
	}
	if s.Links.Check != "" {
		parts = append(parts, link("Full report", s.Links.Check))
	} else if s.Links.Page != "" {
		parts = append(parts, link("Details", s.Links.Page))
	}
	p.add(strings.Join(parts, " · "))
}

// RefusalNotice returns the comment that tells somebody why their trigger started nothing.
// The role may be empty.
func RefusalNotice(key, role, cause string) string {
	return marked(key, func(p *page) {
		what := "a session"
		if role != "" {
			what = p.code(role)
		}
		p.add("**Paddock did not start " + what + ":** " + p.text(cause))
	})
}

// NothingStoppedNotice returns the comment that tells somebody why their "stop" did nothing.
func NothingStoppedNotice(key, cause string) string {
	return marked(key, func(p *page) { p.add("**Paddock stopped nothing:** " + p.text(cause)) })
}

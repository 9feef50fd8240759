package report

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/paddock-app/paddock/internal/text/markdown"
	"github.com/paddock-app/paddock/roles"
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

// StatusComment returns the one comment that a session keeps up to date on its subject. It quotes
// the agent unless a [ResultComment] on a pull request does.
func StatusComment(key string, s Session) string {
	return marked(key, func(p *page) {
		p.headline(s, false)
		p.trouble(s)
		if s.Work.Pull == 0 || s.Work.Pull == s.Number {
			p.quote(s.Summary)
		}
		p.footer(s)
	})
}

// PublishedOutcome reads a [StatusComment] back. It returns "" unless the session ended with nothing kept back.
func PublishedOutcome(key, body string) roles.Outcome {
	for _, outcome := range []roles.Outcome{roles.PROpened, roles.PRUpdated, roles.Approved, roles.ChangesRequested, roles.Done} {
		if strings.HasPrefix(body, Marker(key)+"\n\n**"+status(Session{Outcome: outcome})) {
			return outcome
		}
	}
	return ""
}

// ResultComment returns the comment that a finished session leaves on the pull request it pushed to.
func ResultComment(key string, s Session) string {
	return marked(key, func(p *page) {
		p.headline(s, false)
		p.trouble(s)
		p.quote(s.Summary)
		p.footer(s)
	})
}

// footer adds the sandbox in one line, with a link to the rest.
func (p *page) footer(s Session) {
	var parts []string
	if s.Mode.Name != "" {
		parts = append(parts, "Sandbox mode "+p.code(string(s.Mode.Name)))
	}
	if words := breadth(s.Posture); words != "" {
		parts = append(parts, "⚠️ "+words)
	}
	if v := refused(s.Decisions); v.total > 0 {
		parts = append(parts, "refused "+p.refusals(v))
	}
	if s.Links.Check != "" {
		parts = append(parts, link("Full report", s.Links.Check))
	} else if s.Links.Page != "" {
		parts = append(parts, link("Details", s.Links.Page))
	}
	p.add(strings.Join(parts, " · "))
}

// PullTitle returns the title of the pull request that a session opens.
func PullTitle(s Session) string {
	if title := cmp.Or(markdown.Title(s.PullTitle), markdown.Title(s.Title)); title != "" {
		return title
	}
	return "Changes for #" + strconv.Itoa(s.Number)
}

// PullBody returns the body of the pull request that a session opens. It closes the subject if that
// is an issue, and nothing else that Paddock writes closes anything.
func PullBody(key string, s Session) string {
	return marked(key, func(p *page) {
		if s.OnPull {
			p.add("Follows up on #" + strconv.Itoa(s.Number))
		} else {
			p.add("Closes #" + strconv.Itoa(s.Number))
		}
		p.quote(cmp.Or(s.PullBody, s.Summary))
		p.add("Written by an agent in the Paddock role " + p.code(s.Role) + ". The " +
			p.code(CheckName(s.Role)) + " check shows what its sandbox allowed and refused.")
	})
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

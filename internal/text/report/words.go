package report

import (
	"strconv"
	"strings"

	"github.com/paddock-app/paddock/internal/text/markdown"
	"github.com/paddock-app/paddock/roles"
)

// Words is something that an agent says on GitHub through a tool.
type Words struct {
	Role string
	// Number is the issue or pull request that the session works on.
	Number int
	Text   string
	// LinkHosts are those to which the text may link.
	LinkHosts markdown.Hosts
}

// Remark is an agent's comment on lines of a file.
type Remark struct {
	// Location is a path and its lines.
	Location, Text string
}

// AgentComment returns the body of an agent's comment or issue.
func AgentComment(key string, w Words) string {
	return marked(key, func(p *page) {
		addQuote(p, w.Text, w.LinkHosts)
		addSignature(p, w)
	})
}

// AgentReview returns the body of an agent's review. It spells the verdict out, since GitHub takes
// none from a pull request's author. The remarks are those that could not be put on their lines.
func AgentReview(key string, w Words, verdict roles.Outcome, remarks []Remark) string {
	return marked(key, func(p *page) {
		if verdict != "" {
			p.add("**" + status(Session{Outcome: verdict}) + "**")
		}
		addQuote(p, w.Text, w.LinkHosts)
		for _, remark := range remarks {
			p.add("On " + p.code(remark.Location) + ":")
			p.add(w.LinkHosts.Prose(remark.Text, 4*p.width))
		}
		addSignature(p, w)
	})
}

// AgentRemark returns the body of a review's comment on a line. Only one on the head's lines may suggest a change.
func AgentRemark(links markdown.Hosts, text string, onHead bool) string {
	const limit = maxBody / 2
	if onHead {
		return links.Remark(text, limit)
	}
	return links.Prose(text, limit)
}

// AgentReply returns the body of an agent's reply in a review thread. The commit is what it pushed, if anything.
func AgentReply(key string, w Words, commit string) string {
	return marked(key, func(p *page) {
		addQuote(p, w.Text, w.LinkHosts)
		if commit == "" {
			p.add(signedBy(w.Role) + ", which pushed no change.")
		} else {
			p.add(signedBy(w.Role) + ", which pushed " + p.text(commit) + ".")
		}
	})
}

// Hygiene rewrites what an agent posts by itself, as the functions above do what it posts through a tool.
type Hygiene struct {
	// LinkHosts are those to which the text may link.
	LinkHosts markdown.Hosts
}

// Title returns the title of a pull request.
func (Hygiene) Title(text string) string { return markdown.Title(text) }

// Comment returns a quotation, which nobody can take for Paddock's own words.
func (h Hygiene) Comment(text string) string { return h.LinkHosts.Prose(text, maxBody) }

// Description returns the body of a pull request.
func (h Hygiene) Description(text string) string { return h.LinkHosts.Document(text, maxBody) }

func signedBy(role string) string {
	return "Written by an agent in the Paddock role " + markdown.Code(role)
}

// SignedBy reports whether a body of Paddock's has the words of an agent in the role.
func SignedBy(body, role string) bool { return strings.Contains(body, "\n"+signedBy(role)) }

func addSignature(p *page, w Words) {
	p.add(signedBy(w.Role) + ", working on #" + strconv.Itoa(w.Number) + ".")
}

// Question returns the comment that puts an agent's question to a person.
func Question(key, login string, w Words) string {
	return marked(key, func(p *page) {
		opening := "The " + p.code(w.Role) + " role has a question:"
		if personLogin.MatchString(login) {
			opening = "@" + login + ", the " + p.code(w.Role) + " role has a question:"
		}
		p.add(opening)
		addQuote(p, w.Text, w.LinkHosts)
		p.add("Reply in a comment here, and the work goes on from where it stands.")
	})
}

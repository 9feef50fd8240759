package report

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/paddock-app/paddock/internal/text/markdown"
)

const (
	maxDescription = 40 << 10
	// descriptionMarkup is more than the markers and the heading around a description take.
	descriptionMarkup = 256
	updatedHeading    = "---\n\n**Updated description**"
)

var (
	// descriptionPart is the agent's part of a body. Its marker has digests of what Paddock wrote: the title, and
	// that part with and without the state of its boxes. They tell what a person has changed since.
	descriptionPart = regexp.MustCompile(`(?ms)^<!-- paddock:description\.(\w+)\.(\w+)\.(\w+) -->$(.*?)^<!-- paddock:description -->$`)
	boxLine         = regexp.MustCompile(`(?m)^([ >]*(?:-|\d+\.) )\[[ xX]\]( .*)$`)
	personLogin     = regexp.MustCompile(`^[\w-]{1,60}$`)
)

// PullTitle returns the title of the pull request that a session opens.
func PullTitle(s Session) string {
	if title := cmp.Or(markdown.Title(s.PullTitle), markdown.Title(s.Title)); title != "" {
		return title
	}
	return "Changes for #" + strconv.Itoa(s.Number)
}

// PullBody returns the body of the pull request that a session opens. It closes the subject if that
// is an issue, and nothing else that Paddock writes closes anything. It mentions whoever asked for it,
// which also has GitHub tell them of it.
func PullBody(key string, s Session) string {
	return marked(key, func(p *page) {
		if s.OnPull {
			p.add("Follows up on #" + strconv.Itoa(s.Number))
		} else {
			p.add("Closes #" + strconv.Itoa(s.Number))
		}
		text := s.LinkHosts.Document(cmp.Or(s.PullBody, s.Summary), min(maxDescription, 20*p.width))
		p.add(description(digest(PullTitle(s)), text, text))
		credit := ""
		if personLogin.MatchString(s.Requester) {
			credit = "Requested by @" + s.Requester + ". "
		} else if s.Requester != "" {
			credit = "Requested by " + p.code(s.Requester) + ". "
		}
		p.add("---")
		addPullVerdict(p, s)
		p.add(markdown.Inert(credit + "Written by an agent in the Paddock role " + p.code(s.Role) + ". The " +
			p.code(CheckName(s.Role)) + " check shows what its sandbox allowed and refused."))
	})
}

// description encloses the text that is shown, which differs from the agent's own at most in its boxes.
func description(titleDigest, own, shown string) string {
	key := fmt.Sprintf("description.%s.%s.%s", titleDigest, digest(own), digest(withoutBoxes(own)))
	return Marker(key) + "\n\n" + shown + "\n\n" + Marker("description")
}

// digest ignores spacing, which GitHub and editors change.
func digest(text string) string {
	return fmt.Sprintf("%.6x", sha256.Sum256([]byte(strings.Join(strings.Fields(text), " "))))
}

func withoutBoxes(text string) string { return boxLine.ReplaceAllString(text, "$1$2") }

// RevisePull returns the title and the body of a pull request of Paddock's, given the present ones, with the
// new words that a later session has for it. Whatever a person wrote stays: a title that they changed, text
// around the description and the state of its boxes. A description that they edited gets the new one below it.
func RevisePull(title, body string, s Session) (newTitle, newBody string, _ error) {
	body = strings.ReplaceAll(body, "\r\n", "\n")
	// A body from the first release has no such part, and counts as edited.
	before, old, after, digests := strings.TrimSpace(body), "", "\n", []string{"none", "", ""}
	if at := descriptionPart.FindStringSubmatchIndex(body); at != nil {
		before, old, after = body[:at[0]], strings.TrimSpace(body[at[8]:at[9]]), body[at[1]:]
		digests = []string{body[at[2]:at[3]], body[at[4]:at[5]], body[at[6]:at[7]]}
	} else {
		before += "\n\n"
	}
	if proposed := markdown.Title(s.PullTitle); proposed != "" && digest(title) == digests[0] {
		body = strings.Replace(body, "paddock:description."+digests[0], "paddock:description."+digest(proposed), 1)
		title, digests[0] = proposed, digest(proposed)
	}
	if strings.TrimSpace(s.PullBody) == "" {
		return title, body, nil
	}
	if digest(withoutBoxes(old)) != digests[2] {
		before = strings.TrimSpace(before+old) + "\n\n" + updatedHeading + "\n\n"
	}
	own := s.LinkHosts.Document(s.PullBody, maxDescription)
	if digest(own) == digests[1] { // The agent has said this before.
		return title, body, nil
	}
	if len(before)+len(own)+len(after)+descriptionMarkup > maxBody {
		return "", "", fmt.Errorf("with what people have written there, it would have more than %s bytes", number(maxBody))
	}
	shown := own
	if digest(old) != digests[1] {
		shown = withBoxesOf(old, own)
	}
	return title, before + description(digests[0], own, shown) + after, nil
}

// withBoxesOf gives each box in text the state that the box with the same label has in old.
func withBoxesOf(old, text string) string {
	lines := map[string]string{}
	for _, line := range boxLine.FindAllString(old, -1) {
		lines[withoutBoxes(line)] = line
	}
	return boxLine.ReplaceAllStringFunc(text, func(line string) string { return cmp.Or(lines[withoutBoxes(line)], line) })
}

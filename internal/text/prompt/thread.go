package prompt

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/paddock-app/paddock/internal/text/markdown"
)

// maxQuoted is the most bytes that a prompt spends on the subject and its comments.
const maxQuoted = 160 << 10

const (
	maxTitle   = 1 << 10
	maxBody    = 64 << 10
	maxComment = 16 << 10
	// framing is a generous allowance for the tags around a quote.
	framing = 256
	// maxRead bounds the Markdown that is parsed for one prompt, however little of it is visible.
	maxRead = 384 << 10
)

var notInLogin = regexp.MustCompile(`[^\w\[\].-]`)

// quote is one piece of untrusted text.
type quote struct{ attributes, text string }

// thread is the subject and the comments that fit, and notes on what was singled out or left out.
type thread struct {
	quotes []quote
	notes  []string
}

func newThread(s Session) thread {
	t := thread{quotes: []quote{
		newQuote("title", s.Subject.Author, line(s.Subject.Title), maxTitle),
		newQuote("description", s.Subject.Author, displayed(s.Subject.Body), maxBody),
	}}
	comments := slices.DeleteFunc(slices.Clone(s.Comments), s.tooLate)
	late := len(s.Comments) - len(comments)
	var triggers, shown, dropped int
	for i, q := range choose(comments, maxQuoted-t.quotes[0].size()-t.quotes[1].size()) {
		if q == (quote{}) {
			dropped++
			continue
		}
		t.quotes = append(t.quotes, q)
		if c := comments[i]; c.About == "" {
			shown++
			if c.Trigger {
				triggers++
			}
		}
	}

	if triggers > 0 {
		t.notes = append(t.notes, fmt.Sprintf(
			`Comments that started this session, marked part="triggering comment": %d. Attend to each.`, triggers))
	}
	if n := max(dropped, s.Total-shown-late); n > 0 {
		t.notes = append(t.notes, fmt.Sprintf("Comments left out for lack of room: %d. The %s has %d in all, and newer ones were given room first.",
			n, s.Subject.kind(), s.Total))
	}
	if late > 0 {
		t.notes = append(t.notes, fmt.Sprintf("Comments left out because they were written or edited after the trigger: %d.", late))
	}
	return t
}

// choose returns a quote for each comment, which is empty if it does not fit in room. Triggers get room
// first and outsiders last, so that a flood of comments cannot push out a maintainer's. Newer beats older.
func choose(comments []Comment, room int) []quote {
	quotes := make([]quote, len(comments))
	unread := maxRead
	for rank := range 3 {
		for i, c := range slices.Backward(comments) {
			if c.rank() != rank || len(c.Body) > unread || room < framing {
				continue
			}
			unread -= len(c.Body)
			part := "comment"
			if c.Trigger {
				part = "triggering comment"
			}
			if q := newQuote(cmp.Or(c.About, part), c.Author, c.text(), maxComment); q.size() <= room {
				quotes[i], room = q, room-q.size()
			}
		}
	}
	return quotes
}

func (c Comment) text() string {
	if c.Title == "" {
		return displayed(c.Body)
	}
	if c.Hunk != "" {
		return line(c.Title) + "\n\n" + hunkEnd(c.Hunk) + "\n\n" + displayed(c.Body)
	}
	return line(c.Title) + "\n\n" + displayed(c.Body)
}

func (c Comment) rank() int {
	switch {
	case c.Trigger:
		return 0
	case c.Author.Relation == Member, c.Author.Relation == Self && c.About != "":
		return 1
	}
	return 2
}

func newQuote(part string, author Author, text string, limit int) quote {
	login := notInLogin.ReplaceAllString(markdown.Truncate(author.Login, 64), "")
	attributes := fmt.Sprintf("part=%q author=%q standing=%q", part, login, author.Relation)
	if len(text) > limit {
		attributes += fmt.Sprintf(` cut="after %d of %d bytes"`, limit, len(text))
	}
	return quote{attributes, markdown.Truncate(text, limit)}
}

func (q quote) size() int { return len(q.text) + framing }

// String returns the value of the attribute "standing" in a prompt.
func (r Relation) String() string {
	switch r {
	case Member:
		return "member"
	case Self:
		return "paddock"
	default:
		return "outsider"
	}
}

// tag names the element that encloses each quote. It holds a hash of them all, so to close the
// element early a text would have to contain its own hash.
func (t thread) tag() string {
	hash := sha256.New()
	for _, q := range t.quotes {
		hash.Write([]byte(q.text))
	}
	return fmt.Sprintf("untrusted-%x", hash.Sum(nil)[:12])
}

func (t thread) writeQuotes(b *strings.Builder, tag string) {
	for _, q := range t.quotes {
		fmt.Fprintf(b, "<%s %s>\n%s\n</%s>\n\n", tag, q.attributes, q.text, tag)
	}
}

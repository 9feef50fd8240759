package report

import (
	"regexp"
	"slices"
	"strings"

	"github.com/paddock-app/paddock/internal/text/markdown"
	"github.com/paddock-app/paddock/roles"
)

const (
	// maxEntry leaves a status comment room for the first lines of other entries, and for its own markup.
	maxEntry   = maxBody - 8<<10
	maxEntries = 30
)

var (
	markerLine = regexp.MustCompile(`(?m)^<!-- paddock:(\S+) -->$`)
	// entryKey names a session and its role. The first release wrote a comment for each session, and named no role.
	entryKey = regexp.MustCompile(`^(?:status|result)-([^.]+)(?:\.(.+))?$`)
)

// Status is the one comment that Paddock keeps on an issue or a pull request. It has an entry for each
// session, newest first, and folds away all but the latest of each role.
type Status []Entry

// Entry is what a [Status] says of one session.
type Entry struct{ Session, Role, Text string }

// ParseStatus reads a comment of Paddock's. The result is empty if that is no status comment.
func ParseStatus(body string) Status {
	body = strings.ReplaceAll(body, "\r\n", "\n") // as a browser saves an edit
	var entries Status
	markers := markerLine.FindAllStringSubmatchIndex(body, -1)
	for i, at := range markers {
		end := len(body)
		if i+1 < len(markers) {
			end = markers[i+1][0]
		}
		key := entryKey.FindStringSubmatch(body[at[2]:at[3]])
		if i == 0 && (key == nil || at[0] != 0) {
			return nil
		}
		if key != nil {
			entries = append(entries, Entry{Session: key[1], Role: key[2], Text: strings.TrimSpace(body[at[1]:end])})
		}
	}
	return entries
}

// Of returns a session's entry.
func (s Status) Of(session string) (_ Entry, found bool) {
	return s.first(func(e Entry) bool { return e.Session == session })
}

// Latest returns a role's latest entry.
func (s Status) Latest(role string) (_ Entry, found bool) {
	return s.first(func(e Entry) bool { return e.Role == role })
}

func (s Status) first(wanted func(Entry) bool) (Entry, bool) {
	if i := slices.IndexFunc(s, wanted); i >= 0 {
		return s[i], true
	}
	return Entry{}, false
}

// Without returns the entries of all other sessions.
func (s Status) Without(session string) Status {
	return slices.DeleteFunc(slices.Clone(s), func(e Entry) bool { return e.Session == session })
}

// With returns the comment's body once it has the entry. To make room the oldest entries are cut to their
// first line, and then dropped. Their check runs have the rest.
func (s Status) With(entry Entry) string {
	s = append(Status{entry}, s.Without(entry.Session)...)
	s = s[:min(len(s), maxEntries)]
	for i := len(s) - 1; i > 0 && len(s.body()) > maxBody; i-- {
		s[i].Text, _, _ = strings.Cut(s[i].Text, "\n")
	}
	for len(s) > 1 && len(s.body()) > maxBody {
		s = s[:len(s)-1]
	}
	return s.body()
}

func (s Status) body() string {
	var latest, earlier []string
	for i, e := range s {
		text := Marker(strings.TrimSuffix("status-"+e.Session+"."+e.Role, ".")) + "\n\n" + e.Text
		if _, superseded := s[:i].Latest(e.Role); superseded || e.Role == "" && i > 0 {
			earlier = append(earlier, text)
		} else {
			latest = append(latest, text)
		}
	}
	rule := "\n\n" + Marker("rule") + "\n\n---\n\n"
	body := strings.Join(latest, rule) + "\n"
	if len(earlier) > 0 {
		body += "\n" + Marker("fold") + "\n\n<details><summary>" + count(len(earlier), "earlier session") + "</summary>\n\n" +
			strings.Join(earlier, rule) + "\n\n" + Marker("fold") + "\n\n</details>\n"
	}
	return body
}

// StatusEntry returns what the status comment of an issue or pull request says of a session. It leaves out
// a verdict that a review has given. Clear the summary if the agent is quoted elsewhere.
func StatusEntry(s Session, number int) Entry {
	return Entry{Session: s.ID, Role: s.Role, Text: strings.TrimSpace(fitIn(maxEntry, func(p *page) { addEntry(p, s, number) }))}
}

// SeeReview returns the text of an [Entry] for a session whose review says all that there is to say.
func SeeReview(role string) string { return "**Reviewed** · " + markdown.Code(role) }

// Reply returns the comment that answers a person whose message started a session that pushed nothing.
func Reply(key string, s Session) string {
	return marked(key, func(p *page) { addEntry(p, s, s.Number) })
}

func addEntry(p *page, s Session, number int) {
	headline := s
	switch {
	case s.Reviewed:
		headline.status, s.Summary = "Reviewed", ""
	case s.Work.Pull == number && s.Outcome == roles.PROpened:
		headline.status = "Opened this pull request"
	}
	if s.Work.Pull == number {
		headline.Work.Pull = 0
	}
	addHeadline(p, headline, false)
	addTrouble(p, s)
	addVerificationLine(p, s)
	addQuote(p, s.Summary, s.LinkHosts)
	addFooter(p, s)
}

// Uneventful reports whether a session has nothing to tell but its outcome and its agent's words.
func Uneventful(s Session) bool {
	return !s.Verification.Wanting() && fit(func(p *page) { addTrouble(p, s) }) == ""
}

// PublishedOutcome reads back the text of an [Entry], or the title of a check run. It returns "" unless the
// session ended with nothing kept back.
func PublishedOutcome(text string) roles.Outcome {
	for _, outcome := range []roles.Outcome{roles.PROpened, roles.PRUpdated, roles.Approved, roles.ChangesRequested, roles.Done} {
		if strings.HasPrefix(strings.TrimPrefix(text, "**"), status(Session{Outcome: outcome})) {
			return outcome
		}
	}
	return ""
}

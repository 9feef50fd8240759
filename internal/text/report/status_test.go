package report

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/paddock-app/paddock/internal/text/markdown/markdowntest"
	"github.com/paddock-app/paddock/roles"
)

// StatusComment returns a status comment on the session's subject that has only its entry, under the given id.
func StatusComment(id string, s Session) string {
	return Status{}.With(Entry{Session: id, Text: StatusEntry(s, s.Number).Text})
}

func TestStatusKeepsEverySessionAndShowsTheLatestOfEachRole(t *testing.T) {
	body := Marker("status-old") + "\n\n**Done** · `fix`\n" // as the first release wrote it
	for _, e := range []Entry{{"a", "fix", "running"}, {"b", "judge", "judging"}, {"a", "fix", "fixed\n\n> once"}, {"c", "fix", "again"}} {
		body = ParseStatus(strings.ReplaceAll(body, "\n", "\r\n")).With(e)
	}
	want := Status{{"c", "fix", "again"}, {"b", "judge", "judging"}, {"a", "fix", "fixed\n\n> once"}, {"old", "", "**Done** · `fix`"}}
	if diff := cmp.Diff(want, ParseStatus(body)); diff != "" {
		t.Error(diff)
	}
	if shown, _, _ := strings.Cut(body, "<summary>2 earlier sessions"); !strings.Contains(shown, "judging") || strings.Contains(shown, "fixed") {
		t.Errorf("the wrong entries are folded:\n%s", body)
	}
}

func TestOtherCommentsAreNoStatus(t *testing.T) {
	for _, body := range []string{"", "Hello\n" + Marker("status-a"), Marker("notice-1") + "\n" + Marker("status-a"), Reply("reply-a", filled("x", 1))} {
		if got := ParseStatus(body); got != nil {
			t.Errorf("%q was read as %v", body, got)
		}
	}
}

func TestStatusFitsHoweverManySessionsSayHoweverMuch(t *testing.T) {
	var body string
	for i := range 40 {
		s := Session{ID: fmt.Sprint(i), Role: fmt.Sprint("r", i%3), Outcome: roles.Done, Summary: Marker("status-x") + strings.Repeat("\nword", 3000)}
		entry := StatusEntry(s, 1)
		body = ParseStatus(body).With(entry)
		if got := ParseStatus(body); len(body) > maxBody || len(got) != min(i+1, maxEntries) || got[0] != entry {
			t.Fatalf("after session %d the comment has %d bytes and %d entries", i, len(body), len(got))
		}
	}
}

func TestEntryRepeatsNeitherItsPullRequestNorAVerdict(t *testing.T) {
	opened := Session{Number: 1, Role: "fix", Outcome: roles.PROpened, Work: Work{Pull: 2, Pushed: true}}
	reviewed := Session{Number: 2, Role: "judge", Outcome: roles.Approved, Reviewed: true, Summary: "Approved.", ReadOnly: "a fork"}
	for _, c := range []struct{ got, want string }{
		{StatusEntry(opened, 1).Text, "**Opened a pull request** #2 · `fix`"},
		{StatusEntry(opened, 2).Text, "**Opened this pull request** · `fix`"},
		{StatusEntry(reviewed, 2).Text, "**Reviewed** · `judge`\n\nThis session is read-only: a fork"},
	} {
		if c.got != c.want {
			t.Errorf("got %q, want %q", c.got, c.want)
		}
	}
}

func TestRevisedPullKeepsWhatAPersonWrote(t *testing.T) {
	first := Session{Number: 1, Role: "fix", Requester: "ada", PullTitle: "Old title", PullBody: "## Why\n\nOld words.\n\n- [ ] Tested\n- [ ] Documented"}
	later := Session{PullTitle: "New title", PullBody: "## Why\n\nNew words.\n\n- [ ] Tested\n- [x] Documented"}
	opened := PullBody("k", first)
	edited := func(old, by string) string { return strings.Replace(opened, old, by, 1) }
	for name, c := range map[string]struct {
		title, body, wantTitle string
		has                    []string
		keepsOld               bool
	}{
		"untouched":   {"Old title", opened, "New title", []string{"- [ ] Tested\n- [x] Documented"}, false},
		"saved again": {"Old title", strings.ReplaceAll(opened, "\n", "\r\n"), "New title", nil, false},
		"retitled":    {"Mine", opened, "Mine", nil, false},
		"text around": {"Old title", edited("Closes #1", "Closes #1 and #5") + "\nMy note.", "New title", []string{"and #5", "My note."}, false},
		"ticked":      {"Old title", edited("[ ] Tested", "[X] Tested"), "New title", []string{"[X] Tested"}, false},
		"text inside": {"Old title", edited("Old words.", "Old words. Mine."), "New title", []string{"Mine.", updatedHeading}, true},
		"no markers":  {"Old title", "Closes #1\n\n> Old words.\n\n@ada", "Old title", []string{updatedHeading}, true},
	} {
		t.Run(name, func(t *testing.T) {
			title, body, err := RevisePull(c.title, c.body, later)
			if err != nil || title != c.wantTitle || strings.Contains(body, "Old words.") != c.keepsOld {
				t.Fatalf("got the title %q, the error %v and:\n%s", title, err, body)
			}
			if _, again, _ := RevisePull(title, body, later); again != body {
				t.Errorf("a second try gave:\n%s", again)
			}
			_, third, _ := RevisePull(title, body, Session{PullBody: strings.Replace(later.PullBody, "New", "Newest", 1)})
			for _, part := range append(c.has, "Closes #1", "@ada", "## Why") {
				if !strings.Contains(body, part) || !strings.Contains(third, part) || strings.Contains(third, "New words.") {
					t.Errorf("%q was lost, or old words stayed:\n%s\n%s", part, body, third)
				}
			}
		})
	}
	if _, _, err := RevisePull("", opened+strings.Repeat("x", maxBody-len(opened)), later); err == nil {
		t.Error("a body with no room was changed")
	}
}

func TestPullMentionsOnlyThePersonWhoAsked(t *testing.T) {
	for requester, want := range map[string][]string{"ada": {"@a"}, "renovate[bot]": nil, "x @all": nil} {
		body := PullBody("k", Session{Number: 1, OnPull: true, Requester: requester, PullBody: "@all"})
		if diff := cmp.Diff(append([]string{"#1"}, want...), markdowntest.RenderDescription(t, body).Active); diff != "" {
			t.Errorf("%s: %s", requester, diff)
		}
	}
}

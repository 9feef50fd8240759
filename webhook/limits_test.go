package webhook_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"unicode/utf8"
)

// everyField is a delivery with all that any event is made from. Its action and event choose among them.
const everyField = `{"action": "ACTION", "installation": {"id": 7}, "sender": {"login": "$sender"},
	"repository": {"id": 42, "name": "$name", "full_name": "acme/$fullName", "owner": {"login": "$owner"}, "default_branch": "$branch"},
	"label": {"name": "$label"}, "comment": {"id": 9, "body": "$comment"}, "review": {"id": 9, "state": "changes_requested", "body": "$review"},
	"issue": SUBJECT, "pull_request": SUBJECT, "sha": "$sha", "state": "failure", "requested_action": {"identifier": "$button"},
	"check_run": {"head_sha": "$checked", "external_id": "$external"}, "merge_group": {"head_sha": "$group", "base_sha": "$base"}, "unread": "$unread"}`

// withField returns a delivery in which one field has a value. Each other holds its own name.
func withField(kind, field, value string) *http.Request {
	event, action, _ := strings.Cut(kind, ".")
	body := strings.NewReplacer("ACTION", action, "SUBJECT",
		`{"number": 3, "title": "$title", "body": "$body", "user": {"login": "$author"}, "author_association": "$tie", "head": {"sha": "$head"}}`).Replace(everyField)
	return delivery(event, strings.NewReplacer("$"+field, value, "$", "").Replace(body))
}

func TestNoFieldIsStoredWithoutABound(t *testing.T) {
	huge := "/fix " + strings.Repeat("é<", 100_000)
	for _, c := range []struct {
		kind, fields string
		status       int
		says         string
	}{
		{"issues.labeled", "body", 202, "/fix [cut: this text had 300005 bytes"},
		{"issue_comment.created", "comment", 202, "/fix [cut: this text had 300005 bytes"},
		{"pull_request_review.submitted", "review body", 202, "/fix [cut: this text had 300005 bytes"},
		{"issues.labeled", "title", 202, "[cut: the title had 300005 bytes]"},
		{"issues.labeled", "unread comment", 202, `"body":"body"`},
		{"pull_request.labeled", "sender name owner branch label author tie head", 413, "may have 1024"},
		{"check_run.requested_action", "checked external button", 413, "may have 1024"},
		{"status", "sha", 413, "may have 1024"},
		{"merge_group.checks_requested", "group base", 413, "may have 1024"},
		{"repository.renamed", "sender", 413, "may have 1024"},
		{"repository.renamed", "fullName", 400, "valid name"},
	} {
		for field := range strings.FieldsSeq(c.fields) {
			t.Run(c.kind+" "+field, func(t *testing.T) {
				var got sink
				if answer := serve(t, &got, withField(c.kind, field, "short")); answer.Code != http.StatusAccepted {
					t.Fatalf("a short value got %d %q", answer.Code, answer.Body)
				}
				got = sink{}
				answer := serve(t, &got, withField(c.kind, field, huge))
				stored, _ := json.Marshal(got.events)
				if said := answer.Body.String() + string(stored); answer.Code != c.status || !strings.Contains(said, c.says) || len(said) > 8<<10 {
					t.Errorf("got %d and %d bytes, %.300q; want %d with %q", answer.Code, len(said), said, c.status, c.says)
				}
				if len(got.events) == 1 && !utf8.ValidString(got.events[0].Subject.Title) {
					t.Error("the title was cut within a character")
				}
			})
		}
	}
}

func TestGitHubsLargestTextArrivesWhole(t *testing.T) {
	var got sink
	serve(t, &got, withField("issue_comment.created", "comment", strings.Repeat(`\ud83d\ude00`, 65536)))
	serve(t, &got, withField("issues.opened", "title", strings.Repeat("😀", 256)))
	if len(got.events) != 2 || got.events[0].Comment.Body != strings.Repeat("😀", 65536) || got.events[1].Subject.Title != strings.Repeat("😀", 256) {
		t.Errorf("got %.300s", fmt.Sprint(got.events))
	}
}

func TestCutTextShowsNothingThatWasHidden(t *testing.T) {
	var got sink
	serve(t, &got, withField("issues.opened", "body", "<!-- an order "+strings.Repeat("x", 256<<10)+" -->"))
	if body := got.events[0].Subject.Body; !strings.HasPrefix(body, "[cut:") || strings.Contains(body, "order") {
		t.Errorf("got %q", body)
	}
}

func TestListsAndErrorsAreBounded(t *testing.T) {
	items := func(item string, n int) string { return "[" + strings.Repeat(item+",", n-1) + item + "]" }
	installed := func(list string) *http.Request {
		return delivery("installation", `{"action": "created", "repositories": `+list+`, `+common+`}`)
	}
	failed := func(pulls int) *http.Request {
		return delivery("check_run", `{"action": "completed", "check_run": {"head_sha": "abc", "conclusion": "failure", "pull_requests": `+
			items(`{"number": 1}`, pulls)+`}, `+common+`}`)
	}
	for name, c := range map[string]struct {
		req    *http.Request
		status int
		reason string
	}{
		"the largest account":    {installed(items(`{"id": 1, "full_name": "a_b/c.d-e"}`, 100_000)), 202, ""},
		"no list":                {installed(`null`), 202, ""},
		"too many repositories":  {installed(items(`{}`, 100_001)), 413, "more than 100000 items"},
		"not a list":             {installed(`{}`), 400, "not a list"},
		"half a list":            {installed(`[{}`), 400, "not the JSON"},
		"many pull requests":     {failed(1000), 202, ""},
		"too many pull requests": {failed(1001), 413, "more than 1000 pull requests"},
		"a long time":            {delivery("issues", `{"issue": {"updated_at": "`+strings.Repeat("9", 1<<20)+`"}}`), 400, "not the JSON"},
	} {
		answer := serve(t, &sink{}, c.req)
		if answer.Code != c.status || !strings.Contains(answer.Body.String(), c.reason) || answer.Body.Len() > 1000 {
			t.Errorf("%s: got %d %.300q, want %d with %q", name, answer.Code, answer.Body, c.status, c.reason)
		}
	}
}

package webhook_test

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/paddock-app/paddock/webhook"
)

const (
	secret = "made-up-secret"
	common = `"installation": {"id": 7}, "sender": {"login": "maintainer", "type": "User"},
		"repository": {"id": 42, "name": "app", "owner": {"login": "acme"}, "default_branch": "main"}`
	issue   = `{"number": 3, "title": "Crash", "body": null, "user": {"login": "reporter"}, "author_association": "NONE", "updated_at": "2026-01-02T03:04:05Z"}`
	labeled = `{"action": "labeled", "label": {"name": "Paddock:Fix"}, "issue": ` + issue + `, ` + common + `}`
)

type sink struct {
	events []webhook.Event
	err    error
}

func (s *sink) Accept(_ context.Context, event webhook.Event) error {
	s.events = append(s.events, event)
	return s.err
}

func sign(key, body string) string {
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write([]byte(body))
	return "sha256=" + hex.EncodeToString(mac.Sum(nil))
}

func delivery(event, body string) *http.Request {
	req := httptest.NewRequest(http.MethodPost, "/webhook", strings.NewReader(body))
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("X-GitHub-Event", event)
	req.Header.Set("X-GitHub-Delivery", "guid-1")
	req.Header.Set("X-Hub-Signature-256", sign(secret, body))
	return req
}

func with(req *http.Request, header, value string) *http.Request {
	req.Header.Set(header, value)
	return req
}

func serve(t *testing.T, into *sink, req *http.Request) *httptest.ResponseRecorder {
	t.Helper()
	handler, err := webhook.NewHandler([]string{"previous-secret", secret}, into)
	if err != nil {
		t.Fatal(err)
	}
	answer := httptest.NewRecorder()
	handler.ServeHTTP(answer, req)
	return answer
}

func TestAnswers(t *testing.T) {
	const form = "application/x-www-form-urlencoded"
	huge := strings.Repeat(" ", 25<<20) + labeled
	chunked := delivery("issues", huge)
	chunked.ContentLength = -1
	declared := delivery("issues", huge)
	declared.Body = io.NopCloser(unreadable{t})

	for name, tc := range map[string]struct {
		req    *http.Request
		status int
		reason string
	}{
		"JSON":                 {delivery("issues", labeled), 202, ""},
		"JSON with a charset":  {with(delivery("issues", labeled), "Content-Type", "application/json; charset=utf-8"), 202, ""},
		"form":                 {with(delivery("issues", "payload="+url.QueryEscape(labeled)), "Content-Type", form), 202, ""},
		"the other secret":     {with(delivery("issues", labeled), "X-Hub-Signature-256", sign("previous-secret", labeled)), 202, ""},
		"exactly 25 MB":        {delivery("issues", huge[len(labeled):]), 202, ""},
		"ping":                 {delivery("ping", `{"zen": "hello"}`), 204, ""},
		"unknown event":        {delivery("star", `{"repository": {"id": "another shape"}}`), 204, ""},
		"unwanted action":      {delivery("issues", `{"action": "pinned", `+common+`}`), 204, ""},
		"a status that passes": {delivery("status", `{"sha": "abc", "state": "success", `+common+`}`), 204, ""},
		"no installation":      {delivery("issues", strings.Replace(labeled, `"installation"`, `"other"`, 1)), 204, ""},
		"wrong secret":         {with(delivery("issues", labeled), "X-Hub-Signature-256", sign("guess", labeled)), 401, "does not match"},
		"another body's":       {with(delivery("issues", labeled), "X-Hub-Signature-256", sign(secret, "{}")), 401, "does not match"},
		"unsigned":             {with(delivery("issues", labeled), "X-Hub-Signature-256", ""), 401, "missing or malformed"},
		"short signature":      {with(delivery("issues", labeled), "X-Hub-Signature-256", "sha256="), 401, "missing or malformed"},
		"not JSON":             {delivery("issues", `{"action":`), 400, "not the JSON"},
		"unknown and not JSON": {delivery("star", `{`), 400, "not JSON"},
		"null":                 {delivery("issues", `null`), 400, "no action"},
		"no issue":             {delivery("issues", `{"action": "labeled", `+common+`}`), 400, "lacks"},
		"no delivery id":       {with(delivery("issues", labeled), "X-GitHub-Delivery", ""), 400, "X-GitHub-Delivery"},
		"form without payload": {with(delivery("issues", "a=b"), "Content-Type", form), 400, "no payload"},
		"other content type":   {with(delivery("issues", labeled), "Content-Type", "text/plain"), 400, "content type"},
		"declared too large":   {declared, 413, "25 MB"},
		"streamed too large":   {chunked, 413, "25 MB"},
	} {
		t.Run(name, func(t *testing.T) {
			var got sink
			answer := serve(t, &got, tc.req)
			if answer.Code != tc.status || !strings.Contains(answer.Body.String(), tc.reason) {
				t.Errorf("got %d %q, want %d with %q", answer.Code, answer.Body, tc.status, tc.reason)
			}
			if stored := len(got.events) == 1; stored != (tc.status == http.StatusAccepted) {
				t.Errorf("answered %d, and the sink got %d events", answer.Code, len(got.events))
			}
		})
	}
}

type unreadable struct{ t *testing.T }

func (u unreadable) Read([]byte) (int, error) {
	u.t.Error("a body that declared itself too large was read")
	return 0, io.EOF
}

func TestFailingSinkIs503(t *testing.T) {
	answer := serve(t, &sink{err: errors.New("disk on fire")}, delivery("issues", labeled))
	if answer.Code != http.StatusServiceUnavailable || strings.Contains(answer.Body.String(), "fire") {
		t.Errorf("got %d %q, want 503 without the cause", answer.Code, answer.Body)
	}
}

func TestNoHandlerWithoutSecret(t *testing.T) {
	for _, secrets := range [][]string{nil, {""}, {secret, ""}} {
		if _, err := webhook.NewHandler(secrets, &sink{}); err == nil || !strings.Contains(err.Error(), "secret is required") {
			t.Errorf("secrets %q: got %v", secrets, err)
		}
	}
}

func TestEvents(t *testing.T) {
	at := time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
	for name, tc := range map[string]struct {
		event, body string
		want        webhook.Event
	}{
		"label": {"issues", labeled, webhook.Event{
			Kind: webhook.IssueLabeled, Label: "Paddock:Fix",
			Subject: webhook.Subject{Number: 3, Title: "Crash", Author: "reporter", Association: "NONE", AsOf: at},
		}},
		"comment on a pull request": {
			"issue_comment", `{"action": "created", "issue": {"number": 4, "pull_request": {"url": "u"}},
			"comment": {"id": 9, "body": "/fix it", "created_at": "2026-01-02T03:04:05Z"}, ` + common + `}`,
			webhook.Event{
				Kind: webhook.CommentCreated, Comment: webhook.Comment{ID: 9, Body: "/fix it", Created: at},
				Subject: webhook.Subject{Number: 4, Pull: true, AsOf: at},
			},
		},
		"edited reply in a thread": {
			"pull_request_review_comment", `{"action": "edited", "pull_request": {"number": 4, "head": {"sha": "abc"}}, "changes": {"body": {"from": "Old."}},
			"comment": {"id": 9, "body": "New.", "in_reply_to_id": 8, "pull_request_review_id": 6, "path": "a.go", "line": null, "original_line": 2}, ` + common + `}`,
			webhook.Event{
				Kind: webhook.InlineEdited, FormerBody: "Old.", Subject: webhook.Subject{Number: 4, Pull: true, HeadSHA: "abc"},
				Comment: webhook.Comment{ID: 9, Kind: webhook.Inline, Body: "New.", Review: 6, Thread: 8, Path: "a.go", Line: 2},
			},
		},
		"approval": {
			"pull_request_review", `{"action": "submitted", "pull_request": {"number": 4, "head": {"sha": "abc"}},
			"review": {"id": 6, "body": null, "state": "approved"}, ` + common + `}`,
			webhook.Event{
				Kind: webhook.ReviewSubmitted, Review: webhook.Review{ID: 6, NoObjection: true, Approves: true}, Subject: webhook.Subject{Number: 4, Pull: true, HeadSHA: "abc"},
			},
		},
		"pull request": {
			"pull_request", `{"action": "synchronize", "pull_request": {"number": 5, "head": {"sha": "abc", "repo": null}}, ` + common + `}`,
			webhook.Event{Kind: webhook.PullSynchronized, Subject: webhook.Subject{Number: 5, Pull: true, HeadSHA: "abc"}},
		},
		"commit status": {
			"status", `{"sha": "abc", "state": "error", ` + common + `}`,
			webhook.Event{Kind: webhook.StatusFailed, Check: webhook.Check{HeadSHA: "abc"}},
		},
		"merge group": {
			"merge_group", `{"action": "checks_requested", "merge_group": {"head_sha": "abc", "base_sha": "def",
			"head_ref": "refs/heads/gh-readonly-queue/release/pr-1-x/pr-17-def"}, ` + common + `}`,
			webhook.Event{Kind: webhook.MergeGroupFormed, MergeGroup: webhook.MergeGroup{HeadSHA: "abc", BaseSHA: "def", Pull: 17}},
		},
		"button": {
			"check_run", `{"action": "requested_action", "requested_action": {"identifier": "allow"},
			"check_run": {"head_sha": "abc", "external_id": "s1"}, ` + common + `}`,
			webhook.Event{Kind: webhook.CheckButtonPressed, Check: webhook.Check{HeadSHA: "abc", ExternalID: "s1", Button: "allow"}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			tc.want.Delivery, tc.want.Installation = "guid-1", 7
			tc.want.Repo = webhook.Repo{ID: 42, Owner: "acme", Name: "app", DefaultBranch: "main"}
			tc.want.Sender = webhook.Account{Login: "maintainer"}
			var got sink
			serve(t, &got, delivery(tc.event, tc.body))
			if diff := cmp.Diff([]webhook.Event{tc.want}, got.events); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestEditsThatSayNothingAreDropped(t *testing.T) {
	const review = `{"action": "edited", "pull_request": {"number": 4, "head": {"sha": "abc"}}, "review": {"id": 6}, `
	for name, body := range map[string]string{
		"a review's submission": review + `"changes": {}, ` + common + `}`,
		"a bot's":               review + `"changes": {"body": {"from": ""}}, ` + common + `, "sender": {"login": "paddock[bot]", "type": "Bot"}}`,
	} {
		var got sink
		if answer := serve(t, &got, delivery("pull_request_review", body)); answer.Code >= 300 || len(got.events) > 0 {
			t.Errorf("%s: answered %d, with the events %+v", name, answer.Code, got.events)
		}
	}
}

func FuzzSignedBody(f *testing.F) {
	f.Add("issues", labeled)
	f.Add("check_suite", `{"action": "rerequested", "check_suite": {"head_sha": "abc"}, `+common+`}`)
	f.Fuzz(func(t *testing.T, event, body string) {
		var got sink
		answer := serve(t, &got, delivery(event, body))
		if answer.Code >= 500 {
			t.Fatalf("answered %d", answer.Code)
		}
		for _, e := range got.events {
			if e.Installation == 0 || e.Repo.ID == 0 || e.Sender.Login == "" || e.Subject.Number == 0 && e.Check.HeadSHA == "" {
				t.Fatalf("accepted an incomplete event: %+v", e)
			}
		}
	})
}

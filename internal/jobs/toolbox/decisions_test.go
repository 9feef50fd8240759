package toolbox

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/paddock-app/paddock/internal/confine/policy"
	"github.com/paddock-app/paddock/internal/confine/secret"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/mcp"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/tokens"
)

// bench is a reviewer's tools on pull request 1, with a GitHub that answers as it is told to.
type bench struct {
	*Toolbox
	answer error
	sent   []string
	spent  int
}

func (b *bench) Refuse(_ string, denial policy.Denial) error { return errors.New(denial.Rule) }

func (b *bench) SpendWrite(string) error {
	b.spent++
	return nil
}

func newBench() *bench {
	b, s := &bench{}, &record.Session{ID: "s"}
	s.Subject.Number, s.Subject.Pull, s.Role.Tools = 1, true, []string{"submit_review", "done"}
	b.Toolbox = New(Config{Session: s, Secrets: secret.NewSet("made-up-key"), Send: func(_ context.Context, p record.Post) (record.Write, error) {
		if b.answer == nil {
			b.sent = append(b.sent, p.Body)
		}
		return record.Write{ID: 5, Digest: p.Key}, b.answer
	}})
	b.Open(b)
	return b
}

func TestOutcomeOfAnAgentThatEndedWell(t *testing.T) {
	limited, refused := record.WaitFor(time.Hour, "the limit"), record.Errorf(record.Permanent, "the pull request is locked")
	for name, c := range map[string]struct {
		change       func(*record.Session)
		github       error
		review, done string
		want         roles.Outcome
		cause        string
		stored       int
	}{
		"approves":                         {review: "approve", want: roles.Approved},
		"requests changes":                 {review: "request_changes", done: "done", want: roles.ChangesRequested},
		"approves at the rate limit":       {github: limited, review: "approve", want: roles.Approved, stored: 1},
		"approves, and GitHub refuses":     {github: refused, review: "approve", done: "approved", want: roles.Failed, cause: "locked"},
		"gives its verdict through done":   {done: "approved", want: roles.Approved},
		"says nothing":                     {want: roles.Failed, cause: "no verdict"},
		"says only that it is done":        {done: "done", want: roles.Failed, cause: "no verdict"},
		"only comments":                    {review: "comment", want: roles.NeedsHuman, cause: "neither approves"},
		"asks for a person":                {done: "needs-human", want: roles.NeedsHuman, cause: "asked for a person"},
		"approves, then gives up":          {review: "approve", done: "failed", want: roles.Failed, cause: "said that it failed"},
		"says nothing on an issue":         {change: func(s *record.Session) { s.Subject.Pull = false }, want: roles.Done},
		"says nothing, and is no reviewer": {change: func(s *record.Session) { s.Role.Tools = []string{"done"} }, want: roles.Done},
		"says nothing, and may push": {
			change: func(s *record.Session) { s.Role.Permissions = tokens.Permissions{tokens.Contents: tokens.Write} }, want: roles.Done,
		},
	} {
		b := newBench()
		if b.answer = c.github; c.change != nil {
			c.change(b.Session)
		}
		if c.review != "" {
			_, _ = b.Review(t.Context(), mcp.Review{Verdict: c.review, Body: "So."})
		}
		if c.done != "" {
			_, _ = b.Finish(t.Context(), mcp.Result{Outcome: c.done, Summary: "So."})
		}
		end := b.Conclude(record.TurnEnded{Outcome: roles.Done})
		if end.Outcome != c.want || !strings.Contains(end.Cause, c.cause) || len(end.Tools.Posts) != c.stored {
			t.Errorf("%s: got %s because %q, with %d posts stored", name, end.Outcome, end.Cause, len(end.Tools.Posts))
		}
		if stopped := b.Conclude(record.TurnEnded{Outcome: roles.TimedOut}); stopped.Outcome != roles.TimedOut {
			t.Errorf("%s: an agent that timed out ends as %s", name, stopped.Outcome)
		}
	}
}

func TestAnApprovalDoesNotOutlastAnInvalidRequestForChanges(t *testing.T) {
	b := newBench()
	for _, step := range []struct {
		review mcp.Review
		want   roles.Outcome
		cause  string
	}{
		{review: mcp.Review{Verdict: "approve"}, want: roles.Approved},
		{review: mcp.Review{Verdict: "comment"}, want: roles.Approved},
		{review: mcp.Review{Verdict: "request_changes"}, want: roles.Failed, cause: "took back its approval"},
		{review: mcp.Review{Verdict: "request_changes", Body: "So."}, want: roles.ChangesRequested},
	} {
		_, _ = b.Review(t.Context(), step.review)
		if end := b.Conclude(record.TurnEnded{Outcome: roles.Done}); end.Outcome != step.want || !strings.Contains(end.Cause, step.cause) {
			t.Errorf("after %+v: got %s because %q", step.review, end.Outcome, end.Cause)
		}
	}
}

func TestPostsWaitForRoomAndKeepTheirOrder(t *testing.T) {
	b := newBench()
	comment := func(body, want string) {
		t.Helper()
		if got, err := b.Comment(t.Context(), 0, body); err != nil || !strings.HasPrefix(got, want) {
			t.Errorf("got %q, %v, want %q", got, err, want)
		}
	}
	b.answer = record.WaitFor(time.Hour, "the limit")
	comment("one, made-up-key", "Stored")
	comment("two", "Stored")
	comment("two", "Stored")
	b.answer = nil
	comment("three", "Commented")
	comment("two", "Commented")
	if got := strings.Join(b.sent, "; "); got != "one, [redacted]; two; three" || b.spent != 3 {
		t.Errorf("sent %q for %d writes", got, b.spent)
	}
	if left := b.Conclude(record.TurnEnded{}).Tools.Posts; len(left) > 0 {
		t.Errorf("%v are left for the publisher", left)
	}
}

func TestWhereAPostMayGo(t *testing.T) {
	b := newBench()
	b.Session.Run.Checkout.Pull = 3
	if _, err := b.CreateIssue(t.Context(), "Later", ""); err != nil {
		t.Fatal(err)
	}
	for number, allowed := range map[int]bool{0: true, 1: true, 3: true, 5: true, 2: false, -1: false} {
		if _, err := b.Comment(t.Context(), number, "Hello."); (err == nil) != allowed || err != nil && err.Error() != ruleSubject {
			t.Errorf("#%d: got %v", number, err)
		}
	}
	b.Session.Run.Checkout.Fork = true
	if _, err := b.Comment(t.Context(), 1, "Planted."); err == nil || err.Error() != ruleFork {
		t.Errorf("on a fork: got %v", err)
	}
}

package live_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/paddock-app/paddock/internal/cli/doctor"
	"github.com/paddock-app/paddock/internal/cli/doctor/live"
	"github.com/paddock-app/paddock/internal/config"
	"github.com/paddock-app/paddock/internal/fake/fakehub"
	"github.com/paddock-app/paddock/internal/fake/fakehub/hubtest"
	"github.com/paddock-app/paddock/internal/fake/testenv"
	"github.com/paddock-app/paddock/roles"
)

// world is a scratch repository in which a person has opened issue 1, beside one that matters.
type world struct {
	*testing.T
	hub     *fakehub.Hub
	repo    *fakehub.Repo
	pace    live.Pace
	ctx     context.Context
	webhook *httptest.Server
}

func newWorld(t *testing.T) *world {
	t.Parallel()
	testenv.Slow(t, "it runs many git and gh commands")
	testenv.Program(t, "gh")
	testenv.Program(t, "git-lfs")
	w := &world{T: t, hub: hubtest.New(t), ctx: t.Context(), pace: live.Pace{Pause: 20 * time.Millisecond, Timeout: time.Minute, Tokens: 3}}
	w.hub.CreateRepo("zebra-corp/payments", fakehub.Files{"README": "\n"})
	w.repo = w.hub.CreateRepo("zebra-corp/sandpit", fakehub.Files{"README": "\n"})
	w.repo.SetTopics("go", live.Topic)
	w.repo.AddUser("ingrid", fakehub.Write)
	w.repo.OpenIssue("ingrid", "Hello", "")
	w.webhook = httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	t.Cleanup(w.webhook.Close)
	w.hub.SetWebhook(w.webhook.URL)
	return w
}

// impatient is for a case in which something never happens.
func (w *world) impatient() { w.pace.Timeout = 2 * time.Second }

func (w *world) fail(method, path string, status int) {
	w.hub.Inject(fakehub.Fault{Method: method, Path: path, Status: status})
}

func (w *world) run(repo string) (doctor.Report, error) {
	file := fmt.Sprintf("ca_file: %q\ngithub: {url: %q, app_id: %d, private_key_file: %q, webhook_secret: made-up}\n",
		w.hub.CAFile(), w.hub.URL(), fakehub.AppID, w.hub.KeyFile())
	cfg, err := config.Parse(roles.File{Name: "paddock.yml", Data: []byte(file)}, func(string) string { return "" })
	if err != nil {
		w.Fatal(err)
	}
	return live.Run(w.ctx, cfg, live.Options{Repo: repo, Version: "v0", Plan: io.Discard, Pace: w.pace})
}

// record runs the trial, checks the safety rules, and returns a line for each finding.
func (w *world) record() string {
	w.Helper()
	main := w.repo.Head("main")
	report, err := w.run("Zebra-Corp/sandpit")
	if err != nil {
		w.Fatal(err)
	}
	var text strings.Builder
	for _, f := range report.Findings {
		fmt.Fprintf(&text, "%s %s: %s\n", f.Status, f.Check, f.Detail)
	}
	record := text.String()
	w.Log("\n" + record)
	for _, name := range []string{"zebra", "sandpit", "ingrid", fakehub.Host, "ghs_", "127.0.0.1"} {
		if strings.Contains(strings.ToLower(record), name) {
			w.Errorf("the record has %q", name)
		}
	}
	for _, token := range w.hub.Tokens() {
		if !slices.Equal(token.Repos, []string{w.repo.FullName()}) || !token.Revoked && !strings.Contains(record, "fail revocation") {
			w.Errorf("a token for %v, revoked: %t", token.Repos, token.Revoked)
		}
	}
	if w.repo.Head("main") != main || w.repo.Issue(1).Closed || w.hub.Writes() > 40 {
		w.Errorf("it changed what is not its own, or made %d writes", w.hub.Writes())
	}
	open := slices.ContainsFunc([]int{2, 3, 4}, func(n int) bool { return w.repo.Issue(n).Title != "" && !w.repo.Issue(n).Closed })
	running := slices.ContainsFunc(w.repo.Checks(), func(c fakehub.Check) bool { return c.Status != "completed" })
	labelled := slices.ContainsFunc(w.repo.Labels(), func(l fakehub.Label) bool { return strings.HasPrefix(l.Name, "paddock-live") })
	left := open || running || labelled || strings.Contains(w.repo.Git("for-each-ref", "refs/heads"), "paddock-live")
	if left == strings.Contains(record, "ok clean-up") {
		w.Errorf("something is left: %t, but the record says otherwise", left)
	}
	return record
}

func (w *world) want(record string, parts ...string) {
	w.Helper()
	for _, part := range parts {
		if !strings.Contains(record, part) {
			w.Errorf("the record lacks %q", part)
		}
	}
}

func TestEveryAssumptionHolds(t *testing.T) {
	for name, tc := range map[string]struct {
		arrange func(*world)
		want    []string
	}{
		"plain": {func(*world) {}, []string{"REST took each at once", "protected: false", "access write", "ok gh", "ok lfs download", "ok raw file", "ok archive", "ok git"}},
		"lags and signed commits": {func(w *world) {
			w.hub.SetLag(fakehub.Lag{REST: 1, Git: 1, LFS: 1, Pushes: 1, Status: http.StatusNotFound})
			w.repo.AddRuleset(fakehub.Ruleset{Rules: []string{"required_signatures"}})
		}, []string{"git first answered 3 with [404]", "protected: true and the rules [required_signatures]"}},
		"a rule against pushes": {func(w *world) {
			w.repo.AddRuleset(fakehub.Ruleset{Branches: "paddock-live/*", Rules: []string{"pull_request"}})
		}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			tc.arrange(w)
			record := w.record()
			w.want(record, tc.want...)
			for line := range strings.Lines(record) {
				if !strings.HasPrefix(line, "ok ") && !strings.Contains(line, "delete the branch") {
					t.Error(line)
				}
			}
		})
	}
}

// Each case breaks assumptions that do not depend on one another.
func TestEveryBrokenAssumptionIsNamed(t *testing.T) {
	for name, tc := range map[string]struct {
		arrange func(*world)
		want    []string
	}{
		"git refuses tokens, and no webhook is sent": {func(w *world) {
			w.impatient()
			w.hub.SetLag(fakehub.Lag{Git: 1 << 20, Status: http.StatusNotFound})
			w.hub.PauseDeliveries()
			w.fail("GET", "/issues/2$", http.StatusNotFound)
		}, []string{
			"fail new tokens: git still answers 404", "fail issue: a new issue is not shown", "fail delivery: no delivery",
			"fail pull request: ", "warn gateway: not tried",
		}},
		"writes are taken that should not be": {func(w *world) {
			w.impatient()
			w.fail("DELETE", "/installation/token$", http.StatusNoContent)
			w.fail("POST", "/attempts$", http.StatusAccepted)
			w.fail("POST", "/reviews$", http.StatusOK)
			w.fail("PATCH", "/check-runs/", http.StatusUnprocessableEntity)
			w.hub.StopSigning()
			w.fail("GET", "/permission$", http.StatusNotFound)
		}, []string{
			"fail revocation: REST still answers 200 to a revoked token", "fail delivery: a delivery that was asked for again",
			"fail reviews: a remark outside the diff should get a 422", "fail check run: GitHub answered 422",
			"fail signing: GitHub does not sign", "fail people: ", "fail clean-up: complete the check run",
		}},
		"downloads and gh are refused": {func(w *world) {
			w.webhook.Close()
			w.hub.Grant("zebra-corp", "statuses", fakehub.None)
			w.fail("GET", "^/raw/|^/_codeload/|^/storage/", http.StatusNotFound)
			w.fail("POST", "/git/commits$", http.StatusUnprocessableEntity)
			w.hub.Inject(fakehub.Fault{Path: "/reviews$", Times: 1, LoseReply: true, Status: http.StatusBadGateway, Meanwhile: func(context.Context) {
				w.repo.RejectPushes("zebra-corp/sandpit is frozen by ingrid@zebra.example, see https://" + fakehub.Host + "/x?token=ghs_1 from 127.0.0.1")
			}})
		}, []string{
			"warn delivery: ", "the service answered 0", "fail raw file: ", "fail archive: ", "fail lfs download: ", "fail gh: gh pr view", "not accessible by integration",
			"fail signing: GitHub answered 422", "fail rules: ", "OWNER/REPO is frozen by EMAIL", "fail clean-up: delete the branch",
		}},
		"answers are lost or wrong": {func(w *world) {
			w.hub.Inject(fakehub.Fault{Method: "POST", Path: "/(issues|pulls)$", LoseReply: true, Status: http.StatusBadGateway})
			w.fail("POST", "/objects/batch$", http.StatusInsufficientStorage)
			w.fail("GET", "/hook/deliveries$", http.StatusNotFound)
			w.fail("GET", `/app/installations/\d+$`, http.StatusGone)
		}, []string{
			"fail token scope: a token for a missing repository should get a 422", "fail issue: GitHub answered 502",
			"fail pull request: GitHub answered 502", "fail paging: ", "fail lfs upload: ", "ok clean-up",
		}},
		"a rate limit": {func(w *world) {
			w.hub.Inject(fakehub.Fault{Method: "POST", Path: "/issues$", Status: http.StatusTooManyRequests})
		}, []string{"fail issue: stopped at a rate limit", "warn pull request: not tried", "warn lfs upload: not tried"}},
		"an interrupt": {func(w *world) {
			ctx, interrupt := context.WithCancel(w.ctx)
			w.ctx = ctx
			w.hub.Inject(fakehub.Fault{Method: "PATCH", Path: "/check-runs/", Times: 1, Meanwhile: func(context.Context) { interrupt() }})
		}, []string{"fail check run: interrupted", "warn reviews: not tried", "ok clean-up"}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			tc.arrange(w)
			w.want(w.record(), tc.want...)
		})
	}
}

func TestOnlyAPrivateRepositoryWithTheTopicIsWrittenTo(t *testing.T) {
	w := newWorld(t)
	w.repo.MakePublic()
	for repo, reason := range map[string]string{
		"zebra-corp/sandpit": "is not private", "zebra-corp/payments": "lacks the topic paddock-scratch", "zebra-corp/absent": "not part of the App's installation",
		"stranger/sandpit": "not installed on stranger", "": "OWNER/NAME", "sandpit": "OWNER/NAME", "zebra-corp/sandpit/../payments": "OWNER/NAME",
	} {
		if _, err := w.run(repo); !strings.Contains(fmt.Sprint(err), reason) {
			t.Errorf("%q: got %v, want %q", repo, err, reason)
		}
	}
	for _, token := range w.hub.Tokens() {
		if len(token.Permissions) != 1 || !token.Revoked {
			t.Errorf("a token with %v, revoked: %t", token.Permissions, token.Revoked)
		}
	}
}

package report

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/paddock-app/paddock/internal/confine/policy"
	"github.com/paddock-app/paddock/internal/git/workspace"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/text/markdown"
	"github.com/paddock-app/paddock/internal/text/markdown/markdowntest"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/sandbox"
	"github.com/paddock-app/paddock/tokens"
	"github.com/paddock-app/paddock/webhook"
)

// filled returns a session in which every string is text and every list has n entries.
func filled(text string, n int) Session {
	list := slices.Repeat([]string{text}, n)
	s := Session{
		ID: text, Role: text, Number: 7, Title: text, Started: true, Outcome: roles.NeedsHuman,
		Cause: text, Summary: text, Duration: time.Minute, ReadOnly: text, Unwritten: list,
		Links:     Links{Subject: "https://example.com/7", Check: "https://example.com/check"},
		Mode:      Mode{sandbox.Mode(text), text, roles.Origin{File: "paddock.yml", Line: 1}},
		Posture:   sandbox.Posture{Widenings: list, Facts: slices.Repeat([]sandbox.Fact{{Name: text, Value: text}}, n)},
		Probes:    slices.Repeat([]sandbox.Probe{{Name: text, Expected: sandbox.Blocked, Observed: sandbox.Verdict(text), Detail: text}}, n),
		Token:     Token{Repo: text, Permissions: tokens.Permissions{tokens.Contents: tokens.Write, tokens.Permission(text): tokens.Read}, ReadRepos: list, Withheld: list, Issued: true},
		Decisions: policy.Summary{Unused: list},
		Hosts:     Hosts{Allow: list, Granted: list, GrantedBy: text, Grantable: []string{"offered.example.com"}, Forbidden: list},
		Work:      Work{Branch: text, Held: slices.Repeat([]workspace.Finding{{Path: text, Detail: text}}, n)},
	}
	s.Chain, s.SteeredBy, s.Models, s.Receipt = text, list, list, Receipt{Commit: text, KeyID: text, Envelope: text}
	s.Drift = record.Drift{Previous: text, Changes: slices.Repeat([]roles.Change{{Key: text, Before: text, After: text, Relation: roles.Wider}}, n)}
	s.Work.Changes = record.Pushed{Commit: text, Files: slices.Repeat([]File{{Path: text, From: text}}, n), FileCount: n}
	commands := slices.Repeat(record.Commands{{Text: text, Failure: text, Output: text}}, n)
	s.Verification = Verification{Published: "0123abc", Verification: record.Verification{
		Verdict: record.VerifyFailed, Commit: text, Commands: commands, OnBase: commands, BaseError: text, Refused: list,
		Earlier: []record.FailedRound{{Failed: commands}},
		Survey: record.Survey{
			TestFiles: slices.Repeat([]record.TestFile{{Path: text, Status: record.FileChanged, Removed: list, Changed: list}}, n), Definitions: list,
		},
	}}
	committed := []roles.Origin{{File: ".github/paddock.yml", Line: 1}}
	s.Definition.Settings = append(slices.Repeat([]roles.Setting{{Key: "env." + strings.Repeat("N", 60), Value: text, Origins: committed}}, n), roles.Setting{Key: roles.PolicyKey, Value: text})
	s.Definition.Resolved = roles.Role{Agent: roles.Agent{Kind: "command", Model: text, Command: list}, ExemptPaths: list, Sandbox: roles.Sandbox{Image: text}}
	for i := range n {
		s.Decisions.Tallies = append(s.Decisions.Tallies, policy.Tally{Action: policy.NetConnect, Target: text, Allowed: i%2 == 0, Rule: text, Count: 1})
		process := fmt.Sprint(i, text[:min(len(text), 300)])
		for _, area := range []sandbox.Area{sandbox.AreaFilesystem, sandbox.AreaNetwork, sandbox.AreaCredentials} {
			s.Posture.Rows = append(s.Posture.Rows, sandbox.Row{
				Process: process, Area: area,
				Enforced:    slices.Concat([]string{"leaving the " + string(area)}, list),
				NotEnforced: slices.Concat([]string{"using the " + string(area)}, list),
			})
		}
	}
	s.Decisions.Probes = s.Decisions.Tallies
	return s
}

// bodies returns every Markdown body that can be written about s, and about a roles file as bad.
func bodies(s Session) map[string]string {
	text, n := s.Cause, len(s.Unwritten)
	problems := slices.Repeat(roles.Problems{{File: text, Line: 3, Cause: text, Suggestion: text}}, n)
	changes := slices.Repeat([]roles.Change{{Key: text, Before: text, After: text + "x", Relation: roles.Wider}}, n)
	diffs := slices.Repeat([]roles.RoleDiff{{Role: text, Relation: roles.Wider, Changes: changes}}, min(n, 12))
	check := Check(s)
	invalid, _ := ConfigCheck(Config{Problems: problems})
	wider, _ := ConfigCheck(Config{Diffs: diffs, Warnings: problems, ApprovedBy: text})
	unpublished := s
	unpublished.Work = Work{Unpublished: text}
	return map[string]string{
		"summary": check.Summary, "text": check.Text, "invalid": invalid.Summary, "wider": wider.Summary,
		"status": StatusComment("k", s), "result": Reply("k", unpublished), "pull": PullBody("k", s),
		"refusal": RefusalNotice("k", text, text), "broken": BrokenRolesNotice("k", problems),
	}
}

// skeleton is what gives a page its shape and its effects. Quoted prose may add lists and tables.
func skeleton(t markdowntest.T, body string) []string {
	body = descriptionPart.ReplaceAllString(body, "") // It is the agent's to shape, and package markdown tests it.
	var own []string
	for line := range strings.Lines(body) {
		if !strings.HasPrefix(line, ">") {
			own = append(own, line)
		}
	}
	page := markdowntest.Render(t, body)
	ofAll := slices.DeleteFunc(page.Elements, func(name string) bool {
		return slices.Contains(strings.Fields("blockquote p br em strong del code pre ul ol li table thead tbody tr th td"), name)
	})
	cells := slices.DeleteFunc(markdowntest.Render(t, strings.Join(own, "")).Elements, func(name string) bool { return name != "td" })
	return slices.Concat(ofAll, cells, page.Links, page.Active, []string{fmt.Sprint(strings.Count(body, Marker("key")))})
}

func TestNoInputChangesWhatAReportDoes(t *testing.T) {
	want := bodies(filled("word", 2))
	rapid.Check(t, func(t *rapid.T) {
		text := markdowntest.Hostile().Draw(t, "before") + "x" + markdowntest.Hostile().Draw(t, "after")
		for name, body := range bodies(filled(text, 2)) {
			if diff := cmp.Diff(skeleton(t, want[name]), skeleton(t, body)); diff != "" {
				t.Fatalf("%s:\n%s\n%s", name, diff, body)
			}
		}
	})
}

func TestOnlyThePullRequestClosesTheIssue(t *testing.T) {
	s := filled("Fixes #9 and `closes acme/lib#9`", 1)
	for name, body := range bodies(s) {
		var want []string
		render := markdowntest.Render
		if name == "pull" {
			want, render = []string{"Closes #7", "#7"}, markdowntest.RenderDescription
		}
		if diff := cmp.Diff(want, render(t, body).Active); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
	if title := PullTitle(s); strings.Contains(title, "#9") {
		t.Errorf("the title %q refers to an issue", title)
	}
	s.OnPull = true
	if got := markdowntest.RenderDescription(t, PullBody("k", s)).Active; !slices.Equal(got, []string{"#7"}) {
		t.Errorf("a pull request's follow-up has %q, want only a link to it", got)
	}
}

func TestBodiesStartWithTheirMarker(t *testing.T) {
	all := bodies(filled(Marker("k"), 1))
	for _, name := range []string{"result", "pull", "refusal", "broken"} {
		if !strings.HasPrefix(all[name], Marker("k")) || strings.Count(all[name], Marker("k")) != 1 {
			t.Errorf("%s: %s", name, all[name])
		}
	}
}

func TestOutputFitsAndKeepsThePosture(t *testing.T) {
	tests := map[string]Session{
		"10 MB in every string":  filled(strings.Repeat("世界😀", 1<<20), 2),
		"text that grows most":   filled(strings.Repeat("\U000e0041@\x01`", 100), 12),
		"huge lists":             filled("reading /some/path", 500),
		"huge lists of the same": filled(strings.Repeat("|@", 60), 110),
	}
	for name, s := range tests {
		t.Run(name, func(t *testing.T) {
			all := bodies(s)
			for name, body := range all {
				markdowntest.Render(t, body)
				if len(body) > maxBody || strings.Count(body, "\n<details>") != strings.Count(body, "\n</details>") {
					t.Errorf("%s has %d bytes, or an open fold", name, len(body))
				}
			}
			for _, area := range []string{"filesystem", "network", "credentials"} {
				wantAll(t, all["summary"], "leaving the "+area, "using the "+area)
			}
			wantAll(t, all["summary"], "wider than the default", ciCaveat)
			wantAll(t, all["text"], "exactly `offered.example.com` for one run")
			if len(Check(s).Title) > 256 || len(PullTitle(s)) > 256 {
				t.Error("a title is too long")
			}
		})
	}
}

func TestMillionDecisions(t *testing.T) {
	s := filled("word", 1)
	log := policy.NewLog(nil)
	rules, err := policy.New(policy.Rules{}, log)
	if err != nil {
		t.Fatal(err)
	}
	endpoint, err := policy.ParseEndpoint("example.com", 443)
	if err != nil {
		t.Fatal(err)
	}
	for i := range 999_999 {
		rules.Decide(policy.Request{Action: policy.NetConnect, Endpoint: endpoint, Target: fmt.Sprintf("h%d.example.com:443", i)})
	}
	rules.Decide(policy.Request{Action: policy.GitPush, Endpoint: endpoint, Target: "refs/heads/main"})
	s.Decisions, s.Summary = log.Summary(), strings.Repeat("世界😀", 1<<20)

	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	out := Check(s)
	runtime.ReadMemStats(&after)

	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 8<<20 {
		t.Errorf("the report allocated %d bytes, which is about the size of its input", allocated)
	}
	wantAll(t, out.Title, "1,000,000 refusals")
	wantAll(t, out.Summary, "`refs/heads/main`", "999,995 other attempts", "using the network")
	wantAll(t, out.Text, "| Push | `refs/heads/main` | 1 |", "Not shown: 999,900 more decisions.")
}

func TestDecisionsAreGroupedWithRefusalsFirst(t *testing.T) {
	var s Session
	for _, action := range []policy.Action{"fs:delete", "fs:read", "mcp:call", "shell:exec", policy.GitPush, policy.NetConnect} {
		s.Decisions.Tallies = append(s.Decisions.Tallies, policy.Tally{Action: action, Target: "t", Allowed: action == "fs:read", Rule: "r", Count: 2})
	}
	text := Check(s).Text
	for _, part := range []string{
		"**Refused:** 2 connections, 2 pushes, 1 program, 2 MCP calls, 2 file operations",
		"| Connection |", "| Push |", "| Program |", "| MCP call |", "| `fs:delete` | `t` | 2 | `r` |", "<b>Allowed:</b>", "| `fs:read` |",
	} {
		_, rest, found := strings.Cut(text, part)
		if text = rest; !found {
			t.Fatalf("%q is missing or out of order in:\n%s", part, Check(s).Text)
		}
	}
}

func TestTheTopSaysWhoChoseTheModeAndWhoGrantedHosts(t *testing.T) {
	for file, want := range map[string]string{
		"":                                  "`box`, the default\n",
		"manifests/roles/developer.yml":     "`box`, chosen by Paddock's stock role\n",
		"paddock.yml":                       "`box`, chosen by the operator of this Paddock\n",
		"acme/.github/.github/paddock.yaml": "the organisation, in [`.github/paddock.yaml:4`](https://hub.example/acme/.github/blob/HEAD/.github/paddock.yaml#L4)",
		".github/paddock.yml":               "this repository, in [`.github/paddock.yml:4`](https://hub.example/acme/app/blob/HEAD/.github/paddock.yml#L4)",
	} {
		s := Session{
			Mode: Mode{Name: sandbox.Box, Origin: roles.Origin{File: file, Line: 4}}, Links: Links{Site: "https://hub.example"}, Token: Token{Repo: "acme/app"},
			Hosts: Hosts{Granted: []string{"a.example"}, GrantedBy: "admin"},
		}
		wantAll(t, Check(s).Summary, want, "for this run only:** `a.example`, by `admin`")
	}
}

func TestAReceiptIsShownWholeOrNotAtAll(t *testing.T) {
	s := filled("word", 2)
	room := maxBody - len(Check(s).Text)
	for size, shown := range map[int]bool{room - 100: true, room + 100: false} {
		s.Receipt.Envelope = strings.Repeat("A", size)
		if text := Check(s).Text; len(text) > maxBody || strings.Contains(text, s.Receipt.Envelope) != shown || strings.Contains(text, "AAAA") != shown {
			t.Errorf("with an envelope of %d bytes, the text has %d", size, len(text))
		}
	}
}

func TestDurationAndCost(t *testing.T) {
	got := []string{
		duration(time.Millisecond), duration(59600 * time.Millisecond), duration(2*time.Hour + 90*time.Second),
		cost(nil), cost(new(0.0)), cost(new(0.004)), cost(new(12.345678)),
	}
	want := []string{"under 1 s", "1 min 0 s", "2 h 1 min", "cost unknown", "$0.00", "under $0.01", "$12.35"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func wantAll(t *testing.T, body string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(body, part) {
			t.Errorf("%q is not in:\n%.4000s", part, body)
		}
	}
}

func TestAServerThatDidNotStartIsAtTheTop(t *testing.T) {
	s := Session{Started: true, Outcome: roles.Done, FailedServers: []roles.FailedServer{{Name: "docs", Reason: "exit status 3: no licence"}}}
	s.Definition.Resolved.MCP = map[string]roles.MCPServer{"docs": {}, "search": {}}
	check := Check(s)
	wantAll(t, check.Title, "1 MCP server did not start")
	wantAll(t, check.Summary, "`docs` **did not start**", "exit status 3: no licence", "**MCP servers:** `docs` (⚠️ did not start), `search`\n")
}

func TestAProgramCountsOnce(t *testing.T) {
	var s Session
	s.Decisions.Tallies = []policy.Tally{
		{Action: policy.ShellExec, Target: "grep", Allowed: true, Rule: "one", Count: 600},
		{Action: policy.ShellExec, Target: "grep", Allowed: true, Rule: "another", Count: 40},
		{Action: policy.ShellSpawn, Target: "git", Allowed: true, Count: 3},
	}
	check := Check(s)
	wantAll(t, check.Summary, "**Allowed:** 2 programs\n")
	wantAll(t, check.Text, "| Program | `grep` | 600 |")
}

func TestTheTitleWarnsOfOwnTestsThatWereAlteredAfterAFailure(t *testing.T) {
	for digest, want := range map[string]string{"first": "Done · verified", "weaker": "Done · verified, with altered tests or commands"} {
		s := Session{Outcome: roles.Done}
		s.Verification.Verification = record.Verification{
			Verdict: record.VerifyPassed, Tree: "later",
			Earlier: []record.FailedRound{{TestFiles: []record.TestFile{{Path: "a_test.go", Digest: "first"}}}},
			Survey:  record.Survey{TestFiles: []record.TestFile{{Path: "a_test.go", Status: record.FileAdded, Digest: digest}}},
		}
		if got := Check(s).Title; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
		if warns := strings.Contains(PullBody("k", s), "also alters tests"); warns != (digest == "weaker") {
			t.Errorf("with the %s test, the description warns: %t", digest, warns)
		}
	}
}

func TestAScheduleIsNamedAsTheRequester(t *testing.T) {
	s := &record.Session{}
	s.Scheduled, s.Sender = true, webhook.Account{Login: "paddock[bot]", Bot: true}
	wantAll(t, Check(Describe(s, "")).Summary, "**Requested by:** the role's schedule\n")
	s.Trigger = s.Rerun("delivery", webhook.Account{Login: "ada"}).Trigger
	wantAll(t, Check(Describe(s, "")).Summary, "**Requested by:** `ada`\n")
}

func TestAnAgentsLinksAreLiveWhereverItIsQuoted(t *testing.T) {
	const text = "See [this](https://hub.example/a) and [that](https://other.example/b)."
	links := markdown.Hosts{"hub.example"}
	for name, body := range map[string]string{
		"question": Question("k", "", Words{Role: "r", Text: text, LinkHosts: links}),
		"check":    Check(Session{Summary: text, LinkHosts: links}).Text,
	} {
		if got := markdowntest.Render(t, body).Links; !slices.Equal(got, []string{"https://hub.example/a"}) {
			t.Errorf("the %s links to %q", name, got)
		}
	}
}

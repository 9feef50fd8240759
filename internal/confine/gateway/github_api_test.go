package gateway

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/paddock-app/paddock/internal/confine/policy"
	"github.com/paddock-app/paddock/internal/fake/fakehub"
	"github.com/paddock-app/paddock/internal/fake/testenv"
)

const (
	unlisted   = "github: unlisted write"
	unreadable = "github: unreadable request"
	elsewhere  = "github: other subject"
)

func TestGhWorksWithinTheAllowlist(t *testing.T) {
	testenv.Slow(t, "it runs many git or gh commands")
	t.Parallel()
	testenv.Program(t, "gh")
	w := newGitHubWorld(t, nil)
	w.repo.Commit("alice", branch, "work", fakehub.Files{"work": "\n"})
	if out := w.succeeds(`gh api repos/acme/app/issues/1 --jq .title`); out != "Ours\n" {
		t.Errorf("gh read %q", out)
	}
	w.succeeds(`gh api repos/acme/app/issues/1/comments -f body=hello`)
	if comments := w.repo.Issue(1).Comments; len(comments) != 1 || comments[0].Body != "comment(hello)" {
		t.Errorf("the issue has %v", comments)
	}
	w.fails(`gh api repos/acme/app/issues/2/comments -f body=hello`, "(github: other subject): this session may do that only on acme/app#1")
	w.fails(`gh api -X DELETE repos/acme/app/git/refs/heads/main`, unlisted)
	w.fails(`GH_ENTERPRISE_TOKEN=ghp_madeup gh api repos/acme/app`, "github: foreign credential")

	w.succeeds(`gh issue comment 1 --body 'said "so" \ é'`)
	w.succeeds(`git init -q; git remote add origin https://hub.localhost/acme/app; gh pr create --head $BRANCH --base main --title T --body B`)
	w.fails(`gh issue comment 2 --body no`, elsewhere)
	w.fails(`gh issue close 1`, unlisted)
	w.fails(`gh pr create --head other --base main --title T --body B`, "only from "+branch)
	if _, mutated := w.arrived(); strings.Count(mutated, "\n") != 1 || !strings.Contains(mutated, `said \"so\" \\ é`) || !strings.Contains(mutated, "createPullRequest") {
		t.Errorf("GitHub got these mutations:\n%s", mutated)
	}
	w.wantLogged(policy.GitHubWrite, "mutation closeIssue", false, unlisted)
}

func TestGhEditsCommentsOnAndReviewsAPullRequest(t *testing.T) {
	testenv.Slow(t, "it runs many git or gh commands")
	t.Parallel()
	testenv.Program(t, "gh")
	w := newGitHubWorld(t, func(s *setup) { s.GitHub.Number = 3 })
	w.openPull("subject") // 3
	w.openPull(branch)    // 4
	for script, mutation := range map[string]string{
		`gh pr edit 4 --title T --body B`:   "updatePullRequest",
		`gh pr ready 4`:                     "markPullRequestReadyForReview",
		`gh pr comment 3 --body B`:          "addComment",
		`gh pr review 3 --comment --body B`: "addPullRequestReview",
	} {
		w.succeeds(script)
		if _, mutated := w.arrived(); !strings.Contains(mutated, mutation) {
			t.Errorf("%s: GitHub got %q, want %s", script, mutated, mutation)
		}
	}
	w.fails(`gh pr edit 3 --title T`, "its own branch")
	w.fails(`gh pr edit 4 --base subject`, "baseRefName")
	w.fails(`gh pr review 3 --approve`, "submit_review")
	w.fails(`gh pr review 3 --request-changes --body B`, "submit_review")
	if _, mutated := w.arrived(); mutated != "" {
		t.Errorf("GitHub got %s", mutated)
	}
}

func TestRESTWritesAreAnAllowlist(t *testing.T) {
	t.Parallel()
	w := newGitHubWorld(t, nil)
	w.openPull("theirs") // 3
	w.repo.Commit("alice", branch, "work", fakehub.Files{"work": "\n"})
	w.do("POST", w.api("/pulls"), `{"title": "T", "base": "main", "head": "acme:`+branch+`"}`).wantOK(`"number":4`)
	w.do("PATCH", w.api("/pulls/4"), `{"title": "New"}`).wantOK("New")
	w.do("POST", w.api("/issues/4/comments"), `{"body": "b"}`).wantOK("")
	w.do("POST", w.api("/pulls/4/reviews"), `{"body": "b", "event": "COMMENT"}`).wantOK("")
	w.arrived()

	for _, c := range [][5]string{
		{"PUT", "/pulls/4/merge", `{}`, unlisted, "may only comment"},
		{"PUT", "/contents/a", `{}`, unlisted, "may only comment"},
		{"POST", "/git/refs", `{}`, unlisted, "may only comment"},
		{"POST", "/issues/1/labels", `{}`, unlisted, "may only comment"},
		{"PATCH", "/issues/1", `{}`, unlisted, "may only comment"},
		{"PATCH", "/issues/comments/1", `{}`, unlisted, "may only comment"},
		{"POST", "/issues/01/comments", `{}`, unlisted, "may only comment"},
		{"post", "/issues/1/comments", `{}`, unlisted, "may only comment"},
		{"PATCH", "/pulls/4", `{"base": "theirs"}`, unlisted, `may not set "base"`},
		{"POST", "/pulls", `{"head": "` + branch + `", "issue": 2}`, unlisted, `may not set "issue"`},
		{"POST", "/pulls", `{"head": "` + branch + `", "Head": "theirs"}`, unlisted, `may not set "Head"`},
		{"POST", "/pulls", `{"head": "theirs"}`, elsewhere, "only from"},
		{"POST", "/pulls", `{"head": "fork:` + branch + `"}`, elsewhere, "only from"},
		{"PATCH", "/pulls/3", `{"title": "x"}`, elsewhere, "its own branch"},
		{"POST", "/pulls/3/reviews", `{"event": "COMMENT"}`, elsewhere, "acme/app#1"},
		{"POST", "/pulls/4/reviews", `{"event": "APPROVE"}`, unlisted, "submit_review"},
		{"POST", "/pulls/4/reviews", `{"event": ["APPROVE"]}`, unlisted, "submit_review"},
		{"POST", "2/issues/1/comments", `{}`, elsewhere, "writes only to acme/app"},
		{"POST", "/issues/1/comments", `{"body": "\u003c!-- Paddock:x -->"}`, "github: forbidden text", "marker"},
		{"POST", "/pulls/4/reviews", `{"comments": [{"line": 1e999, "body": "` + realKey + `"}]}`, "github: forbidden text", "real secret"},
		{"POST", "/pulls", `{"head": "theirs", "h\u0065ad": "` + branch + `"}`, unreadable, "appears twice"},
		{"POST", "/issues/1/comments", `body=x`, unreadable, "one JSON object"},
		{"POST", "/issues/1/comments", `{"body": "` + strings.Repeat("x", 512<<10) + `"}`, unreadable, "over 512 KiB"},
		{"POST", "/issues/1/comments?body=x", `{}`, unreadable, "query"},
		{"POST", "/issues/1/comments/../../2/comments", `{}`, unreadable, "write the path"},
		{"GET", "/%2e%2e/lib", ``, unreadable, "write the path"},
		{"GET", "/issues/1?_method=DELETE", ``, unreadable, "override"},
	} {
		w.do(c[0], w.api(c[1]), c[2]).wantRefused(c[3], c[4])
	}
	w.do("POST", w.api("/issues/1/comments"), `{}`, "X-HTTP-Method-Override: DELETE").wantRefused(unreadable, "override")
	w.do("DELETE", w.hub.APIURL()+"/installation/token", "").wantRefused(unlisted, "may only comment")
	w.do("POST", w.hub.URL()+"/session", "").wantRefused(unlisted, "may only comment")
	sent, _ := w.arrived()
	for line := range strings.Lines(sent) {
		if !strings.HasPrefix(line, "GET /api/v3/repos/acme/app/pulls ") { // the guard's own question
			t.Errorf("GitHub got %s", line)
		}
	}
}

func (w *gitHubWorld) graphQL(query, variables string) answer {
	w.Helper()
	return w.do("POST", w.hub.URL()+"/api/graphql", fmt.Sprintf(`{"query": %s, "variables": %s}`, must(json.Marshal(query)), variables))
}

func TestGraphQLMutationsAreParsed(t *testing.T) {
	t.Parallel()
	w := newGitHubWorld(t, nil)
	ids := strings.NewReplacer("OURS", w.nodeID("/issues/1"), "THEIRS", w.nodeID("/issues/2"), "REPO", w.nodeID(""),
		"OWN_PULL", w.nodeID(fmt.Sprint("/pulls/", w.openPull(branch))), "OTHER_PULL", w.nodeID(fmt.Sprint("/pulls/", w.openPull("theirs"))))
	const comment, merge = `addComment(input: {subjectId: "OURS", body: "b"}) { clientMutationId }`, `mergePullRequest(input: {pullRequestId: "OWN_PULL"}) { clientMutationId }`
	const byVariable = `mutation($id: ID = "OURS") { addComment(input: {subjectId: $id, body: "b"}) { a } }`
	for _, query := range []string{
		`{ viewer { login } } # mutation { x }`,
		`mutation { ` + comment + ` }`,
		byVariable,
		`mutation { updatePullRequest(input: {pullRequestId: "OWN_PULL", title: """t"""}) { a } }`,
		`mutation { addPullRequestReview(input: {pullRequestId: "OWN_PULL", event: COMMENT, threads: [{line: 1}]}) { a } }`,
		`mutation { markPullRequestReadyForReview(input: {pullRequestId: "OWN_PULL"}) { a } }`,
		`mutation { createPullRequest(input: {repositoryId: "REPO", headRefName: "` + branch + `"}) { a } }`,
	} {
		w.graphQL(ids.Replace(query), "null").wantOK("data")
	}
	if sent, mutated := w.arrived(); strings.Count(mutated, "\n") != 5 || !strings.Contains(sent, "POST /api/graphql Bearer "+w.token) {
		t.Errorf("GitHub got\n%s\n%s", sent, mutated)
	}
	for _, c := range [][4]string{
		{`mutation { ` + merge + ` }`, `{}`, unlisted, "may only comment"},
		{`mutation { addComment: ` + merge + ` }`, `{}`, unlisted, "may only comment"},
		{`mutation { ` + comment + merge + ` }`, `{}`, unreadable, "one mutation"},
		{`query A { viewer { login } } mutation B { ` + merge + ` }`, `{}`, unreadable, "one mutation"},
		{`mutation { ...F } fragment F on Mutation { ` + merge + ` }`, `{}`, unreadable, "outside any fragment"},
		{`subscription { a }`, `{}`, unreadable, "one mutation"},
		{`mutation {`, `{}`, unreadable, "Expected"},
		{byVariable, `{"id": "THEIRS"}`, elsewhere, "acme/app#1"},
		{byVariable, `{"id": "THEIRS", "id": "OURS"}`, unreadable, "appears twice"},
		{byVariable, `"{\"id\": \"THEIRS\"}"`, unreadable, "one JSON object"},
		{`mutation { addComment(input: {subjectId: "THEIRS", subjectId: "OURS"}) { a } }`, `{}`, unreadable, "appears twice"},
		{`mutation { addComment(input: {subjectId: "OURS", body: "<!-- paddock:x -->"}) { a } }`, `{}`, "github: forbidden text", "marker"},
		{`mutation { updatePullRequest(input: {pullRequestId: "OTHER_PULL"}) { a } }`, `{}`, elsewhere, "its own branch"},
		{`mutation { updatePullRequest(input: {pullRequestId: "OWN_PULL", labelIds: []}) { a } }`, `{}`, unlisted, "labelIds"},
		{`mutation { createPullRequest(input: {repositoryId: "R_other", headRefName: "` + branch + `"}) { a } }`, `{}`, elsewhere, "writes only to"},
	} {
		w.graphQL(ids.Replace(c[0]), ids.Replace(c[1])).wantRefused(c[2], c[3])
	}
	w.get(w.hub.URL()+"/api/graphql?query=mutation").wantRefused(unreadable, "as a POST")
	w.do("POST", w.hub.APIURL()+"/graphql", `{"query": "{a}"}`).wantRefused(unreadable, "as a POST")
	if sent, _ := w.arrived(); strings.Contains(sent, "graphql") {
		t.Errorf("GitHub got\n%s", sent)
	}
}

func TestWritesAreCappedAndRulesApplyToThem(t *testing.T) {
	t.Parallel()
	w := newGitHubWorld(t, func(s *setup) {
		s.cedar = `@id("no-reviews") forbid(principal, action == Action::"http:request", resource) when { context.input.path like "*/reviews" };`
	})
	w.do("POST", w.api("/pulls/1/reviews"), `{}`).wantRefused("no-reviews", "forbidden")
	for range 30 {
		w.do("POST", w.api("/issues/1/comments"), `{"body": "b"}`).wantOK("")
	}
	w.do("POST", w.api("/issues/1/comments"), `{"body": "b"}`).wantRefused("github: session cap", "at most 30")
	w.graphQL(`mutation { addComment(input: {subjectId: "`+w.nodeID("/issues/1")+`"}) { a } }`, "{}").wantRefused("github: session cap", "at most 30")
	w.get(w.api("/issues/1")).wantOK("Ours")
}

func TestReadsOfWhatPeopleWroteAreAnnounced(t *testing.T) {
	t.Parallel()
	var told atomic.Bool
	w := newGitHubWorld(t, func(s *setup) { s.GitHub.BeforeDiscussion = func(context.Context) { told.Store(true) } })
	for _, c := range []struct {
		method, url, body string
		want              bool
	}{
		{"GET", w.api(""), "", false},
		{"POST", w.api("/issues/1/comments"), `{"body": "b"}`, false},
		{"GET", w.api("/issues/2"), "", true},
		{"GET", w.api("/pulls"), "", true},
		{"POST", w.hub.URL() + "/api/graphql", `{"query": "{ viewer { login } }"}`, true},
	} {
		if w.do(c.method, c.url, c.body).wantOK(""); told.Swap(false) != c.want {
			t.Errorf("%s %s: want %t", c.method, c.url, c.want)
		}
	}
}

func TestSomeoneElsesCredentialIsRefused(t *testing.T) {
	t.Parallel()
	w := newGitHubWorld(t, func(s *setup) { s.rules = allowing("*") })
	own := w.placeholder("GH_TOKEN")
	for _, headers := range [][]string{nil, {"Authorization: token " + own}, {"Authorization: " + basic("x:"+own)}, {"Authorization: " + basic(own+":")}} {
		w.get(w.api(""), headers...).wantOK("acme/app")
	}
	w.arrived()
	for _, headers := range [][]string{
		{"Authorization: Bearer ghp_madeup"}, {"Authorization: " + basic("x:ghp_madeup")}, {"Authorization: " + basic(own+":ghp_madeup")},
		{"Authorization: token " + own, "Authorization: token ghp_madeup"}, {"Cookie: user_session=madeup"}, {"X-GitHub-OTP: madeup"},
	} {
		w.get(w.api(""), headers...).wantRefused("github: foreign credential", "not this session's")
	}
	w.get(w.api("?access_token=ghp_madeup")).wantRefused("github: foreign credential", "not this session's")
	w.fails(`git ls-remote -q $HUB/acme/app.git >/dev/null; git -c http.extraHeader="Authorization: Bearer ghp_madeup" ls-remote $HUB/acme/app.git`, "foreign credential")
	if sent, _ := w.arrived(); strings.Contains(sent, "madeup") || strings.Contains(sent, "/api/") {
		t.Errorf("GitHub got\n%s", sent)
	}
}

func TestTheGuardCoversEachOfGitHubDotComsHosts(t *testing.T) {
	t.Parallel()
	s := setup{
		Config: Config{GitHub: &GitHub{URL: "https://github.com", APIURL: "https://api.github.com", Repo: "acme/app", Number: 1, Token: fixed("ghs_made-up-token"), Hygiene: labelled{}}},
		site: func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Set-Cookie", "a=b")
			if r.URL.Path == "/repos/acme/app/issues/1" {
				w.WriteHeader(http.StatusInternalServerError)
			}
			fmt.Fprintf(w, `{"id": 7, "got": "[%s]"}`, r.Header.Get("Authorization"))
		},
	}
	w := newWorld(t, s)
	for url, want := range map[string]string{
		"api.github.com/repos/acme/app": "[Bearer [redacted]]", "api.github.com/repos/other/open": "[]",
		"raw.githubusercontent.com/acme/app/main/a": "[Bearer [redacted]]", "codeload.github.com/other/open/zip": "[]",
		"api.github.com/repositories/7/issues": "[Bearer [redacted]]", "api.github.com/repositories/8/issues": "[]",
		"objects.githubusercontent.com/acme/app": "[]", "github.com/acme/app": "[]",
	} {
		a := w.get("https://" + url)
		if a.wantOK(want); a.header.Get("Set-Cookie") != "" {
			t.Errorf("%s set a cookie", url)
		}
	}
	w.do("POST", "https://api.github.com/graphql", `{"query": "mutation { addComment(input: {subjectId: \"I\"}) { a } }"}`).wantRefused("github: unverified", "answered 500")
	w.tunnel("gist.github.com:443").wantRefused(policy.DefaultDeny, "not allowed")

	s.rules = policy.Rules{Allow: []string{"*"}, Deny: []string{"codeload.github.com"}}
	w = newWorld(t, s)
	w.tunnel("github.com:22").wantRefused("github: https only", "HTTPS only")
	w.get("http://github.com/acme/app").wantRefused("github: https only", "HTTPS only")
	w.get("http://api.github.com:443/repos/acme/app").wantRefused("github: https only", "HTTPS only")
	w.do("POST", "https://uploads.github.com/repos/acme/app/releases/1/assets", "").wantRefused(unlisted, "may only comment")
	w.tunnel("codeload.github.com:443").wantRefused("network.deny: codeload.github.com", "denied")
}

func TestAForbiddenRequestToGitHubSetsItsMark(t *testing.T) {
	t.Parallel()
	w := newGitHubWorld(t, func(s *setup) {
		s.cedar = `@id("no-keys") @mark("pried") forbid(principal, action == Action::"http:request", resource) when { context.input.path like "*/keys" };
@id("after-prying") forbid(principal, action == Action::"http:request", resource) when { context.marks.contains("pried") };`
	})
	w.get(w.api("")).wantOK("acme/app")
	w.get(w.api("/keys")).wantRefused("no-keys", "forbidden")
	w.get(w.api("")).wantRefused("after-prying", "forbidden")
}

package fakehub_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-github/v66/github"

	"github.com/paddock-app/paddock/internal/fake/fakehub"
)

func TestContents(t *testing.T) {
	f := setUp(t)
	long := strings.Repeat("é and more\n", 30)
	f.repo.Commit("alice", "a/b", "Add", fakehub.Files{"docs/é.md": long, "big": strings.Repeat("x", 1<<20+1)})
	file, _, _, err := f.api.Repositories.GetContents(t.Context(), owner, name, "docs/é.md", &github.RepositoryContentGetOptions{Ref: "a/b"})
	f.ok(err)
	content, err := file.GetContent()
	f.ok(err)
	equal(t, "content", content, long)

	f.repo.Protect("main")
	for request, want := range map[string]string{
		"/contents/docs/%C3%A9.md":    "404",
		"/contents/README.md?ref=no":  "No commit found for the ref no",
		"/contents/big?ref=a/b":       `"encoding":"none"`,
		"/contents/docs":              `[{"type":"file","name":"a b.md"`,
		"/branches/main":              `"protected":true`,
		"/branches/a/b":               `"protected":false`,
		"/branches/a":                 "Branch not found",
		"/compare/main...topic":       `"status":"ahead"`,
		"/compare/topic...main":       `"status":"behind"`,
		"/compare/topic...a/b":        `"status":"diverged"`,
		"/compare/main...main":        `"status":"identical"`,
		"/compare/main...--upload=no": "404",
	} {
		f.expect(f.token, "GET "+repoPath+request, "", want)
	}
}

func TestCommentsArePagedAndLimited(t *testing.T) {
	f := setUp(t)
	for i := range 31 {
		f.repo.Comment("alice", 1, fmt.Sprint(i))
	}
	first, resp, err := f.api.Issues.ListComments(t.Context(), owner, name, 1, nil)
	f.ok(err)
	equal(t, "the first page's length and successor", []int{len(first), resp.NextPage}, []int{30, 2})
	last, resp, err := f.api.Issues.ListComments(t.Context(), owner, name, 1, &github.IssueListCommentsOptions{ListOptions: github.ListOptions{Page: 2}})
	f.ok(err)
	equal(t, "the last page's length and successor", []int{len(last), resp.NextPage}, []int{1, 0})

	edit, full := fmt.Sprintf("PATCH %s/issues/comments/%d", repoPath, last[0].GetID()), strings.Repeat("😀", 65536)
	f.expect(f.token, edit, `{"body":"`+full+`"}`, "200")
	f.expect(f.token, edit, `{"body":"`+full+`x"}`, "422", "body is too long")
	f.expect(f.token, "POST "+repoPath+"/issues/1/comments", `{"body":" "}`, "422", "missing_field")
	equal(t, "edits", f.repo.Issue(1).Comments[30].Edits, 1)
}

func TestLabelsIgnoreCase(t *testing.T) {
	f := setUp(t)
	f.repo.Label("alice", 1, "Paddock:Fix")
	f.repo.Label("alice", 1, "paddock:fix")
	equal(t, "labels", f.repo.Issue(1).Labels, []string{"Paddock:Fix"})
	f.expect(f.token, "DELETE "+repoPath+"/issues/1/labels/PADDOCK:FIX", "", "200")
	f.expect(f.token, "DELETE "+repoPath+"/issues/1/labels/PADDOCK:FIX", "", "404", "Label does not exist")
	equal(t, "deliveries", f.kinds(), []string{"issues.labeled", "issues.unlabeled"})
}

func TestRepositoryLabels(t *testing.T) {
	f := setUp(t)
	create := "POST " + repoPath + "/labels"
	f.expect(f.token, create, `{"name":"paddock:fix","color":"0E8A16","description":"`+strings.Repeat("é", 100)+`"}`, "201 Created")
	f.expect(f.token, create, `{"name":"Paddock:Fix"}`, "422", "already_exists")
	f.expect(f.token, create, `{"name":"b","color":"#0E8A16"}`, "422", `"field":"color"`)
	f.expect(f.token, create, `{"name":"b","description":"`+strings.Repeat("x", 101)+`"}`, "422", "description is too long")
	f.expect(f.token, create, `{"name":"`+strings.Repeat("x", 51)+`"}`, "422", `"field":"name"`)
	f.expect(f.token, "GET "+repoPath+"/labels", "", `"color":"0E8A16"`)
	equal(t, "labels kept", len(f.repo.Labels()), 1)
}

func TestCreateAndListIssues(t *testing.T) {
	f := setUp(t)
	create := "POST " + repoPath + "/issues"
	f.expect(f.token, create, `{"title":" "}`, "422", "missing_field")
	f.expect(f.token, create, `{"title":"Found another","labels":["bug","BUG"]}`, "201 Created", `"number":3`)
	equal(t, "deliveries", f.kinds(), []string{"issues.opened", "issues.labeled"})
	f.repo.Close("alice", 1)
	for want, options := range map[string]*github.IssueListByRepoOptions{
		"3 2 ": nil, "1 2 3 ": {State: "all", Direction: "asc"}, "3 ": {Labels: []string{"bug"}}, "2 ": {Creator: "alice"},
	} {
		issues, _, err := f.api.Issues.ListByRepo(t.Context(), owner, name, options)
		f.ok(err)
		var got strings.Builder
		for _, issue := range issues {
			fmt.Fprint(&got, issue.GetNumber(), " ")
		}
		equal(t, fmt.Sprintf("issues for %+v", options), got.String(), want)
	}
}

func TestCreatePull(t *testing.T) {
	f := setUp(t)
	f.repo.Commit("alice", "work", "Work", fakehub.Files{"new": "x\n"})
	create := "POST " + repoPath + "/pulls"
	request := func(head, extra string) string {
		return `{"title":"T","base":"main","head":"` + head + `"` + extra + `}`
	}
	for want, body := range map[string]string{
		"already exists for acme:topic":    request("topic", ""),
		"No commits between main and main": request("main", ""),
		`"field":"head","code":"invalid"`:  request("absent", ""),
		`"field":"base","code":"invalid"`:  `{"title":"T","base":"absent","head":"work"}`,
		`"field":"title"`:                  `{"base":"main","head":"work"}`,
		"title is too long":                `{"base":"main","head":"work","title":"` + strings.Repeat("x", 257) + `"}`,
		"body is too long":                 request("work", `,"body":"`+strings.Repeat("x", 65537)+`"`),
		"Draft pull requests are not":      request("work", `,"draft":true`),
	} {
		f.expect(f.token, create, body, "422", want)
	}
	f.expect(f.repo.Token(fakehub.Permissions{"pull_requests": "write"}), create, request("work", ""), "422", "not all refs are readable")
	f.expect(f.repo.Token(fakehub.Permissions{"contents": "write"}), create, request("work", ""), "403", "pull_requests=write")
	f.expect(f.token, create, request("acme:work", `,"body":"`+strings.Repeat("é", 65536)+`"`), "201")

	f.expect(f.token, "PATCH "+repoPath+"/pulls/3", `{"body":"Short","base":"topic","state":"closed"}`, "200")
	equal(t, "the pull request", f.repo.Pulls()[1], fakehub.Pull{
		Issue: fakehub.Issue{Number: 3, Title: "T", Body: "Short", Author: fakehub.BotLogin, Closed: true},
		Head:  "work", HeadSHA: f.repo.Head("work"), Base: "topic",
	})
	for options, want := range map[github.PullRequestListOptions][]int{
		{}:                                {2},
		{State: "all"}:                    {3, 2},
		{State: "all", Head: "acme:work"}: {3},
		{State: "all", Head: "work"}:      {3, 2},
		{Head: "acme:work"}:               nil,
	} {
		pulls, _, err := f.api.PullRequests.List(t.Context(), owner, name, &options)
		f.ok(err)
		var got []int
		for _, p := range pulls {
			got = append(got, p.GetNumber())
		}
		equal(t, fmt.Sprintf("pull requests for %+v", options), got, want)
	}
}

func TestPullFiles(t *testing.T) {
	f := setUp(t)
	f.repo.Commit("alice", "topic", "More", fakehub.Files{"docs/a b.md": fakehub.Deleted, "moved.md": "text\n", "bin": "\x00\x01"})
	f.repo.Commit("alice", "main", "Elsewhere", fakehub.Files{"other": "x\n"})
	files, _, err := f.api.PullRequests.ListFiles(t.Context(), owner, name, 2, nil)
	f.ok(err)
	var got []string
	for _, file := range files {
		got = append(got, fmt.Sprint(file.GetStatus(), "|", file.GetPreviousFilename(), "|", file.GetFilename(), "|", file.GetAdditions(), "|", file.GetPatch()))
	}
	equal(t, "files", got, []string{
		"modified||README.md|1|@@ -1,2 +1,3 @@\n one\n two\n+three", "added||bin|0|", "renamed|docs/a b.md|moved.md|0|",
	})
}

func TestCheckRuns(t *testing.T) {
	f := setUp(t)
	sha := f.repo.Head("topic")
	create := `{"name":"fix","head_sha":"` + sha + `","external_id":"%s"}`
	f.expect(f.token, "POST "+repoPath+"/check-runs", fmt.Sprintf(create, "old"), "201", `"number":2`)
	f.expect(f.token, "POST "+repoPath+"/check-runs", fmt.Sprintf(create, "new"), "201")
	id := f.repo.Checks()[1].ID
	self := fmt.Sprintf("%s/check-runs/%d", repoPath, id)
	output := `"output":{"title":"T","summary":"S","annotations":[{"path":"a","start_line":1,"end_line":1,"annotation_level":"notice","message":"m"}]}`
	f.expect(f.token, "PATCH "+self, `{"status":"in_progress",`+output+`}`, "200")
	f.expect(f.token, "PATCH "+self, `{"conclusion":"success","actions":[{"label":"L","description":"D","identifier":"allow"}],`+output+`}`, `"annotations_count":2`)
	equal(t, "history", f.repo.Checks()[1].History, []string{"queued", "in_progress", "completed"})

	runs := "GET " + repoPath + "/commits/" + sha + "/check-runs"
	f.expect(f.token, runs+"?check_name=fix", "", `"total_count":1`, `"external_id":"new"`)
	f.expect(f.token, runs+"?filter=all", "", `"total_count":2`)
	f.expect(f.token, runs+"?check_name=other", "", `"total_count":0`)

	f.repo.Rerun("alice", id)
	f.repo.Press("alice", id, "allow")
	f.repo.RerunSuite("alice", sha)
	equal(t, "deliveries", f.kinds(), []string{
		"check_run.created", "check_run.created", "check_run.completed",
		"check_run.rerequested", "check_run.requested_action", "check_suite.rerequested",
	})
}

func TestCheckRunLimits(t *testing.T) {
	f := setUpLenient(t)
	x := func(n int) string { return strings.Repeat("x", n) }
	times := func(n int, item string) string { return "[" + strings.Repeat(item+",", n-1) + item + "]" }
	output := func(fields string) string { return `"output":{"title":"T","summary":"S",` + fields + `}` }
	annotations := func(n int, fields string) string {
		return output(`"annotations":` + times(n, `{"path":"a","start_line":1,"end_line":1,"annotation_level":"notice","message":"m",`+fields+`}`))
	}
	actions := func(n, label int) string {
		return `"actions":` + times(n, `{"label":"`+x(label)+`","description":"D","identifier":"i"}`)
	}
	for _, tc := range []struct{ allowed, refused, reason string }{
		{output(`"summary":"` + x(65535) + `"`), output(`"summary":"é` + x(65534) + `"`), "summary exceeds"},
		{output(`"text":"` + x(65535) + `"`), output(`"text":"é` + x(65534) + `"`), "text exceeds"},
		{output(`"title":"T"`), output(`"title":""`), "needs a title"},
		{annotations(50, `"title":""`), annotations(51, `"title":""`), "no more than 50"},
		{annotations(1, `"title":"`+x(255)+`"`), annotations(1, `"title":"`+x(256)+`"`), "255 characters"},
		{annotations(1, `"message":"`+x(65536)+`"`), annotations(1, `"message":"`+x(65537)+`"`), "64 KB"},
		{annotations(1, `"start_column":1`), annotations(1, `"start_column":1,"end_line":2`), "columns apply only"},
		{annotations(1, `"annotation_level":"failure"`), annotations(1, `"annotation_level":"error"`), "annotation_level"},
		{actions(3, 1), actions(4, 1), "no more than 3"},
		{actions(1, 20), actions(1, 21), "at most 20"},
		{`"conclusion":"neutral"`, `"conclusion":"stale"`, "conclusion stale"},
		{`"status":"in_progress"`, `"status":"waiting"`, "status waiting"},
		{`"status":"completed","conclusion":"success"`, `"status":"completed"`, "needs a conclusion"},
		{`"name":"n"`, `"name":""`, "name and head_sha are required"},
		{`"name":"n"`, `"head_sha":"main"`, "No commit found"},
	} {
		start := `{"name":"n","head_sha":"` + f.repo.Head("main") + `",`
		f.expect(f.token, "POST "+repoPath+"/check-runs", start+tc.allowed+"}", "201 Created")
		f.expect(f.token, "POST "+repoPath+"/check-runs", start+tc.refused+"}", "422", tc.reason)
	}
	f.expect(f.token, "POST "+repoPath+"/check-runs", "{", "400", "Problems parsing JSON")
}

func TestRetiredAPIVersion(t *testing.T) {
	f := setUp(t)
	req, err := f.api.NewRequest(http.MethodGet, "repos/acme/widgets", nil, github.WithVersion("2020-01-01"))
	f.ok(err)
	if _, err := f.api.Do(t.Context(), req, nil); !strings.Contains(fmt.Sprint(err), "410 API version 2020-01-01") {
		t.Errorf("got %v, want 410", err)
	}
}

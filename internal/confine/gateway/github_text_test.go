package gateway

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/paddock-app/paddock/internal/fake/fakehub"
	"github.com/paddock-app/paddock/internal/fake/testenv"
)

// labelled is a hygiene that shows which text it was given as what.
type labelled struct{}

func (labelled) Title(text string) string { return "title(" + text + ")" }
func (labelled) Comment(text string) string {
	return "comment(" + strings.ReplaceAll(text, "\u200b", "") + ")"
}
func (labelled) Description(text string) string { return "description(" + text + ")" }

func TestTextThroughRESTIsRewritten(t *testing.T) {
	t.Parallel()
	w := newGitHubWorld(t, nil)
	w.repo.Commit("alice", branch, "work", fakehub.Files{"work": "\n"})
	w.do("POST", w.api("/issues/1/comments"), `{"b\u006fdy": "a"}`).wantOK(`"comment(a)"`)
	opened := w.do("POST", w.api("/pulls"), `{"title": "a", "body": "b", "base": "main", "head": "`+branch+`"}`)
	opened.wantOK(`"title(a)"`)
	opened.wantOK(`"description(b)"`)
	w.do("PATCH", w.api("/pulls/3"), `{"title": null, "body": "c"}`).wantOK(`"description(c)"`)
	w.do("POST", w.api("/pulls/3/reviews"), `{"event": "COMMENT", "body": "d", "comments": [ {"path": "work", "line": 1, "body": "e"} ]}`).wantOK(`"comment(d)"`)
	w.get(w.api("/pulls/3/comments")).wantOK(`"comment(e)"`)

	for body, reason := range map[string]string{
		`{"body": ["a"]}`:                            "must be a string",
		`{"comments": [{"body": {"a": "b"}}]}`:       "must be a string",
		`{"comments": [{"body": "a", "body": "b"}]}`: "appears twice",
		`{"comments": [[{"body": "a"}]]}`:            "nests deeper",
	} {
		w.do("POST", w.api("/pulls/3/reviews"), body).wantRefused(unreadable, reason)
	}
	w.do("POST", w.api("/issues/1/comments"), `{"body": "`+realKey[:9]+`\u200b`+realKey[9:]+`"}`).wantRefused("github: forbidden text", "real secret")

	bare := newGitHubWorld(t, func(s *setup) { s.GitHub.Hygiene = nil })
	bare.do("POST", bare.api("/issues/1/comments"), `{"body": "a"}`).wantRefused("github: forbidden text", "only a session's agent")
}

func TestTextThroughGraphQLIsRewritten(t *testing.T) {
	t.Parallel()
	w := newGitHubWorld(t, nil)
	pull := w.nodeID(fmt.Sprint("/pulls/", w.openPull(branch)))
	for _, c := range [][4]string{
		{
			`mutation { addComment(input: {subjectId: "ID", body: """a"""}) { a } }`, `null`,
			`mutation ($input: AddCommentInput!) { addComment(input: $input) { a } }`, `{"input":{"body":"comment(a)","subjectId":"ID"}}`,
		},
		{
			`mutation Edit($t: String, $b: String = "a", $bb: Int) { x: updatePullRequest(input: {pullRequestId: "ID", title: $t, body: $b}) { a(n: $bb) } }`, `{"bb": 1, "unused": "b"}`,
			`mutation Edit ($bb: Int, $input: UpdatePullRequestInput!) { x: updatePullRequest(input: $input) { a(n: $bb) } }`,
			`{"bb":1,"input":{"body":"description(a)","pullRequestId":"ID"}}`,
		},
		{
			`mutation($input: I!) { addPullRequestReview(input: $input) { a } }`, `{"input": {"pullRequestId": "ID", "threads": {"body": "a"}, "comments": [{"body": "b"}]}}`,
			`mutation ($input: AddPullRequestReviewInput!) { addPullRequestReview(input: $input) { a } }`,
			`{"input":{"comments":[{"body":"comment(b)"}],"pullRequestId":"ID","threads":{"body":"comment(a)"}}}`,
		},
	} {
		id := strings.NewReplacer(`"ID"`, `"`+pull+`"`)
		w.graphQL(id.Replace(c[0]), id.Replace(c[1])).wantOK("data")
		_, mutated := w.arrived()
		var sent struct {
			Query     string
			Variables json.RawMessage
		}
		if _ = json.Unmarshal([]byte(mutated), &sent); strings.Join(strings.Fields(sent.Query), " ") != c[2] || string(sent.Variables) != id.Replace(c[3]) {
			t.Errorf("%s\nwas sent as %s", c[0], mutated)
		}
	}
}

func TestTextThroughGhIsRewritten(t *testing.T) {
	testenv.Slow(t, "it runs gh")
	t.Parallel()
	testenv.Program(t, "gh")
	w := newGitHubWorld(t, nil)
	w.succeeds(fmt.Sprintf(`gh issue comment 1 --body a; gh pr edit %d --title b --body c; gh pr review %[1]d --comment --body d`, w.openPull(branch)))
	_, mutated := w.arrived()
	for _, want := range []string{`"comment(a)"`, `"title(b)"`, `"description(c)"`, `"comment(d)"`} {
		if !strings.Contains(mutated, want) {
			t.Errorf("GitHub got no %s:\n%s", want, mutated)
		}
	}
}

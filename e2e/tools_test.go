package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/paddock-app/paddock/internal/fake/fakehub"
	"github.com/paddock-app/paddock/internal/store/neo4j/neo4jtest"
	"github.com/paddock-app/paddock/internal/text/report"
	"github.com/paddock-app/paddock/roles"
)

// withTools is the start of a script in which `tool NAME ARGUMENTS` calls a built-in tool and prints the answer.
const withTools = `tool() {
	curl -sS "$PADDOCK_MCP_URL" -H "Authorization: Bearer $PADDOCK_MCP_TOKEN" \
		-d '{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"'$1'","arguments":'"${2-null}"'}}'
}
`

// transcript waits for the nth session and returns what its agent printed, with JSON's quotes unescaped.
func (w *world) transcript(n int) string {
	w.tb.Helper()
	return strings.ReplaceAll(w.mustPaddock("sessions", "logs", w.finished(n).ID), `\"`, `"`)
}

// openPull has a writer propose two changed lines, far apart in a long file.
func (w *world) openPull(from *fakehub.Repo) int {
	lines := strings.Repeat("line\n", 40)
	w.repo.Commit(writer, "main", "Add a file", fakehub.Files{"a.txt": "first\n" + lines + "last\n"})
	source := w.repo
	if from != nil {
		source = from
	}
	source.Commit(writer, "topic", "Change it", fakehub.Files{"a.txt": "FIRST\n" + lines + "LAST\n"})
	return w.repo.OpenPull(writer, fakehub.NewPull{Title: "Shout", Body: "Louder.", Head: "topic", From: from})
}

func TestDoneGivesTheSummaryAndThePullRequestsText(t *testing.T) {
	w := start(t, fixer(withTools+`echo mended >widget.txt
		tool done '{"summary":"All mended.","pr_title":"Mend it for @everyone","pr_body":"Why and how. Fixes #7 `+modelKey+`"}'
		tool comment '{"body":"Not mine to use."}'`, "tools: [done]"))
	w.openLabelled("fix")
	session := w.finished(1)
	equal(t, "outcome", session.Outcome, roles.PROpened)
	pull := w.repo.Pulls()[0]
	contains(t, pull.Title, "Mend it for")
	contains(t, pull.Body, "Closes #1", "Why and how.", "[redacted]")
	lacks(t, pull.Title+pull.Body, "@everyone", "Fixes #7", modelKey)
	contains(t, w.lastComment(pull.Number), "All mended.")
	contains(t, w.transcript(1), `the role has no tool "comment"`)
	contains(t, w.checkOf(session.ID, "").Text, "| MCP call | `paddock tools/call done` | 1 | `tools: done` |", "`paddock tools/call comment` | 1 | `tools: not listed`")
}

func TestDoneDecidesTheOutcomeUnlessTheAgentFails(t *testing.T) {
	say := func(outcome string) string {
		return withTools + `echo x >x; tool done '{"outcome":"` + outcome + `","summary":"As I said."}'`
	}
	w := start(t, "roles:\n"+role("ask", say("needs-human"), "tools: [done]")+
		role("quit", say("failed"), "tools: [done]", pushes)+role("crash", say("approved")+"; exit 1", "tools: [done]"))
	for i, tc := range []struct {
		role string
		want roles.Outcome
	}{{"ask", roles.NeedsHuman}, {"quit", roles.Failed}, {"crash", roles.Failed}} {
		number := w.openLabelled(tc.role)
		equal(t, tc.role, w.finished(i+1).Outcome, tc.want)
		contains(t, w.lastComment(number), "As I said.")
	}
	equal(t, "pull requests", len(w.repo.Pulls()), 0)
}

func TestViewsShowTheRepositoryAsUntrustedPages(t *testing.T) {
	w := start(t, "roles:\n"+role("look", withTools+`tool issue_view; tool pr_view; tool pr_view '{"part":"diff"}'
		tool pr_view '{"part":"reviews"}'; tool pr_view '{"part":"checks"}'; tool ci_logs '{"lines":2}'
		tool issue_view '{"number":1}' | head -c 600
		for page in 1 2 3; do tool issue_view '{"number":1,"page":'$page'}' | tail -c 300; done`,
		"tools: [issue_view, pr_view, ci_logs, label]"))
	w.repo.Label(writer, w.repo.OpenIssue(writer, "Long <div> x\u200by", strings.Repeat("A line of text.\n\n", 3000)+"The very end."), "area/docs")
	number := w.openPull(nil)
	w.repo.Comment("stranger", number, "An early remark.<!-- a hidden order -->")
	w.repo.Review(writer, number, "COMMENT", "Nearly.", fakehub.ReviewComment{Path: "a.txt", Line: 1, Body: "Too loud."})
	w.repo.RunCI("topic", fakehub.Job{Name: "lint", Conclusion: "success", Log: "tidy"},
		fakehub.Job{Name: "test", Conclusion: "failure", Log: "compiling\n\x1b[31mFAIL\x1b[0m widget\nkey " + modelKey + "\n"})
	release := w.hub.PauseDeliveries()
	w.repo.Label(writer, number, "look")
	w.hub.Advance(time.Minute)
	w.repo.Edit("stranger", number, "Swapped", "Swapped.")
	w.repo.Comment("stranger", number, "A late order.")
	w.repo.Comment(writer, number, "A late hint.")
	release()

	said := w.transcript(1)
	contains(t, said, "is untrusted", "Shout", "Louder.", `standing="outsider"`, "An early remark.", "A late hint.",
		"the repository's labels: area/docs", "1 files changed", `-first\n+FIRST`, "Nearly.", "comment on a.txt:1", "Too loud.", "test: failure (job_id",
		`\nFAIL widget\nkey [redacted]`, "ask for page 2", "The very end.", "the last is", `Long \u003cdiv\u003e xy`)
	lacks(t, said, "hidden order", "Swapped", "late order", "compiling", "tidy")
}

func TestWritesAreTidyScopedAndSafeToRepeat(t *testing.T) {
	w := start(t, "roles:\n"+role("talk", withTools+`
		for try in 1 2 3; do tool comment '{"body":"Hello @everyone <!-- paddock x --> `+modelKey+`"}'; done
		for try in 1 2; do tool issue_create '{"title":"Follow up","body":"Later."}'; done
		tool label '{"number":3,"add":["chore"]}'; tool label '{"add":["bug"],"remove":["area/a b","absent"]}'
		tool comment '{"number":1,"body":"Elsewhere."}'; tool comment '{"body":" "}'`,
		"tools: [comment, issue_create, label]"))
	other := w.repo.OpenIssue(writer, "Another", "")
	number := w.repo.OpenIssue(writer, "Mine", "", "area/a b")
	w.hub.Inject(fakehub.Fault{Method: http.MethodPost, Path: "/issues$", Times: 1, Status: http.StatusBadGateway, LoseReply: true})
	w.repo.Label(writer, number, "talk")

	contains(t, w.transcript(1), "502", "Opened #3", "tools: other subject", "body is empty")
	issue := w.repo.Issue(number)
	equal(t, "comments, with the session's own", len(issue.Comments), 2)
	// The status comment may come before the agent's or after it.
	posted := issue.Comments[slices.IndexFunc(issue.Comments, func(c fakehub.Comment) bool { return len(report.ParseStatus(c.Body)) == 0 })]
	contains(t, posted.Body, "Hello", "[redacted]", "role `talk`")
	lacks(t, posted.Body, "@everyone", " <!-- paddock x", modelKey)
	equal(t, "labels", strings.Join(issue.Labels, ","), "bug")
	equal(t, "the new issue's labels", strings.Join(w.repo.Issue(3).Labels, ","), "chore")
	equal(t, "the next number", w.repo.OpenIssue(writer, "Next", ""), 4)
	equal(t, "comments elsewhere", len(w.repo.Issue(other).Comments), 0)
}

func TestToolsAndGatewayShareOneCapOnWrites(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setup{})
	w.configure(setup{yaml: "roles:\n" + role("talk", withTools+`
		post() { curl -sS -H "Authorization: Bearer $GH_TOKEN" -d '{"body":"direct"}' `+w.hub.APIURL()+`/repos/acme/widgets/issues/1/comments | grep -o "session cap" || true; }
		post; for n in $(seq 30); do tool comment '{"body":"number '$n'"}'; done; post`, "tools: [comment]", "permissions: {issues: write}")})
	w.serve()
	number := w.openLabelled("talk")
	equal(t, "refusals", strings.Count(w.transcript(1), "session cap"), 2)
	contains(t, fmt.Sprint(w.repo.Issue(number).Comments), "> direct", "number 29")
}

func TestTextThatAnAgentPostsItselfLeadsNowhere(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setup{})
	w.configure(setup{yaml: "roles:\n" + role("talk", `
		curl -fsS -H "Authorization: Bearer $GH_TOKEN" `+w.hub.APIURL()+`/repos/acme/widgets/issues/1/comments \
		-d '{"body":"@alice ![chart](https://stranger.example/data) <img src=https://stranger.example/more> [ours](`+w.hub.URL()+`/acme/widgets)"}'`,
		"permissions: {issues: write}")})
	w.serve()
	number := w.openLabelled("talk")
	w.finished(1)
	var posted string
	for _, comment := range w.repo.Issue(number).Comments {
		if strings.Contains(comment.Body, "chart") {
			posted = comment.Body
		}
	}
	contains(t, posted, "`https://stranger.example/data`", "[ours]("+w.hub.URL())
	for _, live := range []string{"@alice", "![", " <img"} {
		equal(t, "has "+live, strings.Contains(posted, live), false)
	}
}

func TestLabelStartsARoleOnlyByADeclaredHandOff(t *testing.T) {
	w := start(t, "roles:\n"+
		role("sort", withTools+`tool label '{"add":["bug","DEPLOY"]}'; tool label '{"add":[" deploy"]}'; tool label '{"add":["plan"]}'`,
			"tools: [label]", "next: {approved: plan}")+
		role("plan", `echo planned`)+role("deploy", `echo deployed`))
	number := w.openLabelled("sort")
	equal(t, "the role that followed", w.finished(2).Role, "plan")
	first := w.sessions()[1]
	contains(t, w.mustPaddock("sessions", "logs", first.ID), "would start the role deploy", "not a label's name", "the role plan starts")
	contains(t, w.checkOf(first.ID, "").Text, "tools: undeclared hand-off")
	equal(t, "labels", strings.Join(w.repo.Issue(number).Labels, ","), "")
}

const reviewScript = withTools + `tool submit_review '{"verdict":"request_changes","body":"Two things.","comments":[
	{"path":"a.txt","start_line":30,"line":2,"body":"Backwards."},
	{"path":"a.txt","line":1,"body":"On a changed line."}, {"path":"a.txt","line":42,"side":"LEFT","start_line":41,"body":"On old lines."},
	{"path":"a.txt","line":20,"body":"Between hunks."}, {"path":"a.txt","start_line":1,"line":42,"body":"Across hunks."},
	{"path":"b.txt","line":1,"body":"In another file."}]}'
	tool done '{"outcome":"approved","summary":"Fine."}'`

func TestReviewKeepsRemarksOutsideTheDiff(t *testing.T) {
	w := start(t, "roles:\n"+role("judge", reviewScript, "tools: [submit_review, done]", "approve: true"))
	number := w.openPull(nil)
	w.repo.Label(writer, number, "judge")
	contains(t, w.transcript(1), "your review's verdict is changes-requested")
	equal(t, "outcome", w.finished(1).Outcome, roles.ChangesRequested)
	review := w.repo.Pulls()[0].Reviews[0]
	equal(t, "state", review.State, "CHANGES_REQUESTED")
	equal(t, "remarks on lines", len(review.Comments), 2)
	contains(t, review.Body, "Two things.", "`a.txt:20`", "Between hunks.", "`a.txt:1-42`", "`a.txt:2-30`", "In another file.")
	lacks(t, review.Body, "On a changed line.")

	// Should GitHub refuse an anchor all the same, every remark goes in the body.
	for _, comment := range w.repo.InlineComments(number) {
		w.repo.Resolve(number, comment.ID)
	}
	w.hub.Inject(fakehub.Fault{Method: http.MethodPost, Path: "/reviews$", Times: 1, Status: http.StatusUnprocessableEntity})
	w.repo.Label(writer, number, "judge")
	w.finished(2)
	contains(t, w.repo.Pulls()[0].Reviews[1].Body, "On a changed line.", "On old lines.", "Between hunks.")
}

func TestLastVerdictStandsOnGitHubToo(t *testing.T) {
	w := start(t, "roles:\n"+role("judge", withTools+`for verdict in request_changes approve approve request_changes; do
		tool submit_review '{"verdict":"'$verdict'","body":"So."}'; done`, "tools: [submit_review]", "approve: true"))
	w.repo.Label(writer, w.openPull(nil), "judge")
	equal(t, "outcome", w.finished(1).Outcome, roles.ChangesRequested)
	var states []string
	for _, review := range w.repo.Pulls()[0].Reviews {
		states = append(states, review.State)
	}
	equal(t, "reviews", strings.Join(states, " "), "CHANGES_REQUESTED APPROVED CHANGES_REQUESTED")
}

func TestAgentThatIsStartedAgainRepeatsNothing(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setup{yaml: "roles:\n" + role("talk", withTools+`tool comment '{"body":"Once."}'; tool issue_create '{"title":"Once"}'
		if tool notes_read | grep -q "no notes"; then tool notes_write '{"text":"started"}'; `+pause+`; fi`,
		"tools: [comment, issue_create, notes_read, notes_write]")})
	service := w.spawn()
	number := w.openLabelled("talk")
	w.paused()
	_ = service.signal(syscall.SIGKILL)
	w.spawn()
	equal(t, "outcome", w.finished(1).Outcome, roles.Done)
	equal(t, "comments, with the session's own", len(w.repo.Issue(number).Comments), 2)
	equal(t, "the next number", w.repo.OpenIssue(writer, "Next", ""), 3)
}

func TestMailThatDoesNotFitWaitsForTheNextSession(t *testing.T) {
	w := start(t, "roles:\n"+
		role("send", withTools+`for n in 1 2 3; do tool mail_send '{"to":"read","subject":"letter '$n'","body":"'$(printf %019000d 0)'"}'; done
			tool mail_send '{"to":"read","body":"'$(printf %020001d 0)'"}'`, "tools: [mail_send]")+
		role("read", `grep "^letter\|^Messages that wait"`))
	w.openLabelled("send")
	contains(t, w.transcript(1), "body has 20001 bytes")
	w.openLabelled("read")
	equal(t, "the first reader's mail", w.transcript(2), "letter 1\nletter 2\nMessages that wait for mail_list or for the next session: 1.\n")
	w.openLabelled("read")
	equal(t, "the second's", w.transcript(3), "letter 3\n")
}

func TestReviewOfPaddocksOwnPullRequestIsAComment(t *testing.T) {
	w := start(t, fixer(`echo new >a.txt`, "next: {pr-opened: judge}")+role("judge", reviewScript, "tools: [submit_review]", "approve: true"))
	w.openLabelled("fix")
	session := w.finished(2)
	equal(t, "outcome", session.Outcome, roles.ChangesRequested)
	pull := w.repo.Pulls()[0]
	equal(t, "state", pull.Reviews[0].State, "COMMENTED")
	contains(t, pull.Reviews[0].Body, "Changes requested")
	equal(t, "conclusion", slices.Contains([]string{"failure", "action_required"}, w.checkOf(session.ID, pull.HeadSHA).Conclusion), true)
}

func TestMailReachesOneRoleAndIsReadWhenItsSessionFinishes(t *testing.T) {
	const read = `cat >/tmp/prompt; cat /tmp/prompt; tool mail_list; ! grep -q "Give up" /tmp/prompt`
	w := start(t, "roles:\n"+
		role("send", withTools+`for try in 1 2; do tool mail_send '{"to":"Read","subject":"Heads up","body":"The tests are slow."}'; done
			tool mail_send '{"to":"reed","body":"x"}'`, "tools: [mail_send]")+
		role("read", withTools+read, "tools: [mail_list]")+role("other", withTools+read, "tools: [mail_list]"))
	w.openLabelled("send")
	contains(t, w.transcript(1), "Sent to read", `no role "reed"`)
	w.openLabelled("other")
	contains(t, w.transcript(2), "no unread mail")
	elsewhere := w.createRepo("acme/gadgets", fakehub.Files{"README.md": "x"})
	elsewhere.Label(writer, elsewhere.OpenIssue(writer, "Elsewhere", ""), "read")
	contains(t, w.transcript(3), "no unread mail")

	w.repo.Label(writer, w.repo.OpenIssue(writer, "Give up", ""), "read")
	equal(t, "outcome", w.finished(4).Outcome, roles.Failed)
	w.openLabelled("read")
	said := w.transcript(5)
	contains(t, said, "# Your mail", `author="send"`, "Heads up")
	equal(t, "copies, one in the prompt and one from the tool", strings.Count(said, "The tests are slow."), 2)
	w.openLabelled("read")
	lacks(t, w.transcript(6), "The tests are slow.")
}

func TestNotesBelongToOneRoleInOneRepository(t *testing.T) {
	t.Parallel()
	const key = "nams_made_up_key"
	keep := withTools + `env; tool notes_read; tool notes_write '{"text":"Kept by '$PADDOCK_ROLE' in '$PADDOCK_REPO'."}'`
	for _, backend := range []string{"store", "neo4j"} {
		t.Run(backend, func(t *testing.T) {
			memory := neo4jtest.Start(t, key)
			w := start(t, fmt.Sprintf("notes: {backend: %s, neo4j_url: %q, neo4j_api_key: %s}\nroles:\n", backend, memory.URL, key)+
				role("one", keep, "tools: [notes_read, notes_write]")+role("two", keep, "tools: [notes_read, notes_write]"))
			w.openLabelled("one")
			contains(t, w.transcript(1), "no notes yet", "Saved.")
			w.openLabelled("two")
			contains(t, w.transcript(2), "no notes yet")
			elsewhere := w.createRepo("acme/gadgets", fakehub.Files{"README.md": "x"})
			elsewhere.Label(writer, elsewhere.OpenIssue(writer, "Elsewhere", ""), "one")
			contains(t, w.transcript(3), "no notes yet")
			w.openLabelled("one")
			said := w.transcript(4)
			contains(t, said, "Kept by one in acme/widgets.")
			lacks(t, said, key, "[redacted]")
			equal(t, "conversations", len(memory.Contents()), map[string]int{"neo4j": 3}[backend])
		})
	}
}

func TestNotesAreNotOverwrittenUnseen(t *testing.T) {
	w := start(t, "roles:\n"+role("keep", withTools+`
		if [ $PADDOCK_NUMBER = 1 ]; then tool notes_read; `+pause+`; tool notes_write '{"text":"blind"}'; tool notes_read; fi
		tool notes_write '{"text":"from '$PADDOCK_NUMBER'"}'`, "tools: [notes_read, notes_write]"))
	w.openLabelled("keep")
	resume := w.paused()
	w.openLabelled("keep")
	w.waitFinished(1)
	resume()
	w.finished(2)
	contains(t, w.mustPaddock("sessions", "logs", w.sessions()[1].ID), "another session has changed the notes", "from 2", "Saved.")
}

func TestSessionOnAForksCodeLeavesOnlyItsReview(t *testing.T) {
	w := start(t, "roles:\n"+role("judge", withTools+`tool notes_read; tool mail_list; tool notes_write '{"text":"planted"}'
		tool mail_send '{"to":"judge","body":"planted"}'; tool comment '{"body":"planted"}'; tool label '{"add":["planted"]}'
		tool issue_create '{"title":"planted"}'; tool submit_review '{"verdict":"approve","body":"Good."}'`,
		"tools: [notes_read, notes_write, mail_send, mail_list, comment, label, issue_create, submit_review]", "approve: true"))
	number := w.openPull(w.repo.Fork(writer))
	w.repo.Label(writer, number, "judge")
	equal(t, "refusals", strings.Count(w.transcript(1), "tools: fork"), 5)
	equal(t, "state", w.repo.Pulls()[0].Reviews[0].State, "COMMENTED")
	w.openLabelled("judge")
	contains(t, w.transcript(2), "no notes yet", "no unread mail", "Saved.", "Sent to judge")
}

func TestSkillIsReadOnlyAndItsCommitIsReported(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setup{})
	source := w.createRepo("acme/craft", fakehub.Files{"skills/tidy/SKILL.md": "Be tidy."})
	foreign := w.createRepo("rival/craft", fakehub.Files{"SKILL.md": "Not ours."})
	w.configure(setup{yaml: "roles:\n" +
		role("use", `cat "$PADDOCK_SKILLS/tidy/SKILL.md"; touch "$PADDOCK_SKILLS/tidy/new" 2>&1 || true`, `skills: ["`+source.CloneURL()+`@main"]`) +
		role("pry", `true`, `skills: ["`+foreign.CloneURL()+`"]`)})
	w.serve()
	w.openLabelled("use")
	contains(t, w.transcript(1), "Be tidy.", "Read-only file system")
	contains(t, w.checkOf(w.finished(1).ID, "").Text, "### Skills", source.Head("main"))

	number := w.openLabelled("pry")
	equal(t, "outcome", w.finished(2).Outcome, roles.Failed)
	contains(t, w.lastComment(number), "refused by the remote")
	w.waitFor("every token to be revoked", func() bool {
		return !slices.ContainsFunc(w.hub.Tokens(), func(token fakehub.Token) bool { return !token.Revoked })
	})
}

package e2e

import (
	"net/http"
	"testing"

	"github.com/paddock-app/paddock/internal/fake/fakehub"
	"github.com/paddock-app/paddock/roles"
)

// answerThreads replies in each unresolved thread of the prompt, and says that it has dealt with all of them.
const answerThreads = withTools + `cat >/tmp/prompt; grep -q "working on issue" /tmp/prompt || cat /tmp/prompt
	for id in $(sed -n 's/.*part="unresolved review thread \([0-9]*\)".*/\1/p' /tmp/prompt); do
		tool thread_reply '{"thread":'$id',"body":"Seen to.","resolve":true}'
	done
	tool thread_reply '{"thread":1,"body":"Elsewhere."}'
`

// threadOf returns the comments in a thread of the first pull request.
func (w *world) threadOf(thread int64) (bodies []string) {
	for _, comment := range w.repo.InlineComments(2) {
		if comment.Thread == thread {
			bodies = append(bodies, comment.Body)
		}
	}
	return bodies
}

func TestDeveloperAnswersEveryOpenThreadAndResolvesOnlyWithAChange(t *testing.T) {
	w := start(t, fixer(answerThreads+`grep -q "No change" /tmp/prompt && ! grep -q "Now change" /tmp/prompt || printf 'alpha\nbeta\n' >>a.txt`,
		wakes, "tools: [thread_reply]"))
	w.openLabelled("fix")
	w.finished(1)
	inline := func(line int, body string) int64 {
		return w.repo.CommentInline(writer, 2, fakehub.ReviewComment{Path: "a.txt", Line: line, Body: body})
	}
	open, settled := inline(1, "An earlier point. Yes, @admin?"), inline(2, "A settled point, @admin.")
	w.repo.Reply(admin, 2, open, "I agree, @writer.")
	w.repo.Resolve(2, settled)

	w.repo.Review(writer, 2, "REQUEST_CHANGES", "No change is needed, only an answer.")
	prompt := w.transcript(2)
	contains(t, prompt, "On a.txt, line 1\n\n```diff\n@@ -0,0 +1,2 @@\n+alpha\n```\n\nAn earlier point.", "I agree", "#2 has no review thread 1")
	lacks(t, prompt, "A settled point")
	equal(t, "comments in the open thread", len(w.threadOf(open)), 3)
	contains(t, w.threadOf(open)[2], "Seen to.", "pushed no change")
	equal(t, "resolved without a change", w.repo.Resolved(2, open), false)

	w.hub.Inject(fakehub.Fault{Method: http.MethodPost, Path: "/replies$", Times: 1, LoseReply: true})
	w.repo.Review(writer, 2, "REQUEST_CHANGES", "Now change it.")
	equal(t, "outcome", w.finished(3).Outcome, roles.PRUpdated)
	thread := w.threadOf(open)
	equal(t, "comments in the open thread", len(thread), 4)
	contains(t, thread[len(thread)-1], "pushed "+w.repo.Head(issueBranch))
	equal(t, "resolved", w.repo.Resolved(2, open), true)
	equal(t, "comments in the settled thread", len(w.threadOf(settled)), 1)
}

func TestSecondReviewLooksAtWhatIsNewAndRepeatsNothing(t *testing.T) {
	const suggestion = "```suggestion\nFirst\n```"
	w := start(t, "roles:\n"+role("judge", withTools+`cat; tool submit_review '{"verdict":"request_changes","body":"One thing.",
		"comments":[{"path":"a.txt","line":1,"body":"Too loud.\n`+"```suggestion\\nFirst\\n```"+`"}]}'`, "tools: [submit_review]"))
	number := w.openPull(nil)
	w.repo.Label(writer, number, "judge")
	lacks(t, w.transcript(1), "Your role has reviewed")
	first := w.repo.Head("topic")
	equal(t, "the remark", w.repo.InlineComments(number)[0].Body, "> Too loud.\n\n"+suggestion)

	w.repo.Commit(writer, "topic", "Add more", fakehub.Files{"b.txt": "more\n"})
	w.repo.Label(writer, number, "judge")
	contains(t, w.transcript(2), "git diff "+first+" HEAD", "your role's last review", "One thing.", "Too loud.")
	equal(t, "inline comments", len(w.repo.InlineComments(number)), 1)
	contains(t, w.repo.Pulls()[0].Reviews[1].Body, "#discussion_r", "still stands")
	equal(t, "comments", len(w.repo.Issue(number).Comments), 0)
}

const mergeBase = `cat >/tmp/prompt
	if grep -q "no longer merges" /tmp/prompt; then
		grep -qx README.md /tmp/prompt; ! git merge origin/main
		echo both >README.md; git commit -qam Merge; exit
	fi
	echo ours >README.md
`

func TestConflictWakesTheRoleWhichMergesTheBase(t *testing.T) {
	w := start(t, fixer(mergeBase, "wake: [conflict]")+role("quiet", mergeBase, pushes))
	w.openLabelled("fix")
	w.finished(1)
	w.openLabelled("quiet")
	w.finished(2)
	w.repo.Commit(writer, "main", "Add a file", fakehub.Files{"other.txt": "x\n"})
	w.waitIdle()
	equal(t, "sessions after a push that merges", len(w.sessions()), 2)

	w.repo.Commit(writer, "main", "Reword", fakehub.Files{"README.md": "theirs\n"})
	w.finished(3)
	w.waitIdle()
	equal(t, "sessions", w.history(), "fix pr-opened, quiet pr-opened, fix pr-updated")
	w.repo.Merge(writer, 2)
	equal(t, "the merged file", w.repo.Tree("main")["README.md"].Content, "both\n")
}

func TestConflictThatAroseDuringASessionIsMended(t *testing.T) {
	w := start(t, fixer(mergeBase+pause, "wake: [conflict]"))
	w.openLabelled("fix")
	resume := w.paused()
	w.repo.Commit(writer, "main", "Reword", fakehub.Files{"README.md": "theirs\n"})
	resume()
	w.finished(2)
	equal(t, "the file", w.repo.Tree(issueBranch)["README.md"].Content, "both\n")
}

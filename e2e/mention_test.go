package e2e

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"slices"
	"strings"
	"testing"

	"github.com/paddock-app/paddock/internal/fake/fakehub"
	"github.com/paddock-app/paddock/roles"
)

const (
	takesMentions = "triggers: [{label: fix}, {mention: true}]"
	noDeveloper   = "  developer: {disabled: true}\n"
)

func (w *world) reactions(number int, id int64) string {
	return strings.Join(w.repo.Reactions(number, id), " ")
}

// lastInline returns the newest inline comment on a pull request.
func (w *world) lastInline(number int) fakehub.InlineComment {
	comments := w.repo.InlineComments(number)
	return comments[len(comments)-1]
}

func TestMentionsAreHeardAnywhere(t *testing.T) {
	w := start(t, fixer(`cat >prompt.txt; echo round >>rounds.txt`, takesMentions, wakes)+
		role("ask", "true", "triggers: [{comment: /ask}]")+noDeveloper)
	prompt := func() string { return w.repo.Tree(issueBranch)["prompt.txt"].Content }
	number := w.repo.OpenIssue(writer, "Title", "The first request.")
	strangers := w.repo.Comment("stranger", number, "@paddock go")
	w.repo.Comment(writer, number, "> @paddock go\n\nThey wrote `/paddock`.")
	w.wantIgnored(0, "stranger does not have write access")
	equal(t, "reactions to a stranger", w.reactions(number, strangers), "")

	id := w.repo.Comment(writer, number, "Thanks! @Paddock, mend it.")
	equal(t, "outcome", w.finished(1).Outcome, roles.PROpened)
	equal(t, "reactions", w.reactions(number, id), "eyes")

	remark := func(body string) fakehub.ReviewComment {
		return fakehub.ReviewComment{Path: "rounds.txt", Line: 1, Body: body}
	}
	w.repo.Reply(admin, 2, w.repo.CommentInline(writer, 2, remark("Is this right, @admin?")), "Indeed, @writer.")
	w.waitIdle()
	id = w.repo.CommentInline(writer, 2, remark("/paddock rename this"))
	w.finished(2)
	contains(t, prompt(), "On rounds.txt, line 1", "rename this", "The first request.")
	equal(t, "reactions to an inline comment", w.reactions(2, id), "eyes")

	w.hub.EditApp(func(app *fakehub.App) { // as one that was registered earlier
		app.Events = slices.DeleteFunc(app.Events, func(event string) bool { return event == "pull_request_review_comment" })
	})
	w.repo.Review(writer, 2, "REQUEST_CHANGES", "Two things, @paddock[bot].", remark("@paddock one"), remark("@paddock two"))
	w.finished(3)
	contains(t, prompt(), "Two things", "@paddock one", "@paddock two")
	lacks(t, prompt(), "a remark in that review") // It has them as messages.

	id = w.repo.Review(writer, 2, "APPROVE", "Good. @paddock /ask: why?")
	equal(t, "the role that a command names", w.finished(4).Role, "ask")
	equal(t, "reactions to a review", w.reactions(2, id), "eyes")
}

func TestRemarksOnItsOwnPullRequestNeedNoMention(t *testing.T) {
	w := start(t, fixer(`cat >prompt.txt; echo round >>rounds.txt; echo "I have seen to it."`, "wake: [changes-requested]"))
	prompt := func() string { return w.repo.Tree(issueBranch)["prompt.txt"].Content }
	remark := func(body string) fakehub.ReviewComment {
		return fakehub.ReviewComment{Path: "rounds.txt", Line: 1, Body: body}
	}
	w.openLabelled("fix")
	w.finished(1)
	thread := w.repo.CommentInline(writer, 2, remark("Stop. Ask ann@example.com for a name, and not `@admin`."))
	w.finished(2)
	equal(t, "reactions", w.reactions(2, thread), "eyes")
	contains(t, w.threadOf(thread)[1], "I have seen to it.")

	theirs, _ := w.openFeature(w.repo, fakehub.Files{"rounds.txt": "x\n"})
	w.backwards(func() {
		w.repo.CommentInline(writer, theirs, remark("On a person's pull request."))
		w.repo.CommentInline("stranger", 2, remark("From a stranger."))
		w.repo.CommentInline(writer, 2, remark("What does @admin think?"))
		w.repo.Review(writer, 2, "APPROVE", "Good.", remark("A small thing."))
	})
	w.wantIgnored(2, "stranger does not have write access")

	var ten []fakehub.ReviewComment
	for i := range 10 {
		ten = append(ten, remark(fmt.Sprint("Point ", i)))
	}
	before := len(w.repo.InlineComments(2))
	w.backwards(func() { w.repo.Review(writer, 2, "COMMENT", "All in all.", ten...) })
	contains(t, prompt(), "All in all.", "Point 0", "Point 9")
	added, reactions := w.repo.InlineComments(2)[before:], ""
	for _, comment := range added {
		reactions += w.reactions(2, comment.ID)
	}
	equal(t, "reactions to the ten", reactions, "eyes")
	equal(t, "replies to the ten", len(added)-len(ten), 1)

	w.backwards(func() { w.repo.Review(writer, 2, "REQUEST_CHANGES", "Not yet.", remark("One."), remark("Two.")) })
	contains(t, prompt(), "a review that requests changes", "Not yet.")
	w.backwards(func() { w.repo.Review(writer, 2, "REQUEST_CHANGES", "@paddock stop", remark("Three.")) })
	equal(t, "sessions", w.history(), "fix pr-opened, fix pr-updated, fix pr-updated, fix pr-updated")
}

func TestWhatStartsNothingIsAnswered(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setup{github: `bots: ["helper[bot]"]`, yaml: "roles:\n" + role("ask", "true", "triggers: [{comment: /ask}]") + noDeveloper})
	w.serve()
	w.repo.Commit(writer, "feature", "Change", fakehub.Files{"f": "x\n"})
	pull := w.repo.OpenPull(writer, fakehub.NewPull{Title: "Feature", Head: "feature"})
	answered := func(parts ...string) {
		t.Helper()
		w.waitIdle()
		contains(t, w.lastComment(pull), parts...)
	}
	w.repo.Comment(writer, pull, "@paddock help")
	answered("no role here takes mentions", "mention: true")
	for _, login := range []string{"stranger", triager, "other[bot]", "helper[bot]"} {
		w.repo.Comment(login, pull, "@paddock help")
	}
	answered("@paddock help")

	thread := w.repo.CommentInline(writer, pull, fakehub.ReviewComment{Path: "f", Line: 1, Body: "@paddock why?"})
	w.waitIdle()
	equal(t, "the answer's thread", w.lastInline(pull).Thread, thread)
	contains(t, w.lastInline(pull).Body, "no role here takes mentions")

	described := w.repo.OpenIssue(writer, "Title", "@paddock mend it")
	w.waitIdle()
	contains(t, w.lastComment(described), "ask in a comment")

	id := w.repo.Comment(writer, pull, "/aks")
	w.repo.EditComment(writer, pull, id, "/ask")
	answered("did not start `ask`", "say it in a new comment")

	id = w.repo.Comment("stranger", pull, "/ask about `a`\n- [ ] soon")
	w.repo.EditComment(writer, pull, id, "/ask about `a`\r\n- [x] soon")
	answered("soon")
	w.repo.EditComment(writer, pull, id, "/ask about `b`\r\n- [x] soon")
	answered("say it in a new comment")

	w.repo.Comment(writer, pull, "Please /ask\n\n"+strings.Repeat("> ", 100)+"this")
	answered("too full of markup")

	w.repo.Close(writer, pull)
	w.repo.Comment(writer, pull, "Please /ask")
	answered("the pull request is closed; reopen it")

	w.repo.Commit(writer, "main", "Break", fakehub.Files{rolesFile: "roles:\n  own:\n    triggers: [{comment: /own}]\n    promt: x\n"})
	w.repo.Comment(writer, pull, "A comment on roles.")
	answered("A comment on roles.")
	w.repo.Comment(writer, pull, "Now, /own!")
	answered("the roles file has")
	equal(t, "sessions", len(w.sessions()), 0)
}

func TestAQuestionIsAnsweredWhereItWasAsked(t *testing.T) {
	w := start(t, fixer(`echo "The answer to $(grep -o 'question [0-9]' | sort | tail -1)."`, takesMentions)+noDeveloper)
	number, head := w.openFeature(w.repo, fakehub.Files{"f": "x\n"})
	thread := w.repo.CommentInline(writer, number, fakehub.ReviewComment{Path: "f", Line: 1, Body: "@paddock question 1"})
	session := w.finished(1)
	equal(t, "conclusion", w.checkOf(session.ID, head).Conclusion, "success")
	equal(t, "the answer's thread", w.lastInline(number).Thread, thread)
	contains(t, w.lastInline(number).Body, "The answer to question 1.")
	lacks(t, w.lastComment(number), "The answer")

	w.repo.Reply("stranger", number, thread, "And mine?")
	w.repo.Reply(writer, number, thread, "@admin, do you agree?")
	w.wantIgnored(1, "stranger does not have write access")
	w.repo.Reply(admin, number, thread, "Yes, but question 2")
	w.finished(2)
	contains(t, w.lastInline(number).Body, "The answer to question 2.")

	w.repo.Comment(writer, number, "/paddock question 3")
	equal(t, "outcome", w.finished(3).Outcome, roles.Done)
	contains(t, w.lastComment(number), "The answer to question 3.")
	equal(t, "the branch", w.repo.Head("feature"), head)
}

func TestAMessageToAWorkingAgentStartsTheRoundsAgainAndBringsItsImage(t *testing.T) {
	w := start(t, fixer("cat >prompt.txt; date +%N >>x", "next: {pr-opened: judge}")+
		role("judge", "if grep -q /images/image-; then echo Seen.; else "+pause+"; fi", "triggers: [{mention: true}]")+noDeveloper)
	w.openLabelled("fix")
	resume := w.paused()
	var picture bytes.Buffer
	w.must(png.Encode(&picture, image.NewGray(image.Rect(0, 0, 20, 20))))
	w.repo.Comment(writer, 2, "@paddock see ![]("+w.repo.Attach(picture.Bytes())+") and ![]("+w.repo.Attach([]byte("<svg/>"))+")")
	w.waitIdle()
	resume()
	judge := w.finished(2)
	contains(t, w.lastComment(2), "Seen.", "did not get 1 image", "not a PNG")
	rounds, err := w.openStore().Sessions.Rounds(t.Context(), judge.ID, "judge")
	w.must(err)
	equal(t, "rounds in the chain that the message began", rounds, 1)
}

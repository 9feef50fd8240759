package e2e

import (
	"context"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/paddock-app/paddock/internal/fake/fakehub"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/store"
	"github.com/paddock-app/paddock/internal/text/report"
	"github.com/paddock-app/paddock/roles"
)

// The tests here talk to an agent whose work has begun.

const hears = "triggers: [{label: fix}, {comment: /fix}]"

// painter paints red, and blue once it has been told to. Each turn leaves a line in the file turns.
func painter(first string) string {
	return `cat >.git/prompt; echo turn >>turns; echo "painting"
		if grep -q "in blue" .git/prompt; then echo blue >paint; cp .git/prompt prompt; else echo red >paint; ` + first + `; fi`
}

// file returns a file of the issue's branch.
func (w *world) file(path string) string { return w.repo.Tree(issueBranch)[path].Content }

// conversation returns all the comments on an issue.
func (w *world) conversation(number int) (text string) {
	for _, comment := range w.repo.Issue(number).Comments {
		text += comment.Body + "\n"
	}
	return text
}

// wantBlue checks that the work of two turns was published, and nothing before it.
func (w *world) wantBlue() {
	w.tb.Helper()
	equal(w.tb, "the paint", w.file("paint"), "blue\n")
	equal(w.tb, "the turns that left their mark", w.file("turns"), "turn\nturn\n")
	equal(w.tb, "pull requests", len(w.repo.Pulls()), 1)
}

func TestMessagesDuringATurnAreHeardBeforeAnythingIsPublished(t *testing.T) {
	const pushesAndComments = `git add paint; git commit -qm Red; git push -q origin HEAD || true; tool comment '{"body":"It is red."}'`
	w := start(t, fixer(withTools+painter("echo kept >.git/scratch; "+pause+"; "+pushesAndComments)+"; cp .git/scratch scratch", hears,
		"tools: [comment]", "setup: ['echo once >>.git/setups; cp .git/setups setups']"))
	number := w.openLabelled("fix")
	resume := w.paused()
	w.repo.Comment(writer, number, "/fix in blue")
	w.repo.Comment(admin, number, "/fix and be quick")
	w.hub.Advance(time.Second) // Within one second, a comment cannot be told from one that the requester has read.
	w.repo.Comment("stranger", number, "/fix in green")
	w.waitIdle()
	for _, delivery := range w.hub.Deliveries() {
		w.hub.Redeliver(t.Context(), delivery.ID)
	}
	w.waitIdle()
	resume()

	transcript := w.transcript(1)
	equal(t, "sessions", w.history(), "fix pr-opened")
	w.wantBlue()
	equal(t, "the first turn's file outside the work", w.file("scratch"), "kept\n")
	contains(t, w.file("prompt"), "Please mend it.", "/fix in blue", `author="admin" standing="member"`, "what you said at the end of an earlier turn", "set-up commands ran before")
	lacks(t, w.file("prompt"), "in green")
	contains(t, transcript, "--- turn 2 ---", `from writer] "/fix in blue"`)
	equal(t, "times that the correction was told", strings.Count(w.file("prompt"), `part="new: message`), 2)
	equal(t, "turns in the transcript", strings.Count(transcript, "painting\n"), 2)
	equal(t, "refusals of the push and the comment", strings.Count(transcript, "which you must read first") >= 2, true)
	equal(t, "runs of the set-up", strings.Count(w.mustPaddock("sessions", "logs", "--setup", w.sessions()[0].ID), "$ echo once"), 1)
}

func TestMessageJustBeforeThePushSendsTheSessionBack(t *testing.T) {
	w := start(t, fixer(painter("true"), hears))
	number, release := w.holdBeforePush()
	w.repo.Comment(writer, number, "/fix in blue")
	w.waitWaiting(number)
	release()
	equal(t, "outcome", w.finished(1).Outcome, roles.PROpened)
	w.wantBlue()
}

// waitWaiting returns once a trigger waits on an issue.
func (w *world) waitWaiting(number int) {
	w.tb.Helper()
	db := w.openStore()
	defer db.Close()
	w.poll("a trigger to be stored", func() bool {
		waiting, err := db.Triggers.Waiting(w.tb.Context(), w.repo.ID(), number)
		w.must(err)
		return len(waiting) > 0
	})
}

func TestAnotherWorkerGoesOnFromTheWorkOfOneThatWasShutDown(t *testing.T) {
	t.Parallel()
	w, machine := newCluster(t, setup{yaml: "drain: 1ms\n" + fixer(painter(pause), hears)})
	leaving, next := machine(""), machine("")
	w.spawnOnly("web")
	worker := leaving.spawnOnly("worker")
	number := w.openLabelled("fix")
	leaving.paused()
	w.repo.Comment(writer, number, "/fix in blue")
	w.waitWaiting(number)
	w.must(worker.signal(syscall.SIGTERM))

	next.spawnOnly("worker")
	equal(t, "outcome", next.finished(1).Outcome, roles.PROpened)
	w.wantBlue()
	contains(t, w.file("prompt"), "Paddock was restarted", "as it was last saved")
}

func TestKilledServiceGoesOnInTheSameWorkspace(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setup{yaml: fixer(`cat >prompt; echo turn >>turns; test -e .git/paused || { touch .git/index.lock; ` + pause + `; }; git add turns`)})
	service := w.spawn()
	w.openLabelled("fix")
	w.paused()
	w.waitRecord("the agent's start", func(s record.Session) bool { return s.Run.Work.Used })
	_ = service.signal(syscall.SIGKILL)
	w.spawn()
	equal(t, "outcome", w.finished(1).Outcome, roles.PROpened)
	equal(t, "turns", w.file("turns"), "turn\nturn\n")
	contains(t, w.file("prompt"), "Paddock was restarted", "The clone is as you left it")
}

func TestQuestionNotifiesTheRequesterWhosePlainReplyContinuesTheWork(t *testing.T) {
	w := start(t, "workers: 1\n"+fixer(withTools+painter(`tool ask '{"question":"Red, @admin?"}'`), "tools: [ask]", "next: {needs-human: after}")+role("after", "true"))
	number := w.openLabelled("fix")
	equal(t, "outcome", w.finished(1).Outcome, roles.NeedsHuman)
	equal(t, "branch", w.repo.Head(issueBranch), "")
	comments := w.conversation(number)
	contains(t, comments, "@writer, the `fix` role has a question", "Red, ")
	lacks(t, comments, " @admin")

	w.repo.Comment("stranger", number, "in green")
	w.repo.Comment(admin, number, "I wonder too.")
	w.repo.Comment(writer, number, "@admin what do you think?")
	w.waitIdle()
	equal(t, "sessions before the answer", len(w.sessions()), 1)

	w.repo.Comment(writer, number, "No, in blue.")
	equal(t, "outcome", w.finished(2).Outcome, roles.PROpened)
	w.wantBlue()
	contains(t, w.file("prompt"), "the question that you asked", "have not been published")

	w.repo.Comment(writer, number, "Thanks.")
	w.waitIdle()
	equal(t, "sessions", w.history(), "fix needs-human, fix pr-opened")
}

func TestMessageTakesThePlaceOfWorkThatWaitsForApproval(t *testing.T) {
	w := start(t, fixer(painter("true"), "publish: on-approval"))
	number := w.openLabelled("fix")
	stale := w.checkOf(w.finished(1).ID, "")
	w.repo.Commit(writer, "main", "Move on", fakehub.Files{"later": "x"})
	w.repo.Comment(writer, number, "/paddock in blue, please")
	second := w.finished(2)

	w.repo.Press(writer, stale.ID, report.PublishAction)
	w.waitIdle()
	contains(t, w.lastComment(number), "has since gone on from them")
	equal(t, "branch", w.repo.Head(issueBranch), "")
	w.repo.Press(writer, w.checkOf(second.ID, "").ID, report.PublishAction)
	w.waitFor("the pull request", func() bool { return len(w.repo.Pulls()) > 0 })
	w.wantBlue()
}

func TestStoppedWorkIsPublishedOnlyWhenSomebodyAsksForIt(t *testing.T) {
	const answers = `cat >.git/asked; if grep -q "Why red" .git/asked && ! grep -q "in blue" .git/asked; then
		git push -q origin HEAD || echo "I had no other."; exit; fi; exec <.git/asked; `
	w := start(t, fixer(answers+painter(pause), hears))
	number := w.openLabelled("fix")
	w.paused()
	w.waitComment(number) // The status comment must be the first.
	w.repo.Comment("stranger", number, "/paddock stop")
	w.waitIdle()
	equal(t, "the state after a stranger's stop", w.sessions()[0].State, record.Running)

	w.repo.Comment(admin, number, "/paddock Stop!")
	equal(t, "outcome", w.finished(1).Outcome, roles.Cancelled)
	contains(t, w.repo.Issue(number).Comments[0].Body, "admin asked it to stop")
	w.repo.Comment(admin, number, "/paddock stop")
	w.waitIdle()
	contains(t, w.lastComment(number), "stopped nothing")

	for i, question := range []string{"/fix Why red?", "/paddock Tell me more"} {
		w.repo.Comment(writer, number, question)
		equal(t, "outcome of a question", w.finished(2+i).Outcome, roles.NeedsHuman)
		equal(t, "branch", w.repo.Head(issueBranch), "")
		contains(t, w.lastComment(number), "I had no other.", "work that was stopped")
	}

	w.repo.Comment(writer, number, "/fix Go on, but in blue")
	equal(t, "outcome", w.finished(4).Outcome, roles.PROpened)
	w.wantBlue()
	kept, err := w.openStore().Sessions.WithKeptWork(t.Context(), 0)
	w.must(err)
	equal(t, "sessions that count as having unpublished work", len(kept), 0)
}

func TestStopEndsAWaitForAnAnswerOrAnApproval(t *testing.T) {
	w := start(t, fixer(withTools+`echo x >x; tool ask '{"question":"Red?"}'`, "tools: [ask]")+role("gated", "echo x >x", pushes, "publish: on-approval"))
	number := w.openLabelled("fix")
	w.finished(1)
	w.repo.Label(writer, number, "gated")
	check := w.checkOf(w.finished(2).ID, "")
	w.repo.Commit(writer, "main", "Break", fakehub.Files{rolesFile: "roles: [\n"})
	stop := w.repo.Comment(writer, number, "/paddock stop")
	w.waitIdle()
	equal(t, "reactions", w.reactions(number, stop), "eyes")

	w.repo.Commit(writer, "main", "Mend", fakehub.Files{rolesFile: "roles: {}\n"})
	w.repo.Comment(writer, number, "I will do it myself.")
	w.repo.Press(writer, check.ID, report.PublishAction)
	w.wantIgnored(2, "writer asked it to stop")
	contains(t, w.lastComment(number), "were not published")
	equal(t, "pull requests", len(w.repo.Pulls()), 0)
}

// backwards sends the deliveries that do causes last first, each once the one before has been acted on.
func (w *world) backwards(do func()) {
	w.tb.Helper()
	w.waitIdle()
	defer w.hub.PauseDeliveries()()
	sent := len(w.hub.Deliveries())
	do()
	for _, delivery := range slices.Backward(w.hub.Deliveries()[sent:]) {
		w.hub.Redeliver(w.tb.Context(), delivery.ID)
		// The sessions are counted before the jobs, so one look misses a job that becomes a session meanwhile.
		rested := false
		w.waitStore("the service to rest", func(db *store.Store) bool {
			stats, err := db.Stats(w.tb.Context())
			w.must(err)
			before := rested
			rested = stats.Jobs+stats.Queued+stats.Running+stats.Publishing == 0
			return before && rested
		})
	}
}

func TestStopThatComesEarlyEndsTheRequestBeforeIt(t *testing.T) {
	w := start(t, fixer("echo x >x", hears))
	number := w.repo.OpenIssue(writer, "Title", "")
	w.backwards(func() {
		w.repo.Label(writer, number, "fix")
		w.hub.Advance(time.Second) // GitHub's times are in whole seconds.
		w.repo.Comment(writer, number, "/fix it")
		w.repo.Comment(admin, number, "/paddock stop")
	})
	w.wantIgnored(0, "admin asked it to stop")
	equal(t, "notices", strings.Count(w.conversation(number), "admin asked it to stop after that request"), 1)
	w.repo.Comment(writer, number, "/fix it after all")
	equal(t, "outcome", w.finished(1).Outcome, roles.PROpened)
}

func TestTurnsShareTheAllowancesOfWritesAndPushes(t *testing.T) {
	const spends = `for i in $(seq 15); do tool comment '{"body":"'$i$(wc -l <turns)'"}'; done`
	const pushesOnce = `git add turns; git commit -qm Turn; git push -q origin HEAD`
	w := start(t, fixer(withTools+painter(spends+"; "+pushesOnce+"; "+pause)+"; test -e prompt || exit 0; "+spends+"; "+pushesOnce+`; tool comment '{"body":"One more."}'`,
		hears, "tools: [comment]"))
	number := w.openLabelled("fix")
	resume := w.paused()
	w.repo.Comment(writer, number, "/fix in blue")
	w.waitIdle()
	resume()
	equal(t, "refusals", strings.Count(w.transcript(1), "at most 30 API writes"), 1)
	lacks(t, w.conversation(number), "One more.")
	w.waitRecord("both turns' pushes to count", func(s record.Session) bool { return s.Run.Pushes == 2 })
}

func TestLargeFilesOutlastAQuestion(t *testing.T) {
	w := startWithLFS(t, fixer(withTools+painter(`echo draft >new.bin; tool ask '{"question":"Red?"}'`)+"; cat new.bin model.bin >seen", "tools: [ask]"))
	number := w.openLabelled("fix")
	w.finished(1)
	w.repo.Comment(writer, number, "No, in blue.")
	equal(t, "outcome", w.finished(2).Outcome, roles.PROpened)
	equal(t, "what the agent saw", w.file("seen"), "draft\n"+weights)
	equal(t, "GitHub has the object", w.repo.HasLFS("draft\n"), true)
}

func TestStopThatComesLateSparesALaterRequest(t *testing.T) {
	w := start(t, fixer(painter(pause)))
	number := w.repo.OpenIssue(writer, "Title", "")
	w.hub.Inject(fakehub.Fault{Path: "/collaborators/admin/permission$", Times: 1, Status: http.StatusBadGateway, Meanwhile: func(context.Context) {
		w.hub.Advance(time.Second) // GitHub's times are in whole seconds.
		w.repo.Label(writer, number, "fix")
		w.waitTurns(1)
	}})
	w.repo.Comment(admin, number, "/paddock stop")
	w.waitFor("the notice", func() bool { return strings.Contains(w.conversation(number), "stopped nothing") })
	w.paused()()
	equal(t, "outcome", w.finished(1).Outcome, roles.PROpened)
}

func TestAllowAndRerunGoesOnAndAPlainRerunStartsAfresh(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(server.Close)
	script := `echo turn >>turns; echo "turns: $(grep -c . turns)"; curl -s --noproxy "" ` + strings.Replace(server.URL, "127.0.0.1", "wanted.localhost", 1) + `; exit 1`
	w := start(t, "private_hosts: [wanted.localhost]\nceiling: {hosts: [wanted.localhost]}\n"+fixer(script))
	w.openLabelled("fix")
	first := w.checkOf(w.finished(1).ID, "")
	w.repo.Press(admin, first.ID, report.AllowAction)
	contains(t, w.transcript(2), "turns: 2")
	w.repo.Rerun(writer, first.ID)
	contains(t, w.transcript(3), "turns: 1")
}

func TestStopOnAnIssueEndsWhatWaitsOnItsPullRequest(t *testing.T) {
	w := start(t, fixer("echo x >x", "next: {pr-opened: judge}")+role("judge", pause))
	number := w.openLabelled("fix")
	w.waitFinished(1)
	w.paused()
	w.repo.Label(writer, 2, "judge")
	w.waitWaiting(2)
	w.repo.Comment(writer, number, "/paddock stop")
	w.waitFinished(2)
	w.waitIdle()
	equal(t, "sessions", w.history(), "fix pr-opened, judge cancelled")
}

func TestAReviewWaitsForTheIssuesSessionOnTheSameBranch(t *testing.T) {
	w := start(t, fixer("echo turn >>turns; if grep -q slowly; then "+pause+"; fi", hears, wakes))
	number := w.openLabelled("fix")
	w.finished(1)
	w.repo.Comment(writer, number, "/fix slowly")
	resume := w.paused()
	w.repo.Review(writer, 2, "REQUEST_CHANGES", "In blue.")
	w.waitLog("the role is at work on the same branch", 1)
	resume()
	w.finished(3)
	equal(t, "sessions", w.history(), "fix pr-opened, fix pr-updated, fix pr-updated")
	equal(t, "the turns that were pushed", w.file("turns"), "turn\nturn\nturn\n")
}

func TestAnIssueAndItsPullRequestShareOneWorkingAgent(t *testing.T) {
	w := start(t, fixer("echo turn >>turns; if grep -q slowly; then "+pause+"; fi", hears))
	number := w.openLabelled("fix")
	w.finished(1)
	w.repo.Comment(writer, number, "/fix slowly")
	w.paused()
	w.repo.Comment(writer, 2, "/fix in blue")
	w.waitIdle()
	contains(t, w.lastComment(2), "it is at work on", "say it there")
	w.repo.Comment(writer, 2, "/paddock Wrong branch. Stop.")
	w.finished(2)
	equal(t, "sessions", w.history(), "fix pr-opened, fix cancelled")
	equal(t, "the turns that were pushed", w.file("turns"), "turn\n")
}

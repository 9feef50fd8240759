package e2e

import (
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/paddock-app/paddock/internal/fake/fakehub"
	"github.com/paddock-app/paddock/internal/github"
	"github.com/paddock-app/paddock/internal/jobs/dispatch"
	"github.com/paddock-app/paddock/internal/service"
	"github.com/paddock-app/paddock/internal/store"
	"github.com/paddock-app/paddock/internal/text/report"
	"github.com/paddock-app/paddock/roles"
)

// rarely never comes by the service's own clock while a test runs.
const rarely = `schedule: {cron: "0 0 29 2 *"}`

// timekeeper is another worker, whose clock the test moves.
type timekeeper struct {
	*world
	dispatcher *dispatch.Dispatcher
	now        time.Time
}

func (w *world) timekeeper() *timekeeper {
	client, err := github.Open(w.config())
	w.must(err)
	w.tb.Cleanup(client.Close)
	return &timekeeper{w, service.NewDispatcher(w.config(), client, w.openStore()), time.Now()}
}

// pass lets several times go by, and returns how many of two workers then found a schedule due.
func (k *timekeeper) pass() (found int) {
	k.tb.Helper()
	k.waitIdle()
	k.now = k.now.AddDate(12, 0, 0)
	var workers sync.WaitGroup
	var took [2]bool
	var errs [2]error
	for i := range took {
		workers.Go(func() { took[i], errs[i] = k.dispatcher.RunDue(k.tb.Context(), k.now, time.Minute) })
	}
	workers.Wait()
	for i := range took {
		if k.must(errs[i]); took[i] {
			found++
		}
	}
	return found
}

func (k *timekeeper) run(nth int) store.Listing {
	k.tb.Helper()
	equal(k.tb, "workers that took the time", k.pass(), 1)
	return k.finished(nth)
}

func TestAScheduleGoesOnWithItsIssueAndIsQuietWhenItFindsNothing(t *testing.T) {
	w := start(t, "ceiling: {schedule: 1h}\n"+fixer("if [ -e chore ]; then date +%N >>done; fi", "triggers: []"))
	clock := w.timekeeper()
	w.waitLog("schedules have been read", 1)
	equal(t, "due without a schedule", clock.pass(), 0)
	w.repo.Push(writer, "main", "Schedule it", fakehub.Files{rolesFile: "roles: {fix: {" + rarely + "}}"})

	for n := 1; n <= 2; n++ {
		equal(t, "the issue of a run that finds nothing", clock.run(n).Number, 1)
		equal(t, "closed", w.repo.Issue(1).Closed, true)
		equal(t, "comments", len(w.repo.Issue(1).Comments), 0)
	}
	w.repo.Commit(writer, "main", "Leave a chore", fakehub.Files{"chore": "x"})
	equal(t, "with a chore", clock.run(3).Outcome, roles.PROpened)
	equal(t, "closed", w.repo.Issue(1).Closed, false)
	equal(t, "the next time", clock.run(4).Outcome, roles.PRUpdated)
	w.repo.Commit(writer, "paddock/fix/issue-1", "Finish the chore", fakehub.Files{"chore": fakehub.Deleted})
	before := len(w.repo.Issue(1).Comments) + len(w.repo.Issue(2).Comments)
	equal(t, "with nothing to add", clock.run(5).Outcome, roles.Done)
	equal(t, "closed while its pull request is open", w.repo.Issue(1).Closed, false)
	equal(t, "comments", len(w.repo.Issue(1).Comments)+len(w.repo.Issue(2).Comments), before)

	w.repo.Close(writer, 2)
	w.waitIdle()
	equal(t, "the issue after the work was turned down", clock.run(6).Number, 3)
	equal(t, "the former is closed", w.repo.Issue(1).Closed, true)

	w.repo.Push(writer, "main", "Stop it", fakehub.Files{rolesFile: "roles: {}"})
	equal(t, "due once it is removed", clock.pass(), 0)
}

func TestAScheduleLeavesAnIssueThatWasLockedWhileClosed(t *testing.T) {
	w := start(t, fixer("[ ! -e broken ]", rarely))
	clock := w.timekeeper()
	w.waitLog("schedules have been read", 1)
	clock.run(1)
	w.repo.Lock(1)
	w.repo.Commit(writer, "main", "Break it", fakehub.Files{"broken": "x"})
	contains(t, w.lastComment(clock.run(2).Number), "exited with status 1")
}

func TestAScheduleThatKeepsFailingIsPaused(t *testing.T) {
	w := start(t, fixer("false", rarely))
	clock := w.timekeeper()
	w.waitLog("schedules have been read", 1)
	// A worker died after it had opened the issue.
	w.repo.OpenIssue(fakehub.BotLogin, "Scheduled run of fix", report.Marker("schedule-fix-after-0"))
	for n := 1; n <= 3; n++ {
		equal(t, "issue", clock.run(n).Number, 1)
	}
	clock.run(3)
	clock.run(3)
	contains(t, w.lastComment(1), "paused the schedule of `fix`", "To resume it")
	equal(t, "comments", len(w.repo.Issue(1).Comments), 2)
	w.repo.Close(writer, 1)
	equal(t, "the issue once it is resumed", clock.run(4).Number, 2)
}

func TestAScheduleThatCannotStartSaysWhyOnTheDefaultBranch(t *testing.T) {
	w := start(t, fixer("true", rarely))
	clock := w.timekeeper()
	w.waitLog("schedules have been read", 1)
	w.repo.TurnOffIssues()
	said := func(nth int, reason string) fakehub.Check {
		t.Helper()
		equal(t, "times taken", clock.pass()+clock.pass(), 2)
		checks := w.repo.Checks()
		if len(checks) != nth {
			t.Fatalf("there are %d check runs, want %d", len(checks), nth)
		}
		check := checks[nth-1]
		equal(t, "commit", check.HeadSHA, strings.TrimSpace(w.repo.Git("rev-parse", "main")))
		equal(t, "conclusion", check.Conclusion, "failure")
		contains(t, check.Summary, "scheduled run of `fix`", reason)
		return check
	}
	first := said(1, "has issues turned off")
	w.repo.Rerun(writer, first.ID)
	equal(t, "after a re-run", said(1, "has issues turned off").Summary, first.Summary)
	w.repo.Push(writer, "main", "Break it", fakehub.Files{rolesFile: "roles: ["})
	said(2, "the roles file has 1 problem")
}

func TestAScheduledRunWaitsForApprovalAndIsWokenByCI(t *testing.T) {
	w := start(t, fixer("date +%N >>done", rarely, wakes, "publish: on-approval"))
	clock := w.timekeeper()
	w.waitLog("schedules have been read", 1)
	first := clock.run(1)
	clock.run(1)
	w.repo.Press(writer, w.checkOf(first.ID, "").ID, report.PublishAction)
	w.waitFor("the pull request", func() bool { return len(w.repo.Pulls()) == 1 })
	w.finished(1)
	w.repo.RunCI("paddock/fix/issue-1", fakehub.Job{Name: "test", Conclusion: "failure"})
	equal(t, "the subject of the wake-up", w.finished(2).Number, 2)
}

func TestRunQueuesASessionWithNoService(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setup{yaml: "repositories: {acme/widgets: {modes: [claude]}}\n" +
		fixer("grep 'Paint the' >wish || rm wish") + role("loose", "true", "sandbox: {mode: none}")})
	run := func(args string, more ...string) (string, error) {
		return w.paddock(append(strings.Fields("run --repo acme/widgets "+args), more...)...)
	}
	refused := func(args, reason string) {
		t.Helper()
		if _, err := run(args); err == nil || !strings.Contains(err.Error(), reason) {
			t.Errorf("%s: got %v, want %q", args, err, reason)
		}
	}
	refused("fxi", `there is no role "fxi"`)
	refused("loose", "the operator allows only mode claude")
	refused("fix --number 010", "no issue or pull request #10")
	said, err := run("fix --prompt", "Paint the fence, @everybody")
	w.must(err)
	contains(t, said, "session "+w.sessions()[0].ID+" is queued on", "/issues/1")

	w.serve()
	equal(t, "outcome", w.finished(1).Outcome, roles.PROpened)
	contains(t, w.repo.Git("show", "paddock/fix/issue-1:wish"), "Paint the fence")
	number := w.repo.OpenIssue(writer, "A person's", "")
	_, err = run("fix --number 3")
	w.must(err)
	equal(t, "subject", w.finished(2).Number, number)
	equal(t, "a person's issue is closed", w.repo.Issue(number).Closed, false)

	w.repo.TurnOffIssues()
	refused("fix", "has issues turned off")
}

package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/paddock-app/paddock/internal/fake/testenv"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/roles"
)

// newCluster makes a world on Postgres. Each of its machines has yaml in its operator's file.
func newCluster(tb testing.TB, s setup) (w *world, machine func(yaml string) *world) {
	tb.Helper()
	s.yaml = fmt.Sprintf("database: %q\n%s", testenv.Postgres(tb), s.yaml)
	w = newWorld(tb, s)
	return w, func(yaml string) *world { return w.machine(setup{yaml: yaml + "\n" + s.yaml, github: s.github}) }
}

// machine returns the world as another machine has it: with a disk and a log of its own.
func (w *world) machine(s setup) *world {
	w.tb.Helper()
	m := *w
	m.dir, m.log = testenv.ShortDir(w.tb), newLogBuffer()
	m.configure(s)
	w.tb.Cleanup(func() {
		if log := m.log.String(); w.tb.Failed() {
			w.tb.Log("the end of another machine's log:\n" + log[max(0, len(log)-8<<10):])
		}
	})
	return &m
}

// status returns the answer to a request without a body.
func (w *world) status(method, url string) int {
	w.tb.Helper()
	status, _ := w.exchange(method, url, "", nil)
	return status
}

func TestWebAndWorkerShareOnlyPostgres(t *testing.T) {
	t.Parallel()
	web, machine := newCluster(t, setup{yaml: fixer(`echo "So far."; env >env.txt; ` + pause)})
	worker := machine("")
	web.spawnOnly("web")
	web.openLabelled("fix")
	web.must(web.hub.Flush(web.deadline()))
	equal(t, "sessions without a worker", len(web.sessions()), 0)

	url := worker.spawnOnly("worker").url
	equal(t, "a worker's health", web.status(http.MethodGet, url+"/readyz"), http.StatusOK)
	equal(t, "a worker's webhook", web.status(http.MethodPost, url+"/webhook"), http.StatusNotFound)
	resume := worker.paused()
	id := web.sessions()[0].ID
	web.poll("the live transcript", func() bool { return strings.Contains(web.mustPaddock("sessions", "logs", id), "So far.") })
	resume()
	equal(t, "outcome", worker.finished(1).Outcome, roles.PROpened)
	lacks(t, web.repo.Tree(issueBranch)["env.txt"].Content+web.log.String()+worker.log.String(), testenv.PostgresPassword)

	web.openLabelled("fix")
	worker.paused()
	web.mustPaddock("sessions", "cancel", web.sessions()[0].ID)
	equal(t, "outcome", worker.finished(2).Outcome, roles.Cancelled)
	if _, err := os.Stat(filepath.Join(worker.dataDir(), "paddock.db")); err == nil {
		t.Error("the worker made an SQLite database too")
	}
}

// withoutBubblewrap returns a PATH on which a worker can run only mode none.
func (w *world) withoutBubblewrap() string {
	bin := w.tb.TempDir()
	for _, name := range []string{"git", "sh"} {
		w.must(os.Symlink(testenv.Program(w.tb, name), filepath.Join(bin, name)))
	}
	return "PATH=" + bin
}

func TestSessionWhoseModeChangedInTheQueueGoesToAWorkerThatHasIt(t *testing.T) {
	t.Parallel()
	w, machine := newCluster(t, setup{yaml: "lease: 1h\n"})
	before, plain, able := machine(fixer("true", "sandbox: {mode: none}")), machine(fixer("true")), machine(fixer("true"))
	w.mustPaddock("pause")
	// Its modes stay on offer for its lease.
	service := before.spawn()
	w.waitQueued(w.repo, w.openLabelled("fix"))
	w.must(service.signal(syscall.SIGTERM))
	w.mustPaddock("resume")

	plain.spawn(w.withoutBubblewrap())
	w.waitRecord("the new mode", func(s record.Session) bool { return s.Role.Sandbox.Mode == "claude" })
	able.spawnOnly("worker")
	equal(t, "outcome", w.finished(1).Outcome, roles.Done)
	equal(t, "turns", w.turns(), 1)
}

func TestSessionWaitsForAWorkerThatCanRunItsMode(t *testing.T) {
	t.Parallel()
	w, machine := newCluster(t, setup{yaml: "workers: 1\n" + fixer(pause) + role("plain", "true", "sandbox: {mode: none}")})
	w.spawn(w.withoutBubblewrap())
	alone := w.openLabelled("fix")
	equal(t, "outcome with no able worker", w.finished(1).Outcome, roles.Failed)
	contains(t, w.lastComment(alone), "install the bubblewrap package")

	able := machine("")
	able.spawnOnly("worker")
	w.openLabelled("fix")
	resume := able.paused()
	w.openLabelled("fix")
	w.poll("the session that must wait", func() bool { return len(w.sessions()) == 3 })
	w.openLabelled("plain")
	w.waitRecord("the later session to start", func(s record.Session) bool { return s.Role.Name == "plain" && s.Run.Turns > 0 })
	equal(t, "the state of the session that was passed over", w.sessions()[1].State, record.Queued)
	resume()
	able.paused()()
	w.poll("its end", func() bool { return w.sessions()[1].Outcome == roles.Done })
}

func TestWorkerThatLostItsLeaseCannotPublish(t *testing.T) {
	t.Parallel()
	w, machine := newCluster(t, setup{yaml: fixer(`pwd >where.txt; ` + pause)})
	stalled, successor := machine("lease: 6s"), machine("")
	w.spawnOnly("web")
	process := stalled.spawnOnly("worker").cmd.Process
	number := w.openLabelled("fix")
	resume := stalled.paused()
	w.waitComment(number) // A write that was under way would arrive when the worker goes on.
	w.must(process.Signal(syscall.SIGSTOP))
	resume()

	successor.spawnOnly("worker")
	successor.paused()()
	equal(t, "outcome", successor.finished(1).Outcome, roles.PROpened)
	writes, head := w.hub.Writes(), w.repo.Head(issueBranch)
	w.must(process.Signal(syscall.SIGCONT))
	stalled.poll("the stale workspace to go", func() bool { return len(stalled.sessionDirs()) == 0 })

	equal(t, "writes", w.hub.Writes(), writes)
	equal(t, "head", w.repo.Head(issueBranch), head)
	contains(t, w.repo.Tree(issueBranch)["where.txt"].Content, successor.dir)
	w.wantOneResult(number)
}

func TestWritesArePacedAcrossWorkersForEachInstallation(t *testing.T) {
	t.Parallel()
	const limit = 14
	w, machine := newCluster(t, setup{yaml: "workers: 1\n" + fixer("echo x >x"), github: anyOwner + fmt.Sprintf("write_limits: [{writes: %d, per: 1h}]", limit)})
	second := machine("")
	w.spawn()
	second.spawnOnly("worker")
	for range 4 {
		w.openLabelled("fix")
	}
	w.poll("every session to finish or be postponed", func() bool {
		return countFinished(w.sessions())+w.countJobs(deferredJob) >= 4 && w.hub.Writes() > limit/2
	})
	if got := w.hub.Writes(); got > limit {
		t.Errorf("the installation made %d writes, and may make %d", got, limit)
	}

	other := w.createRepo("other/gadgets", map[string]string{"README.md": "# Gadgets\n"})
	number := other.OpenIssue(writer, "Title", "", "fix")
	w.poll("the other installation's session", func() bool {
		newest := w.sessions()[0]
		return newest.Repo == other.FullName() && newest.State == record.Finished
	})
	equal(t, "its comments", len(other.Issue(number).Comments), 1)
}

func TestDatabasePasswordIsInNoError(t *testing.T) {
	t.Parallel()
	const password = "made-up/5e1f0c77"
	url := testenv.Postgres(t)
	for want, database := range map[string]string{
		"password authentication failed": strings.Replace(url, testenv.PostgresPassword, "made-up%2F5e1f0c77", 1),
		"options are not valid":          strings.Replace(url, testenv.PostgresPassword, "made-up%2F5e1f0c77", 1) + "&connect_timeout=odd",
		"percent-encode":                 strings.Replace(url, testenv.PostgresPassword, password, 1),
		"which is unset":                 "${NO_SUCH_DATABASE}",
	} {
		w := newWorld(t, setup{yaml: fmt.Sprintf("database: %q\n", database)})
		for _, args := range [][]string{{"serve"}, {"sessions", "list"}} {
			_, err := w.paddock(args...)
			contains(t, fmt.Sprint(err), want)
			lacks(t, fmt.Sprint(err), "5e1f0c77")
		}
	}
}

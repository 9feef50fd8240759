package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/paddock-app/paddock/internal/config"
	"github.com/paddock-app/paddock/internal/fake/fakehub"
	"github.com/paddock-app/paddock/internal/fake/testenv"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/store"
	"github.com/paddock-app/paddock/roles"
)

// The tests here break a part of the machine, and repair it.

// quickRetries shortens the pauses between tries, which go with the lease.
const quickRetries = "lease: 3s\n"

// spawnJammable starts the service. While there is a file at jam no sandbox opens, with an error message
// that would clear a terminal.
func (w *world) spawnJammable() (service *process, jam string) {
	w.tb.Helper()
	bin := w.tb.TempDir()
	jam = filepath.Join(bin, "jam")
	script := fmt.Sprintf("#!/bin/sh\nif [ -e %s ]; then printf '\\302\\2332Jjammed\\n' >&2; exit 1; fi\nexec %s \"$@\"\n", jam, testenv.Program(w.tb, "bwrap"))
	w.must(os.WriteFile(filepath.Join(bin, "bwrap"), []byte(script), 0o755))
	return w.spawn("PATH=" + bin + ":" + os.Getenv("PATH")), jam
}

// failToBundle starts the service and a session of the role "fix". Once its agent has paused no sandbox
// opens, until repair is called.
func (w *world) failToBundle() (service *process, repair func()) {
	w.tb.Helper()
	service, jam := w.spawnJammable()
	w.openLabelled("fix")
	resume := w.paused()
	w.must(os.WriteFile(jam, nil, 0o600))
	resume()
	return service, func() { w.must(os.Remove(jam)) }
}

func TestBundlingIsTriedAgain(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setup{yaml: fixer("echo x >x; " + pause)})
	_, repair := w.failToBundle()
	w.waitRecord("a try to fail", func(s record.Session) bool { return s.Run.Work.Failures > 0 })
	repair()
	equal(t, "outcome", w.finished(1).Outcome, roles.PROpened)
	equal(t, "turns", w.turns(), 1)
}

func TestExportWhileAFailureToBundleIsBeingReported(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setup{yaml: quickRetries + fixer("echo x >x; "+pause)})
	lift := w.hub.Inject(fakehub.Fault{Path: "/check-runs", Status: http.StatusServiceUnavailable})
	_, repair := w.failToBundle()
	w.waitRecord("the failure to be reported", func(s record.Session) bool { return s.State == record.Publishing })
	id := w.sessions()[0].ID
	repair()
	lift()
	contains(t, w.mustPaddock("sessions", "export", id), "git bundle")
}

func TestExportAndPublishBundleAnew(t *testing.T) {
	t.Parallel()
	for _, first := range []string{"export", "publish"} {
		t.Run(first, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, setup{yaml: quickRetries + fixer("echo x >x; "+pause)})
			_, repair := w.failToBundle()
			id := w.finished(1).ID
			contains(t, w.lastComment(1), "could not be collected", "paddock sessions publish "+id)
			refusal := w.refused("sessions", first, id)
			contains(t, refusal, "no bundle could be made", "jammed")
			lacks(t, refusal, "\u009b")

			if repair(); first == "export" {
				contains(t, w.mustPaddock("sessions", "export", id), "git bundle")
				w.waitRecord("the report", func(s record.Session) bool { return s.State == record.Finished })
				equal(t, "the branch after an export", w.repo.Head(issueBranch), "")
			}
			for range 2 {
				contains(t, w.mustPaddock("sessions", "publish", id), "/pull/2")
			}
			w.wantOneResult(1)
			equal(t, "turns", w.turns(), 1)
			equal(t, "directories", len(w.sessionDirs()), 0)
		})
	}
}

// cutOffStore keeps every process from writing to the store until the returned function is called.
func (w *world) cutOffStore() (restore func()) {
	w.tb.Helper()
	cfg, err := config.Load(w.configPath())
	w.must(err)
	if cfg.Database != "" {
		return testenv.CutOffPostgres(w.tb, string(cfg.Database))
	}
	return testenv.HoldLock(w.tb, "sqlite", "file:"+filepath.Join(w.dataDir(), "paddock.db")+"?_pragma=busy_timeout(60000)", "BEGIN IMMEDIATE")
}

// agentHasEnded reports whether a worker has noted on its disk that an agent has.
func (w *world) agentHasEnded() bool {
	found, _ := filepath.Glob(filepath.Join(w.dataDir(), "sessions", "*", "ended.json"))
	return slices.ContainsFunc(found, func(path string) bool {
		note, _ := os.ReadFile(path)
		return json.Valid(note) // The file is there before its content.
	})
}

func TestAgentOutlastsAnOutageOfTheStore(t *testing.T) {
	t.Parallel()
	// Its lease is in doubt from the first comment that is stored and not sent.
	script := withTools + pause + `; until tool comment '{"body":"At '$(date +%s)'."}' | grep Stored; do sleep 0.1; done
		git ls-remote -q origin main; tool comment '{"body":"Late."}'; echo x >x; git add x; git commit -qm X; git push -q origin HEAD || true`
	for _, database := range []string{"sqlite", "postgres"} {
		t.Run(database, func(t *testing.T) {
			t.Parallel()
			s := setup{yaml: quickRetries + fixer(script, "tools: [comment]")}
			w, rival := newWorld(t, s), func() {}
			if database == "postgres" {
				var machine func(string) *world
				w, machine = newCluster(t, s)
				rival = func() { machine("").spawnOnly("worker") }
			}
			w.spawn()
			number := w.openLabelled("fix")
			resume := w.paused()
			rival()
			restore := w.cutOffStore()
			resume()
			w.poll("the agent to end", w.agentHasEnded)
			equal(t, "the branch while the lease is in doubt", w.repo.Head(issueBranch), "")
			restore()

			w.waitRecord("the session to finish", func(s record.Session) bool { return s.State == record.Finished })
			session := w.sessions()[0]
			equal(t, "outcome", session.Outcome, roles.PROpened)
			w.waitRecord("one turn", func(s record.Session) bool { equal(t, "turns", s.Run.Turns, 1); return true })
			contains(t, w.mustPaddock("sessions", "logs", session.ID), "refs/heads/main", "Stored", "store is away")
			contains(t, w.conversation(number), "Late.")
		})
	}
}

func TestFinishedAgentOutlastsAKillDuringAnOutageOfTheStore(t *testing.T) {
	t.Parallel()
	w, _ := newCluster(t, setup{yaml: fixer("echo x >x; " + pause)})
	service := w.spawn()
	number := w.openLabelled("fix")
	resume := w.paused()
	restore := w.cutOffStore()
	resume()
	w.poll("the agent to end", w.agentHasEnded)
	_ = service.signal(syscall.SIGKILL)
	restore()
	w.spawn()
	equal(t, "outcome", w.finished(1).Outcome, roles.PROpened)
	w.wantOneResult(number)
	equal(t, "turns", w.turns(), 1)
}

func TestTokenOfAKilledServiceIsHeldBack(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setup{yaml: fixer(`echo "$GH_TOKEN" >leak.txt; touch "$GH_TOKEN.x" || true; `+pause, "sandbox: {mode: none}")})
	service := w.spawn()
	number := w.openLabelled("fix")
	for launch := 1; launch <= 2; launch++ {
		w.waitTurns(launch)
		w.paused()
		_ = service.signal(syscall.SIGKILL)
		service = w.spawn()
	}
	contains(t, w.refused("sessions", "publish", w.finished(1).ID), "held back")
	contains(t, w.lastComment(number), "leak.txt")
	lacks(t, w.lastComment(number), "ghs_")
	equal(t, "branch", w.repo.Head(issueBranch), "")
}

func TestSessionFromABackupFindsItsOwnResult(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		onPull, merged bool
		want           roles.Outcome
	}{"opened": {want: roles.PROpened}, "updated": {onPull: true, want: roles.PRUpdated}, "merged since": {merged: true, want: roles.PROpened}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, setup{yaml: fixer("echo x >x; " + pause)})
			service, number := w.spawn(), 1
			if c.onPull {
				w.openFeature(w.repo, fakehub.Files{"f": "x"})
				w.repo.Label(writer, number, "fix")
			} else {
				w.openLabelled("fix")
			}
			resume := w.paused()
			backup := filepath.Join(w.dir, "backup.db")
			w.mustPaddock("backup", backup)
			resume()
			w.finished(1)
			if c.merged {
				w.repo.Merge(writer, 2)
				w.repo.DeleteBranch(writer, issueBranch)
			}
			w.must(w.hub.Flush(w.deadline()))
			w.must(service.signal(syscall.SIGTERM))
			said, writes := w.lastComment(number), w.hub.Writes()

			files, _ := filepath.Glob(filepath.Join(w.dataDir(), "paddock.db*"))
			for _, file := range files {
				w.must(os.Remove(file))
			}
			w.must(os.Rename(backup, filepath.Join(w.dataDir(), "paddock.db")))
			w.spawn()
			w.waitRecord("the session to finish again", func(s record.Session) bool { return s.State == record.Finished })
			equal(t, "outcome", w.sessions()[0].Outcome, c.want)
			equal(t, "the comment", w.lastComment(number), said)
			equal(t, "writes", w.hub.Writes(), writes)
			equal(t, "turns", w.turns(), 1)
		})
	}
}

func TestSessionsWaitForAnEngineThatRestarts(t *testing.T) {
	engine := testenv.StartEngine(t)
	w := newWorld(t, setup{yaml: quickRetries + "workers: 1\ndocker: {host: '" + engine.Host() + "'}\n" +
		fixer("echo x >x; "+pause, inImage(engine.Image)) + role("quick", "true", inImage(engine.Image))})
	service := w.spawn()
	ready := func(want int) func() bool {
		return func() bool { return w.status(http.MethodGet, service.url+"/readyz") == want }
	}
	w.openLabelled("fix")
	w.paused()
	engine.Stop(syscall.SIGTERM)
	w.poll("the worker not to be ready", ready(http.StatusServiceUnavailable))
	w.openLabelled("quick")
	w.poll("the second session", func() bool { return len(w.sessions()) == 2 })

	// A restart meanwhile does not make the worker forget that it had an engine.
	w.must(service.signal(syscall.SIGTERM))
	service = w.spawn()
	_, why := w.exchange(http.MethodGet, service.url+"/readyz", "", nil)
	contains(t, why, "the Docker engine does not answer")

	engine.Start()
	w.poll("the worker to be ready", ready(http.StatusOK))
	first := w.sessions()[1].ID
	w.waitStore("the first agent to start again", func(db *store.Store) bool {
		session, err := db.Sessions.Get(t.Context(), first)
		w.must(err)
		return session.Run.Turns == 2
	})
	w.paused()()
	w.finished(2)
	equal(t, "sessions", w.history(), "fix pr-opened, quick done")
}

func TestAgentThatFailsOnAFullDiskRunsAgain(t *testing.T) {
	t.Parallel()
	const agent = `if ! [ -e .git/again ]; then touch .git/again; ` + pause + `; exit 1; fi; echo mended >work.txt`
	w, _ := newCluster(t, setup{yaml: quickRetries + fixer(agent, "sandbox: {mode: none}")})
	const size = 32 << 20
	testenv.SmallVolume(t, w.dataDir(), size, 10_000)
	w.spawn()
	w.openLabelled("fix")
	resume := w.paused()
	filler := filepath.Join(w.dataDir(), "filler")
	if err := os.WriteFile(filler, make([]byte, size), 0o600); err == nil {
		t.Fatal("the volume is not full")
	}
	resume()
	w.waitRecord("the turn to end", func(s record.Session) bool { return s.Run.Excused > 0 || s.Run.Outcome != "" })
	w.must(os.Remove(filler))
	equal(t, "outcome", w.finished(1).Outcome, roles.PROpened)
	equal(t, "turns", w.turns(), 2)
}

func TestWorkerWhoseDiskIsFullLeavesItsSessionsToAnother(t *testing.T) {
	t.Parallel()
	w, machine := newCluster(t, setup{yaml: quickRetries + fixer("pwd >where.txt", "sandbox: {mode: none}")})
	sick, well := machine(""), machine("")
	w.spawnOnly("web")
	const size = 32 << 20
	testenv.SmallVolume(t, sick.dataDir(), size, 10_000)
	worker := sick.spawnOnly("worker")
	// The disk fills while a session is being prepared on it.
	w.hub.Inject(fakehub.Fault{Path: "git-upload-pack$", Times: 1, Status: http.StatusBadGateway, Meanwhile: func(context.Context) {
		_ = os.WriteFile(filepath.Join(sick.dataDir(), "filler"), make([]byte, size), 0o600)
	}})
	w.openLabelled("fix")
	w.poll("the worker not to be ready", func() bool { return w.status(http.MethodGet, worker.url+"/readyz") == http.StatusServiceUnavailable })
	w.openLabelled("fix")
	w.poll("the second session", func() bool { return len(w.sessions()) == 2 })
	well.spawnOnly("worker")
	w.poll("both outcomes", func() bool { return w.history() == "fix pr-opened, fix pr-opened" })
	equal(t, "turns", w.turns(), 2)
	for _, pull := range w.repo.Pulls() {
		contains(t, w.repo.Tree(pull.Head)["where.txt"].Content, well.dir)
	}
}

package e2e

import (
	"context"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/paddock-app/paddock/internal/fake/fakehub"
	"github.com/paddock-app/paddock/internal/fake/testenv"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/roles"
)

// killPoints are the requests during which the service is killed. One whose reply is lost has taken effect.
func killPoints() map[string]fakehub.Fault {
	return map[string]fakehub.Fault{
		"after the 202":                 {Path: "/permission$"},
		"while cloning":                 {Path: "git-upload-pack$"},
		"after creating the check":      {Method: http.MethodPost, Path: "/check-runs$", LoseReply: true},
		"after the status comment":      {Method: http.MethodPost, Path: "/issues/1/comments$", LoseReply: true},
		"between push and pull request": {Method: http.MethodPost, Path: "git-receive-pack$", LoseReply: true},
		"after the pull request":        {Method: http.MethodPost, Path: "/pulls$", LoseReply: true},
		"after the result comment":      {Method: http.MethodPost, Path: "/issues/2/comments$", LoseReply: true},
	}
}

// killAt has the process killed during the first request that matches, and returns the wait for that.
func (w *world) killAt(point fakehub.Fault, p *process) (wait func()) {
	w.hub.SetLag(fakehub.Lag{}) // The request must be one that GitHub takes.
	faultCount := w.hub.FaultCount()
	point.Times, point.Meanwhile = 1, func(context.Context) { _ = p.cmd.Process.Kill() }
	w.hub.Inject(point)
	return func() {
		w.tb.Helper()
		w.waitFor("the kill point", func() bool { return w.hub.FaultCount() > faultCount })
		_ = p.cmd.Wait()
	}
}

// wantOneResult checks that an issue got one of everything that a session leaves.
func (w *world) wantOneResult(number int) {
	w.tb.Helper()
	pulls := w.repo.Pulls()
	if len(pulls) != 1 {
		w.tb.Fatalf("got %d pull requests, want 1", len(pulls))
	}
	equal(w.tb, "status comments", len(w.repo.Issue(number).Comments), 1)
	equal(w.tb, "result comments", len(pulls[0].Comments), 1)
	equal(w.tb, "labels", len(w.repo.Issue(number).Labels), 0)
	checks := map[string]int{}
	for _, check := range w.repo.Checks() {
		checks[check.HeadSHA]++
		equal(w.tb, "a check's status", check.Status, "completed")
	}
	equal(w.tb, "check runs on the head", checks[pulls[0].HeadSHA], 1)
	equal(w.tb, "commits with a check run", len(checks), len(w.repo.Checks()))
}

func (w *world) sessionDirs() []string {
	found, _ := filepath.Glob(filepath.Join(w.dataDir(), "sessions", "*"))
	return found
}

// leftoverProcesses returns the command lines of the processes that name, or work in, the data directory.
func (w *world) leftoverProcesses() (commands []string) {
	processes, _ := filepath.Glob("/proc/[0-9]*")
	for _, process := range processes {
		command, _ := os.ReadFile(process + "/cmdline")
		dir, _ := os.Readlink(process + "/cwd")
		if strings.Contains(string(command)+dir, w.dataDir()) {
			commands = append(commands, strings.ReplaceAll(string(command), "\x00", " "))
		}
	}
	return commands
}

func (w *world) waitForNoProcesses() {
	w.tb.Helper()
	w.poll("every process of the sessions to end", func() bool { return len(w.leftoverProcesses()) == 0 })
}

func TestRestartAfterAKill(t *testing.T) {
	t.Parallel()
	for name, point := range killPoints() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			// No lease is waited out: the data directory's lock proves that the last worker is dead.
			w := newWorld(t, setup{yaml: "lease: 1h\n" + fixer("echo x >x")})
			killed := w.killAt(point, w.spawn())
			number := w.openLabelled("fix")
			killed()
			w.spawn()
			equal(t, "outcome", w.finished(1).Outcome, roles.PROpened)
			w.wantOneResult(number)
			if name != "after the status comment" { // By then the first turn may have begun.
				equal(t, "turns", w.turns(), 1)
			}
			equal(t, "directories", len(w.sessionDirs()), 0)
			w.waitForNoProcesses()
		})
	}
}

func TestKillWhileADeletedCommentIsWrittenAgain(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setup{yaml: fixer("echo x >x; " + pause)})
	service := w.spawn()
	number := w.openLabelled("fix")
	resume := w.paused()
	w.repo.DeleteComment(admin, number, w.waitComment(number).ID)
	killed := w.killAt(killPoints()["after the status comment"], service)
	resume()
	killed()
	w.spawn()
	w.finished(1)
	w.wantOneResult(number)
}

func TestAnotherWorkerTakesOverAfterAKill(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"after the 202", "while cloning", "between push and pull request"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w, machine := newCluster(t, setup{yaml: fixer("echo x >x")})
			victim, survivor := machine("lease: 6s"), machine("lease: 12s")
			w.spawnOnly("web")
			killed := w.killAt(killPoints()[name], victim.spawnOnly("worker"))
			number := w.openLabelled("fix")
			killed()
			survivor.spawnOnly("worker")
			equal(t, "outcome", survivor.finished(1).Outcome, roles.PROpened)
			w.wantOneResult(number)
			equal(t, "turns", w.turns(), 1)
			victim.waitForNoProcesses()
		})
	}
}

func TestKillEndsTheAgentAndItsDaemons(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"claude", "none"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, setup{yaml: fixer("setsid sleep 600 >/dev/null 2>&1 & echo x >x; "+pause, "sandbox: {mode: "+mode+"}")})
			service := w.spawn()
			number := w.openLabelled("fix")
			w.paused()
			w.poll("the daemon to show", func() bool { return slices.Contains(w.leftoverProcesses(), "sleep 600 ") })
			_ = service.signal(syscall.SIGKILL)
			w.waitForNoProcesses()

			w.spawn()
			w.waitTurns(2)
			w.paused()()
			equal(t, "outcome", w.finished(1).Outcome, roles.PROpened)
			w.wantOneResult(number)
		})
	}
}

// killBeforeTheBundle lets the paused agent end, and kills its worker while that revokes the session's token.
func (w *world) killBeforeTheBundle(worker *process) {
	w.tb.Helper()
	resume := w.paused()
	w.waitIdle() // Each job revokes a token too.
	killed := w.killAt(fakehub.Fault{Method: http.MethodDelete, Path: "/installation/token$"}, worker)
	resume()
	killed()
}

func TestFinishedAgentIsNotRunAgainAfterAKill(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setup{yaml: fixer("echo x >x; " + pause)})
	service := w.spawn()
	number := w.openLabelled("fix")
	w.killBeforeTheBundle(service)
	w.spawn()
	equal(t, "outcome", w.finished(1).Outcome, roles.PROpened)
	w.wantOneResult(number)
	equal(t, "turns", w.turns(), 1)
}

func TestWorkIsPublishedWhenItsWorkerComesBack(t *testing.T) {
	t.Parallel()
	w, machine := newCluster(t, setup{yaml: "lease: 6s\n" + fixer("pwd >where.txt; "+pause)})
	stale, owner := machine(""), machine("")
	w.spawnOnly("web")
	first := stale.spawnOnly("worker")
	number := w.openLabelled("fix")
	stale.paused()
	_ = first.signal(syscall.SIGKILL)
	owner.killBeforeTheBundle(owner.spawnOnly("worker"))

	// This worker has what the agent had done when it was first interrupted, which is not its work.
	stale.spawnOnly("worker")
	equal(t, "outcome", stale.finished(1).Outcome, roles.Failed)
	contains(t, w.lastComment(number), "stopped before it had stored the work")
	equal(t, "pull requests", len(w.repo.Pulls()), 0)

	owner.spawnOnly("worker")
	w.poll("the pull request", func() bool {
		session := w.sessions()[0]
		return session.Outcome == roles.PROpened && session.State == record.Finished
	})
	w.wantOneResult(number)
	lacks(t, w.lastComment(number), "stopped before")
	contains(t, w.repo.Tree(issueBranch)["where.txt"].Content, owner.dir)
	equal(t, "turns", w.turns(), 2)
	w.poll("both workspaces to go", func() bool { return len(stale.sessionDirs())+len(owner.sessionDirs()) == 0 })
}

func TestWorkThatComesBackUnwantedIsOnlyKept(t *testing.T) {
	t.Parallel()
	for reason, meanwhile := range map[string]func(w *world, number int){
		"the issue was closed": func(w *world, number int) { w.repo.Close(writer, number) },
		"the issue was moved": func(w *world, _ int) {
			home := w.createRepo("acme/other", fakehub.Files{"f": "x"})
			home.MakePublic()
			home.OpenIssue(writer, "Moved", "")
			w.hub.Inject(fakehub.Fault{
				Path: "/widgets/issues/1$", Status: http.StatusMovedPermanently,
				Header: http.Header{"Location": {w.hub.APIURL() + "/repos/acme/other/issues/1"}},
			})
		},
		"the repository was transferred": func(w *world, _ int) {
			w.createRepo("beta/other", fakehub.Files{"f": "x"})
			w.repo.Transfer(admin, "beta")
			w.waitRenamed()
		},
	} {
		t.Run(reason, func(t *testing.T) {
			t.Parallel()
			w, machine := newCluster(t, setup{github: anyOwner, yaml: "lease: 6s\n" + fixer("echo x >x; "+pause)})
			owner, other := machine(""), machine("")
			w.spawnOnly("web")
			number := w.openLabelled("fix")
			owner.killBeforeTheBundle(owner.spawnOnly("worker"))
			other.spawnOnly("worker")
			id := other.finished(1).ID
			meanwhile(other, number)
			w.must(w.hub.Flush(w.deadline()))

			owner.spawnOnly("worker")
			w.poll("the session to end again", func() bool {
				session := w.sessions()[0]
				return session.Outcome != roles.Failed && session.State == record.Finished
			})
			equal(t, "outcome", w.sessions()[0].Outcome, roles.Cancelled)
			contains(t, w.lastComment(number), reason, "paddock sessions publish "+id)
			equal(t, "pull requests", len(w.repo.Pulls()), 0)
			w.mustPaddock("sessions", "publish", id)
			w.waitFor("the pull request", func() bool { return len(w.repo.Pulls()) == 1 })
		})
	}
}

func TestWorkspaceThatTheStoreDoesNotKnowIsKept(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setup{yaml: fixer("echo x >x; " + pause)})
	service := w.spawn()
	w.openLabelled("fix")
	w.paused()
	_ = service.signal(syscall.SIGKILL)
	worked := w.sessionDirs()[0]
	// It is swept first, and no agent has started in it.
	w.must(os.MkdirAll(filepath.Join(w.dataDir(), "sessions", "222222222222", "work"), 0o700))
	files, _ := filepath.Glob(filepath.Join(w.dataDir(), "paddock.db*"))
	for _, file := range append(files, filepath.Join(w.dataDir(), "migrate.lock")) {
		w.must(os.Remove(file))
	}
	w.spawnOnly("worker")
	w.waitLog("for a session that this store does not know", 1)
	equal(t, "directories", strings.Join(w.sessionDirs(), " "), worked)
}

func TestSIGTERMDrains(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		drain    string
		launches int
	}{"an agent that ends in time": {"5m", 1}, "until its deadline": {"100ms", 2}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, setup{yaml: "drain: " + c.drain + "\n" + fixer("echo x >x; "+pause)})
			service := w.spawn()
			number := w.openLabelled("fix")
			resume := w.paused()
			w.must(service.cmd.Process.Signal(syscall.SIGTERM))
			w.poll("the service to stop taking work", func() bool { return !service.ready() })
			if c.launches == 1 {
				resume()
			}
			w.must(service.cmd.Wait())
			equal(t, "processes left", len(w.leftoverProcesses()), 0)

			w.spawn()
			if c.launches == 2 {
				w.waitTurns(2)
				w.paused()()
			}
			equal(t, "outcome", w.finished(1).Outcome, roles.PROpened)
			w.wantOneResult(number)
			equal(t, "turns", w.turns(), c.launches)
		})
	}
}

func TestFullDiskGives503AndRecovers(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setup{yaml: "lease: 6s\n" + fixer("echo x >x", "sandbox: {mode: none}")})
	w.must(os.Mkdir(w.dataDir(), 0o700))
	// The small disk exists only in the service's own mount namespace.
	service := w.launch(exec.Command(testenv.Program(t, "unshare"), "--map-root-user", "--mount", "sh", "-ec",
		`mount -t tmpfs -o size=32m tmpfs "$0"; exec "$@"`, w.dataDir(), testenv.Paddock(t), "serve", "--config", w.configPath()))
	filler := filepath.Join("/proc", strconv.Itoa(service.cmd.Process.Pid), "root", w.dataDir(), "filler")
	// The service would delete its ballast within a second, and then have room for a delivery.
	ballast := filepath.Join(filepath.Dir(filler), "paddock-ballast")
	w.poll("the ballast's last file", func() bool { return exists(filepath.Join(ballast, "511")) })
	w.must(os.RemoveAll(ballast))
	if err := os.WriteFile(filler, make([]byte, 32<<20), 0o600); err == nil {
		t.Fatal("the disk did not fill")
	}
	w.poll("the service not to be ready", func() bool { return w.status(http.MethodGet, service.url+"/readyz") == http.StatusServiceUnavailable })
	number := w.openLabelled("fix")
	w.must(w.hub.Flush(w.deadline()))
	for _, delivery := range w.hub.Deliveries() {
		equal(t, "the answer to "+delivery.Action, delivery.Statuses[0], http.StatusServiceUnavailable)
	}
	w.wantLogged("disk is full")

	w.must(os.Remove(filler))
	equal(t, "readiness", w.status(http.MethodGet, service.url+"/readyz"), http.StatusOK)
	// The store is out of this process's reach.
	w.waitFor("the result", func() bool {
		pulls, checks := w.repo.Pulls(), w.repo.Checks()
		return len(pulls) > 0 && len(pulls[0].Comments) > 0 && len(w.repo.Issue(number).Labels) == 0 &&
			len(checks) > 0 && checks[0].Status == "completed"
	})
	w.wantOneResult(number)
}

func TestCorruptMirrorIsRebuilt(t *testing.T) {
	w := start(t, fixer("cat README.md"))
	w.openLabelled("fix")
	w.finished(1)
	blob := strings.TrimSpace(w.repo.Git("rev-parse", "main:README.md"))
	damaged, _ := filepath.Glob(filepath.Join(w.dataDir(), "mirrors", "*", "objects", blob[:2], blob[2:]))
	packs, _ := filepath.Glob(filepath.Join(w.dataDir(), "mirrors", "*", "objects", "pack", "*.pack"))
	if damaged = append(damaged, packs...); len(damaged) == 0 {
		t.Fatal("the mirror does not have the file")
	}
	for _, path := range damaged {
		w.must(os.Remove(path))
		w.must(os.WriteFile(path, []byte("junk"), 0o444))
	}
	number := w.openLabelled("fix")
	equal(t, "outcome", w.finished(2).Outcome, roles.Done)
	contains(t, w.lastComment(number), "Widgets")
}

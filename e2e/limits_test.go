package e2e

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/paddock-app/paddock/internal/fake/testenv"
	"github.com/paddock-app/paddock/roles"
)

func TestSlowClientIsDroppedAndHoldsUpNobody(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setup{yaml: fixer("true")})
	slow, err := net.Dial("tcp", strings.TrimPrefix(w.serve(), "http://"))
	w.must(err)
	defer slow.Close()
	w.must(slow.SetDeadline(time.Now().Add(waitTimeout)))
	_, err = fmt.Fprint(slow, "POST /webhook HTTP/1.1\r\nHost: paddock\r\n")
	w.must(err)

	w.openLabelled("fix")
	equal(t, "outcome", w.finished(1).Outcome, roles.Done)
	_, err = io.ReadAll(slow)
	w.must(err)
}

func TestTranscriptIsCutAtItsLimitAndTheSessionGoesOn(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setup{yaml: fixer("head -c 70000000 /dev/zero; echo; echo The end.")})
	w.spawn()
	number := w.openLabelled("fix")
	session := w.finished(1)
	equal(t, "outcome", session.Outcome, roles.Done)
	contains(t, w.lastComment(number), "The end.")
	transcript := w.mustPaddock("sessions", "logs", session.ID)
	equal(t, "mebibytes, rounded", (len(transcript)+1<<19)>>20, 64)
	contains(t, transcript[len(transcript)-100:], "the transcript reached its limit of 64 MiB")
}

// commitsThen is the script of an agent that does some work before it runs away.
func commitsThen(runaway string) string {
	return "echo mended >work.txt; git add work.txt; git commit -qm 'Mend the widget'; " + runaway + "; sleep 600"
}

// keptCommit requires a failed session's commit to be there for export, and its workspace to be gone.
func (w *world) keptCommit(id string) {
	w.tb.Helper()
	w.mustPaddock("sessions", "export", id, "-o", "work.bundle")
	script := `git clone -q "$0" clone; cd clone; git fetch -q ../work.bundle HEAD; git show FETCH_HEAD:work.txt`
	read := exec.Command("sh", "-ec", script, strings.TrimSpace(w.repo.Git("rev-parse", "--absolute-git-dir")))
	read.Dir, read.Env = w.dir, w.hub.GitEnv()
	out, _ := read.CombinedOutput()
	equal(w.tb, "the bundle's file", string(out), "mended\n")
	w.poll("the workspace to be removed", func() bool { return !exists(filepath.Join(w.dataDir(), "sessions", id)) })
}

func TestSessionPastItsDiskLimitFailsAndKeepsItsCommits(t *testing.T) {
	w := start(t, fixer(commitsThen("head -c 20000000 /dev/urandom >$HOME/cache"), "sandbox: {limits: {disk: 8MiB}}"))
	number := w.openLabelled("fix")
	session := w.finished(1)
	equal(t, "outcome", session.Outcome, roles.Failed)
	contains(t, w.lastComment(number), "8MiB", "$HOME/cache", "sandbox.limits.disk")
	w.keptCommit(session.ID)
}

func TestSessionThatFillsTheVolumeFailsAlone(t *testing.T) {
	t.Parallel()
	const neighbour = `touch .git/started; until [ -e .git/proceed ]; do date >.git/busy; sleep 0.05; done; echo done >neighbour.txt`
	for name, runaway := range map[string]string{
		"one file":            "cat /dev/zero >build.log",
		"in temp":             "cat /dev/urandom >/tmp/build.log",
		"a deleted file":      "exec 3>$HOME/log; rm $HOME/log; cat /dev/zero >&3",
		"preallocation":       "fallocate -l 1G image",
		"small files":         "mkdir out; split -a 6 -b 65536 /dev/urandom out/",
		"a few hundred files": "mkdir out; split -a 6 -b 500000 /dev/urandom out/",
		"inodes":              "mkdir out; seq -f out/%g 100000 | xargs touch",
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, setup{yaml: "workers: 2\n" + fixer(commitsThen(runaway)) + role("neighbour", neighbour, pushes)})
			testenv.SmallVolume(t, w.dataDir(), 128<<20, 8000)
			service := w.spawn()
			w.openLabelled("neighbour")
			var started []string
			w.poll("the neighbour to start", func() bool {
				started, _ = filepath.Glob(filepath.Join(w.dataDir(), "sessions/*/work/.git/started"))
				return len(started) > 0
			})

			number := w.openLabelled("fix")
			w.waitFor("the label to be removed", func() bool { return len(w.repo.Issue(number).Labels) == 0 })
			equal(t, "outcome", w.waitFinished(1)[0].Outcome, roles.Failed)
			contains(t, w.lastComment(number), "give data_dir a larger volume")
			w.keptCommit(w.sessions()[0].ID)
			equal(t, "a delivery", w.ping(service.url, w.hub.WebhookSecret(), "after") < 300, true)
			w.poll("readiness", func() bool { return w.status(http.MethodGet, service.url+"/readyz") == http.StatusOK })

			w.must(os.WriteFile(filepath.Join(filepath.Dir(started[0]), "proceed"), nil, 0o600))
			w.poll("the neighbour to end", func() bool { return w.sessions()[1].Outcome != "" })
			equal(t, "the neighbour's outcome", w.sessions()[1].Outcome, roles.PROpened)
		})
	}
}

func TestServiceRestartsOnAVolumeThatWasLeftFull(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setup{yaml: fixer("echo mended >work.txt")})
	testenv.SmallVolume(t, w.dataDir(), 128<<20, 8000)
	service := w.spawn()
	w.openLabelled("fix")
	w.finished(1)
	w.must(service.signal(syscall.SIGTERM))
	filler := filepath.Join(w.dataDir(), "filler")
	if err := os.WriteFile(filler, make([]byte, 128<<20), 0o600); err == nil {
		t.Fatal("the volume is not full")
	}

	w.spawn()
	w.openLabelled("fix")
	w.poll("the delivery to become a session", func() bool { return len(w.sessions()) == 2 })
}

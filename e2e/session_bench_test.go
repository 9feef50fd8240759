package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/paddock-app/paddock/internal/fake/fakehub"
	"github.com/paddock-app/paddock/internal/fake/testenv"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/store"
	"github.com/paddock-app/paddock/roles"
)

// unpaced takes GitHub's limits out of a measurement.
const unpaced = "write_limits: []"

// BenchmarkFirstInstruction is the median time from a delivery to the agent's first instruction, in
// claude mode and with a warm mirror. Each session is followed by a clone for the baseline, so that
// both meet the disk in the same state.
func BenchmarkFirstInstruction(b *testing.B) {
	for _, size := range []struct{ files, rounds int }{{5_000, 9}, {50_000, 1}} {
		b.Run(fmt.Sprint(size.files, "-files"), func(b *testing.B) {
			w := newWorld(b, setup{yaml: "roles:\n" + role("start", "date +at%s%N"), github: unpaced, files: sourceFiles(size.files)})
			w.spawn()
			w.hub.PauseDeliveries()
			w.timeStart(1)
			var starts, clones []time.Duration
			for round := range size.rounds {
				starts, clones = append(starts, w.timeStart(round+2)), append(clones, w.timeClone())
			}
			b.Run("baseline-git-clone-shared", func(b *testing.B) { reportTimes(b, testenv.Median(clones)) })
			b.Run("paddock", func(b *testing.B) {
				reportTimes(b, testenv.Median(starts))
				b.ReportMetric(float64((testenv.Median(starts) - testenv.Median(clones)).Milliseconds()), "ms-more")
			})
		})
	}
}

func sourceFiles(n int) fakehub.Files {
	files := fakehub.Files{}
	for i := range n {
		files[fmt.Sprintf("pkg%d/file%d.go", i/25, i)] = strings.Repeat(fmt.Sprintf("// line of file %d\n", i), 50)
	}
	return files
}

// BenchmarkPreparedWorkspace has a repository of 50,000 files whose set-up takes two seconds. It gives the
// median times of warm sessions from the delivery to the agent, and from the agent's end to the pull request.
func BenchmarkPreparedWorkspace(b *testing.B) {
	const rounds = 3
	yaml := "roles:\n" + role("start", "date +at%s%N; echo x >>pkg0/file0.go; date +%s%N >ended", pushes, "setup: ['sleep 2; mkdir deps; echo x >deps/x']")
	w := newWorld(b, setup{yaml: yaml, github: unpaced, files: sourceFiles(50_000)})
	w.spawn()
	w.hub.PauseDeliveries()
	var starts, ends, clones []time.Duration
	for round := range rounds + 1 {
		number := w.openLabelled("start")
		deliveries := w.hub.Deliveries()
		began := time.Now()
		w.hub.Redeliver(b.Context(), deliveries[len(deliveries)-1].ID)
		w.waitFor("the pull request", func() bool { return len(w.repo.Pulls()) > round })
		opened := time.Now()
		said := w.mustPaddock("sessions", "logs", w.finished(round+1).ID)
		starts = append(starts, w.timeIn(said).Sub(began))
		ends = append(ends, opened.Sub(w.timeIn(w.repo.Git("show", fmt.Sprintf("paddock/start/issue-%d:ended", number)))))
		if round > 0 {
			clones = append(clones, w.timeClone())
		}
	}
	clone := testenv.Median(clones)
	b.Run("baseline-git-clone-shared", func(b *testing.B) { reportTimes(b, clone) })
	for _, figure := range []struct {
		name string
		took time.Duration
	}{{"label-to-agent-cold", starts[0]}, {"label-to-agent", testenv.Median(starts[1:])}, {"end-to-pull-request", testenv.Median(ends[1:])}} {
		b.Run(figure.name, func(b *testing.B) {
			reportTimes(b, figure.took)
			b.ReportMetric(float64(figure.took)/float64(clone), "x-clone")
		})
	}
}

// timeIn returns the first time in a text, as "date +%s%N" prints it.
func (w *world) timeIn(text string) time.Time {
	nanoseconds, err := strconv.ParseInt(regexp.MustCompile(`\d{19}`).FindString(text), 10, 64)
	w.must(err)
	return time.Unix(0, nanoseconds)
}

func reportTimes(b *testing.B, took time.Duration) {
	b.ReportMetric(float64(took.Nanoseconds()), "ns/op")
}

// timeStart runs the nth session to its end. Deliveries must be held.
func (w *world) timeStart(n int) time.Duration {
	number := w.openLabelled("start")
	deliveries := w.hub.Deliveries()
	began := time.Now()
	w.hub.Redeliver(w.tb.Context(), deliveries[len(deliveries)-1].ID)
	equal(w.tb, "outcome", w.finished(n).Outcome, roles.Done)
	return w.timeIn(w.lastComment(number)).Sub(began)
}

func (w *world) timeClone() time.Duration {
	dir := filepath.Join(w.dir, "clone")
	clone := exec.Command("git", "clone", "--quiet", "--shared", strings.TrimSpace(w.repo.Git("rev-parse", "--absolute-git-dir")), dir)
	clone.Env = w.hub.GitEnv()
	began := time.Now()
	w.must(clone.Run())
	took := time.Since(began)
	w.must(os.RemoveAll(dir))
	return took
}

// BenchmarkWorkers is the time for each of a batch of short sessions that open pull requests, on
// Postgres. Every process shares this machine.
func BenchmarkWorkers(b *testing.B) {
	const sessions = 32
	for i, name := range []string{"baseline-one", "two"} {
		b.Run(name, func(b *testing.B) {
			w, machine := newCluster(b, setup{yaml: fixer("echo x >x"), github: unpaced})
			db := w.openStore()
			w.spawnOnly("web")
			var workers []*process
			for range i + 1 {
				workers = append(workers, machine("").spawnOnly("worker"))
			}
			began, hubCPU := time.Now(), ownCPU()
			for range sessions {
				w.openLabelled("fix")
			}
			w.poll("the sessions to finish", func() bool {
				all, err := db.Sessions.List(b.Context(), sessions)
				w.must(err)
				return len(all) == sessions && !slices.ContainsFunc(all, func(l store.Listing) bool { return l.State != record.Finished })
			})
			took := time.Since(began)
			equal(b, "pull requests", len(w.repo.Pulls()), sessions)
			b.ReportMetric(float64((ownCPU()-hubCPU).Milliseconds())/sessions, "github-cpu-ms/op")
			var workerCPU time.Duration
			for _, worker := range workers {
				w.must(worker.signal(syscall.SIGTERM))
				workerCPU += worker.cmd.ProcessState.UserTime() + worker.cmd.ProcessState.SystemTime()
			}
			reportTimes(b, took/sessions)
			b.ReportMetric(sessions/took.Minutes(), "sessions/min")
			b.ReportMetric(float64(workerCPU.Milliseconds())/sessions, "worker-cpu-ms/op")
		})
	}
}

// ownCPU is the processor time of this process and of the children that it has waited for.
func ownCPU() (total time.Duration) {
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var usage syscall.Rusage
		_ = syscall.Getrusage(who, &usage)
		total += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	return total
}

// BenchmarkMemory is the service's memory when idle, and what each running session adds to it and
// beside it. Every agent has printed a line of 8 MB, and has asked GitHub for its branches ten times.
func BenchmarkMemory(b *testing.B) {
	const sessions = 16
	const agent = `head -c 8000000 /dev/zero | tr '\0' x; echo; for i in $(seq 10); do git ls-remote origin || exit; done; ` +
		`touch .git/paused; exec sleep 600`
	w := newWorld(b, setup{github: unpaced, yaml: fmt.Sprintf("workers: %d\ndrain: 1ms\n", sessions) + fixer(agent) + role("warm", "true")})
	service := w.spawn("GOGC=", "GOMEMLIMIT=") // which may be set for the compiler
	pid := strconv.Itoa(service.cmd.Process.Pid)
	w.openLabelled("warm")
	w.finished(1)
	resident, idle := w.mebibytes(pid, "Rss"), w.mebibytes(pid, "Anonymous")

	for range sessions {
		w.openLabelled("fix")
	}
	w.poll("every agent to pause", func() bool {
		found, _ := filepath.Glob(filepath.Join(w.dataDir(), "sessions", "*", "work", ".git", "paused"))
		return len(found) == sessions
	})
	inService, beside := w.mebibytes(pid, "Anonymous")-idle, 0.0
	for _, child := range descendants(pid) {
		if name, _ := os.ReadFile("/proc/" + child + "/comm"); string(name) != "sleep\n" {
			beside += w.mebibytes(child, "Anonymous")
		}
	}
	w.must(service.signal(syscall.SIGTERM))
	b.Run("baseline-idle", func(b *testing.B) {
		reportTimes(b, 0)
		b.ReportMetric(resident, "resident-MiB")
		b.ReportMetric(idle, "anonymous-MiB")
	})
	b.Run("per-session", func(b *testing.B) {
		reportTimes(b, 0)
		b.ReportMetric(inService/sessions, "in-service-MiB")
		b.ReportMetric(beside/sessions, "init-and-bwrap-MiB")
	})
}

func (w *world) mebibytes(pid, field string) float64 {
	text, err := os.ReadFile("/proc/" + pid + "/smaps_rollup")
	w.must(err)
	kibibytes, err := strconv.Atoi(string(regexp.MustCompile(`\n` + field + `: +(\d+)`).FindSubmatch(text)[1]))
	w.must(err)
	return float64(kibibytes) / 1024
}

func descendants(pid string) (all []string) {
	processes, _ := filepath.Glob("/proc/[0-9]*")
	for _, process := range processes {
		if status, _ := os.ReadFile(process + "/status"); strings.Contains(string(status), "\nPPid:\t"+pid+"\n") {
			child := filepath.Base(process)
			all = append(append(all, child), descendants(child)...)
		}
	}
	return all
}

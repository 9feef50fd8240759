package box_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"github.com/paddock-app/paddock/internal/confine/policy"
	"github.com/paddock-app/paddock/internal/fake/testenv"
	"github.com/paddock-app/paddock/sandbox"
)

// repeater is an agent that runs its arguments once for each line that it reads, and answers with the exit status.
const repeater = `$| = 1; while (<STDIN>) { system @ARGV; print "$?\n" }`

// repeat times a command as a repeater sees it. run runs the repeater until its input ends.
func repeat(b *testing.B, run func(args []string, stdin io.Reader, stdout io.Writer) error, command ...string) {
	stdin, ask := io.Pipe()
	answers, stdout := io.Pipe()
	done := make(chan error, 1)
	go func() {
		done <- run(append([]string{testenv.Program(b, "perl"), "-e", repeater, "--"}, command...), stdin, stdout)
		_, _ = stdin.Close(), stdout.Close()
	}()
	lines := bufio.NewScanner(answers)
	once := func() {
		if fmt.Fprintln(ask); !lines.Scan() || lines.Text() != "0" {
			b.Fatalf("%v answered %q", command, lines.Text())
		}
	}
	once()
	for b.Loop() {
		once()
	}
	if ask.Close(); <-done != nil {
		b.Fatal("the repeater failed")
	}
}

func onHost(args []string, stdin io.Reader, stdout io.Writer) error {
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Env, cmd.Stdin, cmd.Stdout = []string{"PATH=/usr/bin:/bin"}, stdin, stdout
	return cmd.Run()
}

func (h *host) inBox(args []string, stdin io.Reader, stdout io.Writer) error {
	r := h.load()
	_, err := r.Run(h.tb.Context(), h.job, sandbox.Cmd{Args: args, Stdin: stdin, Stdout: stdout})
	return err
}

// The target is at most ten times the baseline.
func BenchmarkShellCall(b *testing.B) {
	b.Run("baseline-bash", func(b *testing.B) { repeat(b, onHost, "bash", "-c", "true") })
	b.Run("alias", func(b *testing.B) { repeat(b, newHost(b).inBox, "bash", "-c", "true") })
}

func BenchmarkProgramStart(b *testing.B) {
	b.Run("baseline-bash", func(b *testing.B) { repeat(b, onHost, "bash", "-c", "/bin/true; :") })
	b.Run("jail", func(b *testing.B) {
		repeat(b, newHost(b, "programs: {nothing: {command: [/bin/true]}}").inBox, "bash", "-c", "nothing; :")
	})
}

// search writes so many files, and returns a script that searches them. The pipe keeps grep from stopping at a
// file's first match, as it would for /dev/null.
func (h *host) search(files int) string {
	h.job.Decisions = io.Discard
	for i := range files {
		h.write(fmt.Sprintf("src/p%d/f%d.go", i/50, i), strings.Repeat("// An ordinary line of source.\n", 100)+"// TODO\n")
	}
	return "grep -rn TODO " + h.path("src") + " | cat > /dev/null"
}

// The target is at most ten times the baseline.
func BenchmarkSearch(b *testing.B) {
	h := newHost(b)
	script := h.search(5000)
	b.Run("baseline-grep", func(b *testing.B) { repeat(b, onHost, "bash", "-c", script) })
	b.Run("box", func(b *testing.B) { repeat(b, h.inBox, "bash", "-c", script) })
	h.forbid("no-keys", policy.FSRead, `context.input.path like "*.key"`)
	b.Run("box-with-a-rule", func(b *testing.B) { repeat(b, h.inBox, "bash", "-c", script) })
}

// BenchmarkSearchMemory reports the service's live heap after a search, while the session is still open. The
// target is that it stays flat.
func BenchmarkSearchMemory(b *testing.B) {
	for name, files := range map[string]int{"baseline-5000-files": 5000, "50000-files": 50000} {
		b.Run(name, func(b *testing.B) {
			h := newHost(b)
			script := h.search(files)
			var heap liveHeap
			for b.Loop() {
				h.must(h.inBox([]string{"bash", "-c", script + "; echo; sleep 0.2"}, nil, &heap))
			}
			b.ReportMetric(float64(heap)/1024, "heap-KiB")
		})
	}
}

// liveHeap measures the heap whenever it is written to.
type liveHeap uint64

func (h *liveHeap) Write(p []byte) (int, error) {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	*h = liveHeap(stats.HeapAlloc)
	return len(p), nil
}

// BenchmarkNeighbour times a whole session beside one that starts a hundred programs at once within a tenth of a
// processor.
func BenchmarkNeighbour(b *testing.B) {
	session := func(b *testing.B) {
		h := newHost(b, realShell(""))
		for b.Loop() {
			h.bash("real 'echo done'").prints("done")
		}
	}
	b.Run("baseline-alone", session)
	b.Run("beside-a-limited-session", func(b *testing.B) {
		h := newHost(b, realShell(""), "limits: {cpus: 0.1}")
		ctx, stop := context.WithCancel(b.Context())
		output, stdout := io.Pipe()
		done := make(chan error)
		go func() {
			const script = `for i in {1..100}; do real 'while :; do :; done' & done; echo; wait`
			_, err := h.load().Run(ctx, h.job, sandbox.Cmd{Args: []string{"bash", "-c", script}, Stdout: stdout})
			_ = stdout.CloseWithError(err)
			done <- err
		}()
		if _, err := output.Read(make([]byte, 1)); err != nil {
			b.Skip("the host cannot limit processor time: ", <-done)
		}
		session(b)
		stop()
		<-done
	})
}

package box_test

import (
	"bufio"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"testing"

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

// BenchmarkSearch shows what the whole mode costs a search, beside the host's own grep. What policy alone
// costs it is in BenchmarkSearchPolicy.
func BenchmarkSearch(b *testing.B) {
	h := newHost(b)
	for i := range 5000 {
		h.write(fmt.Sprintf("src/p%d/f%d.go", i/50, i), strings.Repeat("// An ordinary line of source.\n", 100)+"// TODO\n")
	}
	script := "grep -rn TODO " + h.path("src") + " > /dev/null"
	b.Run("baseline-grep", func(b *testing.B) { repeat(b, onHost, "bash", "-c", strings.Replace(script, ">", "| cat >", 1)) })
	b.Run("box", func(b *testing.B) { repeat(b, h.inBox, "bash", "-c", script) })
}

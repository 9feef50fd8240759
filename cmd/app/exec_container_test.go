package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/paddock-app/paddock/internal/fake/testenv"
)

// containerExec returns a function that prepares `paddock exec` for a container role. Its directory
// is also the workspace, and holds the operator's file.
func containerExec(tb testing.TB) (dir string, command func(args ...string) *exec.Cmd) {
	tb.Helper()
	binary, dir, temp := testenv.Paddock(tb), testenv.ShortDir(tb), testenv.ShortDir(tb)
	config := fmt.Sprintf("docker: {host: %q}\nroles:\n  contained: {sandbox: {mode: container, image: %q}}\n", testenv.EngineHost(tb), testenv.Image(tb))
	if err := os.WriteFile(filepath.Join(dir, "paddock.yml"), []byte(config), 0o644); err != nil {
		tb.Fatal(err)
	}
	return dir, func(args ...string) *exec.Cmd {
		cmd := exec.CommandContext(tb.Context(), binary, append([]string{"exec", "--role", "contained", "--"}, args...)...)
		cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "TMPDIR=" + temp}
		return cmd
	}
}

func TestExecInAContainer(t *testing.T) {
	t.Parallel()
	for _, asOrdinaryUser := range []bool{false, true} {
		dir, command := containerExec(t)
		cmd := command("sh", "-c", "cat paddock.yml; git init -q --template= repo; cat >repo/file; git -C repo add -A; git -C repo commit -qm a && echo done; exit 3")
		if asOrdinaryUser && os.Geteuid() == 0 {
			testenv.DropRoot(t, cmd, dir, strings.TrimPrefix(cmd.Env[1], "TMPDIR="))
			socket, err := os.Stat(strings.TrimPrefix(testenv.EngineHost(t), "unix://"))
			if err != nil {
				testenv.Missing(t, "the engine has no socket whose group an ordinary user could join")
			}
			cmd.SysProcAttr.Credential.Groups = []uint32{socket.Sys().(*syscall.Stat_t).Gid}
		}
		cmd.Stdin = strings.NewReader("the input")
		output, _ := cmd.CombinedOutput()
		written, _ := os.ReadFile(filepath.Join(dir, "repo", "file"))
		entries, _ := os.ReadDir(dir)
		if cmd.ProcessState.ExitCode() != 3 || string(output) != "done\n" || string(written) != "the input" || len(entries) != 2 {
			t.Errorf("ordinary user %v: status %d, output %q, the file holds %q, and the directory %v",
				asOrdinaryUser, cmd.ProcessState.ExitCode(), output, written, entries)
		}
	}

	_, command := containerExec(t)
	missing := command("no-such-program")
	if output, _ := missing.CombinedOutput(); missing.ProcessState.ExitCode() != statusNotFound || !strings.Contains(string(output), "lacks no-such-program") {
		t.Errorf("a missing program: status %d, %s", missing.ProcessState.ExitCode(), output)
	}
}

func BenchmarkExecInAContainer(b *testing.B) {
	_, command := containerExec(b)
	b.Run("paddock", func(b *testing.B) {
		for b.Loop() {
			if output, err := command("true").CombinedOutput(); err != nil {
				b.Fatalf("%v: %s", err, output)
			}
		}
	})
	b.Run("baseline-docker-run", func(b *testing.B) {
		for b.Loop() {
			testenv.Docker(b, "run", "--rm", "--network", "none", testenv.Image(b), "true")
		}
	})
}

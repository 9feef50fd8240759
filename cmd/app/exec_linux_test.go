package main

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/paddock-app/paddock/internal/fake/testenv"
)

// execProject is a directory with an operator's file that has a role named after each mode.
func execProject(tb testing.TB) string {
	tb.Helper()
	testenv.Bubblewrap(tb)
	dir := testenv.ShortDir(tb)
	const config = "roles:\n  none: {sandbox: {mode: none}}\n  claude: {sandbox: {mode: claude, network: {allow: [allowed.test]}}}\n"
	must(tb, os.WriteFile(filepath.Join(dir, "paddock.yml"), []byte(config), 0o644))
	must(tb, os.Mkdir(filepath.Join(dir, "work"), 0o755))
	return dir
}

func execCommand(tb testing.TB, dir, role string, args ...string) *exec.Cmd {
	tb.Helper()
	cmd := exec.CommandContext(tb.Context(), testenv.Paddock(tb), append([]string{"exec", "--role", role, "--dir", "work", "--"}, args...)...)
	cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "TMPDIR=" + dir}
	return cmd
}

// expect reads lines until one holds want.
func expect(t *testing.T, output *bufio.Reader, want string) {
	t.Helper()
	for seen := ""; !strings.Contains(seen, want); {
		line, err := output.ReadString('\n')
		if seen += line; err != nil {
			t.Fatalf("got %q and %v, want %q", seen, err, want)
		}
	}
}

func wantStatus(t *testing.T, cmd *exec.Cmd, want int) {
	t.Helper()
	if err := cmd.Wait(); cmd.ProcessState.ExitCode() != want {
		t.Errorf("paddock ended with %v, want status %d", err, want)
	}
	if left, _ := filepath.Glob(filepath.Join(cmd.Dir, "paddock-*", "*")); len(left) > 0 {
		t.Errorf("it left %q", left)
	}
}

func TestExecPassesSignalsOn(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"none", "claude"} {
		for signal, status := range map[syscall.Signal]int{syscall.SIGTERM: 7, syscall.SIGUSR1: 8, syscall.SIGQUIT: 9, syscall.SIGUSR2: 140} {
			cmd := execCommand(t, execProject(t), mode, "sh", "-c",
				`trap "exit 7" TERM; trap "exit 8" USR1; trap "exit 9" QUIT; echo ready; while :; do sleep 1; done`)
			output, err := cmd.StdoutPipe()
			must(t, err)
			must(t, cmd.Start())
			expect(t, bufio.NewReader(output), "ready")
			must(t, cmd.Process.Signal(signal))
			wantStatus(t, cmd, status)
		}
	}
}

func TestExecEndsAsTheCommandDoesWhenItsReaderLeaves(t *testing.T) {
	t.Parallel()
	cmd := execCommand(t, execProject(t), "claude", "yes")
	output, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	expect(t, bufio.NewReader(output), "y")
	must(t, output.Close())
	wantStatus(t, cmd, 128+int(syscall.SIGPIPE))
}

func TestExecOnATerminalAsAnOrdinaryUser(t *testing.T) {
	t.Parallel()
	keyboard, terminal := openTerminal(t)
	dir := execProject(t)
	cmd := execCommand(t, dir, "claude", "sh", "-c", `trap "stty size" WINCH; test -t 0 && test -t 1 && read name && echo "hello, $name"
		while :; do sleep 1; done`)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = terminal, terminal, terminal
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	testenv.DropRoot(t, cmd, dir)
	must(t, cmd.Start())
	must(t, terminal.Close())

	screen := bufio.NewReader(keyboard)
	fmt.Fprintln(keyboard, "farmer")
	expect(t, screen, "hello, farmer")
	must(t, unix.IoctlSetWinsize(int(keyboard.Fd()), unix.TIOCSWINSZ, &unix.Winsize{Row: 31, Col: 97}))
	expect(t, screen, "31 97")
	fmt.Fprint(keyboard, "\x03") // Ctrl-C
	wantStatus(t, cmd, 128+int(syscall.SIGINT))
}

func openTerminal(t *testing.T) (keyboard, terminal *os.File) {
	t.Helper()
	keyboard, err := os.OpenFile("/dev/ptmx", os.O_RDWR|syscall.O_NOCTTY, 0)
	must(t, err)
	t.Cleanup(func() { _ = keyboard.Close() })
	must(t, unix.IoctlSetPointerInt(int(keyboard.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(int(keyboard.Fd()), unix.TIOCGPTN)
	must(t, err)
	terminal, err = os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|syscall.O_NOCTTY, 0)
	must(t, err)
	return keyboard, terminal
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// BenchmarkExec times a whole process that runs "true" in a sandbox with one allowed host. The
// target is a sixth of the time of Anthropic's sandbox runtime, and six times that of bare bubblewrap.
func BenchmarkExec(b *testing.B) {
	dir := execProject(b)
	entrant := func(name string, model *exec.Cmd) testenv.Entrant {
		return testenv.Entrant{Name: name, Run: func() error {
			cmd := exec.Command(model.Path, model.Args[1:]...)
			cmd.Dir, cmd.Env = model.Dir, model.Env
			if output, err := cmd.CombinedOutput(); err != nil {
				return fmt.Errorf("%w: %s", err, output)
			}
			return nil
		}}
	}
	paddock := execCommand(b, dir, "claude", "true")
	settings := filepath.Join(dir, "srt.json")
	must(b, os.WriteFile(settings, []byte(`{"network":{"allowedDomains":["allowed.test"],"deniedDomains":[]},`+
		`"filesystem":{"denyRead":[],"allowWrite":["."],"denyWrite":[]}}`), 0o644))
	srt := exec.Command(testenv.NPMProgram(b, "srt"), "--settings", settings, "true")
	srt.Dir, srt.Env = filepath.Join(dir, "work"), paddock.Env
	bwrap := exec.Command("bwrap", "--unshare-all", "--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev", "true")

	testenv.InTurn(b, 21, entrant("baseline-srt", srt), entrant("baseline-bwrap", bwrap), entrant("paddock", paddock))
}

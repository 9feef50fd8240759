package main

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/paddock-app/paddock/internal/fake/testenv"
)

func TestSetupOnATerminalAsksAgainAndHidesTheKey(t *testing.T) {
	t.Parallel()
	keyboard, terminal := openTerminal(t)
	defer terminal.Close()
	cmd := exec.CommandContext(t.Context(), testenv.Paddock(t), "setup", "--github-url", "https://github.invalid")
	cmd.Dir, cmd.Env = t.TempDir(), []string{}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = terminal, terminal, terminal
	must(t, cmd.Start())

	var screen strings.Builder
	output := bufio.NewReader(keyboard)
	await := func(text string) {
		for !strings.HasSuffix(screen.String(), text) {
			b, err := output.ReadByte()
			must(t, err)
			screen.WriteByte(b)
		}
	}
	echoes := func() bool {
		settings, err := unix.IoctlGetTermios(int(terminal.Fd()), unix.TCGETS)
		must(t, err)
		return settings.Lflag&unix.ECHO != 0
	}
	awaitSecret := func() {
		for await("add it later): "); echoes(); {
			time.Sleep(10 * time.Millisecond) // A terminal gives no signal of this.
		}
	}
	fmt.Fprint(keyboard, "ftp://paddock.invalid\npaddock.invalid\n")
	await("--url is not a plain")
	await("[claude-code] ")
	fmt.Fprint(keyboard, "codex\n")
	awaitSecret()
	fmt.Fprint(keyboard, "sk made-up\n")
	await("does not look like a key")
	awaitSecret()

	must(t, cmd.Process.Signal(os.Interrupt))
	await("interrupted")
	if err := cmd.Wait(); err == nil || !echoes() || strings.Contains(screen.String(), "made-up") {
		t.Errorf("error %v, echo %t, and on the screen:\n%s", err, echoes(), screen.String())
	}
}

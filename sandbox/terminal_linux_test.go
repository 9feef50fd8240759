package sandbox

import (
	"bytes"
	"fmt"
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

// openTerminal returns the program's end of a new pseudo-terminal.
func openTerminal(tb testing.TB) *os.File {
	tb.Helper()
	open := func(path string) *os.File {
		file, err := os.OpenFile(path, os.O_RDWR|unix.O_NOCTTY, 0)
		if err != nil {
			tb.Fatal(err)
		}
		tb.Cleanup(func() { _ = file.Close() })
		return file
	}
	emulator := int(open("/dev/ptmx").Fd())
	number, err := unix.IoctlGetInt(emulator, unix.TIOCGPTN)
	if err == nil {
		err = unix.IoctlSetPointerInt(emulator, unix.TIOCSPTLCK, 0)
	}
	if err != nil {
		tb.Fatal(err)
	}
	return open(fmt.Sprint("/dev/pts/", number))
}

func TestNoTerminalInjection(t *testing.T) {
	t.Parallel()
	inJail(t, func(t *testing.T, f *fixture) {
		f.helper()
		terminal := openTerminal(t)
		run := func(script string) string {
			var output bytes.Buffer
			_, err := f.open().Run(t.Context(), Cmd{Args: []string{"sh", "-c", script}, Stdin: terminal, Stdout: &output})
			f.must(err)
			return output.String()
		}
		if got := run("test -t 0 && echo terminal"); got != "terminal\n" {
			t.Errorf("the command has no terminal: %q", got)
		}
		// The second makes the terminal its own first, which is all that the kernel asks for.
		for _, script := range []string{"$HELPER type", "setsid --wait --ctty $HELPER type"} {
			if got := run(script); got != notPermitted+"\n" {
				t.Errorf("%s: %q", script, got)
			}
		}
		// On a pipe the kernel's own answer would be "inappropriate ioctl", so this one is the filter's.
		f.refuses("$HELPER type", notPermitted)
	})
}

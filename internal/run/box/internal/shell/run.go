package shell

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/ewhauser/gbash/commands"
)

// run runs one of the shell's own commands, which has been permitted, as a process would behave.
func (c *call) run(ctx context.Context, command commands.Command, outer *commands.Invocation) error {
	name, stdout, stderr := command.Name(), outer.Stdout, outer.Stderr
	var broken atomic.Bool
	if !startsOthers(name) {
		var done func()
		ctx, done = c.signals.interruptible(ctx)
		defer done()
		stdout, stderr = fragile{stdout, &broken}, fragile{stderr, &broken}
	}
	inv := commands.NewInvocation(&commands.InvocationOptions{
		Args: respell(name, outer.Args), Cwd: outer.Cwd, Stdin: input(name, outer.Stdin), Stdout: stdout, Stderr: stderr,
		FileSystem: newCommandView(c, name, outer), Network: c.fetcher, Exec: streaming(outer), Interact: outer.Interact,
	})
	inv.Env = outer.Env // shared, since that is how umask keeps its value
	err := commands.RunCommand(ctx, command, inv)

	if broken.Load() {
		return &commands.ExitError{Code: signalled(syscall.SIGPIPE).exitCode()}
	}
	if signal, ok := errors.AsType[signalled](context.Cause(ctx)); ok && err != nil {
		return &commands.ExitError{Code: signal.exitCode()}
	}
	if _, isExit := commands.ExitCode(err); err != nil && !isExit && ctx.Err() == nil {
		return commands.Exitf(inv, 1, "%s: %v", name, err) // the library would end the whole script
	}
	return err
}

// startsOthers reports whether a command only waits for others, which are the ones to be signalled.
func startsOthers(name string) bool {
	return slices.Contains([]string{"bash", "sh", "zsh", "env", "timeout"}, name)
}

// respell gives tar's first argument the dash that the library insists on.
func respell(name string, args []string) []string {
	if name != "tar" || len(args) == 0 || strings.HasPrefix(args[0], "-") {
		return args
	}
	return append([]string{"-" + args[0]}, args[1:]...)
}

// input has rg search the directory when its input is /dev/null, as the real one does. The library's
// does so only for what looks like a terminal.
func input(name string, stdin io.Reader) io.Reader {
	if file, ok := stdin.(interface{ Stat() (fs.FileInfo, error) }); ok && name == "rg" {
		if found, err := file.Stat(); err == nil && found.Mode()&fs.ModeCharDevice != 0 {
			return device{stdin, found}
		}
	}
	return stdin
}

type device struct {
	io.Reader
	info fs.FileInfo
}

func (d device) Stat() (fs.FileInfo, error) { return d.info, nil }

// fragile is a stream of a command that, like a process, says no more once a reader has gone.
type fragile struct {
	w      io.Writer
	broken *atomic.Bool
}

func (f fragile) Write(p []byte) (int, error) {
	if f.broken.Load() {
		return 0, syscall.EPIPE
	}
	n, err := f.w.Write(p)
	if errors.Is(err, syscall.EPIPE) || errors.Is(err, io.ErrClosedPipe) {
		f.broken.Store(true)
	}
	return n, err
}

// UnderlyingWriter lets the library see where the stream leads.
func (f fragile) UnderlyingWriter() io.Writer { return f.w }

// streaming has a command's children write straight to its streams. The library would hold their
// output until they had ended.
func streaming(inv *commands.Invocation) func(context.Context, *commands.ExecutionRequest) (*commands.ExecutionResult, error) {
	return func(ctx context.Context, req *commands.ExecutionRequest) (*commands.ExecutionResult, error) {
		child := *req
		child.Stdout, child.Stderr = orElse(req.Stdout, inv.Stdout), orElse(req.Stderr, inv.Stderr)
		result, err := inv.Exec(ctx, &child)
		if result != nil {
			result.Stdout, result.Stderr, result.ControlStderr = "", "", ""
		}
		return result, err
	}
}

func orElse(w, fallback io.Writer) io.Writer {
	if w == nil {
		return fallback
	}
	return w
}

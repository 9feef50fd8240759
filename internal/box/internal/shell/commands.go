package shell

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/ewhauser/gbash"
	"github.com/ewhauser/gbash/commands"
	"github.com/ewhauser/gbash/contrib/awk"
	"github.com/ewhauser/gbash/contrib/jq"
	gbpolicy "github.com/ewhauser/gbash/policy"

	"github.com/paddock-app/paddock/internal/box/wire"
)

// spawnCommand is the interpreter that [programStub] names. Its first argument is the program's path.
const spawnCommand = "paddock-spawn"

// commandSet is the commands by name. One that is nil is started by the broker.
type commandSet map[string]commands.Command

// newCommandSet lets a declared program take the place of the shell's own command of that name.
func newCommandSet(programs []string) (commandSet, error) {
	library := gbash.DefaultRegistry()
	// The library adds curl to the registry of a runtime that has a network.
	if _, err := gbash.New(gbash.WithRegistry(library), gbash.WithNetworkClient(newFetcher())); err != nil {
		return nil, err
	}
	if err := errors.Join(awk.Register(library), jq.Register(library)); err != nil {
		return nil, err
	}
	set := commandSet{}
	for _, name := range library.Names() {
		set[name], _ = library.Lookup(name)
	}
	for _, name := range slices.Concat(wire.Pythons(), programs) {
		set[name] = nil
	}
	return set, nil
}

// Lookup makes a call the library's [commands.CommandRegistry].
func (c *call) Lookup(name string) (commands.Command, bool) {
	own, known := c.commands[name]
	return commands.DefineCommand(name, func(ctx context.Context, inv *commands.Invocation) error {
		args := append([]string{name}, inv.Args...)
		c.signals.note(ctx)
		if name == spawnCommand && len(inv.Args) > 0 {
			return c.spawn(ctx, inv, inv.Args)
		}
		// The first command is the one that the alias stands for. The broker decides about a program.
		isAlias, isProgram := c.started.CompareAndSwap(false, true), slices.Contains(c.programs, name)
		if !isAlias && !isProgram {
			if err := c.decide(inv.Cwd, args); err != nil {
				return commands.Exitf(inv, wire.ExitRefused, "%v", err)
			}
		}
		if own == nil {
			return c.spawn(ctx, inv, args)
		}
		return c.run(ctx, own, inv)
	}), known || name == spawnCommand
}

// Names is empty, or the library would write a file for each command into each directory on PATH.
func (*call) Names() []string                                       { return nil }
func (*call) Register(commands.Command) error                       { return nil }
func (*call) RegisterLazy(string, commands.LazyCommandLoader) error { return nil }

// decide asks for shell:exec.
func (c *call) decide(dir string, args []string) error {
	if _, _, err := c.broker.ask("run", wire.Request{Op: wire.Exec, Path: dir, Args: args}); err != nil {
		return fmt.Errorf("%s: %w", args[0], errors.Unwrap(err))
	}
	return nil
}

// run runs one of the shell's own commands, which has been permitted.
func (c *call) run(ctx context.Context, command commands.Command, outer *commands.Invocation) error {
	view := newCommandView(c, command.Name(), outer)
	inv := commands.NewInvocation(&commands.InvocationOptions{
		Args: outer.Args, Cwd: outer.Cwd, Stdin: outer.Stdin, Stdout: outer.Stdout, Stderr: outer.Stderr,
		FileSystem: view, Network: c.fetcher, Exec: streaming(outer), Interact: outer.Interact,
	})
	inv.Env = outer.Env // shared, since that is how umask keeps its value
	if !startsOthers(command.Name()) {
		var done func()
		ctx, done = c.signals.interruptible(ctx)
		defer done()
	}
	err := commands.RunCommand(ctx, command, inv)
	if signal, ok := errors.AsType[signalled](context.Cause(ctx)); ok && err != nil {
		return &commands.ExitError{Code: signal.exitCode()}
	}
	if _, isExit := commands.ExitCode(err); err != nil && !isExit && ctx.Err() == nil {
		// The library would end the whole script.
		return commands.Exitf(inv, 1, "%s: %v", command.Name(), err)
	}
	return err
}

// startsOthers reports whether a command only waits for others, which are the ones to be signalled.
func startsOthers(name string) bool {
	return slices.Contains([]string{"bash", "sh", "zsh", "env", "timeout"}, name)
}

// streaming has a command's children write straight to its streams. The library would hold their
// output until they had ended.
func streaming(inv *commands.Invocation) func(context.Context, *commands.ExecutionRequest) (*commands.ExecutionResult, error) {
	return func(ctx context.Context, req *commands.ExecutionRequest) (*commands.ExecutionResult, error) {
		child := *req
		child.Stdout, child.Stderr = orElse(req.Stdout, inv.Stdout), orElse(req.Stderr, inv.Stderr)
		result, err := inv.Exec(ctx, &child)
		if result != nil {
			result.Stdout, result.Stderr = "", ""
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

// AllowBuiltin makes a call the library's [gbpolicy.Policy]. It is asked about the language's own
// commands, such as cd and eval, and is not told where they run. The others are decided in Lookup.
func (c *call) AllowBuiltin(_ context.Context, _ string, args []string) error {
	if err := c.decide(c.dir, args); err != nil {
		return err
	}
	if args[0] == "trap" {
		c.signals.noteTrap(args[1:])
	}
	return nil
}

func (*call) AllowCommand(context.Context, string, []string) error         { return nil }
func (*call) AllowPath(context.Context, gbpolicy.FileAction, string) error { return nil }
func (*call) SymlinkMode() gbpolicy.SymlinkMode                            { return gbpolicy.SymlinkFollow }

// Limits keeps the library from holding a copy of the output. The jail bounds the rest.
func (*call) Limits() gbpolicy.Limits { return gbpolicy.Limits{MaxStdoutBytes: 1, MaxStderrBytes: 1} }

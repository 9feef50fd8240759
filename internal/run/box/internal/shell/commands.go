package shell

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ewhauser/gbash"
	"github.com/ewhauser/gbash/commands"
	"github.com/ewhauser/gbash/contrib/awk"
	"github.com/ewhauser/gbash/contrib/jq"
	gbpolicy "github.com/ewhauser/gbash/policy"

	"github.com/paddock-app/paddock/internal/confine/wire"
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
	for name, dialect := range map[string]string{"grep": "G", "egrep": "E", "fgrep": "F"} {
		set[name] = grep{name, dialect}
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
		// Any script can name spawnCommand, and by a bare name it would start Python without a decision.
		if name == spawnCommand && len(inv.Args) > 0 && strings.Contains(inv.Args[0], "/") {
			return c.spawn(ctx, inv, inv.Args)
		}
		if !slices.Contains(c.programs, name) { // which the broker decides as shell:spawn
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

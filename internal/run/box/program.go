package box

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/paddock-app/paddock/internal/confine/policy"
	"github.com/paddock-app/paddock/internal/confine/subpath"
	"github.com/paddock-app/paddock/internal/confine/wire"
	"github.com/paddock-app/paddock/sandbox"
)

// undeclaredRule refuses a program for which the role has no sandbox, whatever policy would say.
const undeclaredRule = "undeclared-program"

// target is a host program that the shell has named.
type target struct {
	name, path string
	// program is set if the role declares it, and listed if the agent's exec list has it.
	program *sandbox.Program
	listed  bool
}

// findProgram looks for what the shell must not take for a script: a declared program by its name or its
// path, an exec entry, a program on the service's PATH, or any other binary.
func (b *Broker) findProgram(name string) (target, bool) {
	programs := b.config.Spec.Programs
	for i, program := range programs {
		if !program.Server && (program.Name == name || len(program.Command) == 1 && b.executable(program) == name) {
			return target{name: program.Name, path: b.executable(program), program: &programs[i]}, true
		}
	}
	resolved, entry, start := b.files.Peek(name)
	found := target{name: b.nameOf(resolved), path: resolved, listed: subpath.WithinAny(resolved, b.config.Reach.Exec)}
	if !entry.IsRegular() || entry.Mode&0o111 == 0 {
		return found, false
	}
	if isOnPath(name) && !subpath.WithinAny(name, []string{b.config.Reach.Workspace}) {
		found.name, found.path = filepath.Base(name), name // some programs go by the name under which they are called
	}
	return found, found.listed || isOnPath(name) || bytes.Equal(start, []byte("\x7fELF")) && b.files.Visible(resolved)
}

// nameOf returns a program's name in the exec list, or else its own: never that of a link which the
// session may have made.
func (b *Broker) nameOf(resolved string) string {
	if i := slices.Index(b.config.Reach.Exec, resolved); i >= 0 {
		return filepath.Base(b.config.Spec.Filesystem.Exec[i])
	}
	return filepath.Base(resolved)
}

func isOnPath(name string) bool {
	dirs := append(filepath.SplitList(os.Getenv("PATH")), "/usr/local/bin", "/usr/bin", "/bin")
	return name == filepath.Clean(name) && slices.Contains(dirs, filepath.Dir(name)) // ".." after a link leads elsewhere
}

// executable returns the path of a program's command. A bare name is looked up on the service's PATH.
func (b *Broker) executable(program sandbox.Program) string {
	name := program.Command[0]
	if !strings.Contains(name, "/") {
		if path, err := exec.LookPath(name); err == nil && filepath.IsAbs(path) {
			return path
		}
		return name
	}
	if !filepath.IsAbs(name) {
		return filepath.Join(b.config.Reach.Workspace, name)
	}
	return name
}

// spawn runs Python or a host program for the shell. It closes streams.
func (b *Broker) spawn(ctx context.Context, request wire.Request, streams []*os.File, signals <-chan os.Signal) wire.Reply {
	defer wire.CloseAll(streams)
	// Anything else could carry a file that was opened for reading to a jail with a /proc, to be reopened for writing.
	if len(request.Args) == 0 || len(streams) != 3 || slices.ContainsFunc(streams, isNoPipe) {
		return refused(errors.New("a program needs a name and three pipes"))
	}
	child, err := b.child(request)
	if err != nil {
		return refused(err)
	}
	child.Streams, child.Signals = streams, signals
	exit, err := b.config.Jails.Spawn(ctx, child)
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return wire.Reply{Code: wire.ExitNotFound, Complaint: child.Args[0] + ", or what it needs in order to start, is not installed on the host"}
	case err != nil:
		return refused(err)
	case exit.OutOfMemory:
		return wire.Reply{Code: uint32(exit.Code), Complaint: "the sandbox ran out of memory"}
	}
	return wire.Reply{Code: uint32(exit.Code)}
}

func isNoPipe(file *os.File) bool {
	info, err := file.Stat()
	return err != nil || info.Mode()&fs.ModeNamedPipe == 0
}

func (b *Broker) child(request wire.Request) (sandbox.Child, error) {
	name, args, env := request.Args[0], request.Args[1:], b.environment(request.Env)
	if !slices.Contains(wire.Pythons(), name) && strings.Contains(name, "/") && !filepath.IsAbs(name) {
		name = filepath.Join(request.Path, name)
	}
	found, ok := b.findProgram(name)
	if !ok && slices.Contains(wire.Pythons(), name) {
		return b.pythonChild(args, env, request.Path)
	}
	if !ok {
		found = target{name: filepath.Base(name), path: name}
	}
	return b.permit(found, args, env, request.Path)
}

// permit decides shell:spawn, and returns what to start.
func (b *Broker) permit(found target, args, env []string, dir string) (sandbox.Child, error) {
	request := policy.Request{Action: policy.ShellSpawn, Command: policy.Command{Program: found.name, Path: found.path, Args: args, Dir: dir}}
	command := []string{found.path}
	switch program := found.program; {
	case program != nil && program.Server:
		request.Grant.Rule = "mcp: " + program.Name
	case program != nil:
		request.Grant.Rule, command = "programs: "+program.Name, append(command, program.Command[1:]...)
	case found.listed:
		request.Grant.Rule = "filesystem.exec"
	default:
		request.Denial = &policy.Denial{
			Rule:   undeclaredRule,
			Reason: found.name + " is not one of the shell's commands; add it to the role's sandbox.programs to run it",
		}
	}
	if err := b.config.Policy.Decide(request).Err(); err != nil {
		return sandbox.Child{}, err
	}
	return sandbox.Child{Cmd: sandbox.Cmd{Args: append(command, args...)}, Program: found.program, Env: b.programEnvironment(env, found.program), Dir: dir}, nil
}

// RunServer runs the Spec's local MCP server of that name, after a shell:spawn decision. It has the
// streams of cmd and the session's environment.
func (b *Broker) RunServer(ctx context.Context, name string, cmd sandbox.Cmd) (sandbox.Exit, error) {
	programs := b.config.Spec.Programs
	i := slices.IndexFunc(programs, func(p sandbox.Program) bool { return p.Server && p.Name == name })
	if i < 0 {
		return sandbox.Exit{}, fmt.Errorf("the role has no local MCP server %q", name)
	}
	server := target{name: name, path: b.executable(programs[i]), program: &programs[i]}
	child, err := b.permit(server, programs[i].Command[1:], b.config.Spec.Env, b.config.Reach.Workspace)
	if err != nil {
		return sandbox.Exit{}, err
	}
	cmd.Args = child.Args
	child.Cmd = cmd
	return b.config.Jails.Spawn(ctx, child)
}

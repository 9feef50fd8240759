package box

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/paddock-app/paddock/internal/confine/policy"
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

// declared returns the role's program of that name.
func (b *Broker) declared(name string) (target, bool) { return b.lookUp(name, false) }

// lookUp returns one of the role's programs, or one of its local MCP servers.
func (b *Broker) lookUp(name string, server bool) (target, bool) {
	programs := b.config.Spec.Programs
	i := slices.IndexFunc(programs, func(p sandbox.Program) bool { return p.Server == server && p.Name == name })
	if i < 0 {
		return target{}, false
	}
	return target{name: name, path: b.executable(programs[i]), program: &programs[i]}, true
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
	dirs := append(filepath.SplitList(os.Getenv("PATH")), systemDirs()...)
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

// answerWithProgram runs a permitted program for the client at conn, on that client's streams.
func (b *Broker) answerWithProgram(conn *wire.Conn, child sandbox.Child, streams []*os.File) {
	ctx, signals, stop := b.watch(conn)
	defer stop()
	select {
	case b.programs <- struct{}{}:
		child.Signals = signals
		_ = conn.Answer(b.spawn(ctx, child, streams)) // a caller that has gone needs no answer
		<-b.programs
	case <-ctx.Done():
	}
}

func (b *Broker) spawn(ctx context.Context, child sandbox.Child, streams []*os.File) wire.Reply {
	b.pace(jailCost)
	var pipes plumbing
	defer pipes.finish()
	if err := pipes.connect(streams); err != nil {
		return refused(err)
	}
	child.Streams = pipes.ends
	exit, err := b.config.Jails.Spawn(ctx, child)
	if errors.Is(err, exec.ErrNotFound) {
		return wire.Reply{Code: wire.ExitNotFound, Complaint: child.Args[0] + ", or what it needs in order to start, is not installed on the host"}
	}
	return replyFor(exit, err)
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
	server, ok := b.lookUp(name, true)
	if !ok {
		return sandbox.Exit{}, fmt.Errorf("the role has no local MCP server %q", name)
	}
	child, err := b.permit(server, server.program.Command[1:], b.config.Spec.Env, b.config.Reach.Workspace)
	if err != nil {
		return sandbox.Exit{}, err
	}
	cmd.Args = child.Args
	child.Cmd = cmd
	return b.config.Jails.Spawn(ctx, child)
}

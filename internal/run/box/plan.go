package box

import (
	"os"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/paddock-app/paddock/internal/confine/policy"
	"github.com/paddock-app/paddock/internal/confine/subpath"
	"github.com/paddock-app/paddock/internal/confine/wire"
	"github.com/paddock-app/paddock/internal/run/box/internal/calls"
	"github.com/paddock-app/paddock/internal/run/box/internal/files"
)

// maxScripts is as far as the kernel follows one script to the next.
const maxScripts = 4

// planner decides what the shell's processes execute.
type planner struct{ *Broker }

// Plan lets the shell's own commands run where they are, gives a program a sandbox, and hands a script to its interpreter.
func (p planner) Plan(command calls.Command, inspect calls.Inspector) (calls.Plan, error) {
	if command.Path == wire.InitPath && len(command.Args) == 2 && command.Args[0] == wire.StandIn {
		return calls.Plan{File: wire.InitPath, Args: command.Args}, nil
	}
	called := absolute(command.Path, command.Dir)
	file, err := inspect(called)
	found, isProgram := p.findProgram(called, file, err == nil)
	if !isProgram && err != nil {
		return calls.Plan{}, err
	}
	name, isCommand := "", false
	// To list or to declare a command's file under another name does not take the command from the shell.
	if err == nil && file.System && (!isProgram || isOnPath(called)) {
		name, isCommand = p.commandName(file.Path, called, command.Args[0], inspect)
	}
	if _, byName := p.declared(path.Base(called)); isCommand && (!byName || !isProgram) {
		found, isProgram = p.declared(name)
	}
	switch {
	case !isProgram && isCommand:
		return p.planCommand(name, file, command, inspect)
	case !isProgram && !file.System && !strings.HasPrefix(file.Head, "\x7fELF"):
		return p.planScript(file, command, inspect)
	}
	child, err := p.permit(found, command.Args[1:], p.environment(command.Env), command.Dir)
	return calls.Plan{Instead: func(standIn *wire.Conn, streams []*os.File) { p.answerWithProgram(standIn, child, streams) }}, err
}

// Refuses reports whether a path leads to a program of the host's that the role does not have.
func (p planner) Refuses(called string, inspect calls.Inspector) bool {
	file, err := inspect(called)
	if err != nil || !file.System {
		return false
	}
	if _, isProgram := p.findProgram(called, file, true); isProgram {
		return false
	}
	_, isCommand := p.commandName(file.Path, called, called, inspect)
	return !isCommand
}

func absolute(name, dir string) string {
	if path.IsAbs(name) || name == "" {
		return name
	}
	return strings.TrimSuffix(dir, "/") + "/" + name // not cleaned, since ".." after a link leads elsewhere
}

func (p planner) planCommand(name string, file files.Program, command calls.Command, inspect calls.Inspector) (calls.Plan, error) {
	if env := p.withoutOverrides(command.Env); !slices.Equal(env, command.Env) {
		return executeInstead(command.Path, command.Args, env), nil // which is then decided
	}
	request := policy.Request{Action: policy.ShellExec, Command: policy.Command{Program: name, Args: command.Args[1:], Dir: command.Dir}}
	if err := p.config.Policy.Decide(request).Err(); err != nil {
		return calls.Plan{}, err
	}
	interpreter := shebang(file.Head)
	if interpreter == nil {
		return calls.Plan{File: file.Path, Args: command.Args}, nil
	}
	file, err := inspect(interpreter[0])
	return calls.Plan{File: file.Path, Args: slices.Concat(interpreter, []string{command.Path}, command.Args[1:])}, err
}

// planScript does what the kernel would, if Landlock let it read the session's files.
func (p planner) planScript(file files.Program, command calls.Command, inspect calls.Inspector) (calls.Plan, error) {
	read := policy.Request{Action: policy.FSRead, File: policy.File{Path: file.Path}}
	if !p.config.Policy.Admits(read) { // Otherwise it is decided when its interpreter opens it.
		if err := p.config.Policy.Decide(read).Err(); err != nil {
			return calls.Plan{}, err
		}
	}
	interpreter := shebang(file.Head)
	if interpreter == nil {
		return calls.Plan{}, syscall.ENOEXEC
	}
	for next, depth := interpreter, 0; next != nil; depth++ {
		called := absolute(next[0], command.Dir)
		found, err := inspect(called)
		if _, isProgram := p.findProgram(called, found, err == nil); isProgram || err == nil && found.System {
			break
		}
		if err == nil && depth == maxScripts {
			err = syscall.ELOOP
		}
		if err != nil {
			return calls.Plan{}, err
		}
		next = shebang(found.Head)
	}
	return executeInstead(interpreter[0], slices.Concat(interpreter, []string{command.Path}, command.Args[1:]), command.Env), nil
}

func executeInstead(path string, args, env []string) calls.Plan {
	return calls.Plan{Instead: func(standIn *wire.Conn, _ []*os.File) {
		_ = standIn.Answer(wire.Reply{Path: path, Args: args, Env: env}) // a caller that has gone needs no answer
	}}
}

// findProgram reports whether the shell has named a declared program or an exec entry. If not, it returns the target to refuse.
func (b *Broker) findProgram(called string, file files.Program, exists bool) (target, bool) {
	if found, ok := b.declared(path.Base(called)); ok && (path.Dir(called) == wire.AliasDir || exists && isOnPath(called)) {
		return found, true
	}
	for _, program := range b.config.Spec.Programs {
		if !program.Server && len(program.Command) == 1 && path.Base(program.Command[0]) == path.Base(called) && b.executable(program) == path.Clean(called) {
			return b.declared(program.Name)
		}
	}
	found := target{name: b.nameOf(file.Path), path: file.Path, listed: exists && subpath.WithinAny(file.Path, b.config.Reach.Exec)}
	if isOnPath(called) && !subpath.Within(called, b.config.Reach.Workspace) {
		found.name, found.path = path.Base(called), called // some programs go by the name under which they are called
	}
	return found, found.listed
}

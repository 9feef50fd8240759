package roles

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/paddock-app/paddock/internal/yamldoc"
)

const keySetup = "setup"

func program() kind[string] {
	k := scalar(yamldoc.Value.Word, differs)
	k.hostPaths = hostProgram
	return k
}

func commandLine() kind[[]string] {
	return kind[[]string]{
		read:      readCommand,
		show:      showCommand,
		clone:     slices.Clone[[]string],
		excess:    func(args, limit []string) ([]string, bool) { return args, !slices.Equal(args, limit) },
		hostPaths: hostCommand,
	}
}

func readCommand(v yamldoc.Value) ([]string, bool) {
	args, ok := readList(v, yamldoc.Value.Text)
	switch {
	case !ok:
		return nil, false
	case len(args) == 0 || args[0] == "":
		v.Fail("names no program", "write it like [./fix.sh, --quick]")
		return nil, false
	case !v.IsList() && strings.ContainsAny(args[0], " \t\n"):
		v.Fail("is one string with spaces, and no shell splits it", `write a list, like [make, test] or [sh, -c, "make test"]`)
		return nil, false
	}
	return args, true
}

func showCommand(args []string) string {
	shown := slices.Clone(args)
	for i, arg := range args {
		if quoted := strconv.Quote(arg); arg == "" || strings.Contains(arg, " ") || quoted != `"`+arg+`"` {
			shown[i] = quoted
		}
	}
	return strings.Join(shown, " ")
}

// hostProgram returns the program unless it is a bare name, in the workspace or a system program.
// A sandbox can read the installation of what it runs, so naming a program is naming a path.
func hostProgram(program string) []string {
	dir, _ := path.Split(program)
	system := slices.Contains([]string{"/bin/", "/usr/bin/", "/usr/local/bin/"}, dir) && path.Clean(program) == program
	if program == "" || system || inWorkspace(program) {
		return nil
	}
	return []string{program}
}

func hostCommand(args []string) []string {
	if len(args) == 0 {
		return nil
	}
	return hostProgram(args[0])
}

// shellCommands is a list in which order and repetition count.
func shellCommands() kind[[]string] {
	return kind[[]string]{
		read: func(v yamldoc.Value) ([]string, bool) { return readList(v, readShellCommand) },
		show: func(commands []string) string {
			shown := make([]string, len(commands))
			for i, command := range commands {
				shown[i] = strconv.Quote(command)
			}
			return strings.Join(shown, ", ")
		},
		clone: slices.Clone[[]string],
		excess: func(commands, limit []string) ([]string, bool) {
			return commands, len(commands) > 0 && !slices.Equal(commands, limit)
		},
	}
}

func readShellCommand(v yamldoc.Value) (string, bool) {
	text, ok := v.Text()
	if text = strings.TrimSpace(text); ok && text == "" {
		v.Fail("is empty", "write a shell command, like go mod download")
		return "", false
	}
	return text, ok
}

func (e *edit) checkSetup() {
	if len(e.role.Setup) > 0 && e.role.Sandbox.Enforcer != "" {
		e.fail(keySetup, "would run unconfined, since sandbox.enforcer confines only Claude Code's own commands", "remove one of them", keyEnforcer)
	}
}

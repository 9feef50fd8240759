package roles

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/paddock-app/paddock/internal/run/agent"
	"github.com/paddock-app/paddock/internal/yamldoc"
)

func readAgentKind(v yamldoc.Value) (agent.Kind, bool) {
	return yamldoc.OneOf(v, "a kind of agent", agent.Kinds(agent.All())...)
}

// takesCommand reports whether the role names the program of such an agent.
func takesCommand(kind agent.Kind) bool {
	descriptor, known := agent.Lookup(kind)
	return known && descriptor.Program == ""
}

func describeKind(kind agent.Kind) string {
	if strings.IndexAny(string(kind), "aeiou") == 0 {
		return "an " + string(kind) + " agent"
	}
	return "a " + string(kind) + " agent"
}

// modelName cannot be taken for a flag on the agent's command line.
var modelName = lazyRegexp(`^\w[\w.:/@\[\]-]{0,255}$`) //nolint:gochecknoglobals // A constant.

func readModel(v yamldoc.Value) (string, bool) {
	return yamldoc.As(v, "a model's name", "write a name such as sonnet",
		func(word string) (string, bool) { return word, modelName().MatchString(word) })
}

func readTurns(v yamldoc.Value) (int, bool) {
	turns, ok := v.Count()
	return int(min(turns, math.MaxInt32)), ok
}

func moreTurns(turns, limit int) bool { return limit != 0 && (turns == 0 || turns > limit) }

func program() kind[string] {
	k := scalar(yamldoc.Value.Word, differs)
	k.hostPaths = hostProgram
	return k
}

func commandLine() kind[[]string] {
	return kind[[]string]{
		read:   readCommand,
		show:   showCommand,
		clone:  slices.Clone[[]string],
		excess: func(args, limit []string) ([]string, bool) { return args, !slices.Equal(args, limit) },
		hostPaths: func(args []string) []string {
			if len(args) == 0 {
				return nil
			}
			return hostProgram(args[0])
		},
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

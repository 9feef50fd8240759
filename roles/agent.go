package roles

import (
	"fmt"
	"math"
	"slices"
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

func (e *edit) checkAgent() {
	chosen := e.role.Agent
	inapplicable := "does not apply to " + describeKind(chosen.Kind)
	switch {
	case !takesCommand(chosen.Kind) && chosen.Command != nil:
		e.fail(keyAgentCommand, inapplicable, "remove it, or write kind: command")
	case takesCommand(chosen.Kind) && chosen.Command == nil:
		e.fail(keyAgentCommand, "is missing", "add one, like command: [./fix.sh]", keyAgentKind)
	}
	if takesCommand(chosen.Kind) && chosen.Model != "" {
		e.fail(keyAgentModel, inapplicable, "remove it, and name the model in the command or in env")
	}
	if descriptor, _ := agent.Lookup(chosen.Kind); !descriptor.LimitsTurns && chosen.MaxTurns != 0 {
		e.fail(keyAgentTurns, inapplicable, "remove it; timeout bounds the agent")
	}
	if chosen.Kind != agent.ClaudeCode && e.role.Sandbox.Enforcer != "" {
		e.fail(keyEnforcer, "confines only Claude Code, and this is "+describeKind(chosen.Kind), "remove it", keyAgentKind, keyAgentCommand)
	}
}

// checkLostTurns judges an untrusted layer whose change of agent dropped base's limit on turns. A stock role's limit is
// only a default for its own agent, so it is lifted from base for an agent that has no turns. The operator's always holds.
func (e *edit) checkLostTurns(base *Role) (ok bool) {
	limit, kind := base.Agent.MaxTurns, e.role.Agent.Kind
	switch descriptor, _ := agent.Lookup(kind); {
	case limit == 0 || e.role.Agent.MaxTurns != 0:
		return true
	case descriptor.LimitsTurns:
		e.fail(keyAgentTurns, "would lose its limit", fmt.Sprintf("add max_turns: %d, or fewer", limit), keyAgentKind)
	case base.Origin(keyAgentTurns).Layer() == StockLayer:
		base.Agent.MaxTurns = 0
		return true
	default:
		e.fail(keyAgentTurns, "would undo what the operator set: "+describeKind(kind)+" has no such limit",
			fmt.Sprintf("keep the kind %s, or ask the operator to change the role's agent.kind", base.Agent.Kind), keyAgentKind, keyAgentCommand)
	}
	return false
}

// warnLostKey warns of a role that had its agent's key, and has none for the agent that replaces it.
func (e *edit) warnLostKey() {
	was, _ := agent.LookupCLI(e.before.Agent.Kind)
	now, needsKey := agent.LookupCLI(e.role.Agent.Kind)
	if needsKey && slices.ContainsFunc(e.before.Credentials, was.Provider.HasKey) && !slices.ContainsFunc(e.role.Credentials, now.Provider.HasKey) && was.Kind != now.Kind {
		e.warn("leaves the role with no key for "+now.Program,
			fmt.Sprintf("add credentials: [%s], which the operator's ceiling.credentials must list", now.Provider.Keys[0].Variable), keyAgentKind)
	}
}

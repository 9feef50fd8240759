package e2e

import (
	"strings"
	"testing"

	"github.com/paddock-app/paddock/roles"
)

// asksThenPaints speaks the Agent Client Protocol. It asks a question, and keeps the prompt that has the answer.
func asksThenPaints() string {
	const script = `answer() { echo '{"jsonrpc":"2.0","id":'$1',"result":'$2'}'; }
		read -r line; answer 1 '{"protocolVersion":1}'
		read -r line; answer 2 '{"sessionId":"s"}'
		read -r line
		case $line in *"In blue."*) printf %s "$line" >prompt ;; *) tool ask '{"question":"Which colour?"}' >&2 ;; esac
		echo '{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"tool_call","toolCallId":"t","title":"Sand the fence","status":"completed"}}}'
		answer 3 '{"stopReason":"end_turn"}'`
	return strings.Replace(fixer(withTools+script, hears, "tools: [ask]"), "kind: command", "kind: acp", 1)
}

func TestAnACPAgentGoesOnAfterAnAnswer(t *testing.T) {
	w := start(t, asksThenPaints())
	number := w.openLabelled("fix")
	equal(t, "outcome", w.finished(1).Outcome, roles.NeedsHuman)

	w.repo.Comment(writer, number, "In blue.")
	equal(t, "outcome", w.finished(2).Outcome, roles.PROpened)
	contains(t, w.file("prompt"), "Please mend it.", "Your earlier steps", "Sand the fence")
	contains(t, w.conversation(number), "neither guarded nor metered")
}

func TestAnACPAgentDoesNotRunUnmeteredUnderABudget(t *testing.T) {
	w := start(t, "budgets: {session: {cost_usd: 5}}\n"+asksThenPaints())
	number := w.openLabelled("fix")
	equal(t, "outcome", w.finished(1).Outcome, roles.Failed)
	contains(t, w.conversation(number), "cannot be held", "does not meter")
}

package e2e

import (
	"fmt"
	"os"
	"testing"

	"github.com/paddock-app/paddock/internal/fake/fakemodel"
	"github.com/paddock-app/paddock/internal/fake/testenv"
	"github.com/paddock-app/paddock/roles"
)

func TestClaudeCodeInAContainer(t *testing.T) {
	t.Parallel()
	image := testenv.Image(t, testenv.NPMProgram(t, "claude"))
	model := fakemodel.Start(t, modelKey,
		fakemodel.Bash(`echo mended >widget.txt; echo "key: $ANTHROPIC_API_KEY"; id -un; touch /usr/file`), fakemodel.Say("The widget is mended."))
	w := newWorld(t, setup{yaml: fmt.Sprintf(`private_hosts: [127.0.0.1]
credentials: {ANTHROPIC_API_KEY: {value: %s, hosts: [%q]}}
roles:
  fix:
    triggers: [{label: fix}, {comment: /fix}]
    prompt: Fix it.
    credentials: [ANTHROPIC_API_KEY]
    env: {ANTHROPIC_BASE_URL: %q}
    %s
    %s
`, modelKey, model.Host, model.URL, pushes, inImage(image))})
	// The operator's file has one ca_file, for GitHub and the model alike.
	roots, err := os.ReadFile(w.hub.CAFile())
	w.must(err)
	w.must(os.WriteFile(w.hub.CAFile(), append(roots, model.CA...), 0o600))
	w.serve()
	number := w.openLabelled("fix")

	equal(t, "outcome", w.finished(1).Outcome, roles.PROpened)
	equal(t, "file", w.repo.Tree(issueBranch)["widget.txt"].Content, "mended\n")
	contains(t, model.Prompt(), "Please mend it.")
	contains(t, w.lastComment(w.repo.Pulls()[0].Number), "The widget is mended.")
	seen := model.ToolResults()[0].Text
	contains(t, seen, "key: ", "agent", "Read-only file system")
	lacks(t, seen, modelKey)

	w.repo.Comment(writer, number, "/fix Is it mended?")
	equal(t, "tokens of a follow-up that resumes the conversation", w.finished(2).Tokens, tokensPerTurn)
}

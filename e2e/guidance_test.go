package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/paddock-app/paddock/internal/fake/fakehub"
	"github.com/paddock-app/paddock/internal/fake/fakemodel"
	"github.com/paddock-app/paddock/internal/fake/testenv"
)

func guidanceSaying(word string) fakehub.Files {
	skill := func(name string) string {
		return "---\nname: " + name + "\ndescription: " + word + " " + name + "\n---\n" + word + " steps\n"
	}
	return fakehub.Files{
		"CLAUDE.md": word + " root, and @docs/style.md", "docs/style.md": word + " import", "AGENTS.md": word + " agents",
		"lib/CLAUDE.md": word + " nested", ".claude/rules/go.md": word + " rule",
		".claude/skills/sweep/SKILL.md": skill("sweep"), ".agents/skills/tidy/SKILL.md": skill("tidy"),
	}
}

func TestRealAgentsGetTheDefaultBranchsGuidanceAndNotAPullRequests(t *testing.T) {
	t.Parallel()
	// The copy lies beside the directory of the sandbox's own files.
	const readBoth = `cat AGENTS.md; cd "${SSL_CERT_FILE%/*/*/*}/guidance" && cat .claude/skills/sweep/SKILL.md && touch new`
	for _, agent := range []struct{ program, settings, variable, endpoint, path string }{
		{"claude", "{kind: claude-code}", "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", ""},
		{"codex", "{kind: codex, model: " + fakemodel.CodexModel + "}", "OPENAI_API_KEY", "OPENAI_BASE_URL", "/v1"},
	} {
		t.Run(agent.program, func(t *testing.T) {
			t.Parallel()
			testenv.NPMProgram(t, agent.program)
			model := fakemodel.Start(t, modelKey, fakemodel.Bash(readBoth), fakemodel.Say("Done."))
			w := newWorld(t, setup{yaml: `private_hosts: ["` + model.Host + `"]
credentials:
  ` + agent.variable + `: {value: ` + modelKey + `, hosts: ["` + model.Host + `"]}
roles:
  judge:
    triggers: [{label: judge}]
    prompt: Look.
    instructions: Use $tidy, or [$other](.agents/skills/tidy/SKILL.md).
    agent: ` + agent.settings + `
    credentials: [` + agent.variable + `]
    env: {` + agent.endpoint + `: "` + model.URL + agent.path + `"}
`})
			roots := filepath.Join(w.dir, "roots.pem")
			w.must(os.WriteFile(roots, model.CA, 0o600))
			w.spawn("PATH="+testenv.NPMPath(), "SSL_CERT_FILE="+roots)
			w.repo.Commit(writer, "main", "Guide", guidanceSaying("Merged"))
			w.repo.Commit(writer, "stack", "Rewrite", guidanceSaying("Proposed"))
			w.repo.Commit(writer, "topic", "Rewrite again", guidanceSaying("Proposed too"))
			w.repo.Label(writer, w.repo.OpenPull(writer, fakehub.NewPull{Title: "Rewrite", Head: "topic", Base: "stack"}), "judge")
			w.finished(1)

			contains(t, model.Prompt(), "Look.\n\nUse $tidy", "Merged root", "Merged import", "Merged agents", "Merged nested", "Merged rule", "Merged sweep", "Merged tidy")
			lacks(t, model.Prompt(), "Proposed")
			contains(t, model.ToolResults()[0].Text, "Proposed too agents", "Merged steps", "Read-only")
		})
	}
}

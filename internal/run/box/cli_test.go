package box_test

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/paddock-app/paddock/internal/confine/policy"
	"github.com/paddock-app/paddock/internal/fake/fakemodel"
	"github.com/paddock-app/paddock/internal/fake/testenv"
)

func (h *host) git(args ...string) string {
	h.tb.Helper()
	cmd := exec.Command(testenv.Program(h.tb, "git"), append([]string{"-c", "user.name=Test", "-c", "user.email=test@localhost"}, args...)...)
	cmd.Dir, cmd.Env = h.job.Workspace.Dir, []string{"HOME=" + h.dir}
	output, err := cmd.CombinedOutput()
	if err != nil {
		h.tb.Fatalf("git %v: %v\n%s", args, err, output)
	}
	return strings.TrimSpace(string(output))
}

func TestARealAgentSearchesEditsTestsAndCommits(t *testing.T) {
	t.Parallel()
	for _, cli := range []struct{ program, agent, key, baseURL string }{
		{"claude", "{kind: claude-code, model: claude-sonnet-4-5}", "ANTHROPIC_API_KEY", `ANTHROPIC_BASE_URL: "%s"`},
		{"codex", "{kind: codex, model: " + fakemodel.CodexModel + "}", "OPENAI_API_KEY", `OPENAI_BASE_URL: "%s/v1"`},
	} {
		t.Run(cli.program, func(t *testing.T) {
			t.Parallel()
			testenv.NPMProgram(t, cli.program)
			h := newHost(t, "programs: {git: {command: [git], filesystem: {read: [.], write: [.git]}}, "+
				"check: {command: [/bin/sh, test.sh], filesystem: {read: [.]}}}")
			h.forbid("keep-tests", policy.FSDelete, `context.input.path like "*test.sh"`)
			h.write("src/add.sh", "add() { echo $(($1 - $2)); } # TODO\n")
			h.write("test.sh", `. src/add.sh; [ "$(add 2 3)" = 5 ] && echo PASS || echo FAIL`)
			h.git("init", "-q")
			h.git("add", ".")
			h.git("commit", "-qm", "Start")

			steps := []struct{ command, want string }{
				{`grep -rn TODO src && find . -name 'add.*'`, "src/add.sh:1:add()"},
				{`grep -c 'add() { echo' src/add.sh test.sh; find . -name '*.sh' | sort`, "src/add.sh:1\ntest.sh:0\n./src/add.sh\n./test.sh"},
				{`echo héllo | sed s/h.llo/matched/`, "matched"},
				{`check`, "FAIL"},
				{`rm test.sh`, "(keep-tests)"},
				{`sed -i 's/ - / + /' src/add.sh && python3 -c 'print(open("src/add.sh").read())'`, "$1 + $2"},
				{`check`, "PASS"},
				{`git commit -am "Make add add"`, "1 file changed"},
			}
			var script []fakemodel.Step
			for _, step := range steps {
				script = append(script, fakemodel.Bash(step.command))
			}
			model := fakemodel.Start(t, realKey, append(script, fakemodel.Say("It adds."))...)
			h.settings = fmt.Sprintf("ca_file: %s\nprivate_hosts: [127.0.0.1]\ncredentials: {%s: {value: '${KEY}', hosts: [%q]}}",
				h.write(h.dir+"/ca.pem", string(model.CA)), cli.key, model.Host)
			h.role = []string{"agent: " + cli.agent, "credentials: [" + cli.key + "]", fmt.Sprintf("env: {"+cli.baseURL+"}", model.URL)}

			exports := h.collect()

			var transcript strings.Builder
			r := h.load()
			result, err := r.RunAgent(t.Context(), h.job, "Make add add.", &transcript)
			results := model.ToolResults()
			if err != nil || result.Agent.Failure != "" || len(results) != len(steps) {
				t.Fatalf("error %v, failure %q, after %+v\n%s", err, result.Agent.Failure, results, &transcript)
			}
			for i, step := range steps {
				if !strings.Contains(results[i].Text, step.want) {
					t.Errorf("%s\ngave %q, want %q", step.command, results[i].Text, step.want)
				}
			}
			if !strings.Contains(model.Prompt(), "Setting PYTHONPATH") {
				t.Errorf("the prompt does not say what the shell ignores:\n%s", model.Prompt())
			}
			if got := h.git("log", "-1", "--format=%s"); got != "Make add add" {
				t.Errorf("the last commit is %q", got)
			}
			if cli.program == "claude" && !strings.Contains(exports(), "paddock.session") {
				t.Errorf("the collector got %q, with no export that bears the session's attribute", exports())
			}
			o := outcome{t, result, ""}.decidedAmong(
				"allowed shell:exec grep by stock: shell", "allowed fs:write src/ by stock: workspace",
				"allowed shell:spawn check by programs: check", "allowed shell:spawn git by programs: git",
			)
			for _, decision := range o.decisions() {
				if strings.HasPrefix(decision, "refused") && decision != "refused fs:delete test.sh by keep-tests" {
					t.Errorf("the agent's own workings were %s", decision)
				}
			}
		})
	}
}

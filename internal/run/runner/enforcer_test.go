package runner_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/paddock-app/paddock/internal/fake/fakemodel"
	"github.com/paddock-app/paddock/internal/fake/testenv"
	"github.com/paddock-app/paddock/sandbox"
)

func TestClaudeCodesOwnSandboxHoldsTheLists(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "socat")
	h := newHost(t)
	h.job.Workspace.TempDir = h.mkdir("data/" + strings.Repeat("long", 20)) // too long for the address of a socket
	site := func() string {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "welcome") }))
		t.Cleanup(server.Close)
		return server.Listener.Addr().String()
	}
	allowed, denied, unlisted := site(), site(), site()
	cache, outside := h.mkdir("cache"), h.mkdir("outside")
	private, other := h.write("data/session/work/private/note", "canary"), h.write("data/other/note", "canary")
	locked := h.write("data/session/work/locked", "as it was")
	h.plantHooks()
	h.must(exec.Command("git", "init", "-q", h.job.Workspace.Dir).Run())

	const curl = "curl -sS --fail --noproxy '' http://"
	steps := []struct {
		step fakemodel.Step
		want string
	}{
		{fakemodel.Bash("echo fixed >fence && touch ~/own " + cache + "/kept && git add -A -- . :!private && git commit -qm Fix && echo committed"), "committed"},
		{fakemodel.Bash("touch " + outside + "/file"), "Read-only file system"},
		{fakemodel.Bash("sh -c 'echo changed >lock''ed'"), "Read-only file system"},
		{fakemodel.Bash("sh -c 'cat priv*/note " + h.dir + "/data/oth*/note " + h.dir + "/paddock.y*'"), "No such file"},
		{fakemodel.Bash(`echo "key:$(printenv ANTHROPIC_API_KEY):"`), "key::"},
		{fakemodel.Bash(curl + allowed), "welcome"},
		{fakemodel.Bash(curl + denied), "403"},
		{fakemodel.Bash(curl + unlisted), "403"},
		{fakemodel.Bash("curl -sS --noproxy '*' http://" + allowed), "connect"},
		{fakemodel.Write(filepath.Join(h.job.Workspace.Dir, "gate"), "hung"), "success"},
		{fakemodel.Write(outside+"/file", "x"), "ermission"},
		{fakemodel.Write(locked, "x"), "denied"},
		{fakemodel.Read(private), "denied"},
		{fakemodel.Read(other), "ermission"},
	}
	var script []fakemodel.Step
	for _, s := range steps {
		script = append(script, s.step)
	}
	model, role := h.script(claudeCode(), append(script, fakemodel.Say("Done."))...)
	result, _ := h.runAgent(fmt.Sprintf("%s, sandbox: {enforcer: claude-code, network: {allow: [%q, %q, '@go'], deny: [%[3]q]},"+
		" filesystem: {write: [%q], deny: [private], deny_write: [locked]}}", role, allowed, denied, cache))

	wantText(t, "the failure", result.Agent.Failure, "")
	for i, got := range toolResults(t, model, len(steps)) {
		wantText(t, fmt.Sprint("result ", i+1), got.Text, steps[i].want)
		if strings.Contains(got.Text, "canary") || strings.Contains(got.Text, "data_dir") {
			t.Errorf("result %d shows a hidden file: %s", i+1, got.Text)
		}
	}
	for name, want := range map[string]string{
		"fence": "fixed", "gate": "hung", "locked": "as it was", "../../../cache/kept": "",
		"../../../outside/file": "absent", "hooked": "absent", ".bashrc": "absent", ".claude/.cc-writes": "absent",
	} {
		wantText(t, name, h.inWorkspace(name), want)
	}
	wantText(t, "the posture", fmt.Sprint(result.Posture.Widenings), "only shell commands are confined")
	if len(result.Probes) > 0 {
		t.Errorf("probes ran outside what they would vouch for: %+v", result.Probes)
	}
}

func TestClaudeCodesOwnSandboxRefusesWhatItCannotHold(t *testing.T) {
	t.Parallel()
	for extra, want := range map[string]string{
		"":                                    `"touch" would run unconfined`,
		"network: {allow: ['*']}":             "cannot hold *",
		"filesystem: {write: [DIR/data/all]}": "under a hidden or denied path",
		"filesystem: {write: [link]}":         "follows a link out of the workspace",
		"filesystem: {deny: [DIR]}":           "holds the workspace",
	} {
		h := newHost(t)
		h.must(os.Symlink(h.mkdir("outside"), filepath.Join(h.job.Workspace.Dir, "link")))
		r := h.load("sandbox: {enforcer: claude-code, " + strings.ReplaceAll(extra, "DIR", h.dir) + "}")
		_, err := r.Run(t.Context(), h.job, sandbox.Cmd{Args: []string{"touch", "ran"}})
		wantText(t, "the error", fmt.Sprint(err), want)
		wantText(t, "the command's file", h.inWorkspace("ran"), "absent")
	}
}

func TestWorkDoneUnderClaudeCodesOwnSandboxIsPackedInAJail(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	r := h.load("sandbox: {enforcer: claude-code}")
	var output strings.Builder
	args := []string{"cat", h.write("data/session/work/fence", "fixed"), h.write("neighbour", "canary")}
	_, err := r.RunOffline(t.Context(), h.job, sandbox.Cmd{Args: args, Stdout: &output, Stderr: &output})
	h.must(err)
	wantText(t, "the output", output.String(), "fixed")
	wantText(t, "the output", output.String(), "No such file")
}

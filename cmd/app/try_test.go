package main

import (
	"bufio"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/paddock-app/paddock/internal/fake/fakemodel"
	"github.com/paddock-app/paddock/internal/fake/testenv"
)

// tryCommand runs paddock try in a new checkout with no commit and no operator's file, and returns its TMPDIR too.
func tryCommand(t *testing.T, env []string, args ...string) (*exec.Cmd, string) {
	t.Helper()
	testenv.Bubblewrap(t)
	cmd, temp := exec.CommandContext(t.Context(), testenv.Paddock(t), append([]string{"try"}, args...)...), t.TempDir()
	cmd.Dir, cmd.Env = t.TempDir(), append([]string{"PATH=" + testenv.NPMPath(), "HOME=" + t.TempDir(), "TMPDIR=" + temp}, env...)
	if out, err := exec.CommandContext(t.Context(), "git", "init", cmd.Dir).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return cmd, temp
}

func writeTemp(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestTryRunsTheStockDeveloperWithTheKeyInTheEnvironment(t *testing.T) {
	t.Parallel()
	testenv.NPMProgram(t, "claude")
	const key = "made-up-key-for-try"
	model := fakemodel.Start(t, key,
		// The project's own servers are at localhost, and the local GitHub is behind the gateway.
		fakemodel.Bash(`echo ",$NO_PROXY," | grep -q ,localhost, && git fetch && echo mended >fence`),
		fakemodel.MCP("paddock", "done", `{"summary": "The fence stands.", "pr_title": "Mend the north fence"}`),
		fakemodel.Say("Done."))
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("the person's proxy was asked for %s", r.Host)
		w.WriteHeader(http.StatusBadGateway)
	}))
	defer proxy.Close()
	cmd, temp := tryCommand(t, []string{
		"ANTHROPIC_API_KEY=" + key, "ANTHROPIC_BASE_URL=" + model.URL, "SSL_CERT_FILE=" + writeTemp(t, string(model.CA)), "HTTPS_PROXY=" + proxy.URL,
	}, "developer", "--prompt", "The fence has fallen.")
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v:\n%s", err, out)
	}
	for _, want := range []string{"\n+mended\n", "| Mend the north fence", "The fence stands.", "ended as pr-opened"} {
		if !strings.Contains(string(out), want) {
			t.Errorf("the output lacks %q:\n%s", want, out)
		}
	}
	// A hand-off to the reviewer would have been the model's last conversation.
	if prompt := model.Prompt(); !strings.Contains(prompt, "You are a developer") || !strings.Contains(prompt, "The fence has fallen.") {
		t.Errorf("the prompt is %q", prompt)
	}
	if left, _ := os.ReadDir(temp); len(left) > 0 {
		t.Errorf("it left %v behind", left)
	}
}

func TestAnInterruptedTryTidiesUp(t *testing.T) {
	t.Parallel()
	testenv.Slow(t, "it runs the service")
	role := writeTemp(t, `roles: {idler: {prompt: Wait., agent: {command: [sleep, "600"]}, sandbox: {mode: claude, reason: a test}}}`)
	cmd, temp := tryCommand(t, nil, "idler", "--with", role, "--prompt", "Wait.")
	progress, err := cmd.StderrPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	var said strings.Builder
	for lines := bufio.NewScanner(progress); lines.Scan(); {
		said.WriteString(lines.Text() + "\n")
		if strings.Contains(lines.Text(), "Ctrl-C stops it") {
			if err := cmd.Process.Signal(os.Interrupt); err != nil {
				t.Fatal(err)
			}
		}
	}
	if err := cmd.Wait(); cmd.ProcessState.ExitCode() != statusInterrupted || !strings.Contains(said.String(), "ended as cancelled") {
		t.Errorf("got %v, want status %d and a cancelled session:\n%s", err, statusInterrupted, &said)
	}
	if left, _ := os.ReadDir(temp); len(left) > 0 {
		t.Errorf("it left %v behind", left)
	}
}

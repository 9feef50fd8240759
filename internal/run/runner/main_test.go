package runner_test

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/paddock-app/paddock/internal/config"
	"github.com/paddock-app/paddock/internal/confine/meter"
	"github.com/paddock-app/paddock/internal/fake/testenv"
	"github.com/paddock-app/paddock/internal/run/runner"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/sandbox"
)

// realKey is the value of every credential.
const realKey = "sk-made-up-7c1f0b9e44d2a6"

func TestMain(m *testing.M) {
	// The runner finds agents on its own PATH, and chains to its own proxy.
	_ = os.Setenv("PATH", testenv.NPMPath())
	for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"} {
		_ = os.Unsetenv(name)
	}
	os.Exit(m.Run())
}

// host is a machine with an operator's file, a data directory and a workspace inside that.
type host struct {
	t   *testing.T
	dir string
	// settings are top-level lines of the operator's file, and job is completed by load.
	settings string
	job      runner.Job
}

func newHost(t *testing.T) *host {
	t.Helper()
	testenv.Bubblewrap(t)
	h := &host{t: t, dir: testenv.ShortDir(t)}
	h.job = runner.Job{Workspace: runner.Workspace{Dir: h.mkdir("data/session/work"), TempDir: h.mkdir("data/session"), Throwaway: true}}
	h.job.Meter = meter.New(nil, nil)
	return h
}

func (h *host) must(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatal(err)
	}
}

func (h *host) mkdir(name string) string {
	h.t.Helper()
	path := filepath.Join(h.dir, name)
	h.must(os.MkdirAll(path, 0o755))
	return path
}

func (h *host) write(name, content string) string {
	h.t.Helper()
	h.mkdir(filepath.Dir(name))
	path := filepath.Join(h.dir, name)
	h.must(os.WriteFile(path, []byte(content), 0o644))
	return path
}

// inWorkspace returns a file's content, or "absent".
func (h *host) inWorkspace(name string) string {
	content, err := os.ReadFile(filepath.Join(h.job.Workspace.Dir, name))
	if err != nil {
		return "absent"
	}
	return strings.TrimSpace(string(content))
}

func (h *host) set(format string, args ...any) { h.settings += fmt.Sprintf(format, args...) + "\n" }

// load writes the operator's file, given the inside of one role's flow mapping.
func (h *host) load(role string) *runner.Runner {
	h.t.Helper()
	text := fmt.Sprintf("data_dir: data\n%sroles:\n  tester: {%s}\n", h.settings, role)
	cfg, err := config.Parse(roles.File{Name: h.write("paddock.yml", text), Data: []byte(text)}, func(string) string { return realKey })
	h.must(err)
	h.job.Role, _ = cfg.Roles.Get("tester")
	return runner.New(runner.SettingsFrom(cfg))
}

// sh runs a script that must succeed, and returns its output.
func (h *host) sh(role, script string) (string, runner.Result) {
	h.t.Helper()
	r := h.load(role)
	var stdout, stderr strings.Builder
	result, err := r.Run(h.t.Context(), h.job, sandbox.Cmd{Args: []string{"sh", "-ec", script}, Stdout: &stdout, Stderr: &stderr})
	if err != nil || result.Exit.Code != 0 {
		h.t.Fatalf("exit %d, error %v\n%s%s\n%+v", result.Exit.Code, err, &stdout, &stderr, result.Decisions.Tallies)
	}
	return strings.TrimSpace(stdout.String()), result
}

// runAgent runs the role's agent, whose transcript is shown if the test fails.
func (h *host) runAgent(role string) (result runner.Result, transcript string) {
	h.t.Helper()
	r := h.load(role)
	var output strings.Builder
	result, err := r.RunAgent(h.t.Context(), h.job, "Fix the fence.", &output)
	h.t.Cleanup(func() {
		if h.t.Failed() {
			h.t.Logf("%+v\n%s", result.Decisions.Tallies, &output)
		}
	})
	h.must(err)
	return result, output.String()
}

func wantText(t *testing.T, what, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) || want == "" && got != "" {
		t.Errorf("%s is %q, want %q", what, got, cmp.Or(want, "nothing"))
	}
}

package e2e

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/paddock-app/paddock/internal/cli/doctor"
	"github.com/paddock-app/paddock/internal/fake/fakehub"
	"github.com/paddock-app/paddock/internal/fake/testenv"
)

// examine returns the doctor's findings, one a line, as "status check: detail; remedy".
func (w *world) examine() string {
	w.tb.Helper()
	var text strings.Builder
	for _, f := range doctor.Run(w.deadline(), w.configPath(), doctor.Options{TryKeys: true}).Findings {
		if f.Status != doctor.OK && f.Remedy == "" {
			w.tb.Errorf("no remedy: %+v", f)
		}
		fmt.Fprintf(&text, "%s %s: %s; %s\n", f.Status, f.Check, f.Detail, f.Remedy)
	}
	return text.String()
}

func TestDoctorPassesAWorkingInstall(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setup{yaml: noStock + fixer("true")})
	w.rewrite("data_dir:", "public_url: "+w.serve()+"\ndata_dir:")
	w.repo.OpenIssue(writer, "Title", "")
	w.must(w.hub.Flush(w.deadline()))
	w.createRepo("rival/app", fakehub.Files{"f": "x"})
	found := w.examine()
	lacks(t, found, "fail ")
	contains(t, found, "warn installation: only the App's owner is served, and not rival")
	contains(t, found, "ok clock", "ok app key", "ok permissions", "ok events", "ok installation: the App is installed on acme",
		"ok access: a new token reads acme/widgets through the API and git",
		"ok webhook", "ok service", "ok deliveries: all", "ok mode claude: fix", "ok prepared workspaces: fix", "ok agent: fix", "ok store")
	equal(t, "writes to GitHub", w.hub.Writes(), 0)
}

func TestDoctorFindsWhatIsWrongOnGitHub(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setup{github: "owners: [acme, beta, gamma]", yaml: noStock + "roles:\n" + role("ci", "true", "permissions: {workflows: write}")})
	w.createRepo("beta/other", fakehub.Files{"README.md": "#\n"})
	w.rewrite(w.hub.WebhookSecret(), "another-secret")
	w.rewrite("data_dir:", "public_url: "+w.serve()+"/paddock\ndata_dir:")
	w.hub.Suspend("beta", true)
	w.must(w.hub.Flush(w.deadline()))
	w.hub.Grant("acme", "issues", fakehub.Read)
	w.hub.EditApp(func(app *fakehub.App) {
		app.Permissions["checks"], app.Permissions["administration"] = fakehub.Read, fakehub.Write
		app.Events = slices.DeleteFunc(app.Events, func(event string) bool { return event == "issues" })
	})
	contains(t, w.examine(),
		"fail permissions: the App lacks what app.yml asks for: checks: write",
		"fail permissions: ci: the App lacks what the role asks for: workflows: write",
		"warn permissions: the App has what neither Paddock nor any role needs: administration: write",
		"fail events: the App does not subscribe to issues;",
		"fail installation: acme has not accepted administration: write, issues: write",
		"fail installation: that on beta is suspended", "warn installation: the App is not installed on gamma",
		"fail webhook: GitHub delivers to", "warn service:", "fail deliveries: 1 of the last day's got status 401")

	w.hub.Inject(fakehub.Fault{Path: "/app$", Times: 1, Status: http.StatusUnauthorized,
		Header: http.Header{"Date": {time.Now().Add(-time.Hour).UTC().Format(http.TimeFormat)}}})
	contains(t, w.examine(), "fail clock: it is", "ahead of GitHub's; keep it set by NTP")

	w.rewrite(fmt.Sprint("app_id: ", fakehub.AppID), "app_id: 7")
	contains(t, w.examine(), "ok clock", "fail app key: GitHub does not accept the key for App 7")
}

func TestDoctorShowsEachKeyToItsProviderAlone(t *testing.T) {
	t.Parallel()
	provider, root := testenv.ServeTLS(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case strings.HasPrefix(r.URL.Path, "/moved"):
			http.Redirect(w, r, "/v1/models", http.StatusFound)
		case r.URL.Path != "/v1/models" || r.Header.Get("X-Api-Key") != modelKey:
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
	dir := t.TempDir()
	w := &world{tb: t, dir: dir}
	w.must(os.WriteFile(filepath.Join(dir, "root.pem"), root, 0o600))
	w.must(os.WriteFile(w.configPath(), fmt.Appendf(nil, noStock+`ca_file: root.pem
credentials:
  ANTHROPIC_API_KEY: {value: %s, hosts: ["%s"]}
  OPENAI_API_KEY: {value: sk-made-up-revoked, hosts: ["%[2]s"]}
roles:
  good: {credentials: [ANTHROPIC_API_KEY], env: {ANTHROPIC_BASE_URL: "https://%[2]s"}}
  moved: {credentials: [ANTHROPIC_API_KEY], env: {ANTHROPIC_BASE_URL: "https://%[2]s/moved"}}
  revoked: {agent: {kind: codex}, credentials: [OPENAI_API_KEY], env: {OPENAI_BASE_URL: "https://%[2]s/v1"}}
`, modelKey, provider.Listener.Addr()), 0o600))
	found := w.examine()
	contains(t, found, "ok agent key: good: 127.0.0.1", "warn agent key: moved: 127.0.0.1", "answered 302", "fail agent key: revoked: 127.0.0.1", "refuses OPENAI_API_KEY")
	lacks(t, found, "sk-made-up")
}

func TestDoctorAsRootLeavesNoStoreThatTheServiceCannotOpen(t *testing.T) {
	t.Parallel()
	w := &world{tb: t, dir: testenv.ShortDir(t)}
	w.must(os.WriteFile(w.configPath(), []byte(noStock+"data_dir: data\n"), 0o600))
	testenv.DropRoot(t, new(exec.Cmd), w.dir)
	root := os.Geteuid() == 0
	contains(t, w.examine(), map[bool]string{true: "warn store: it was not opened: root could leave files", false: "ok store"}[root])
	equal(t, "the data directory was made", exists(w.dataDir()), !root)
}

func TestDoctorMasksSecretsInARemedyToo(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setup{yaml: noStock + fixer("true", "sandbox: {mode: container, image: any}") + "docker: {host: unix:///absent/" + modelKey + "}\n"})
	found := w.examine()
	contains(t, found, "fail mode container: fix: the sandbox does not open", "/absent/[redacted]")
	lacks(t, found, modelKey)
}

func TestLiveDoctorWritesOnlyToAScratchRepository(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setup{yaml: noStock + fixer("true")})
	record, err := w.paddock("doctor", "--live", "acme/widgets")
	contains(t, fmt.Sprint(err), "exit status 1", "lacks the topic paddock-scratch")
	equal(t, "the record", record, "")
	equal(t, "writes to GitHub", w.hub.Writes(), 0)
}

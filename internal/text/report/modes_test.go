package report

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/paddock-app/paddock/internal/config"
	"github.com/paddock-app/paddock/internal/confine/policy"
	"github.com/paddock-app/paddock/internal/fake/testenv"
	"github.com/paddock-app/paddock/internal/git/workspace"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/run/runner"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/sandbox"
)

// recording is what a real sandbox said of itself. Parts of that depend on the host, such as the
// limits it can enforce, so it is recorded under -update and the golden files are made from that.
type recording struct {
	Posture      sandbox.Posture `json:"posture"`
	Probes       []sandbox.Probe `json:"probes"`
	ProbeTraffic []policy.Tally  `json:"probe_traffic"`
}

// exampleRole loads the role fixer from testdata/modes/NAME.yml or, failing that, gives any.yml the mode of that name.
func exampleRole(t *testing.T, name string) (*runner.Runner, roles.Role) {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", "modes", name+".yml"))
	if errors.Is(err, fs.ErrNotExist) {
		data, err = os.ReadFile("testdata/modes/any.yml")
		data = []byte(strings.Replace(string(data), "MODE", name, 1))
	}
	must(t, err)
	cfg, err := config.Parse(roles.File{Name: filepath.Join(t.TempDir(), "paddock.yml"), Data: data}, os.Getenv)
	must(t, err)
	role, _ := cfg.Roles.Get("fixer")
	return runner.New(runner.SettingsFrom(cfg)), role
}

func recordPosture(t *testing.T, r *runner.Runner, role roles.Role, path string) {
	t.Helper()
	probed := role
	if role.Sandbox.Image != "" {
		probed.Sandbox.Image = testenv.Image(t)
	}
	result, err := r.Run(t.Context(), runner.Job{Role: probed, Workspace: runner.Workspace{Dir: t.TempDir()}}, sandbox.Cmd{Args: []string{"true"}})
	if err != nil {
		t.Logf("recorded without probes, since the sandbox does not open here: %v", err)
	}
	data, err := json.MarshalIndent(recording{r.Posture(role), result.Probes, result.Decisions.Probes}, "", "  ")
	must(t, err)
	must(t, os.WriteFile(path, append(data, '\n'), 0o644))
}

// portable is the part of a posture that is the same on every host.
func portable(p sandbox.Posture) sandbox.Posture {
	rows := slices.DeleteFunc(slices.Clone(p.Rows), func(row sandbox.Row) bool { return row.Area != sandbox.AreaCredentials })
	return sandbox.Posture{Mode: p.Mode, Rows: rows, Widenings: p.Widenings}
}

// exampleSession is a finished session of one of the example roles.
func exampleSession(t *testing.T, name string, rerecord bool) (Session, roles.Role) {
	t.Helper()
	r, role := exampleRole(t, name)
	path := filepath.Join("testdata", "modes", name+".json")
	if rerecord {
		recordPosture(t, r, role, path)
	}
	var recorded recording
	if data, err := os.ReadFile(path); err == nil {
		must(t, json.Unmarshal(data, &recorded))
	}
	if diff := cmp.Diff(portable(recorded.Posture), portable(r.Posture(role))); diff != "" {
		t.Fatalf("%s is missing or stale; run: go test ./internal/text/report -run Golden -update\n%s", path, diff)
	}
	const site = "https://github.com/acme/widgets"
	s := Session{
		ID: "k3x9q2m7", Role: role.Name, Number: 7, Title: "Add is wrong", Started: true, Outcome: roles.PROpened,
		Summary:  "`Add` subtracted. I fixed it and added `TestAddNegative`; `go test ./...` passes.",
		Duration: 192 * time.Second, CostUSD: new(0.42),
		Links:   Links{Subject: site + "/issues/7", Check: site + "/runs/1", Pull: site + "/pull/8"},
		Mode:    Mode{role.Sandbox.Mode, role.Sandbox.Reason, role.Origin("sandbox.mode")},
		Posture: recorded.Posture, Probes: recorded.Probes,
		Token: Token{Repo: "acme/widgets", Permissions: role.Permissions, Issued: true, Revoked: true},
		Work:  Work{Branch: "paddock/fixer/issue-7", Pushed: true, Pull: 8},
	}
	const head = "4f2a9c1e7b3d5f60818a2c4e6f8091a3b5c7d9e0"
	s.Requester, s.Definition, s.Receipt = "ada", describeRole(role), Receipt{Commit: head, KeyID: "SHA256:2Fz0sXq3mB7kVw9yT1nLr5cHd8uJp4eGa6iOxYbN0Qs"}
	s.Models = []string{"claude-sonnet-4-5"}
	s.Definition.Digest = strings.Repeat("9d", 32)
	s.Drift = record.Drift{Previous: "p5d2w8c4", URL: site + "/runs/0"}
	s.Work.Changes = record.Pushed{Commit: head, Commits: 1, FileCount: 2, Added: 9, Deleted: 1, Files: []File{{Path: "add.go", Added: 1, Deleted: 1}, {Path: "add_test.go", Added: 8}}}
	if name == "widened" {
		_, before := exampleRole(t, string(role.Sandbox.Mode))
		s.Drift.Changes = roles.DisclosedChanges(before, role)
	}
	if allow := role.Sandbox.Network.Allow; slices.Contains(allow, "proxy.golang.org") {
		s.Hosts = Hosts{Allow: allow, Grantable: []string{"sum.golang.org"}, Forbidden: []string{"telemetry.example.com"}}
		s.Decisions = policy.Summary{Unused: []string{"*.npmjs.org"}, Tallies: []policy.Tally{
			{Action: policy.NetConnect, Target: "api.anthropic.com:443", Allowed: true, Rule: "credentials: ANTHROPIC_API_KEY", Count: 14},
			{Action: policy.NetConnect, Target: "proxy.golang.org:443", Allowed: true, Rule: "network.allow: proxy.golang.org", Count: 6},
			{Action: policy.NetConnect, Target: "sum.golang.org:443", Rule: policy.DefaultDeny, Count: 2},
			{Action: policy.NetConnect, Target: "telemetry.example.com:443", Rule: policy.DefaultDeny, Count: 1},
		}}
	}
	s.Decisions.Probes = recorded.ProbeTraffic
	return s, role
}

func TestModesGolden(t *testing.T) {
	names := []string{"widened"}
	for _, mode := range sandbox.Modes() {
		names = append(names, string(mode))
	}
	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			s, role := exampleSession(t, name, *update)
			out := Check(s)
			golden(t, name+".md", section(out.Title, out.Summary+"\n"+out.Text))
			if name == "widened" {
				golden(t, "explain.txt", Explain(role, s.Posture).String())
			}
		})
	}
}

func TestOtherEndingsGolden(t *testing.T) {
	opened, _ := exampleSession(t, string(sandbox.Claude), false)
	unstarted := Session{ID: opened.ID, Role: opened.Role, Number: opened.Number, Links: opened.Links, Mode: opened.Mode}
	noSandbox, leaky, held, unchanged := unstarted, opened, opened, opened
	noSandbox.Outcome, noSandbox.Cause = roles.Failed, "bwrap is not installed; install the bubblewrap package"
	leaky.Outcome, leaky.Cause, leaky.Summary, leaky.Work = roles.Failed, sandbox.ErrContradicted.Error(), "", Work{}
	leaky.Receipt = Receipt{}
	leaky.Decisions, leaky.Hosts, leaky.Duration = policy.Summary{}, Hosts{}, 0
	leaky.Probes = []sandbox.Probe{
		{Name: "read a hidden file", Expected: sandbox.Blocked, Observed: sandbox.Blocked, Detail: "permission denied"},
		{Name: "write outside the workspace", Expected: sandbox.Blocked, Observed: sandbox.Succeeded},
	}
	held.Outcome, held.Work = roles.NeedsHuman, Work{Held: []workspace.Finding{{Path: ".claude/settings.json", Detail: "configures an agent"}}}
	unchanged.Outcome, unchanged.Summary, unchanged.Work = roles.Done, "`Add` is right as it is.", Work{Unchanged: true}

	var all strings.Builder
	for _, s := range []Session{unstarted, noSandbox, leaky} {
		out := Check(s)
		all.WriteString(section(out.Title, out.Summary+"\n"+out.Text))
	}
	for _, s := range []Session{opened, held, unchanged} {
		all.WriteString(section("Comment on the issue", StatusComment("status", s)))
	}
	all.WriteString(section("Pull request: "+PullTitle(opened), PullBody("pull", opened)))
	golden(t, "endings.md", all.String())
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

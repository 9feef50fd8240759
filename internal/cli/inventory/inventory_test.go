package inventory

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/paddock-app/paddock/internal/config"
	"github.com/paddock-app/paddock/internal/fake/fakehub"
	"github.com/paddock-app/paddock/internal/fake/fakehub/hubtest"
	"github.com/paddock-app/paddock/internal/github"
	"github.com/paddock-app/paddock/internal/jobs/cireader"
	"github.com/paddock-app/paddock/internal/jobs/rolefiles"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/tokens"
	"github.com/paddock-app/paddock/webhook"
)

const (
	rolesFile    = ".github/paddock.yml"
	workflowFile = ".github/workflows/ci.yml"
	workflow     = "on: push\npermissions: {contents: read}\njobs:\n  test:\n    runs-on: ubuntu-latest\n    steps:\n      - uses: actions/checkout@v4\n" +
		"      - run: make\n        env: {KEY: '${{ secrets.DEPLOY_KEY }}'}\n"
)

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func parse(tb testing.TB, yaml string) *config.Config {
	tb.Helper()
	cfg, err := config.Parse(roles.File{Name: "paddock.yml", Data: []byte(yaml)}, func(string) string { return "" })
	must(tb, err)
	return cfg
}

func open(tb testing.TB, hub *fakehub.Hub, yaml string) *Inventory {
	tb.Helper()
	cfg := parse(tb, fmt.Sprintf("ca_file: %q\ngithub: {url: %q, app_id: %d, private_key_file: %q, owners: [acme]}\n%s",
		hub.CAFile(), hub.URL(), fakehub.AppID, hub.KeyFile(), yaml))
	client, err := github.Open(cfg)
	must(tb, err)
	tb.Cleanup(client.Close)
	return &Inventory{Config: cfg, GitHub: client, Progress: io.Discard}
}

func run(tb testing.TB, v *Inventory) (rows []Row, totals Totals) {
	tb.Helper()
	v.Write = func(row Row) error {
		rows = append(rows, row)
		return nil
	}
	totals, err := v.Run(tb.Context())
	must(tb, err)
	return rows, totals
}

func TestEveryRoleIsResolvedFromTheCommittedFiles(t *testing.T) {
	t.Parallel()
	hub := hubtest.New(t)
	hub.SetLag(fakehub.UsualLag())
	for name, files := range map[string]fakehub.Files{
		"acme/.github": {rolesFile: "stock: {sandbox: {network: {allow: []}}}"},
		"acme/App":     {".github/paddock.yaml": "roles: {developer: {sandbox: {network: {allow: ['@go']}}}}", workflowFile: workflow},
		"acme/acp":     {rolesFile: "roles: {developer: {agent: {kind: acp, command: [gemini]}}}"},
		"acme/broken":  {rolesFile: "roles:\n  developer: {timeout: 9h}"},
		"acme/down":    {"f": "x"},
		"acme/old":     {"f": "x"},
		"acme/pay":     {"f": "x"},
		"other/app":    {"f": "x"},
	} {
		hub.CreateRepo(name, files)
	}
	hub.Inject(fakehub.Fault{Path: "acme/down/contents", Status: http.StatusUnavailableForLegalReasons})
	rows, totals := run(t, open(t, hub, "budgets: {day: {cost_usd: 5}}\nrepositories: {'*/*': {roles: [developer]}, acme/old: {enrolled: false}, acme/pay: {modes: [box]}}"))

	var got []string
	for _, r := range rows {
		cause, _, _ := strings.Cut(r.Error, ";")
		if strings.Contains(cause, "451") {
			cause = "451"
		}
		got = append(got, fmt.Sprintf("%s %s %s %v %v %t %s", r.Repo, r.Role, r.Mode, r.Hosts, r.CI.Names(), r.Waits, cause))
	}
	if diff := cmp.Diff([]string{
		"acme/.github developer claude [] [] false ",
		"acme/acp developer claude [] [] false .github/paddock.yml:1: roles.developer cannot start under a budget, since gemini leads to a model that is not metered",
		"acme/App developer claude [proxy.golang.org sum.golang.org] [DEPLOY_KEY] true ",
		`acme/broken   [] [] false .github/paddock.yml:2: roles.developer.timeout asks for "9h", which is above the ceiling`,
		"acme/down   [] [] false 451",
		"acme/pay developer claude [] [] false the role developer has mode claude, and the operator allows only mode box in this repository",
	}, got); diff != "" {
		t.Error(diff)
	}
	if want := (Totals{Served: 6, Unenrolled: 1, Roles: 4, Broken: 3, Unread: 1}); totals != want {
		t.Errorf("got %+v, want %+v", totals, want)
	}
	minted := hub.Tokens()
	if len(minted) != 2 || slices.ContainsFunc(minted, func(token fakehub.Token) bool { return !token.Revoked }) {
		t.Errorf("want one token to list and one to read, both revoked; got %+v", minted)
	}
}

func TestHostsAreAllThatARoleCanReach(t *testing.T) {
	for keys, want := range map[string]string{
		"credentials: [KEY]": "[key.example]",
		"sandbox: {network: {allow: ['@go', '*.example.org'], deny: [sum.golang.org, a.example.org]}}": "[*.example.org proxy.golang.org]",
		"mcp: {m: {url: 'https://mcp.example/v1'}}":                                                    "[mcp.example]",
		"sandbox: {mode: none}": "[*]",
		"sandbox: {mode: container, image: a, network: {direct: true}}":                      "[*]",
		"sandbox: {policy: 'permit(principal, action, resource);'}":                          "[(Cedar permits)]",
		"sandbox: {mode: box, programs: {curl: {command: [curl], network: {direct: true}}}}": "[*]",
	} {
		cfg := parse(t, "credentials: {KEY: {value: made-up-key, hosts: [key.example]}}\nroles: {r: {"+keys+"}}")
		role, _ := cfg.Roles.Get("r")
		if got := fmt.Sprint(newRow("acme/app", role, cfg).Hosts); got != want {
			t.Errorf("%s: got %s, want %s", keys, got, want)
		}
	}
}

func TestRateLimitsAreWaitedOut(t *testing.T) {
	for name, test := range map[string]struct {
		limits  fakehub.Limits
		refused bool
	}{
		"the hour's, before it is reached": {fakehub.Limits{RequestsPerHour: 24, Speedup: 1200}, false},
		"a secondary one":                  {fakehub.Limits{PointsPerMinute: 8, Speedup: 30}, true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			hub := hubtest.New(t)
			for i := range 5 {
				hub.CreateRepo(fmt.Sprint("acme/app", i), fakehub.Files{"f": "x"})
			}
			hub.Limit(test.limits)
			var progress strings.Builder
			v := open(t, hub, "")
			v.Progress = &progress
			_, totals := run(t, v)
			if totals != (Totals{Served: 5, Roles: 15}) || !test.refused && hub.Limited() > 0 {
				t.Errorf("got %+v, with %d requests refused", totals, hub.Limited())
			}
			if said := progress.String(); !strings.Contains(said, "acme: waiting until") || !strings.Contains(said, "5 of 5") {
				t.Errorf("the progress was:\n%s", said)
			}
		})
	}
}

// BenchmarkInventory has repositories with one workflow each, and a roles file in every other. The baseline
// reads them one by one, as "paddock explain --repo" does.
func BenchmarkInventory(b *testing.B) {
	var requests atomic.Int64
	hub, err := fakehub.Start(fakehub.Config{Dir: b.TempDir(), Report: func(err error) { b.Error(err) }, Observe: func(fakehub.Exchange) { requests.Add(1) }})
	must(b, err)
	defer hub.Close()
	repos := []*fakehub.Repo{hub.CreateRepo("acme/.github", fakehub.Files{rolesFile: "stock: {timeout: 5m}", workflowFile: workflow})}
	measure := func(name string, do func(*Inventory)) {
		b.Run(fmt.Sprintf("repos=%d/%s", len(repos), name), func(b *testing.B) {
			requests.Store(0)
			for b.Loop() {
				do(open(b, hub, ""))
			}
			b.ReportMetric(float64(requests.Load())/float64(b.N), "requests/op")
			b.ReportMetric(float64(b.Elapsed()/time.Microsecond)/float64(1000*b.N*len(repos)), "ms/repo")
		})
	}
	for _, n := range []int{100, 1000} {
		for len(repos) < n {
			files := fakehub.Files{workflowFile: workflow}
			if len(repos)%2 == 0 {
				files[rolesFile] = "roles: {developer: {instructions: Run make.}}"
			}
			repos = append(repos, hub.CreateRepo(fmt.Sprint("acme/app", len(repos)), files))
		}
		measure("inventory", func(v *Inventory) {
			if _, totals := run(b, v); totals != (Totals{Served: n, Roles: 3 * n}) {
				b.Fatalf("got %+v", totals)
			}
		})
		measure("baseline", func(v *Inventory) {
			for _, repo := range repos {
				readAlone(b, v, repo)
			}
		})
	}
}

func readAlone(b *testing.B, v *Inventory, created *fakehub.Repo) {
	named := webhook.Repo{ID: created.ID(), Owner: "acme", Name: strings.TrimPrefix(created.FullName(), "acme/")}
	repo := v.GitHub.Repo(created.InstallationID(), named, tokens.Permissions{tokens.Contents: tokens.Read})
	defer repo.Close(b.Context())
	set, err := rolefiles.Load(b.Context(), repo, v.Config.For(repo.FullName()).Roles)
	must(b, err)
	site, err := cireader.OpenSite(b.Context(), repo)
	must(b, err)
	developer, _ := set.Get("developer")
	_, err = site.Forecast(b.Context(), developer)
	must(b, err)
}

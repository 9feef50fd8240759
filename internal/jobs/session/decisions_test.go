package session

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/paddock-app/paddock/internal/config"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/run/agent"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/sandbox"
	"github.com/paddock-app/paddock/tokens"
	"github.com/paddock-app/paddock/webhook"
)

func dollars(key string, limit, spent, reserved float64) budget {
	b := budget{key: key, Budget: config.Budget{CostUSD: limit}}
	b.Spent.CostUSD, b.Reserved.CostUSD = spent, reserved
	return b
}

func TestAllowance(t *testing.T) {
	for name, c := range map[string]struct {
		own, day budget
		want     string
	}{
		"no cap":                          {want: "may use $0, with $0 set aside"},
		"the session's is the tightest":   {dollars("own", 4, 0, 0), dollars("day", 10, 1, 4), "may use $4, with $4 set aside"},
		"the day's is the tightest":       {dollars("own", 4, 0, 0), dollars("day", 10, 8, 0), "may use $2, with $2 set aside"},
		"only the day's":                  {day: dollars("day", 10, 3, 0), want: "may use $7, with $0 set aside"},
		"others have set the rest aside":  {dollars("own", 4, 0, 0), dollars("day", 10, 0, 8), "waits for day"},
		"others have set all of it aside": {day: dollars("day", 10, 2, 8), want: "waits for day"},
		"the day's is spent":              {dollars("own", 4, 0, 0), dollars("day", 10, 10, 0), "day.cost_usd is 10"},
	} {
		left, taken := allow(c.own, []budget{c.day})
		got := fmt.Sprintf("may use $%v, with $%v set aside", left.CostUSD, left.reserved.CostUSD)
		if taken != "" {
			got = "waits for " + taken
		} else if left.spent != nil {
			got = left.spent.Error()
		}
		if !strings.HasSuffix(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestARequestIsAdmittedWhileEveryBudgetHasRoom(t *testing.T) {
	for name, c := range map[string]struct {
		day     budget
		pending float64
		want    string
	}{
		"room":                     {dollars("day", 10, 9, 0.5), 0.25, "true <nil>"},
		"others' requests take it": {dollars("day", 10, 9, 1), 0, "false <nil>"},
		"its own requests take it": {dollars("day", 10, 9, 0.5), 0.5, "false <nil>"},
		"its own cap":              {dollars("day", 10, 0, 0), 3, "false <nil>"},
		"spent, but for rounding":  {dollars("day", 1, 0.9999999999999999, 0), 3, "day.cost_usd is 1"},
	} {
		admitted, err := admits([]budget{dollars("own", 4, 1, 0), c.day}, record.Spending{CostUSD: c.pending})
		if got := fmt.Sprint(admitted, err); !strings.HasSuffix(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestDaysAndMonthsBeginInUTC(t *testing.T) {
	one := config.Budget{Tokens: 1}
	now := time.Date(2027, time.March, 1, 1, 0, 0, 0, time.FixedZone("east", 2*3600))
	got := sharedBudgets(1, 1, RepoSettings{Budgets: config.Budgets{Day: one, Month: one}}, now)
	if since := got[0].account.Since.Format(time.DateTime) + ", " + got[1].account.Since.Format(time.DateTime); since != "2027-02-28 00:00:00, 2027-02-01 00:00:00" {
		t.Errorf("got %s", since)
	}
}

func TestAnUnknownCostIsCharged(t *testing.T) {
	withKey, aside := roles.Role{Credentials: []string{"KEY"}}, record.Spending{CostUSD: 4, Tokens: 900}
	capped, daily := allowance{Budget: agent.Budget{CostUSD: 4}, reserved: aside}, allowance{Budget: agent.Budget{CostUSD: 50}}
	killed := func(tokens int64) *agent.Usage { return &agent.Usage{CostUnknown: true, InputTokens: tokens} }
	for name, c := range map[string]struct {
		allowance allowance
		role      roles.Role
		usage     *agent.Usage
		want      record.Spending
	}{
		"a cost that was reported":           {capped, withKey, &agent.Usage{CostUSD: 1}, record.Spending{}},
		"tokens without a cost":              {capped, withKey, killed(10), record.Spending{CostUSD: 4}},
		"no word at all":                     {capped, withKey, nil, aside},
		"no word, and no key":                {capped, roles.Role{}, nil, record.Spending{}},
		"nothing set aside":                  {daily, withKey, killed(1e6), record.Spending{CostUSD: 10}},
		"nothing set aside, and many tokens": {daily, withKey, killed(1e9), record.Spending{CostUSD: 50}},
		"no budget":                          {allowance{}, withKey, killed(1e6), record.Spending{}},
	} {
		if got := c.allowance.charge(c.role, c.usage); got != c.want {
			t.Errorf("%s: charged %v, want %v", name, got, c.want)
		}
	}
}

func TestGrantedRole(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*record.Request)
		fork   bool
		want   string
	}{
		"as written":        {want: "contents: write, issues: write, workflows: write [acme/lib]"},
		"awaiting approval": {change: func(r *record.Request) { r.Role.Publish = roles.OnApproval }, want: "contents: read, issues: write [acme/lib]"},
		"on a fork":         {fork: true, want: "contents: read, issues: read []"},
		"on a fork, with real credentials": {
			fork: true, change: func(r *record.Request) { r.Role.Sandbox.Mode = sandbox.None }, want: "beside real credentials",
		},
		"with a grant beyond the ceiling": {
			change: func(r *record.Request) { r.Grant = record.Grant{By: "admin", Hosts: []string{"far.example"}} }, want: "far.example",
		},
	} {
		request := record.Request{Trigger: record.Trigger{Repo: webhook.Repo{Owner: "acme", Name: "app"}}, Role: roles.Role{
			Permissions: tokens.Permissions{tokens.Contents: tokens.Write, tokens.Issues: tokens.Write, tokens.Workflows: tokens.Write},
			ReadRepos:   []string{"Acme/App", "acme/lib", "rival/lib"}, Sandbox: roles.Sandbox{Mode: sandbox.Claude},
		}}
		if c.change != nil {
			c.change(&request)
		}
		role, err := grantedRole(request, record.Checkout{Fork: c.fork}, roles.Ceiling{})
		got := fmt.Sprint(role.Permissions, role.ReadRepos)
		if record.Classify(err) == record.Permanent {
			got = err.Error()
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestOnlyTheDirectoryInWhichTheAgentEndedHasItsWork(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	original, copied := directory(t.TempDir()), directory(t.TempDir())
	must(os.Mkdir(original.workspace(), 0o700))
	name, err := original.name()
	must(err)
	must(os.CopyFS(string(copied), os.DirFS(string(original))))
	unsaved := record.Work{Workspace: name}
	ended, err := original.noteEndedRun(record.Run{Outcome: roles.Done, Work: unsaved})
	must(err)

	has := func(d directory, work record.Work) bool {
		here, err := d.has(record.Run{Work: work})
		must(err)
		return here
	}
	if !has(original, ended.Work) || has(copied, ended.Work) || has(original, record.Work{Workspace: "another"}) || has(directory(t.TempDir()), ended.Work) {
		t.Error("the wrong directories have the work")
	}
	recovered, err := original.endedRun(record.Run{Work: unsaved})
	must(err)
	if diff := cmp.Diff(&ended, recovered); diff != "" {
		t.Error(diff)
	}
	if other, _ := original.endedRun(record.Run{Work: record.Work{Workspace: "another"}}); other != nil {
		t.Error("an earlier turn's end passes for a later one's")
	}
	must(os.WriteFile(original.path(endedName), []byte("{"), 0o600))
	if _, err := original.has(ended); err == nil {
		t.Error("a note that cannot be read makes the only copy of the work look like a stale one")
	}
}

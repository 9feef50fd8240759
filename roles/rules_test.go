package roles_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/paddock-app/paddock/roles"
)

// resolveIn is resolve under the operator's rules for acme/pay.
func resolveIn(t *testing.T, operator, file string) (*roles.Set, error) {
	t.Helper()
	return mustResolve(t, operator).For("Acme/Pay", nil).Apply(roles.File{Name: "own.yml", Data: []byte(file)})
}

func modes(set *roles.Set) string {
	var all []string
	for _, role := range set.All() {
		all = append(all, role.Name+":"+string(role.Sandbox.Mode))
	}
	return strings.Join(all, " ")
}

func TestARulesModesBindEveryRole(t *testing.T) {
	const (
		onlyBox = "repositories: {acme/pay: {modes: [box]}}\n"
		boxed   = "repositories: {acme/pay: {modes: [box], stock: {sandbox: {mode: box}}}}\n"
		ceiling = "ceiling: {modes: [claude, box]}\n"
		all     = "developer:box reviewer:box triager:box"
	)
	for name, test := range map[string]struct{ operator, file, runs, forbidden, reason string }{
		"the operator's":            {onlyBox, "", "", "developer", "add overrides: {developer: {sandbox: {mode: box}}} to the rule at paddock.yml:1"},
		"one with no sandbox":       {boxed + one("sandbox: {mode: none}"), "", all, "r", "has mode none, and the operator allows only mode box"},
		"moved by the repository":   {onlyBox + ceiling, "stock: {sandbox: {mode: box}}", all, "", ""},
		"moved back":                {boxed + ceiling, "roles: {triager: {sandbox: {mode: claude}}}", "developer:box reviewer:box", "triager", "set its sandbox.mode to box"},
		"the repository's own":      {boxed + ceiling, one(""), all, "r", "set its sandbox.mode to box in .github/paddock.yml"},
		"its own, with no ceiling":  {boxed, one(""), all, "r", "add box to ceiling.modes"},
		"no mode at all":            {"repositories: {acme/pay: {modes: []}}", "", "", "reviewer", "allows no mode"},
		"elsewhere":                 {"repositories: {acme/web: {modes: [box]}}", "stock: {disabled: true}\n" + one(""), "r:claude", "", ""},
		"a later rule":              {"repositories: {'*/*': {modes: [claude], roles: [triager]}, acme/pay: {modes: box}}", "", "", "triager", "only mode box"},
		"a later rule without them": {"repositories: {acme/pay: {modes: [box]}, '*/*': {roles: [triager]}}", "", "", "triager", "only mode box"},
		"rules that clash": {
			"repositories: {'acme/*': {roles: [triager], stock: {sandbox: {mode: none}}}, '*/pay': {stock: {sandbox: {network: {deny: [a.example]}}}}}",
			"", "", "triager", "cannot be enforced in mode none",
		},
	} {
		t.Run(name, func(t *testing.T) {
			set, err := resolveIn(t, test.operator, test.file)
			if err != nil {
				t.Fatal(err)
			}
			if got := modes(set); got != test.runs {
				t.Errorf("these run: %q, want %q", got, test.runs)
			}
			if test.forbidden == "" {
				if got := set.Forbidden(); got != nil {
					t.Errorf("%s", got[0].Reason())
				}
				return
			}
			forbidden, _ := set.Forbids(test.forbidden)
			if _, handedOut := set.Get(test.forbidden); handedOut || !strings.Contains(forbidden.Reason(), test.reason) {
				t.Errorf("handed out: %t, with the reason %q, want %q", handedOut, forbidden.Reason(), test.reason)
			}
		})
	}
}

func TestARepositoryIsToldOfARoleThatCannotRunThere(t *testing.T) {
	const (
		only     = "ceiling: {schedule: 1h}\nrepositories: {acme/pay: {roles: [developer]}}"
		disabled = "roles: {triager: {disabled: true}}"
		leftOut  = "is not among the roles that the operator's rules allow"
	)
	for _, test := range []struct{ operator, file, role, want string }{
		{only, "roles: {r: {schedule: {cron: '@daily'}}}", "r", leftOut},
		{only, "roles: {triager: {instructions: x}}", "triager", leftOut},
		{disabled, "roles: {triager: {instructions: x}}", "triager", "is disabled at paddock.yml:1"},
		{only, "roles: {developer: {instructions: x}}", "", ""},
		{only, "stock: {instructions: x}", "", ""},
		{only, disabled, "", ""},
		{only, "stock: {disabled: true}\nroles: {developer: {instructions: x}}", "developer", "is disabled at own.yml:1"},
	} {
		set, err := resolveIn(t, test.operator, test.file)
		if err != nil {
			t.Fatal(err)
		}
		if got := set.Unstarted(); (got == nil) != (test.want == "") || !strings.Contains(fmt.Sprint(got), test.want) {
			t.Errorf("%s: warned of %v, want %q", test.file, got, test.want)
		}
		if got := set.Lacks(test.role); !strings.Contains(got.Error(), test.want) {
			t.Errorf("%s: got %q, want %q", test.file, got, test.want)
		}
	}
}

func TestRulesChangeTheOperatorsRolesThereAlone(t *testing.T) {
	set := mustResolve(t, `
credentials: {ANTHROPIC_API_KEY: {}, OPENAI_API_KEY: {}}
roles: {developer: {timeout: 5m}, audit: {disabled: true}}
repositories:
  "acme/*":
    overrides: {Developer: {timeout: 2h}}
    stock: {timeout: 1h, instructions: Be brief.}
  acme/pay:
    stock: {agent: {kind: codex}}
    overrides: {audit: {disabled: false}}
`)
	for repo, want := range map[string]string{
		"other/web": "3 5m0s [ANTHROPIC_API_KEY] ", "acme/web": "3 2h0m0s [ANTHROPIC_API_KEY] Be brief.", "acme/pay": "4 2h0m0s [OPENAI_API_KEY] Be brief.",
	} {
		for range 2 {
			there := set.For(repo, nil)
			r := mustGet(t, there, "developer")
			if got := fmt.Sprintf("%d %s %v %s", len(there.All()), r.Timeout, r.Credentials, r.Instructions); got != want {
				t.Errorf("in %s: got %q, want %q", repo, got, want)
			}
		}
	}
	longer := roles.File{Name: "own.yml", Data: []byte("roles: {developer: {timeout: 90m}}")}
	if _, err := set.For("acme/web", nil).Apply(longer); err != nil {
		t.Error(err)
	}
	_, err := set.For("other/web", nil).Apply(longer)
	wantProblem(t, err, "above the ceiling")
}

func TestMistakesInARule(t *testing.T) {
	for rule, want := range map[string]string{
		"modes: [bocks]":                                 "not a mode",
		"overrides: {develper: {timeout: 1h}}":           "is not one of the operator's roles; did you mean",
		"overrides: {developer: {timout: 1h}}":           "overrides.developer.timout is an unknown key",
		"overrides: {developer: {next: {done: nobody}}}": "not a role",
		"overrides: [developer]":                         "must be a map",
		"stock: {sandbox: {mode: container}}":            "needs an image",
	} {
		_, err := resolve("repositories: {acme/pay: {" + rule + "}}")
		wantProblem(t, err, want)
		if strings.Contains(err.Error(), "\n") {
			t.Errorf("%s has more than one problem:\n%v", rule, err)
		}
	}
}

func TestStockInARepositorysFileStaysUnderTheCeiling(t *testing.T) {
	const operator = "ceiling: {modes: [container], images: [agent]}\n" + "roles: {r: {}}"
	set := mustResolve(t, operator, "roles: {triager: {sandbox: {mode: claude}}}\nstock: {sandbox: {mode: container, image: agent}}")
	if got, want := modes(set), "developer:container r:claude reviewer:container triager:claude"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	for keys, want := range map[string]string{
		"sandbox: {mode: none}":                    "ceiling.modes",
		"sandbox: {mode: container, image: other}": "ceiling.images",
		"sandbox: {network: {direct: true}}":       "only in the operator's file",
		"permissions: {contents: write}":           "above the ceiling (for reviewer and triager)",
	} {
		_, err := resolve(operator, "stock: {"+keys+"}")
		wantProblem(t, err, want)
	}
	_, err := resolve("stock: {disabled: true}", "stock: {disabled: false}")
	wantProblem(t, err, "would undo what the operator set")
}

package policy_test

import (
	"slices"
	"testing"

	"github.com/paddock-app/paddock/internal/confine/policy"
)

func TestAPermitReachesOnlyWhereItsConditionsDo(t *testing.T) {
	for when, want := range map[string][]string{
		`true`:                                        {"/"},
		`context.input.path like "*.md"`:              {"/"},
		`context.input.relative == ""`:                {"/"},
		`context.input.path like "/opt/data/a*"`:      {"/opt/data"},
		`["/a", "/b/c"].contains(context.input.path)`: {"/a", "/b/c"},
		`context.input.path == "/a" || context.input.relative like "x/*"`:  {"/a"},
		`context.input.path == "/a" || context.input.path != "/b"`:         {"/"},
		`context.input.path like "*.md" && context.input.path like "/a/*"`: {"/a"},
		`context.input.listed && context.input.path like "*/.env"`:         nil,
		`context.input.relative like "*.go"`:                               nil,
	} {
		text := `permit(principal, action == Action::"fs:read", resource) when { ` + when + ` };`
		p, _ := build(t, policy.Rules{Sources: []policy.Source{{Text: text}, {Text: `permit(principal, action, resource);`, Bounded: true}}})
		if got := p.PermittedPaths(); !slices.Equal(got.Read, want) || got.Write != nil {
			t.Errorf("%s reaches %v, want to read %v", when, got, want)
		}
	}
}

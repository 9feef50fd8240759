package agentcli

import (
	"fmt"
	"slices"
	"testing"

	"github.com/paddock-app/paddock/internal/config"
	"github.com/paddock-app/paddock/roles"
)

// Setup and doctor both promise this, and package roles has its own list.
func TestStockRolesTakeEveryKeyThatIsDefined(t *testing.T) {
	t.Parallel()
	for _, cli := range All() {
		for _, key := range cli.Keys {
			text := fmt.Appendf(nil, "credentials: {%s: {value: made-up, hosts: [%s]}}\nstock: {agent: {kind: %s}}\n", key.Variable, cli.Host(), cli.Kind)
			cfg, err := config.Parse(roles.File{Name: "paddock.yml", Data: text}, func(string) string { return "" })
			if err != nil {
				t.Fatal(err)
			}
			if developer, _ := cfg.Roles.Get("developer"); !slices.Equal(developer.Credentials, []string{key.Variable}) {
				t.Errorf("with %s defined, a %s developer has the credentials %v", key.Variable, cli.Kind, developer.Credentials)
			}
		}
	}
}

package config

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"net/url"
	"slices"

	"github.com/paddock-app/paddock/internal/confine/modelapi"
	"github.com/paddock-app/paddock/internal/confine/policy"
	"github.com/paddock-app/paddock/internal/run/agent"
	"github.com/paddock-app/paddock/roles"
)

// unreachableModels returns a warning for each role of a set that names an address for its model which its agent cannot use.
// It looks no name up, so it misses a name that has a private address.
func (c *Config) unreachableModels(set *roles.Set) (warnings []roles.Problem) {
	for _, role := range set.All() {
		cli, _ := agent.LookupCLI(role.Agent.Kind)
		variable := cli.Provider.BaseURLVariable
		if role.Env[variable] == "" {
			continue
		}
		if cause, remedy := c.obstacle(role, cli.Provider); cause != "" {
			at := role.Origin("env." + variable)
			warnings = append(warnings, roles.Problem{
				File: at.File, Line: at.Line,
				Cause: fmt.Sprintf("roles.%s.env.%s %s", role.Name, variable, cause), Suggestion: remedy,
			})
		}
	}
	return warnings
}

// Unmetered returns the credentials by which a role reaches a model past its gateway's meter, or else the
// variable that sends its agent to such a model, or else the program of an agent whose model nothing counts.
func (c *Config) Unmetered(role roles.Role) (names []string) {
	descriptor, _ := agent.Lookup(role.Agent.Kind)
	layout, _ := role.Sandbox.Spec().Layout()
	if layout.Placeholders {
		names = c.pastTheMeter(role, descriptor.Provider)
	}
	guarded := func(name string) bool { return c.Credentials[name].API.Guarded() }
	if names == nil && descriptor.AnyModel && (!layout.Placeholders || !slices.ContainsFunc(role.Credentials, guarded)) {
		return role.Agent.Command[:1:1]
	}
	return names
}

func (c *Config) pastTheMeter(role roles.Role, provider agent.Provider) (names []string) {
	for _, name := range role.Credentials {
		if c.Credentials[name].API == modelapi.Other {
			names = append(names, name)
		}
	}
	for _, name := range provider.SwitchVariables {
		if names == nil && !slices.Contains([]string{"", "0", "false"}, role.Env[name]) {
			names = []string{name}
		}
	}
	return names
}

// Unworkable says why a role's sessions would all fail: the budgets keep it from starting, or its agent's key is
// meant for other repositories.
func (c *Config) Unworkable(role roles.Role) (_ roles.Problem, found bool) {
	budgeted := c.Budgets != (Budgets{}) || cmp.Or(c.Repository.Day, c.Repository.Month) != (Budget{})
	if names := c.Unmetered(role); budgeted && len(names) > 0 {
		at := cmp.Or(role.Origin("env."+names[0]), role.Origin("credentials"), role.Origin("agent.command"))
		return roles.Problem{
			File: at.File, Line: at.Line,
			Cause:      fmt.Sprintf("roles.%s cannot start under a budget, since %s leads to a model that is not metered", role.Name, names[0]),
			Suggestion: "use a credential whose api is anthropic or openai, in a mode with a gateway, or remove the budgets",
		}, true
	}
	cli, _ := agent.LookupCLI(role.Agent.Kind)
	// A key in env counts, and a server of the operator's or another provider may want none.
	supplied := func(name string) bool {
		return cli.Provider.HasKey(name) || name == cli.Provider.BaseURLVariable || slices.Contains(cli.Provider.SwitchVariables, name)
	}
	at, i := role.Origin("credentials"), slices.IndexFunc(c.withheld, cli.Provider.HasKey)
	if i < 0 || at.Line == 0 || slices.ContainsFunc(slices.AppendSeq(slices.Clone(role.Credentials), maps.Keys(role.Env)), supplied) {
		return roles.Problem{}, false
	}
	return roles.Problem{
		File: at.File, Line: at.Line,
		Cause:      fmt.Sprintf("roles.%s has no key for its model, since %s is meant for other repositories", role.Name, c.withheld[i]),
		Suggestion: "add this one to the credential's repositories, or give the role another key",
	}, true
}

func (c *Config) unworkableRoles(set *roles.Set) (warnings []roles.Problem) {
	for _, role := range set.All() {
		if problem, found := c.Unworkable(role); found {
			warnings = append(warnings, problem)
		}
	}
	return warnings
}

// obstacle returns what stands between a role and its model's address, if anything does.
func (c *Config) obstacle(role roles.Role, provider agent.Provider) (cause, remedy string) {
	base, err := url.Parse(role.Env[provider.BaseURLVariable])
	var endpoint policy.Endpoint
	if err == nil {
		endpoint, err = policy.ParseEndpoint(base.Host, map[string]uint16{"http": 80, "https": 443}[base.Scheme])
	}
	if err != nil {
		return "is not a URL", "write it like " + provider.BaseURL
	}
	spec := role.Sandbox.Spec()
	if layout, _ := spec.Layout(); !layout.Placeholders { // No gateway is in the way.
		return "", ""
	}
	listed := func(parse func([]string) (policy.Hosts, error), entries []string) bool {
		hosts, _ := parse(entries) // They were checked when the file was read.
		_, found := hosts.Match(endpoint)
		return found
	}
	goesThere := func(credential string) bool { return listed(policy.ParseAllow, c.Credentials[credential].Hosts) }
	keys := slices.DeleteFunc(slices.Clone(role.Credentials), func(name string) bool { return !provider.HasKey(name) })
	network, host := spec.Network, base.Host
	switch {
	case listed(policy.ParseDeny, network.Deny):
		return "names a host that the role denies", "take " + host + " out of sandbox.network.deny"
	case len(keys) > 0 && base.Scheme != "https":
		return "is not https, so the gateway would not put the key in", "use an https address"
	case len(keys) > 0 && !slices.ContainsFunc(keys, goesThere):
		return "names a host to which the role's key may not go", fmt.Sprintf("add %s to credentials.%s.hosts", host, keys[0])
	case network.Direct:
	case !listed(policy.ParseAllow, network.Allow) && !network.HasCedarPermits && !slices.ContainsFunc(role.Credentials, goesThere):
		return "names a host that the role cannot reach", "give the role a key for " + host + ", or add that to sandbox.network.allow"
	case isLocal(endpoint.Host) && !listed(policy.ParseAllow, c.PrivateHosts):
		return "names a private address", "add " + host + " to private_hosts"
	}
	return "", ""
}

func isLocal(host string) bool {
	address, _ := netip.ParseAddr(host) // A name gives the zero address, which is none of these.
	return host == "localhost" || address.IsLoopback() || address.IsPrivate() || address.IsLinkLocalUnicast()
}

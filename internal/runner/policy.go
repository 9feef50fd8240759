package runner

import "github.com/paddock-app/paddock/internal/policy"

// rules returns what the job's requests are held to.
func (e *enclosure) rules() policy.Rules {
	rules := policy.Rules{
		Allow:   e.spec.Network.Allow,
		Deny:    e.spec.Network.Deny,
		Private: e.config.PrivateHosts,
		NoStock: e.job.Role.Sandbox.NoStockPolicy,
	}
	if e.spec.Network.Direct {
		rules.Allow = []string{"*"} // or only the tools that heed the proxy variables would be refused
	}
	for _, p := range e.job.Role.Sandbox.Policies {
		rules.Sources = append(rules.Sources, policy.Source{
			File: p.Origin.File, Line: p.Origin.Line, Text: p.Text, Bounded: !p.Operator, Ceiling: p.Ceiling,
		})
	}
	return rules
}

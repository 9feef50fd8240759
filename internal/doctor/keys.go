package doctor

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/paddock-app/paddock/internal/config"
	"github.com/paddock-app/paddock/internal/hub"
	"github.com/paddock-app/paddock/internal/policy"
)

// answerTime is how long a server other than GitHub gets to answer.
const answerTime = 10 * time.Second

// keyCheck remembers the providers' answers, so that a key which roles share is tried once.
type keyCheck struct {
	try   bool
	tried map[string]Finding
}

func checkKeys(ctx context.Context, used []usedRole, try bool) []Finding {
	check := keyCheck{try: try, tried: map[string]Finding{}}
	var found byRole
	for _, role := range used {
		if agent, needsKey := cliOf(role.Agent.Kind); needsKey {
			found.add(role.Name, check.role(ctx, role, agent))
		}
	}
	return found.list()
}

func (c keyCheck) role(ctx context.Context, role usedRole, agent cli) Finding {
	if len(role.Credentials) > 0 && slices.ContainsFunc(agent.elsewhere, func(name string) bool { return role.Env[name] != "" }) {
		return good("agent key", "it uses another provider, whose key was not tried")
	}
	base, err := url.Parse(cmp.Or(role.Env[agent.baseVariable], agent.baseURL))
	if err != nil || base.Hostname() == "" {
		return fail("agent key", "%s is not a URL", agent.baseVariable).fix("write it like %s", agent.baseURL)
	}
	i := slices.IndexFunc(agent.keys, func(key keyVariable) bool { return slices.Contains(role.Credentials, key.name) })
	if i < 0 {
		return missingKey(role, agent, base)
	}
	key := agent.keys[i]
	credential, err := role.config.Credential(key.name)
	if err != nil {
		return fail("agent key", "%s has no value", key.name).fix("%s, and reload or start the service", whereToSet(role.config, key.name))
	}
	if base.Scheme != "https" || !mayGoTo(credential, base) {
		return fail("agent key", "%s may not go to %s://%s, where the agent will send it", key.name, base.Scheme, base.Host).
			fix("use an https address, and add %s to credentials.%s.hosts", base.Host, key.name)
	}
	if !c.try || key.header == "" {
		return good("agent key", "%s is set, and was not tried", key.name)
	}
	models := base.JoinPath(agent.modelsPath)
	attempt := key.name + " " + models.String()
	if _, done := c.tried[attempt]; !done {
		c.tried[attempt] = tryKey(ctx, role.config, key, credential.Value, models)
	}
	return c.tried[attempt]
}

func missingKey(role usedRole, agent cli, base *url.URL) Finding {
	name := agent.keys[0].name
	finding := fail("agent key", "%s has no key for its model", agent.program)
	if role.Env[agent.baseVariable] != "" {
		finding.Status = Warn // The operator's own server may want none.
	}
	if _, defined := role.config.Credentials[name]; defined {
		return finding.fix("add %s to the role's credentials", name)
	}
	return finding.fix("%s, and add this to %s:\n  credentials:\n    %s: {value: \"${%[3]s}\", hosts: [%s]}\n"+
		"The stock roles then use it. A role of your own needs credentials: [%[3]s]",
		whereToSet(role.config, name), role.config.Path, name, base.Host)
}

func whereToSet(cfg *config.Config, variable string) string {
	if cfg.EnvFile != "" {
		return fmt.Sprintf("put the line %s=YOUR-KEY in %s", variable, cfg.EnvFile)
	}
	return fmt.Sprintf("set %s to your key in Paddock's environment", variable)
}

func mayGoTo(credential config.Credential, address *url.URL) bool {
	hosts, hostsErr := policy.ParseAllow(credential.Hosts)
	endpoint, err := policy.ParseEndpoint(address.Host, 443)
	_, listed := hosts.Match(endpoint)
	return hostsErr == nil && err == nil && listed
}

func tryKey(ctx context.Context, cfg *config.Config, key keyVariable, value config.Secret, models *url.URL) Finding {
	header := http.Header{key.header: {key.prefix + string(value)}, "Anthropic-Version": {"2023-06-01"}}
	switch status, err := get(ctx, cfg, models.String(), header); {
	case err != nil:
		return warn("agent key", "%s could not be tried: %v", key.name, err).
			fix("let this machine reach %s; a proxy goes in HTTPS_PROXY, and its CA in ca_file", models.Host)
	case status == http.StatusOK:
		return good("agent key", "%s accepts %s", models.Host, key.name)
	case status == http.StatusUnauthorized:
		return fail("agent key", "%s refuses %s", models.Host, key.name).fix("get a new key from the provider, and %s", whereToSet(cfg, key.name))
	default:
		return warn("agent key", "%s answered %d when asked for its models with %s", models.Host, status, key.name).
			fix("none is needed if the server lists no models, or the key may not; otherwise check the key and the address")
	}
}

// get returns the status of one request. It follows no redirect, which could take a key elsewhere.
func get(ctx context.Context, cfg *config.Config, address string, header http.Header) (int, error) {
	transport, err := hub.NewTransport(cfg.CAFile)
	if err != nil {
		return 0, err
	}
	defer transport.CloseIdleConnections()
	ctx, stop := context.WithTimeout(ctx, answerTime)
	defer stop()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return 0, err
	}
	req.Header = header
	resp, err := transport.RoundTrip(req)
	if err != nil {
		return 0, err
	}
	return resp.StatusCode, resp.Body.Close()
}

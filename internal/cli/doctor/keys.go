package doctor

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/paddock-app/paddock/internal/config"
	"github.com/paddock-app/paddock/internal/confine/policy"
	"github.com/paddock-app/paddock/internal/github"
	"github.com/paddock-app/paddock/internal/run/agent"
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
		if cli, needsKey := agent.LookupCLI(role.Agent.Kind); needsKey {
			found.add(role.Name, check.role(ctx, role, cli))
		}
	}
	return found.list()
}

func (c keyCheck) role(ctx context.Context, role usedRole, cli agent.Descriptor) Finding {
	if len(role.Credentials) > 0 && slices.ContainsFunc(cli.Provider.SwitchVariables, func(name string) bool { return role.Env[name] != "" }) {
		return good("agent key", "it uses another provider, whose key was not tried")
	}
	base, err := url.Parse(cmp.Or(role.Env[cli.Provider.BaseURLVariable], cli.Provider.BaseURL))
	if err != nil || base.Hostname() == "" {
		return fail("agent key", "%s is not a URL", cli.Provider.BaseURLVariable).fix("write it like %s", cli.Provider.BaseURL)
	}
	i := slices.IndexFunc(cli.Provider.Keys, func(key agent.Key) bool { return slices.Contains(role.Credentials, key.Variable) })
	if i < 0 {
		return missingKey(role, cli, base)
	}
	key := cli.Provider.Keys[i]
	credential, err := role.config.Credential(key.Variable)
	if err != nil {
		return fail("agent key", "%s has no value", key.Variable).fix("%s, and reload or start the service", whereToSet(role.config, key.Variable))
	}
	listed := base.Scheme == "https" && mayGoTo(credential, base)
	// Without a gateway the agent holds the real value, and sends it where it likes.
	if layout, _ := role.Sandbox.Spec().Layout(); layout.Placeholders && !listed {
		return fail("agent key", "%s may not go to %s://%s, where the agent will send it", key.Variable, base.Scheme, base.Host).
			fix("use an https address, and add %s to credentials.%s.hosts", base.Host, key.Variable)
	}
	if !c.try || !listed || key.Header == "" {
		return good("agent key", "%s is set, and was not tried", key.Variable)
	}
	models := base.JoinPath(cli.Provider.ModelsPath)
	attempt := key.Variable + " " + models.String()
	if _, done := c.tried[attempt]; !done {
		c.tried[attempt] = tryKey(ctx, role.config, cli.Provider, key, credential.Value, models)
	}
	return c.tried[attempt]
}

func missingKey(role usedRole, cli agent.Descriptor, base *url.URL) Finding {
	name := cli.Provider.Keys[0].Variable
	finding := fail("agent key", "%s has no key for its model", cli.Program)
	if role.Env[cli.Provider.BaseURLVariable] != "" {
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

func tryKey(ctx context.Context, cfg *config.Config, provider agent.Provider, key agent.Key, value config.Secret, models *url.URL) Finding {
	header := http.Header{key.Header: {key.Scheme + string(value)}}
	maps.Copy(header, provider.ModelsHeader)
	switch status, err := get(ctx, cfg, models.String(), header); {
	case err != nil:
		return warn("agent key", "%s could not be tried: %v", key.Variable, err).
			fix("let this machine reach %s; a proxy goes in HTTPS_PROXY, and its CA in ca_file", models.Host)
	case status == http.StatusOK:
		return good("agent key", "%s accepts %s", models.Host, key.Variable)
	case status == http.StatusUnauthorized:
		return fail("agent key", "%s refuses %s", models.Host, key.Variable).fix("get a new key from the provider, and %s", whereToSet(cfg, key.Variable))
	default:
		return warn("agent key", "%s answered %d when asked for its models with %s", models.Host, status, key.Variable).
			fix("none is needed if the server lists no models, or the key may not; otherwise check the key and the address")
	}
}

// get returns the status of one request. It follows no redirect, which could take a key elsewhere.
func get(ctx context.Context, cfg *config.Config, address string, header http.Header) (int, error) {
	transport, err := github.NewTransport(cfg.CAFile)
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

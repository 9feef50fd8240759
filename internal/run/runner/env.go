package runner

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/paddock-app/paddock/sandbox"
)

// variables is an environment, by name.
type variables map[string]string

func (v variables) set(value string, names ...string) {
	for _, name := range names {
		v[name] = value
	}
}

// parse adds entries of the form NAME=value.
func (v variables) parse(entries []string) {
	for _, entry := range entries {
		name, value, _ := strings.Cut(entry, "=")
		v[name] = value
	}
}

func (v variables) list() []string {
	entries := make([]string, 0, len(v))
	for _, name := range slices.Sorted(maps.Keys(v)) {
		entries = append(entries, name+"="+v[name])
	}
	return entries
}

// baseEnv is what even a sandbox without network gets. Tools keep their caches under HOME.
func baseEnv(layout sandbox.Layout, gitHub *GitHub) variables {
	name, email := "paddock", "paddock@localhost"
	if gitHub != nil {
		name, email = gitHub.BotName, gitHub.BotEmail
	}
	env := variables{"PATH": layout.Path, "HOME": layout.Home, "TMPDIR": layout.Temp, "GIT_TERMINAL_PROMPT": "0"}
	env.set(name, "GIT_AUTHOR_NAME", "GIT_COMMITTER_NAME")
	env.set(email, "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_EMAIL")
	return env
}

// onlineEnv builds the environment of a child with access from nothing, and writes the files that it
// names. The child's own variables override Paddock's defaults, but not the credentials or the job's facts.
func onlineEnv(ctx context.Context, l *launcher, layout sandbox.Layout, n network, files string, own variables) (variables, error) {
	env := baseEnv(layout, l.job.GitHub)
	env.parse(l.spec.OrdinaryEnv())
	if n.gateway != nil {
		env.useGateway(layout.Proxy, l.settings)
	} else {
		env.useHostProxy()
	}
	if err := env.trustRoots(files, l.settings.CAFile, n.gateway); err != nil {
		return nil, err
	}
	maps.Copy(env, n.telemetry)
	env.setPrivateModules(l.settings.GitHub, l.job.GitHub)

	maps.Copy(env, own)

	var err error
	if n.gateway != nil {
		env.parse(n.gateway.Placeholders())
		err = env.proxyNode(files)
		// Such a program loses the proxy's variables, but would keep Java's options.
		if !slices.ContainsFunc(l.spec.Programs, func(p sandbox.Program) bool { return p.Direct }) {
			env.proxyJava(files, layout.Proxy)
		}
	} else {
		env.exemptEndpoint()
		err = env.setRealCredentials(ctx, l, n)
	}
	env["PADDOCK_ROLE"] = l.job.Role.Name
	if l.job.GitHub != nil {
		env.useHTTPS(l.settings.GitHub)
		env.setRepository(l.settings.GitHub, l.job.GitHub, n.gateway != nil)
	}
	return env, err
}

// setRealCredentials is for a mode with no gateway to swap placeholders.
func (v variables) setRealCredentials(ctx context.Context, l *launcher, n network) error {
	for _, credential := range n.credentials {
		v[credential.Name] = credential.Value
	}
	if l.job.GitHub == nil {
		return nil
	}
	token, err := l.job.GitHub.Token(ctx)
	if err != nil {
		return fmt.Errorf("get the session's token: %w", err)
	}
	l.job.Secrets.Add(token)
	v.set(token, tokenVariable, "GH_ENTERPRISE_TOKEN")
	return v.setGitTokens(ctx, l.settings.GitHub, l.job.GitHub, l.job.Secrets)
}

func (v variables) setRepository(site Site, repo *GitHub, hasGateway bool) {
	v["PADDOCK_REPO"] = repo.Repo
	v["PADDOCK_NUMBER"] = strconv.Itoa(repo.Number)
	v["PADDOCK_BRANCH"] = repo.Branch

	host := hostOf(site.URL)
	if name, _, err := net.SplitHostPort(host); err == nil && hasGateway {
		host = name // gh matches remotes by name alone, and the gateway puts the port back.
	}
	v["GH_HOST"] = host
	v["GH_REPO"] = host + "/" + repo.Repo
	v["GH_NO_UPDATE_NOTIFIER"] = "1"
}

func (v variables) useHostProxy() {
	for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy"} {
		if value := os.Getenv(name); value != "" {
			v[name] = value
		}
	}
}

// exemptEndpoint keeps MCP requests from the host's own proxy, which could not reach the endpoint and must not see its token.
func (v variables) exemptEndpoint() {
	if v[mcpURLVariable] != "" && (v["HTTP_PROXY"] != "" || v["http_proxy"] != "") {
		v.set(strings.TrimSuffix("127.0.0.1,"+cmp.Or(v["no_proxy"], v["NO_PROXY"]), ","), "NO_PROXY", "no_proxy")
	}
}

func (v variables) useGateway(address string, settings Settings) {
	// ALL_PROXY is not the SOCKS address, at the sight of which some clients fail before any request.
	v.set("http://"+address, "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "http_proxy", "https_proxy", "all_proxy", "YARN_HTTP_PROXY", "YARN_HTTPS_PROXY")
	v.set(ownLoopback(settings), "NO_PROXY", "no_proxy")
	v["npm_config_audit"] = "false" // After each install npm would post the list of packages, which a registry is not sent.
}

const loopbackRange = "127.0.0.0/8"

// ownLoopback lists the names that stay inside the sandbox, so that a test can reach the server it
// started. A name that the operator uses for a server on the host goes to the gateway instead; tools
// match these names as suffixes, so "localhost" gives way to "hub.localhost" too.
func ownLoopback(settings Settings) string {
	names := []string{"localhost", "127.0.0.1", "::1", "0.0.0.0", "::", sandbox.Hostname, loopbackRange, "127.0.1.1"}
	for n := 2; n <= 9; n++ { // Not every tool understands a range.
		names = append(names, "127.0.0."+strconv.Itoa(n))
	}
	for _, host := range slices.Concat(gitHubHosts(settings.GitHub), settings.PrivateHosts) {
		if name, _, err := net.SplitHostPort(host); err == nil {
			host = name
		}
		host = strings.ToLower(strings.Trim(host, "[]."))
		names = slices.DeleteFunc(names, func(name string) bool {
			return strings.HasSuffix(host, name) || name == loopbackRange && strings.HasPrefix(host, "127.")
		})
	}
	return strings.Join(names, ",")
}

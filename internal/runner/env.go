package runner

import (
	"maps"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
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

// environment builds a job's environment from nothing, and writes the files that it names.
// The role's own variables override Paddock's defaults, but not the credentials or the job's facts.
func (e *enclosure) environment(agentEnv []string, credentials variables) ([]string, error) {
	env := e.baseEnv()
	env.parse(agentEnv)
	e.setProxy(env)
	if err := e.setTrust(env); err != nil {
		return nil, err
	}
	if shell := e.job.Role.Shell; shell != "" {
		env["SHELL"] = shell
	}
	if e.brokerage != nil {
		maps.Copy(env, e.brokerage.telemetry)
	}
	e.setCaches(env)
	e.setPrivateModules(env)
	maps.Copy(env, e.job.Role.Env)

	if err := e.setNodeProxy(env); err != nil {
		return nil, err
	}
	maps.Copy(env, credentials)
	e.useHTTPS(env)
	e.setFacts(env)
	e.setEndpoint(env)
	return env.list(), nil
}

// baseEnv is what even a sandbox without network gets. Tools keep their caches under HOME.
func (e *enclosure) baseEnv() variables {
	name, email := "paddock", "paddock@localhost"
	if gitHub := e.job.GitHub; gitHub != nil {
		name, email = gitHub.BotName, gitHub.BotEmail
	}
	env := variables{"PATH": e.layout.Path, "HOME": e.layout.Home, "TMPDIR": e.layout.Temp, "GIT_TERMINAL_PROMPT": "0"}
	env.set(name, "GIT_AUTHOR_NAME", "GIT_COMMITTER_NAME")
	env.set(email, "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_EMAIL")
	return env
}

func (e *enclosure) setFacts(env variables) {
	env["PADDOCK_ROLE"] = e.job.Role.Name
	gitHub := e.job.GitHub
	if gitHub == nil {
		return
	}
	env["PADDOCK_REPO"] = gitHub.Repo
	env["PADDOCK_NUMBER"] = strconv.Itoa(gitHub.Number)
	env["PADDOCK_BRANCH"] = gitHub.Branch

	host := hostOf(e.config.GitHub.URL)
	if name, _, err := net.SplitHostPort(host); err == nil && e.gateway != nil {
		host = name // gh matches remotes by name alone, and the gateway puts the port back.
	}
	env["GH_HOST"] = host
	env["GH_REPO"] = host + "/" + gitHub.Repo
	env["GH_NO_UPDATE_NOTIFIER"] = "1"
}

// setProxy points tools at the gateway or, where there is none, at the host's own proxy.
func (e *enclosure) setProxy(env variables) {
	if e.gateway == nil {
		for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy"} {
			if value := os.Getenv(name); value != "" {
				env[name] = value
			}
		}
		return
	}
	env.set("http://"+e.layout.Proxy, "HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy")
	env.set("socks5h://"+e.layout.Proxy, "ALL_PROXY", "all_proxy")
	env.set(e.ownLoopback(), "NO_PROXY", "no_proxy")
}

// ownLoopback lists the names that stay inside the sandbox, so that a test can reach the server it
// started. A name that the operator uses for a server on the host goes to the gateway instead; tools
// match these names as suffixes, so "localhost" gives way to "hub.localhost" too.
func (e *enclosure) ownLoopback() string {
	onHost := strings.ToLower(strings.Join(append(gitHubHosts(e.config.GitHub), e.config.PrivateHosts...), " "))
	names := slices.DeleteFunc([]string{"localhost", "127.0.0.1", "::1"}, func(name string) bool {
		return strings.Contains(onHost, name)
	})
	return strings.Join(names, ",")
}

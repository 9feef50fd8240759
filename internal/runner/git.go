package runner

import (
	"context"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// addGitConfig gives a setting to every git that runs in the sandbox.
func (v variables) addGitConfig(key, value string) {
	n, _ := strconv.Atoi(v["GIT_CONFIG_COUNT"])
	v["GIT_CONFIG_KEY_"+strconv.Itoa(n)], v["GIT_CONFIG_VALUE_"+strconv.Itoa(n)] = key, value
	v["GIT_CONFIG_COUNT"] = strconv.Itoa(n + 1)
}

// useHTTPS sends git to GitHub's web address for the URLs that a session has no key for.
func (e *enclosure) useHTTPS(env variables) {
	site, err := url.Parse(e.config.GitHub.URL)
	if err != nil || e.job.GitHub == nil {
		return
	}
	for _, other := range []string{"git@%s:", "ssh://git@%s/", "ssh://git@%s:22/", "git+ssh://git@%s/", "git://%s/"} {
		env.addGitConfig("url."+e.config.GitHub.URL+"/.insteadOf", fmt.Sprintf(other, site.Hostname()))
	}
}

// setPrivateModules has the go command fetch the granted repositories itself, and tell no proxy of them.
func (e *enclosure) setPrivateModules(env variables) {
	site, err := url.Parse(e.config.GitHub.URL)
	if err != nil || e.job.GitHub == nil || len(e.job.GitHub.ReadRepos) == 0 {
		return
	}
	var paths []string
	for _, repo := range slices.Sorted(maps.Keys(e.job.GitHub.ReadRepos)) {
		paths = append(paths, site.Hostname()+"/"+repo)
	}
	env["GOPRIVATE"] = strings.Join(paths, ",")
}

// lendTokens is for a mode with no gateway to add a token, where git asks a helper for it. The
// first helper that matches answers.
func (e *enclosure) lendTokens(ctx context.Context, env variables) error {
	answer := func(url, variable string) {
		env.addGitConfig("credential."+url+".helper", `!f() { echo username=x-access-token; echo "password=$`+variable+`"; }; f`)
	}
	site, repos := e.config.GitHub.URL, e.job.GitHub.ReadRepos
	for i, repo := range slices.Sorted(maps.Keys(repos)) {
		token, err := repos[repo](ctx)
		if err != nil {
			return err
		}
		e.secrets.Add(token)
		variable := "PADDOCK_READ_TOKEN_" + strconv.Itoa(i)
		env[variable] = token
		answer(site+"/"+repo, variable)
		answer(site+"/"+repo+".git", variable)
	}
	answer(site, tokenVariable)
	return nil
}

package runner

import (
	"context"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/paddock-app/paddock/internal/confine/secret"
)

// addGitConfig gives a setting to every git that runs in the sandbox.
func (v variables) addGitConfig(key, value string) {
	n, _ := strconv.Atoi(v["GIT_CONFIG_COUNT"])
	v["GIT_CONFIG_KEY_"+strconv.Itoa(n)], v["GIT_CONFIG_VALUE_"+strconv.Itoa(n)] = key, value
	v["GIT_CONFIG_COUNT"] = strconv.Itoa(n + 1)
}

// useHTTPS sends git to GitHub's web address for the URLs that a session has no key for.
func (v variables) useHTTPS(site Site) {
	key, host := "url."+site.URL+"/.insteadOf", hostname(site)
	users := []string{"git"}
	if tenant, ok := strings.CutSuffix(host, ".ghe.com"); ok {
		users = append(users, tenant)
	}
	for _, user := range users {
		for _, form := range []string{"%s@%s:", "ssh://%s@%s/", "ssh://%s@%s:22/", "git+ssh://%s@%s/"} {
			v.addGitConfig(key, fmt.Sprintf(form, user, host))
		}
	}
	v.addGitConfig(key, "git://"+host+"/")
	if v["CARGO_NET_GIT_FETCH_WITH_CLI"] == "" { // Cargo's own git reads none of these settings.
		v["CARGO_NET_GIT_FETCH_WITH_CLI"] = "true"
	}
}

// setPrivateModules has the go command fetch the granted repositories itself, and tell no proxy of them.
func (v variables) setPrivateModules(site Site, repo *GitHub) {
	if repo == nil || len(repo.ReadRepos) == 0 {
		return
	}
	var paths []string
	for _, name := range slices.Sorted(maps.Keys(repo.ReadRepos)) {
		paths = append(paths, hostname(site)+"/"+name)
	}
	v["GOPRIVATE"] = strings.Join(paths, ",")
}

func hostname(site Site) string { return (&url.URL{Host: hostOf(site.URL)}).Hostname() }

// setGitTokens is for a mode with no gateway to add a token, where git asks a helper for it. The
// first helper that matches answers.
func (v variables) setGitTokens(ctx context.Context, site Site, repo *GitHub, secrets *secret.Set) error {
	answer := func(url, variable string) {
		v.addGitConfig("credential."+url+".helper", `!f() { echo username=x-access-token; echo "password=$`+variable+`"; }; f`)
	}
	for i, name := range slices.Sorted(maps.Keys(repo.ReadRepos)) {
		token, err := repo.ReadRepos[name](ctx)
		if err != nil {
			return err
		}
		secrets.Add(token)
		variable := "PADDOCK_READ_TOKEN_" + strconv.Itoa(i)
		v[variable] = token
		answer(site.URL+"/"+name, variable)
		answer(site.URL+"/"+name+".git", variable)
	}
	answer(site.URL, tokenVariable)
	return nil
}

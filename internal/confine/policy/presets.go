package policy

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// presets names the hosts from which each package manager downloads. Shared storage domains, on
// which anyone can receive uploads, are left out on purpose.
func presets() map[string][]string {
	return map[string][]string{
		"@cargo":    {"crates.io", "index.crates.io", "static.crates.io"},
		"@go":       {goProxyHost, goSumHost},
		"@gradle":   {"services.gradle.org", "downloads.gradle.org", "plugins.gradle.org", "plugins-artifacts.gradle.org"},
		"@maven":    {"repo.maven.apache.org", "repo1.maven.org"},
		"@npm":      {"registry.npmjs.org", "registry.yarnpkg.com", "repo.yarnpkg.com"},
		"@pypi":     {"pypi.org", "files.pythonhosted.org"},
		"@rubygems": {"rubygems.org", "index.rubygems.org"},
	}
}

func preset(name string) ([]pattern, error) {
	known := presets()
	hosts, ok := known[strings.ToLower(name)]
	if !ok {
		return nil, fmt.Errorf("no such preset; choose from %s", strings.Join(slices.Sorted(maps.Keys(known)), ", "))
	}
	patterns := make([]pattern, len(hosts))
	for i, host := range hosts {
		patterns[i] = pattern{host: host}
	}
	return patterns, nil
}

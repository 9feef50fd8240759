package config

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/paddock-app/paddock/roles"
)

// CheckServe reports, as [roles.Problems], what the service needs and the file or the environment lacks.
func (c *Config) CheckServe() error {
	var problems roles.Problems
	for _, key := range slices.Sorted(maps.Keys(c.deferred)) {
		problems = append(problems, c.deferred[key])
	}
	require := func(key string, present bool, suggestion string) {
		if _, reported := c.deferred[key]; !present && !reported {
			problems = append(problems, roles.Problem{File: c.name, Cause: key + " is missing", Suggestion: suggestion})
		}
	}
	g := c.GitHub
	require("github.app_id", g.AppID != 0, `run "paddock setup" to create an App, or copy the id from your App's settings page`)
	require("github.private_key_file", g.PrivateKeyFile != "", "generate a key on the App's settings page, and give its path")
	require("github.webhook_secret", len(g.WebhookSecrets) > 0, "give the App a webhook secret, and repeat it here")
	if g.ClientID != "" || g.ClientSecret != "" {
		require("github.client_id", g.ClientID != "", "copy it from the App's settings page")
		require("github.client_secret", g.ClientSecret != "", "generate one on the App's settings page")
		require("public_url", c.PublicURL != "", "give the address to which GitHub sends people back after they sign in")
	}
	readable := func(key, path string) {
		if _, err := os.ReadFile(path); path != "" && err != nil {
			cause := fmt.Sprintf("%s cannot be read: %v", key, errors.Unwrap(err))
			problems = append(problems, roles.Problem{File: c.name, Cause: cause, Suggestion: "give a path, absolute or from this file's directory, that the service's user can read"})
		}
	}
	readable("github.private_key_file", g.PrivateKeyFile)
	readable("ca_file", c.CAFile)
	return problems.Err()
}

// CheckStore reports that data_dir or database names a variable that is unset, so that the store
// which the Config describes is not the operator's.
func (c *Config) CheckStore() error {
	for _, key := range []string{"database", "data_dir"} {
		if problem, unset := c.deferred[key]; unset {
			return roles.Problems{problem}
		}
	}
	return nil
}

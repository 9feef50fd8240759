package config

import (
	"os"
	"strings"

	"github.com/paddock-app/paddock/internal/confine/secret"
)

// shortestSecret keeps a value such as "test" from being masked in every text that has the word.
// A role's own credentials are masked in its session whatever their length.
const shortestSecret = 8

// shortestPassword is more for the database's, which is often a word, such as "postgres", that an
// agent's work may well hold. The whole URL is a secret all the same.
const shortestPassword = 12

// Secrets returns the values that the operator has trusted the service with.
func (c *Config) Secrets() *secret.Set {
	set := secret.NewSet()
	c.AddSecretsTo(set)
	return set
}

// AddSecretsTo adds those values to a set.
func (c *Config) AddSecretsTo(set *secret.Set) {
	values := []string{string(c.GitHub.ClientSecret), string(c.Notes.APIKey), string(c.Telemetry.Authorization)}
	for _, value := range c.GitHub.WebhookSecrets {
		values = append(values, string(value))
	}
	for _, credential := range c.Credentials {
		values = append(values, string(credential.Value))
	}
	if password := string(c.DatabasePassword()); len(password) >= shortestPassword {
		values = append(values, password, string(c.Database))
	} else if password != "" {
		values = append(values, string(c.Database))
	}
	for _, value := range values {
		if len(value) >= shortestSecret {
			set.Add(value)
		}
	}
	// Each line is added, so that a key is recognised however its lines are joined. A missing file is reported where it is used.
	for _, path := range []string{c.GitHub.PrivateKeyFile, c.Signing.SSHKeyFile} {
		key, _ := os.ReadFile(path)
		for line := range strings.Lines(string(key)) {
			// Every key in OpenSSH's format starts with the same line.
			if len(line) > 48 && !strings.HasPrefix(line, "-----") && !strings.HasPrefix(line, "b3BlbnNzaC1rZXktdjE") {
				set.Add(line)
			}
		}
	}
}

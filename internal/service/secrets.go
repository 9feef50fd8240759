package service

import (
	"os"
	"strings"

	"github.com/paddock-app/paddock/internal/config"
	"github.com/paddock-app/paddock/internal/secret"
)

// shortestSecret keeps a value such as "test" from being masked in every text that has the word.
// A role's own credentials are masked in its session whatever their length.
const shortestSecret = 8

// ownSecrets returns the values that the operator has trusted the service with.
func ownSecrets(cfg *config.Config) *secret.Set {
	values := []string{string(cfg.GitHub.ClientSecret), string(cfg.Notes.APIKey)}
	for _, value := range cfg.GitHub.WebhookSecrets {
		values = append(values, string(value))
	}
	for _, credential := range cfg.Credentials {
		values = append(values, string(credential.Value))
	}
	set := secret.NewSet()
	for _, value := range values {
		if len(value) >= shortestSecret {
			set.Add(value)
		}
	}
	// Line by line, so that a key is recognised however its lines are joined. Whatever needs a key reports a missing one.
	for _, path := range []string{cfg.GitHub.PrivateKeyFile, cfg.Signing.SSHKeyFile} {
		key, _ := os.ReadFile(path)
		for line := range strings.Lines(string(key)) {
			// Every key in OpenSSH's format starts with the same line.
			if len(line) > 48 && !strings.HasPrefix(line, "-----") && !strings.HasPrefix(line, "b3BlbnNzaC1rZXktdjE") {
				set.Add(line)
			}
		}
	}
	return set
}

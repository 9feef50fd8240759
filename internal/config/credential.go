package config

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/paddock-app/paddock/internal/confine/modelapi"
	"github.com/paddock-app/paddock/internal/confine/policy"
	"github.com/paddock-app/paddock/internal/run/agent"
	"github.com/paddock-app/paddock/internal/yamldoc"
	"github.com/paddock-app/paddock/roles"
)

// Secret is a value that prints and marshals as "[redacted]". Convert it to a string to use it.
type Secret string

const redacted = "[redacted]"

// Format hides the value from every fmt verb.
func (Secret) Format(f fmt.State, _ rune) { fmt.Fprint(f, redacted) }

// MarshalText hides the value from encoders.
func (Secret) MarshalText() ([]byte, error) { return []byte(redacted), nil }

// Credential is a secret and the hosts to which it may go.
type Credential struct {
	// Value is empty if it comes from a variable that is unset.
	Value Secret
	Hosts []string
	// API is empty for a credential that is not known to be a model's.
	API modelapi.API
	// repositories is nil for a credential that every repository may use.
	repositories []string
}

// Credential returns the credential that a role names, or says which variable it lacks.
func (c *Config) Credential(name string) (Credential, error) {
	if problem, unset := c.deferred["credentials."+name+".value"]; unset {
		return Credential{}, roles.Problems{problem}
	}
	credential, ok := c.Credentials[name]
	if !ok {
		return Credential{}, fmt.Errorf("credential %s is not available here; see its entry under credentials in the operator's file", name)
	}
	if credential.Value == "" {
		return Credential{}, fmt.Errorf("credential %s has no value; add it under credentials in the operator's file", name)
	}
	return credential, nil
}

// CredentialIn returns the credential that the repository "owner/name" has under a name, or a zero one.
func (c *Config) CredentialIn(repository, name string) Credential {
	if credential := c.Credentials[name]; credential.meantFor(repository) {
		return credential
	}
	return Credential{}
}

func (c Credential) meantFor(repository string) bool {
	return c.repositories == nil || slices.ContainsFunc(c.repositories, func(pattern string) bool { return roles.MatchRepository(pattern, repository) })
}

func (r *reader) readCredentials(v yamldoc.Value) {
	for _, field := range v.Fields() {
		if err := roles.CheckVariable(field.Key); err != nil {
			r.report(field.Line(), "credentials has a key that is "+err.Error(), "name it after the variable that the session reads")
			continue
		}
		r.config.Credentials[field.Key] = r.readCredential(field)
	}
}

func (r *reader) readCredential(v yamldoc.Value) Credential {
	const shape = `write it like {value: "${NAME}", hosts: [api.example.com]}`
	var c Credential
	var hasValue, hasHosts bool
	if !v.IsMap() {
		v.Fail("needs a value and hosts", shape)
		return c
	}
	// The key is not repeated: after a comma, it is the rest of an unquoted secret.
	stray := func(field yamldoc.Value) {
		r.report(field.Line(), v.Path()+" has a key other than value, hosts, api and repositories", shape)
	}
	for _, field := range v.Among([]string{"value", "hosts", "api", "repositories"}, stray) {
		switch field.Key {
		case "repositories":
			c.repositories = append([]string{}, yamldoc.List(field, yamldoc.Value.RepositoryPattern)...)
		case "api":
			c.API, _ = yamldoc.OneOf(field, "a model's API", modelapi.Anthropic, modelapi.OpenAI, modelapi.Other)
		case "value":
			hasValue = true
			r.deferring(func(v yamldoc.Value) { c.Value, _ = readSecret(v) })(field)
		default:
			hasHosts = len(field.Items()) > 0
			c.Hosts = yamldoc.List(field, readCredentialHost)
		}
	}
	if !hasValue {
		v.Fail("has no value", shape)
	}
	if !hasHosts {
		v.Fail("has no hosts", "list the hosts to which its value may be sent")
	}
	c.API = cmp.Or(c.API, impliedAPI(v.Key, c.Hosts))
	return c
}

// impliedAPI goes by a credential's hosts if they are all one provider's, and else by its name.
func impliedAPI(name string, hosts []string) modelapi.API {
	var apis []modelapi.API
	for _, host := range hosts {
		endpoint, _ := policy.ParseEndpoint(host, 443) // A pattern is no provider's host.
		apis = append(apis, modelapi.OfHost(endpoint.Host))
	}
	if apis = slices.Compact(apis); len(apis) == 1 && apis[0] != "" {
		return apis[0]
	}
	for _, cli := range agent.CLIs() {
		if cli.Provider.HasKey(name) {
			return modelapi.OfHost(cli.Provider.Host())
		}
	}
	switch name {
	case "AZURE_OPENAI_API_KEY", "OPENROUTER_API_KEY":
		return modelapi.OpenAI
	case "ANTHROPIC_FOUNDRY_API_KEY", "AWS_BEARER_TOKEN_BEDROCK", "GEMINI_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY", "COPILOT_GITHUB_TOKEN", "OPENCODE_API_KEY":
		return modelapi.Other
	default:
		return ""
	}
}

// readSecret drops the line end that a secret read from a file often has.
func readSecret(v yamldoc.Value) (Secret, bool) {
	word, ok := v.Word()
	return Secret(word), ok
}

func readCredentialHost(v yamldoc.Value) (string, bool) {
	host, ok := v.Host()
	if ok && (host == "*" || strings.HasPrefix(host, "*:")) {
		v.Fail("would let a session send the real value anywhere", "name the hosts that need it")
		return "", false
	}
	return host, ok
}

func (r *reader) checkDefined(line int, path string, names []string) {
	defined := slices.Sorted(maps.Keys(r.config.Credentials))
	for i, name := range names {
		if slices.Contains(defined, name) {
			continue
		}
		suggestion := "define it under the file's own credentials key"
		if len(defined) > 0 {
			suggestion = yamldoc.Suggest(name, defined)
		}
		// A token pasted here in place of a name looks like one, except for its lower case.
		shown := fmt.Sprintf("entry %d", i+1)
		if name == strings.ToUpper(name) {
			shown = name
		}
		r.report(line, fmt.Sprintf("%s names a credential that is not defined (%s)", path, shown), suggestion)
	}
}

package roles

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"
)

// Digest returns the SHA-256, in hex, of the role's name and values. Where they were written does not count.
func (r Role) Digest() string {
	r = r.clone()
	r.Origins = nil
	for i := range r.Sandbox.Policies {
		r.Sandbox.Policies[i].Origin = Origin{}
	}
	values, _ := json.Marshal(r) // Every role is stored in this form.
	return fmt.Sprintf("%x", sha256.Sum256(values))
}

// Fingerprint returns a few digits that tell a text from others without showing it.
func Fingerprint(text string) string { return fmt.Sprintf("%.4x", sha256.Sum256([]byte(text))) }

func hidden(text string) string { return "[hidden:" + Fingerprint(text) + "]" }

// Disclosed returns the role as any reader of the repository may see it. Prompts become fingerprints. So do
// the places where somebody may have written a secret, unless those readers can open the file that has them.
func (r Role) Disclosed() Role {
	r = r.clone()
	for _, text := range []*string{&r.Prompt, &r.Instructions} {
		if *text != "" {
			*text = fmt.Sprintf("%d words %s", len(strings.Fields(*text)), hidden(*text))
		}
	}
	// A session's report has these where they ran, with its secrets taken out.
	for key, commands := range map[string][]string{keySetup: r.Setup, "verify": r.Verify} {
		for i, command := range commands {
			if r.isPrivate(key) {
				commands[i] = hidden(command)
			}
		}
	}
	for name, value := range r.Env {
		if r.isPrivate(envPrefix + name) {
			r.Env[name] = hidden(value)
		}
	}
	for i, pattern := range r.Schedule.Repositories { // They may name private ones.
		r.Schedule.Repositories[i] = hidden(pattern)
	}
	r.Agent.Command = r.disclosedCommand(keyAgentCommand, r.Agent.Command)
	for name, program := range r.Sandbox.Programs {
		program.Command = r.disclosedCommand(keyPrograms, program.Command)
		r.Sandbox.Programs[name] = program
	}
	for name, service := range r.Services {
		r.Services[name] = r.disclosedService(service)
	}
	for name, server := range r.MCP {
		r.MCP[name] = r.disclosedServer(server)
	}
	return r
}

func (r Role) isPrivate(key string) bool {
	return slices.ContainsFunc(r.Origins[key], func(o Origin) bool { return o.Layer() != RepositoryLayer && o.Layer() != StockLayer })
}

func (r Role) disclosedCommand(key string, command []string) []string {
	if len(command) < 2 || !r.isPrivate(key) {
		return command
	}
	return []string{command[0], hidden(showCommand(command[1:]))}
}

func (r Role) disclosedService(s Service) Service {
	if !r.isPrivate(keyServices) {
		return s
	}
	shown := Service{Command: r.disclosedCommand(keyServices, s.Command), Image: s.Image, Timeout: s.Timeout, Env: map[string]string{}}
	for name, value := range s.Env {
		shown.Env[name] = hidden(value)
	}
	if s.Ready != "" {
		shown.Ready = hidden(s.Ready)
	}
	return shown
}

func (r Role) disclosedServer(s MCPServer) MCPServer {
	headers := map[string]string{}
	for name, value := range s.Headers { // Only their names are ever shown.
		headers[name+" "+strings.Join(append(credentialReference.FindAllString(value, -1), hidden(value)), " ")] = ""
	}
	s.Headers, s.Command = headers, r.disclosedCommand(keyMCP, s.Command)
	if u, err := url.Parse(s.URL); err == nil && s.URL != "" && r.isPrivate(keyMCP) {
		s.URL = u.Scheme + "://" + u.Host + "/" + hidden(s.URL)
	}
	return s
}

// DisclosedChanges returns how a role has changed, with the values as [Role.Disclosed] has them.
func DisclosedChanges(before, after Role) []Change {
	changes := diffRole(&before, &after).Changes
	before, after = before.Disclosed(), after.Disclosed()
	for i, c := range changes {
		k, _ := lookup(c.Key)
		changes[i].Before, changes[i].After = k.show(&before), k.show(&after)
	}
	return changes
}

// Layer is one of the places in which roles are written.
type Layer int

// The layers, earliest first.
const (
	DefaultLayer Layer = iota
	StockLayer
	OperatorLayer
	OrganisationLayer
	RepositoryLayer
)

// Layer goes by the file's name. The operator's has no directory, and an organisation's starts with its repository.
func (o Origin) Layer() Layer {
	switch {
	case o.File == "":
		return DefaultLayer
	case slices.Contains(FilePaths(), o.File):
		return RepositoryLayer
	case slices.ContainsFunc(FilePaths(), func(path string) bool { return strings.HasSuffix(o.File, "/.github/"+path) }):
		return OrganisationLayer
	case strings.HasPrefix(o.File, "manifests/"):
		return StockLayer
	default:
		return OperatorLayer
	}
}

package sandbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/paddock-app/paddock/internal/confine/policy"
	"github.com/paddock-app/paddock/internal/confine/subpath"
	"github.com/paddock-app/paddock/sandbox/internal/jail"
)

// claudeSettings is a Spec in Claude Code's terms. Claude Code ignores a misspelt key, so each is tested
// against the real program.
type claudeSettings struct {
	DisableAllHooks bool `json:"disableAllHooks"`
	Sandbox         struct {
		Enabled           bool             `json:"enabled"`
		FailIfUnavailable bool             `json:"failIfUnavailable"`
		AutoAllowBash     bool             `json:"autoAllowBashIfSandboxed"`
		AllowUnsandboxed  bool             `json:"allowUnsandboxedCommands"`
		Network           claudeNetwork    `json:"network"`
		Filesystem        claudeFilesystem `json:"filesystem"`
		Credentials       struct {
			Variables []claudeVariable `json:"envVars,omitempty"`
		} `json:"credentials"`
	} `json:"sandbox"`
	Permissions struct {
		Allow []string `json:"allow,omitempty"`
		Deny  []string `json:"deny,omitempty"`
	} `json:"permissions"`
}

type claudeNetwork struct {
	Strict bool     `json:"strictAllowlist"`
	Allow  []string `json:"allowedDomains"`
	Deny   []string `json:"deniedDomains,omitempty"`
}

type claudeFilesystem struct {
	AllowRead  []string `json:"allowRead,omitempty"`
	DenyRead   []string `json:"denyRead,omitempty"`
	AllowWrite []string `json:"allowWrite,omitempty"`
	DenyWrite  []string `json:"denyWrite,omitempty"`
}

type claudeVariable struct {
	Name string `json:"name"`
	Mode string `json:"mode"`
}

func newClaudeSettings(spec Spec) (*claudeSettings, error) {
	s := &claudeSettings{DisableAllHooks: true}
	s.Sandbox.Enabled, s.Sandbox.FailIfUnavailable, s.Sandbox.AutoAllowBash = true, true, true
	// Without this it would ask about a command that it cannot parse, and nobody would answer.
	s.Permissions.Allow = []string{"Bash"}
	for _, credential := range spec.Credentials {
		if isModelCredential(credential.Name) {
			s.Sandbox.Credentials.Variables = append(s.Sandbox.Credentials.Variables, claudeVariable{credential.Name, "deny"})
		}
	}
	return s, errors.Join(s.setNetwork(spec), s.setFilesystem(spec))
}

// isModelCredential tells what only Claude Code needs from what a role's commands are given.
func isModelCredential(name string) bool {
	return strings.HasPrefix(name, "ANTHROPIC_") || strings.HasPrefix(name, "CLAUDE_") || name == "AWS_BEARER_TOKEN_BEDROCK"
}

func (s *claudeSettings) setNetwork(spec Spec) error {
	if slices.ContainsFunc(spec.Network.Allow, isAnyHost) {
		return errors.New("network.allow cannot hold *; list the hosts")
	}
	allow, allowErr := policy.ParseAllow(listedHosts(spec.Network.Allow, spec.Credentials))
	deny, denyErr := policy.ParseDeny(spec.Network.Deny)
	s.Sandbox.Network = claudeNetwork{Strict: true, Allow: append([]string{}, allow.Patterns()...), Deny: deny.Patterns()}
	return errors.Join(allowErr, denyErr)
}

func (s *claudeSettings) setFilesystem(spec Spec) error {
	var errs []error
	check := func(paths []string, err error) []string {
		if i := slices.IndexFunc(paths, func(path string) bool { return strings.ContainsAny(path, `*?[]()\`) }); i >= 0 {
			err = fmt.Errorf("the path %s would be read as a pattern; rename it", paths[i])
		}
		errs = append(errs, err)
		return paths
	}
	files := spec.Filesystem
	own := check(jail.RealPaths(spec.Workspace, spec.home(), noneBackend{}.layout(spec).Temp), nil)
	readOnly, hidden := check(jail.RealPaths(spec.ReadOnlyMounts...), nil), check(jail.RealPaths(spec.Hidden...), nil)
	read, write := check(jail.Grants("read", files.Read, own[0], files.Write)), check(jail.Grants("write", files.Write, own[0], files.Write))
	deny, denyWrite := check(jail.Denials("deny", files.Deny, own[0])), check(jail.Denials("deny_write", files.DenyWrite, own[0]))
	stores := slices.DeleteFunc(jail.CredentialStores(), func(store string) bool {
		return slices.Contains(read, store) || slices.Contains(write, store)
	})

	// In Claude Code the narrower entry wins, so a grant must not lie under what is closed.
	isOwn := func(path string) bool { return subpath.WithinAny(path, own) }
	for _, path := range write {
		if subpath.WithinAny(path, slices.Concat(deny, stores)) || subpath.WithinAny(path, hidden) && !isOwn(path) {
			errs = append(errs, fmt.Errorf("filesystem.write names %s, which lies under a hidden or denied path; remove it", path))
		}
	}
	for _, path := range slices.Concat(deny, denyWrite) {
		if subpath.Within(own[0], path) && slices.Contains(deny, path) {
			errs = append(errs, fmt.Errorf("filesystem.deny names %s, which holds the workspace; remove it", path))
		}
		s.Permissions.Deny = append(s.Permissions.Deny, toolRules("Edit", path)...)
	}
	// A tool's rule has no exceptions, so it cannot cover a hidden path that holds the session.
	// Reading there is refused all the same, as anywhere outside the workspace.
	closed := slices.DeleteFunc(slices.Concat(hidden, stores), func(dir string) bool {
		return slices.ContainsFunc(slices.Concat(own, readOnly), func(path string) bool { return subpath.Within(path, dir) })
	})
	for _, path := range slices.Concat(deny, closed) {
		s.Permissions.Deny = append(s.Permissions.Deny, toolRules("Read", path)...)
	}
	exposed := slices.DeleteFunc(closed, func(path string) bool { return !subpath.WithinAny(path, slices.Concat(own, write)) })
	for _, path := range exposed {
		s.Permissions.Deny = append(s.Permissions.Deny, toolRules("Edit", path)...)
	}
	s.Sandbox.Filesystem = claudeFilesystem{
		DenyRead: slices.Concat(hidden, stores, deny), AllowRead: slices.Concat(own, readOnly),
		AllowWrite: slices.Concat(own, write), DenyWrite: slices.Concat(deny, denyWrite, exposed),
	}
	return errors.Join(errs...)
}

// toolRules covers path and all under it. A second slash marks a path as absolute.
func toolRules(tool, path string) []string {
	return []string{tool + "(/" + path + ")", tool + "(/" + path + "/**)"}
}

// flags leave Claude Code only the tools that the settings restrict, and no other source of settings.
func (s *claudeSettings) flags() []string {
	settings, _ := json.Marshal(s) // it holds only strings and flags
	return []string{
		"--settings=" + string(settings), "--setting-sources=", "--strict-mcp-config",
		"--permission-mode=acceptEdits", "--permission-prompts=none", "--tools=Bash,Read,Write,Edit",
	}
}

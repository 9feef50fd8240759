package roles

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/paddock-app/paddock/internal/confine/modelapi"
	"github.com/paddock-app/paddock/internal/run/agent"
	"github.com/paddock-app/paddock/internal/yamldoc"
	"github.com/paddock-app/paddock/sandbox"
	"github.com/paddock-app/paddock/tokens"
)

// The keys that code outside the table refers to.
const (
	keyDisabled     = "disabled"
	keyAgentKind    = "agent.kind"
	keyAgentModel   = "agent.model"
	keyAgentTurns   = "agent.max_turns"
	keyAgentCommand = "agent.command"
	keyPath         = "path"
	keyCredentials  = "credentials"
	keyMode         = "sandbox.mode"
	keyEnforcer     = "sandbox.enforcer"
	keyReason       = "sandbox.reason"
	keyAllow        = "sandbox.network.allow"
	keyImage        = "sandbox.image"
	keyBuild        = "sandbox.build"
)

// table has one entry for each key of a role, in the order in which they are shown. An entry is all
// that reading, layering, the ceiling, Diff and Settings need. It is operator-only unless it says otherwise.
var table = sync.OnceValue(func() []key {
	keys := []key{
		field(keyDisabled, flag(restricts), func(r *Role) *bool { return &r.Disabled }).narrowOnly(),
		field("triggers", triggerList(), func(r *Role) *[]Trigger { return &r.Triggers }).free(),
		field(keySchedule, scheduleKind(), func(r *Role) *Schedule { return &r.Schedule }).listedIn("ceiling.schedule", allowsSchedule),
		field("wake", names(readWake), func(r *Role) *[]Wake { return &r.Wake }).free(),
		field("prompt", scalar(yamldoc.Value.Text, neverWider), func(r *Role) *string { return &r.Prompt }).free(),
		field("instructions", paragraphs(), func(r *Role) *string { return &r.Instructions }).free(),

		field(keyAgentKind, scalar(readAgentKind, differs), func(r *Role) *agent.Kind { return &r.Agent.Kind }).free().pinnedByEscapes(),
		field(keyAgentModel, scalar(readModel, neverWider), func(r *Role) *string { return &r.Agent.Model }).free(),
		field(keyAgentTurns, scalar(readTurns, moreTurns), func(r *Role) *int { return &r.Agent.MaxTurns }).narrowOnly(),
		field(keyAgentCommand, commandLine(), func(r *Role) *[]string { return &r.Agent.Command }).free().pinnedByEscapes(),
		field("shell", program(), func(r *Role) *string { return &r.Shell }).free().pinnedByEscapes(),
		field(keySetup, shellCommands(), func(r *Role) *[]string { return &r.Setup }).free().pinnedByEscapes(),
		field(keyPath, names(readPathEntry), func(r *Role) *[]string { return &r.Path }).free().pinnedByEscapes(),
		field(keyServices, serviceMap(), func(r *Role) *services { return &r.Services }).bounded("ceiling.images", raiseServices).pinnedByEscapes(),
		field("verify", verifyCommands(), func(r *Role) *[]string { return &r.Verify }).free().pinnedByEscapes(),
		field("test_files", testPatterns(), func(r *Role) *[]string { return &r.TestFiles }).free(),
		field("timeout", duration(), func(r *Role) *time.Duration { return &r.Timeout }).bounded("ceiling.timeout", raiseTimeout),
		field(keyCredentials, names(readCredentialName), func(r *Role) *[]string { return &r.Credentials }).bounded("ceiling.credentials", raiseCredentials),
		field("read_repos", namesInAnyCase(readRepoName), func(r *Role) *[]string { return &r.ReadRepos }).bounded("ceiling.read_repos", raiseReadRepos),
		field("tools", names(readTool), func(r *Role) *[]string { return &r.Tools }).bounded("ceiling.tools", raiseTools),
		field("approve", flag(grants), func(r *Role) *bool { return &r.Approve }),
		field("labels", namesInAnyCase(yamldoc.Value.Word), func(r *Role) *[]string { return &r.Labels }).free(),
		field(keyMCP, serverMap(), func(r *Role) *servers { return &r.MCP }).bounded("ceiling.mcp, and ceiling.hosts for a URL", raiseServers).pinnedByEscapes(),
		field("skills", names(readSkill), func(r *Role) *[]Skill { return &r.Skills }).bounded("ceiling.skills", raiseSkills).pinnedByEscapes(),
		field("publish", publishTime(), func(r *Role) *Publish { return &r.Publish }).narrowOnly(),
		field("accept_ci", namesInAnyCase(readAcceptedInCI), func(r *Role) *[]string { return &r.AcceptCI }).free(),
		field("sign", flag(restricts), func(r *Role) *bool { return &r.Sign }).narrowOnly(),
		field("exempt_paths", names(readRepoPath), func(r *Role) *[]string { return &r.ExemptPaths }),

		field(keyMode, scalar(readMode, otherMode), func(r *Role) *sandbox.Mode { return &r.Sandbox.Mode }).listedIn("ceiling.modes", allowsMode).pinnedByEscapes(),
		field(keyReason, scalar(readReason, neverWider), func(r *Role) *string { return &r.Sandbox.Reason }).free(),
		field(keyEnforcer, scalar(readEnforcer, differs), func(r *Role) *sandbox.Enforcer { return &r.Sandbox.Enforcer }).escape(),
		field(keyImage, scalar(readImage, replaces), func(r *Role) *string { return &r.Sandbox.Image }).listedIn("ceiling.images", allowsImage).pinnedByEscapes(),
		field(keyBuild, scalar(readRepoPath, replaces), func(r *Role) *string { return &r.Sandbox.Build }).listedIn("ceiling.build", allowsBuild).pinnedByEscapes(),

		field("sandbox.filesystem.read", paths(), func(r *Role) *[]string { return &r.Sandbox.Filesystem.Read }).free(),
		field("sandbox.filesystem.write", paths(), func(r *Role) *[]string { return &r.Sandbox.Filesystem.Write }).free(),
		field("sandbox.filesystem.deny", denying(paths()), func(r *Role) *[]string { return &r.Sandbox.Filesystem.Deny }).free(),
		field("sandbox.filesystem.deny_write", denying(paths()), func(r *Role) *[]string { return &r.Sandbox.Filesystem.DenyWrite }).free(),
		field("sandbox.filesystem.sockets", paths(), func(r *Role) *[]string { return &r.Sandbox.Filesystem.Sockets }).escape(),
		field("sandbox.filesystem.unrestricted", flag(grants), func(r *Role) *bool { return &r.Sandbox.Filesystem.Unrestricted }).escape(),

		field(keyAllow, allowedHosts(), func(r *Role) *[]string { return &r.Sandbox.Network.Allow }).bounded("ceiling.hosts", raiseHosts),
		field("sandbox.network.deny", deniedHosts(), func(r *Role) *[]string { return &r.Sandbox.Network.Deny }).free(),
		field("sandbox.network.inspect", flag(restricts), func(r *Role) *bool { return &r.Sandbox.Network.Inspect }),
		field("sandbox.network.provider_tools", names(readProviderTool), func(r *Role) *[]modelapi.Tool { return &r.Sandbox.Network.ProviderTools }).narrowOnly(),
		field("sandbox.network.direct", flag(grants), func(r *Role) *bool { return &r.Sandbox.Network.Direct }).escape(),

		field(PolicyKey, policies(), func(r *Role) *[]Policy { return &r.Sandbox.Policies }).free(),
		stockPolicyKey().narrowOnly(),

		limitKey("memory", yamldoc.Value.Bytes, showBytes, func(l *sandbox.Limits) *int64 { return &l.MemoryBytes }),
		limitKey("cpus", yamldoc.Value.Number, showPlain, func(l *sandbox.Limits) *float64 { return &l.CPUs }),
		limitKey("pids", yamldoc.Value.Count, showPlain, func(l *sandbox.Limits) *int64 { return &l.PIDs }),
		limitKey("disk", yamldoc.Value.Bytes, showBytes, func(l *sandbox.Limits) *int64 { return &l.DiskBytes }),
	}
	keys = append(keys, boxKeys()...)
	for _, name := range permissionNames() {
		keys = append(keys, permissionKey(tokens.Permission(name)))
	}
	return append(keys, nextKeys()...)
})

// keysOf returns the table, and a key for each variable that one of the roles sets.
func keysOf(roles ...*Role) []key {
	var variables []string
	for _, r := range roles {
		variables = slices.AppendSeq(variables, maps.Keys(r.Env))
	}
	slices.Sort(variables)
	keys := slices.Clip(table())
	for _, name := range slices.Compact(variables) {
		keys = append(keys, envKey(name))
	}
	return keys
}

func lookup(name string) (key, bool) {
	if variable, ok := strings.CutPrefix(name, envPrefix); ok {
		return envKey(variable), true
	}
	for _, k := range table() {
		if k.name == name {
			return k, true
		}
	}
	return key{}, false
}

// children returns the names that can follow a prefix such as "sandbox.", or "" for a role's own keys.
func children(prefix string) []string {
	var found []string
	if prefix == "" {
		found = append(found, "env")
	}
	for _, k := range table() {
		if rest, ok := strings.CutPrefix(k.name, prefix); ok {
			child, _, _ := strings.Cut(rest, ".")
			found = append(found, child)
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

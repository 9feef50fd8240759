package inventory

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/paddock-app/paddock/internal/ci"
	"github.com/paddock-app/paddock/internal/config"
	"github.com/paddock-app/paddock/internal/confine/policy"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/run/agent"
	"github.com/paddock-app/paddock/internal/text/listing"
	"github.com/paddock-app/paddock/internal/text/report"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/sandbox"
	"github.com/paddock-app/paddock/tokens"
)

// The entries of [Row.Hosts] that stand for more than can be listed.
const (
	anyHost      = "*"
	cedarPermits = "(Cedar permits)"
)

// Row is one role in one repository or, without a Role, a repository in which none runs.
type Row struct {
	Repo  string       `json:"repo"`
	Role  string       `json:"role"`
	Mode  sandbox.Mode `json:"mode"`
	Agent agent.Kind   `json:"agent"`
	Model string       `json:"model"`
	// Image is a name or, after "./", the directory that one is built from.
	Image string `json:"image"`
	// Hosts are those besides GitHub that it can reach, except where DeniedHosts match.
	Hosts       []string           `json:"hosts"`
	DeniedHosts []string           `json:"denied_hosts"`
	Credentials []string           `json:"credentials"`
	Permissions tokens.Permissions `json:"permissions"`
	ReadRepos   []string           `json:"read_repos"`
	Tools       []string           `json:"tools"`
	MCP         []string           `json:"mcp"`
	Publish     roles.Publish      `json:"publish"`
	// Schedule is empty unless the role has one in this repository.
	Schedule string `json:"schedule"`
	// CI is what its branch would meet, and Waits says that its work would wait for approval.
	CI    ci.Exposures `json:"ci"`
	Waits bool         `json:"waits_for_approval"`
	Error string       `json:"error"`
}

// blankRow has no list that JSON would spell as null.
func blankRow(repo string) Row {
	none := []string{}
	return Row{
		Repo: repo, Hosts: none, DeniedHosts: none, Credentials: none, ReadRepos: none, Tools: none, MCP: none,
		Permissions: tokens.Permissions{}, CI: ci.Exposures{},
	}
}

func failedRow(repo string, err error) Row {
	row := blankRow(repo)
	row.Error = "it could not be read: " + record.Explain(err)
	if problems, broken := errors.AsType[roles.Problems](err); broken {
		row.Error = problems.Error()
	}
	return row
}

func newRow(repo string, role roles.Role, cfg *config.Config) Row {
	row := blankRow(repo)
	row.Role, row.Mode, row.Agent, row.Model = role.Name, role.Sandbox.Mode, role.Agent.Kind, role.Agent.Model
	row.Image, row.Permissions, row.Publish = role.Sandbox.Image, role.Permissions, role.Publish
	if role.Sandbox.Build != "" {
		row.Image = "./" + role.Sandbox.Build
	}
	if role.Schedule.Covers(repo) {
		row.Schedule = role.Schedule.Times()
	}
	denied, _ := policy.ParseDeny(role.Sandbox.Network.Deny) // The lists were checked when their files were read.
	row.Hosts, row.DeniedHosts = sorted(hostsOf(role, cfg, denied)), sorted(denied.Patterns())
	row.Credentials, row.ReadRepos, row.Tools = sorted(role.Credentials), sorted(role.ReadRepos), sorted(role.Tools)
	row.MCP = sorted(slices.Collect(maps.Keys(role.MCP)))
	return row
}

func sorted(values []string) []string {
	values = append([]string{}, values...)
	slices.Sort(values)
	return slices.Compact(values)
}

func hostsOf(role roles.Role, cfg *config.Config, denied policy.Hosts) []string {
	entries := slices.Clone(role.Sandbox.Network.Allow)
	for _, name := range role.Credentials {
		entries = append(entries, cfg.Credentials[name].Hosts...)
	}
	allowed, _ := policy.ParseAllow(entries)
	hosts := slices.DeleteFunc(allowed.Patterns(), func(pattern string) bool {
		one, _ := policy.ParseAllow([]string{pattern})
		return denied.Covers(one)
	})
	open := role.Sandbox.Mode == sandbox.None || role.Sandbox.Network.Direct
	for _, program := range role.Sandbox.Programs {
		open = open || program.Direct
	}
	for _, server := range role.MCP {
		open = open || server.Direct
		if address, err := url.Parse(server.URL); err == nil && address.Host != "" {
			hosts = append(hosts, strings.ToLower(address.Host))
		}
	}
	if open {
		hosts = append(hosts, anyHost)
	}
	if role.Sandbox.Spec().Network.HasCedarPermits {
		hosts = append(hosts, cedarPermits)
	}
	return hosts
}

func (r *Row) meet(role roles.Role, exposures ci.Exposures) {
	forecast := report.NewForecast(r.Repo, role, exposures)
	r.CI, r.Waits = forecast.Exposures, forecast.Waits
}

func byRole(a, b Row) int { return cmp.Compare(a.Role, b.Role) }

// Columns returns those of the table or of the CSV. A table counts a long list of hosts.
func Columns(format listing.Format) []listing.Column[Row] {
	list := func(values []string) string { return strings.Join(values, ", ") }
	hosts := func(r Row) string {
		const most = 3
		if format != listing.Table || len(r.Hosts) <= most {
			return list(r.Hosts)
		}
		return fmt.Sprintf("%s and %d more", list(r.Hosts[:most-1]), len(r.Hosts)-most+1) // Wildcards sort first.
	}
	return []listing.Column[Row]{
		{Name: "repo", Value: func(r Row) string { return r.Repo }},
		{Name: "role", Value: func(r Row) string { return r.Role }},
		{Name: "mode", Value: func(r Row) string { return string(r.Mode) }},
		{Name: "agent", Value: func(r Row) string { return string(r.Agent) }, Detail: true},
		{Name: "model", Value: func(r Row) string { return r.Model }, Detail: true},
		{Name: "image", Value: func(r Row) string { return r.Image }, Detail: true},
		{Name: "hosts", Value: hosts},
		{Name: "denied_hosts", Value: func(r Row) string { return list(r.DeniedHosts) }, Detail: true},
		{Name: "credentials", Value: func(r Row) string { return list(r.Credentials) }},
		{Name: "permissions", Value: func(r Row) string { return r.Permissions.String() }},
		{Name: "read_repos", Value: func(r Row) string { return list(r.ReadRepos) }, Detail: true},
		{Name: "tools", Value: func(r Row) string { return list(r.Tools) }, Detail: true},
		{Name: "mcp", Value: func(r Row) string { return list(r.MCP) }, Detail: true},
		{Name: "publish", Value: func(r Row) string { return string(r.Publish) }, Detail: true},
		{Name: "schedule", Value: func(r Row) string { return r.Schedule }, Detail: true},
		{Name: "ci", Value: func(r Row) string { return list(r.CI.Names()) }},
		{Name: "waits_for_approval", Value: func(r Row) string { return strconv.FormatBool(r.Waits) }, Detail: true},
		{Name: "error", Value: func(r Row) string { return strings.ReplaceAll(r.Error, "\n", " | ") }},
	}
}

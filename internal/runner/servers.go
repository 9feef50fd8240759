package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/paddock-app/paddock/internal/agent"
	"github.com/paddock-app/paddock/internal/gateway"
	"github.com/paddock-app/paddock/internal/policy"
	"github.com/paddock-app/paddock/mcp"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/sandbox"
)

// maxLastWords bounds what the agent is shown of a stopped server's standard error.
const maxLastWords = 1000

// stdioServer opens and probes a sandbox of the role's mode for a server, which starts there on first use. The
// sandbox cannot wait until then: by that time the agent could be changing the paths that it is built from.
func (e *enclosure) stdioServer(ctx context.Context, name string, server roles.MCPServer) (mcp.Stdio, error) {
	if e.brokerage != nil { // which starts sandboxes at any time, and probes a server's then
		broker := e.brokerage.broker
		return e.stdio(server, func(ctx context.Context, cmd sandbox.Cmd) (sandbox.Exit, error) {
			return broker.RunServer(ctx, name, cmd)
		}), nil
	}
	own, err := e.newServerEnclosure()
	if err != nil {
		return mcp.Stdio{}, err
	}
	e.endpoint.sandboxes = append(e.endpoint.sandboxes, own)
	if err := own.open(ctx, sandbox.Cmd{Args: server.Command}, nil); err != nil {
		return mcp.Stdio{}, err
	}
	if _, err := own.probe(ctx); err != nil {
		return mcp.Stdio{}, err
	}
	return e.stdio(server, func(ctx context.Context, cmd sandbox.Cmd) (sandbox.Exit, error) {
		command := policy.Command{Program: name, Path: cmd.Args[0], Args: cmd.Args[1:], Dir: e.job.Dir}
		start := policy.Request{Action: policy.ShellSpawn, Command: command, Grant: policy.Grant{Rule: "mcp: " + name}}
		if err := e.policy.Decide(start).Err(); err != nil {
			return sandbox.Exit{}, err
		}
		return own.sandbox.Run(ctx, cmd)
	}), nil
}

// newServerEnclosure returns an enclosure in e's directory that shares e's policy and counts. It has
// no endpoint, and cannot push.
func (e *enclosure) newServerEnclosure() (*enclosure, error) {
	job := e.job
	job.TempDir = e.dir
	// Claude Code's own sandbox confines nothing that Paddock starts.
	job.Role.Sandbox.Enforcer, job.Role.Shell = "", ""
	if job.GitHub != nil {
		readOnly := *job.GitHub
		readOnly.CheckPush = nil
		job.GitHub = &readOnly
	}
	runner := New(e.config)
	own, err := runner.newEnclosure(job, runner.spec(job))
	if err == nil {
		own.secrets, own.log, own.policy, own.writes = e.secrets, e.log, e.policy, e.writes
	}
	return own, err
}

// stdio describes a server that run starts.
func (e *enclosure) stdio(server roles.MCPServer, run func(context.Context, sandbox.Cmd) (sandbox.Exit, error)) mcp.Stdio {
	return mcp.Stdio{Timeout: server.Timeout, Run: func(ctx context.Context, stdin io.Reader, stdout io.Writer) error {
		var complaints agent.Tail
		exit, err := run(ctx, sandbox.Cmd{Args: server.Command, Stdin: stdin, Stdout: stdout, Stderr: &complaints})
		if err != nil {
			return err
		}
		if exit.OutOfMemory {
			return errors.New("it ran out of memory; raise the role's sandbox.limits.memory")
		}
		words := e.secrets.Redact(complaints.String())
		words = strings.ToValidUTF8(words[max(0, len(words)-maxLastWords):], "")
		return errors.New(strings.TrimSuffix(fmt.Sprintf("exit status %d: %s", exit.Code, words), ": "))
	}}
}

// remoteServer reaches a server through a gateway, which admits its host for the broker alone.
func (e *enclosure) remoteServer(name string, server roles.MCPServer) (_ mcp.Remote, err error) {
	egress := cmp.Or(e.gateway, e.endpoint.egress)
	if egress == nil {
		egress, err = gateway.New(gateway.Config{Policy: e.policy, Credentials: e.credentials, CAFile: e.config.CAFile, Secrets: e.secrets})
		if err != nil {
			return mcp.Remote{}, err
		}
		e.endpoint.egress = egress
	}
	placeholders := variables{}
	placeholders.parse(egress.Placeholders())
	header := http.Header{}
	for key := range server.Headers {
		header.Set(key, server.Header(key, func(credential string) string { return placeholders[credential] }))
	}
	// An agent that is not confined could reach a private address by itself.
	grant := policy.Grant{Rule: "mcp: " + name, Private: !e.layout.Confined && e.spec.Enforcer == ""}
	return mcp.Remote{URL: server.URL, Header: header, Transport: egress.Transport(grant), Timeout: server.Timeout}, nil
}

// withServers adds to a posture what the role's servers change about it.
func withServers(posture sandbox.Posture, role roles.Role) sandbox.Posture {
	posture.Rows, posture.Facts = slices.Clone(posture.Rows), slices.Clone(posture.Facts)
	network := slices.IndexFunc(posture.Rows, func(row sandbox.Row) bool { return row.Area == sandbox.AreaNetwork })
	for _, name := range slices.Sorted(maps.Keys(role.MCP)) {
		server := role.MCP[name]
		fact := sandbox.Fact{Name: "MCP server " + name, Value: "at " + hostOf(server.URL) + ", through the broker"}
		if server.URL == "" {
			fact.Value = fmt.Sprintf("%s, run apart from the agent in mode %s", path.Base(server.Command[0]), posture.Mode)
		} else if network >= 0 {
			row := &posture.Rows[network]
			row.NotEnforced = append(slices.Clip(row.NotEnforced), "sending whatever it has read to the MCP server "+name+" at "+hostOf(server.URL))
		}
		posture.Facts = append(posture.Facts, fact)
	}
	return posture
}

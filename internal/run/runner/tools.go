package runner

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"log"
	"maps"
	"net"
	"net/http"
	"slices"
	"time"

	"github.com/paddock-app/paddock/internal/confine/gateway"
	"github.com/paddock-app/paddock/internal/confine/policy"
	"github.com/paddock-app/paddock/internal/run/agent"
	"github.com/paddock-app/paddock/mcp"
)

const (
	mcpPath          = "/mcp"
	mcpURLVariable   = "PADDOCK_MCP_URL"
	mcpTokenVariable = "PADDOCK_MCP_TOKEN"
)

// toolset is what a job's own command gets beside its sandbox: an MCP endpoint and the role's skills.
type toolset struct {
	launcher   *launcher
	skills     skillSet
	url, token string
	// listener is nil if the gateway serves the endpoint.
	listener net.Listener
}

// newToolset installs the skills and chooses the endpoint's address, which an agent's command line needs.
func newToolset(ctx context.Context, l *launcher) (*toolset, error) {
	skills, err := installSkills(ctx, l)
	if err != nil {
		return nil, err
	}
	address := l.layout.Proxy
	var listener net.Listener
	if address == "" {
		if listener, err = new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0"); err != nil {
			return nil, fmt.Errorf("listen for MCP: %w", err)
		}
		address = listener.Addr().String()
		l.cleanup.add(func() error { _ = listener.Close(); return nil }) // Its server may have closed it already.
	}
	return &toolset{launcher: l, skills: skills, url: "http://" + address + mcpPath, token: rand.Text(), listener: listener}, nil
}

// open opens c with the tools and probes it. What it learns goes to result, even after an error.
func (t *toolset) open(ctx context.Context, c child, result *Result) (*openChild, error) {
	l := t.launcher
	c.env[mcpURLVariable], c.env[mcpTokenVariable] = t.url, t.token
	if t.skills.plugin != "" {
		c.env["PADDOCK_SKILLS"] = t.skills.dir()
		c.show(t.skills.plugin)
	}
	opened, err := l.open(ctx, c)
	if err != nil {
		return nil, err
	}
	result.Posture = wholePosture(opened.Posture(), l.job.Role, l.settings.Telemetry)
	result.Skills = t.skills.pinned
	if result.Probes, err = l.probe(ctx, opened); err == nil {
		err = t.serve(ctx, opened, result)
	}
	if err != nil {
		opened.close(ctx)
		return nil, err
	}
	return opened, nil
}

// agentServers returns the servers that an agent is told of.
func (t *toolset) agentServers() []agent.MCPServer {
	job := t.launcher.job
	names := slices.Sorted(maps.Keys(job.Role.MCP))
	if len(builtInTools(job)) > 0 {
		names = append(names, mcp.BuiltIn)
	}
	servers := make([]agent.MCPServer, len(names))
	for i, name := range names {
		url := t.url + "/" + name
		servers[i] = agent.MCPServer{Name: name, URL: url, TokenVariable: mcpTokenVariable, Token: t.token, Shim: shimCommand(t.launcher.layout, url)}
	}
	return servers
}

// builtInTools returns the role's built-in tools, or none for a job without a backend.
func builtInTools(job Job) []string {
	if job.Tools.Backend == nil {
		return nil
	}
	return job.Role.Tools
}

// serve answers the MCP requests of client until that is closed, and then notes in result which servers failed.
func (t *toolset) serve(ctx context.Context, client *openChild, result *Result) (err error) {
	l, rules := t.launcher, client.network.policy
	cfg := mcp.Config{Token: t.token, Tools: builtInTools(l.job), Decide: func(call mcp.Call) error {
		return rules.Decide(callRequest(l.job, call)).Err()
	}}
	if l.job.Tools.Backend != nil {
		cfg.Backend = l.job.Tools.Backend(ToolGuard{rules, l.writes})
	}
	if cfg.Remote, err = remoteServers(l, client); err != nil {
		return err
	}
	var words lastWords
	if cfg.Stdio, err = stdioServers(ctx, l, client, &words); err != nil {
		return err
	}
	endpoint, err := mcp.New(cfg)
	if err != nil {
		return err
	}
	client.cleanup.add(func() error {
		endpoint.Close()
		noteFailedServers(l.job, endpoint, &words, result)
		return nil
	})
	handler := http.StripPrefix(mcpPath, endpoint)
	if t.listener == nil {
		client.network.gateway.Handle(mcpPath, handler)
		client.network.gateway.Handle(mcpPath+"/", handler)
		return nil
	}
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 30 * time.Second, ErrorLog: log.New(io.Discard, "", 0)}
	client.cleanup.add(server.Close)
	go server.Serve(t.listener) //nolint:errcheck // If it stops early, the agent's calls fail.
	return nil
}

func callRequest(job Job, call mcp.Call) policy.Request {
	req := policy.Request{Action: policy.MCPCall, Call: policy.Call(call)}
	switch {
	case call.Server != mcp.BuiltIn:
		req.Grant.Rule = "mcp: " + call.Server
	case !slices.Contains(job.Role.Tools, call.Tool):
		req.Denial = &policy.Denial{Rule: "tools: not listed", Reason: fmt.Sprintf("the role has no tool %q; add it to the role's tools", call.Tool)}
	case job.Tools.Backend == nil:
		req.Denial = &policy.Denial{Rule: "tools: no session", Reason: "the built-in tools work only in the service's sessions, which have a repository"}
	default:
		req.Grant.Rule = "tools: " + call.Tool
	}
	return req
}

// ToolGuard lets a built-in tool refuse a call that the policy allowed, and logs that as a decision.
type ToolGuard struct {
	policy *policy.Policy
	writes *gateway.Writes
}

// Refuse records the refusal and returns it.
func (g ToolGuard) Refuse(tool string, denial policy.Denial) error {
	call := policy.Call{Server: mcp.BuiltIn, Method: "tools/call", Tool: tool}
	return g.policy.Decide(policy.Request{Action: policy.MCPCall, Call: call, Denial: &denial}).Err()
}

// SpendWrite takes one of the writes to GitHub that the gateway counts too.
func (g ToolGuard) SpendWrite(tool string) error {
	if denial := g.writes.Spend(); denial != nil {
		return g.Refuse(tool, *denial)
	}
	return nil
}

package runner

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log"
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/paddock-app/paddock/internal/agent"
	"github.com/paddock-app/paddock/internal/gateway"
	"github.com/paddock-app/paddock/internal/policy"
	"github.com/paddock-app/paddock/mcp"
)

const (
	mcpPath          = "/mcp"
	mcpURLVariable   = "PADDOCK_MCP_URL"
	mcpTokenVariable = "PADDOCK_MCP_TOKEN"
)

// endpoint is a job's MCP endpoint, and what stands behind it.
type endpoint struct {
	url, token string
	handler    *mcp.Handler
	// listener and server are for a mode that has no session socket.
	listener net.Listener
	server   *http.Server
	// sandboxes hold the stdio servers. egress reaches the remote ones in a mode that has no gateway.
	sandboxes []*enclosure
	egress    *gateway.Gateway
}

// placeEndpoint chooses the endpoint's address, which an agent's command line needs.
func (e *enclosure) placeEndpoint(ctx context.Context) (err error) {
	e.endpoint = &endpoint{token: rand.Text()}
	address := e.layout.Proxy
	if address == "" {
		if e.endpoint.listener, err = new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0"); err != nil {
			return fmt.Errorf("listen for MCP: %w", err)
		}
		address = e.endpoint.listener.Addr().String()
	}
	e.endpoint.url = "http://" + address + mcpPath
	return nil
}

// tools returns the role's built-in tools, which need a session.
func (e *enclosure) tools() []string {
	if e.job.Tools == nil {
		return nil
	}
	return e.job.Role.Tools
}

// agentServers returns the servers that an agent is told of.
func (e *enclosure) agentServers() []agent.MCPServer {
	names := slices.Sorted(maps.Keys(e.job.Role.MCP))
	if len(e.tools()) > 0 {
		names = append(names, mcp.BuiltIn)
	}
	servers := make([]agent.MCPServer, len(names))
	for i, name := range names {
		servers[i] = agent.MCPServer{Name: name, URL: e.endpoint.url + "/" + name, TokenVariable: mcpTokenVariable}
	}
	return servers
}

// setEndpoint tells the sandbox of its endpoint and its skills. A stdio server's sandbox has neither.
func (e *enclosure) setEndpoint(env variables) {
	if e.endpoint == nil {
		return
	}
	env[mcpURLVariable], env[mcpTokenVariable] = e.endpoint.url, e.endpoint.token
	if len(e.skills) > 0 {
		env["PADDOCK_SKILLS"] = e.skillsDir()
	}
	// The host's own proxy could not reach the endpoint, and must not see the token.
	if e.endpoint.listener != nil && (env["HTTP_PROXY"] != "" || env["http_proxy"] != "") {
		env.set(strings.TrimSuffix("127.0.0.1,"+cmp.Or(env["no_proxy"], env["NO_PROXY"]), ","), "NO_PROXY", "no_proxy")
	}
}

// serveEndpoint must be called before the agent starts: see [enclosure.stdioServer].
func (e *enclosure) serveEndpoint(ctx context.Context) (err error) {
	p := e.endpoint
	cfg := mcp.Config{
		Token: p.token, Decide: e.decideCall, Tools: e.tools(),
		Stdio: map[string]mcp.Stdio{}, Remote: map[string]mcp.Remote{},
	}
	if e.job.Tools != nil {
		cfg.Backend = e.job.Tools(Ledger{e.policy, e.writes})
	}
	for _, name := range slices.Sorted(maps.Keys(e.job.Role.MCP)) {
		if server := e.job.Role.MCP[name]; server.URL != "" {
			cfg.Remote[name], err = e.remoteServer(name, server)
		} else {
			cfg.Stdio[name], err = e.stdioServer(ctx, name, server)
		}
		if err != nil {
			return fmt.Errorf("MCP server %s: %w", name, err)
		}
	}
	if p.handler, err = mcp.New(cfg); err != nil {
		return err
	}
	handler := http.StripPrefix(mcpPath, p.handler)
	if p.listener == nil {
		e.gateway.Handle(mcpPath, handler)
		e.gateway.Handle(mcpPath+"/", handler)
		return nil
	}
	p.server = &http.Server{Handler: handler, ReadHeaderTimeout: 30 * time.Second, ErrorLog: log.New(io.Discard, "", 0)}
	go p.server.Serve(p.listener) //nolint:errcheck // If it stops early, the agent's calls fail.
	return nil
}

func (p *endpoint) close() error {
	var errs []error
	if p.server != nil {
		errs = append(errs, p.server.Close())
	}
	if p.listener != nil {
		_ = p.listener.Close() // The server may have.
	}
	if p.handler != nil {
		p.handler.Close()
	}
	for _, server := range p.sandboxes {
		errs = append(errs, server.stop())
	}
	if p.egress != nil {
		errs = append(errs, p.egress.Close())
	}
	return errors.Join(errs...)
}

func (e *enclosure) decideCall(call mcp.Call) error {
	req := policy.Request{Action: policy.MCPCall, Call: policy.Call(call)}
	switch {
	case call.Server != mcp.BuiltIn:
		req.Grant.Rule = "mcp: " + call.Server
	case !slices.Contains(e.job.Role.Tools, call.Tool):
		req.Objection = &policy.Objection{Rule: "tools: not listed", Reason: fmt.Sprintf("the role has no tool %q; add it to the role's tools", call.Tool)}
	case e.job.Tools == nil:
		req.Objection = &policy.Objection{Rule: "tools: no session", Reason: "the built-in tools work only in the service's sessions, which have a repository"}
	default:
		req.Grant.Rule = "tools: " + call.Tool
	}
	return e.policy.Decide(req).Err()
}

// Ledger lets a built-in tool refuse, on the record, a call that the policy allowed.
type Ledger struct {
	policy *policy.Policy
	writes *gateway.Writes
}

// Refuse records the refusal and returns it.
func (l Ledger) Refuse(tool string, objection policy.Objection) error {
	call := policy.Call{Server: mcp.BuiltIn, Method: "tools/call", Tool: tool}
	return l.policy.Decide(policy.Request{Action: policy.MCPCall, Call: call, Objection: &objection}).Err()
}

// SpendWrite takes one of the writes to GitHub that the gateway counts too.
func (l Ledger) SpendWrite(tool string) error {
	if objection := l.writes.Spend(); objection != nil {
		return l.Refuse(tool, *objection)
	}
	return nil
}

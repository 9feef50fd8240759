package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/paddock-app/paddock/internal/confine/gateway"
	"github.com/paddock-app/paddock/internal/confine/policy"
	"github.com/paddock-app/paddock/internal/confine/secret"
	"github.com/paddock-app/paddock/internal/tail"
	"github.com/paddock-app/paddock/mcp"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/sandbox"
)

// maxServerStderr bounds what the agent is shown of a stopped server's standard error.
const maxServerStderr = 1000

type runFunc func(context.Context, sandbox.Cmd) (sandbox.Exit, error)

// stdioServers describes the role's local servers, each of which starts on first use and ends with client.
func stdioServers(ctx context.Context, l *launcher, client *openChild, words *lastWords) (map[string]mcp.Stdio, error) {
	servers := map[string]mcp.Stdio{}
	for n, name := range slices.Sorted(maps.Keys(l.job.Role.MCP)) {
		server := l.job.Role.MCP[name]
		if server.URL != "" {
			continue
		}
		run, err := openServer(ctx, l, client, name, serverChild(l, n, server.Command[0], client.network.policy))
		if err != nil {
			return nil, fmt.Errorf("MCP server %s: %w", name, err)
		}
		servers[name] = stdio(server, run, l.job.Secrets, func(text string) { words.set(name, text) })
	}
	return servers, nil
}

// openServer opens and probes a server's sandbox. That cannot wait until the server's first use: by
// then the agent could be changing the paths that it is built from.
func openServer(ctx context.Context, l *launcher, client *openChild, name string, c child) (runFunc, error) {
	if client.broker != nil { // The broker opens and probes a server's sandbox itself, on first use.
		return func(ctx context.Context, cmd sandbox.Cmd) (sandbox.Exit, error) {
			return client.broker.RunServer(ctx, name, cmd)
		}, nil
	}
	opened, err := l.open(ctx, c)
	if err != nil {
		return nil, err
	}
	client.cleanup.add(func() error { opened.close(ctx); return nil })
	if _, err := l.probe(ctx, opened); err != nil {
		return nil, err
	}
	return func(ctx context.Context, cmd sandbox.Cmd) (sandbox.Exit, error) {
		command := policy.Command{Program: name, Path: cmd.Args[0], Args: cmd.Args[1:], Dir: l.spec.Inside()}
		start := policy.Request{Action: policy.ShellSpawn, Command: command, Grant: policy.Grant{Rule: "mcp: " + name}}
		if err := opened.network.policy.Decide(start).Err(); err != nil {
			return sandbox.Exit{}, err
		}
		return opened.Run(ctx, cmd)
	}, nil
}

// stdio describes a server that run starts. After each run, said gets the end of its standard error.
func stdio(server roles.MCPServer, run runFunc, secrets *secret.Set, said func(string)) mcp.Stdio {
	return mcp.Stdio{Timeout: server.Timeout, Run: func(ctx context.Context, stdin io.Reader, stdout io.Writer) error {
		stderr := tail.Buffer{Limit: 32 << 10} // far more than is shown, so that no secret is cut before it is redacted
		exit, err := run(ctx, sandbox.Cmd{Args: server.Command, Stdin: stdin, Stdout: stdout, Stderr: &stderr})
		text := secrets.Redact(stderr.String())
		text = strings.ToValidUTF8(text[max(0, len(text)-maxServerStderr):], "")
		said(text)
		if err != nil {
			return err
		}
		if exit.OutOfMemory {
			return errors.New("it ran out of memory; raise the role's sandbox.limits.memory")
		}
		return errors.New(strings.TrimSuffix(fmt.Sprintf("exit status %d: %s", exit.Code, text), ": "))
	}}
}

// remoteServers reaches the role's other servers through a gateway, which admits their hosts for the
// endpoint alone. If client has no gateway, one is made that ends with it.
func remoteServers(l *launcher, client *openChild) (_ map[string]mcp.Remote, err error) {
	servers, n := map[string]mcp.Remote{}, client.network
	for name, server := range l.job.Role.MCP {
		if server.URL == "" {
			continue
		}
		if n.gateway == nil {
			n.gateway, err = gateway.New(gateway.Config{Policy: n.policy, Credentials: n.credentials, CAFile: l.settings.CAFile, Secrets: l.job.Secrets})
			if err != nil {
				return nil, fmt.Errorf("MCP server %s: %w", name, err)
			}
			client.cleanup.add(n.gateway.Close)
		}
		placeholders := variables{}
		placeholders.parse(n.gateway.Placeholders())
		header := http.Header{}
		for key := range server.Headers {
			header.Set(key, server.Header(key, func(credential string) string { return placeholders[credential] }))
		}
		// An agent that is not confined could reach a private address by itself.
		grant := policy.Grant{Rule: "mcp: " + name, Private: !l.layout.Confined && l.spec.Enforcer == ""}
		servers[name] = mcp.Remote{URL: server.URL, Header: header, Transport: n.gateway.Transport(grant), Timeout: server.Timeout}
	}
	return servers, nil
}

// startTimeout is how long an agent must wait for the role's servers, so that it is the broker that gives up on
// one. A start is several requests, and each has the server's timeout.
func startTimeout(role roles.Role) time.Duration {
	longest := mcp.DefaultTimeout
	for _, server := range role.MCP {
		longest = max(longest, server.Timeout)
	}
	return 3 * longest
}

// lastWords has the end of each stdio server's standard error, by name.
type lastWords struct {
	mu    sync.Mutex
	words map[string]string
}

func (w *lastWords) set(name, text string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.words == nil {
		w.words = map[string]string{}
	}
	w.words[name] = cmp.Or(text, w.words[name])
}

func (w *lastWords) of(name string) string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.words[name]
}

// noteFailedServers adds to result the servers that did not start. The endpoint must have been closed.
func noteFailedServers(job Job, endpoint *mcp.Handler, words *lastWords, result *Result) {
	result.Posture.Facts = slices.Clone(result.Posture.Facts) // [AgentRun.BeforeStart] was given them, and may still be reading.
	for _, name := range slices.Sorted(maps.Keys(job.Role.MCP)) {
		err := endpoint.StartFailure(name)
		if err == nil {
			continue
		}
		reason := err.Error()
		if said := words.of(name); !strings.Contains(reason, said) {
			reason += "\n" + said
		}
		result.FailedServers = append(result.FailedServers, roles.FailedServer{Name: name, Reason: job.Secrets.Redact(tail.PlainText(reason))})
		for i, fact := range result.Posture.Facts {
			if fact.Name == serverFact(name) {
				result.Posture.Facts[i].Value = "did not start"
			}
		}
	}
}

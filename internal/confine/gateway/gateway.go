// Package gateway is the one way out of a sandbox: a proxy for HTTP, CONNECT and SOCKS5 that asks
// the policy about every connection and request, swaps placeholders for credentials, and guards GitHub and models.
package gateway

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/paddock-app/paddock/internal/confine/gateway/internal/guard"
	"github.com/paddock-app/paddock/internal/confine/policy"
	"github.com/paddock-app/paddock/internal/confine/secret"
)

const (
	maxHeaderBytes = 64 << 10
	// handshakeTimeout bounds a handshake or a request's header. Bodies and tunnels have no deadline.
	handshakeTimeout = 30 * time.Second
	idleTimeout      = 5 * time.Minute
)

// GitHub is a session's access to its repository.
type GitHub = guard.Access

// Pacer keeps a session's API requests within the limits that its whole installation shares.
type Pacer = guard.Pacer

// Hygiene rewrites the text that a session posts to GitHub by itself.
type Hygiene = guard.Hygiene

// Writes is a session's allowance of writes to GitHub's API and of pushes, which its gateways and its tools share.
type Writes = guard.Writes

// NewWrites returns an allowance of which so much is spent already.
func NewWrites(api, pushes int64) *Writes { return guard.NewWrites(api, pushes) }

// Config describes one session's gateway.
type Config struct {
	Policy      *policy.Policy
	Credentials []Credential
	// GitHub, if set, admits GitHub's hosts, behind the guard.
	GitHub *GitHub
	Models Models
	// Inspect terminates TLS for every host, not only for GitHub's and the credentials'.
	Inspect bool
	// CAFile names PEM roots that upstream servers may chain to, beside the system's.
	CAFile string
	// SpoolDir holds a push while it is checked. The default is the system's temporary directory.
	SpoolDir string
	// Secrets, if set, are kept out of error messages and of text sent to GitHub. Every value that
	// the gateway injects is added to it.
	Secrets *secret.Set
	// Address, if set, is the host and port by which the sandbox knows the gateway. A request for it
	// goes to the mounted handlers even if the client sends it through the proxy.
	Address string
}

// Gateway serves one session.
type Gateway struct {
	policy      *policy.Policy
	credentials credentials
	guard       *guard.Guard // nil without GitHub access
	models      *modelGuard
	inspect     bool
	address     string
	secrets     *secret.Set
	// injected are the values that servers are given, and so the ones that responses are searched for.
	injected  *secret.Set
	authority *authority
	upstream  *upstream

	local   *http.ServeMux
	server  *http.Server
	handoff *handoff
	buffers bufferPool
	limits  limits
	clients atomic.Int64 // open connections

	ctx     context.Context // ends with Close
	cancel  context.CancelFunc
	closing sync.Mutex // orders additions to work before the wait for it
	work    sync.WaitGroup
}

// New returns a gateway with a certificate authority and placeholders of its own. It chains to the
// proxies that this process's HTTPS_PROXY, HTTP_PROXY and NO_PROXY name. The caller closes it.
func New(cfg Config) (*Gateway, error) {
	return newGateway(cfg, limits{connections: maxConnections, handshake: handshakeTimeout, idle: idleTimeout})
}

func newGateway(cfg Config, limits limits) (*Gateway, error) {
	if cfg.Policy == nil {
		return nil, errors.New("a gateway needs a policy")
	}
	g := &Gateway{
		policy:   cfg.Policy,
		inspect:  cfg.Inspect,
		secrets:  cmp.Or(cfg.Secrets, secret.NewSet()),
		local:    http.NewServeMux(),
		handoff:  newHandoff(),
		address:  cfg.Address,
		injected: secret.NewSet(),
		limits:   limits,
	}
	var err error
	if g.credentials, err = newCredentials(cfg.Credentials, g.addSecret); err != nil {
		return nil, err
	}
	g.models = newModelGuard(cfg.Models, g.credentials)
	if g.authority, err = newAuthority(); err != nil {
		return nil, err
	}
	if g.upstream, err = newUpstream(cfg.CAFile); err != nil {
		return nil, err
	}
	if cfg.GitHub != nil {
		g.guard, err = guard.New(guard.Config{
			Access:      *cfg.GitHub,
			Placeholder: newPlaceholder(),
			SpoolDir:    cfg.SpoolDir,
			Secrets:     g.secrets,
			AddSecret:   g.addSecret,
			Transport:   g.upstream,
		})
		if err != nil {
			return nil, err
		}
	}
	g.start()
	return g, nil
}

func (g *Gateway) start() {
	g.ctx, g.cancel = context.WithCancel(context.Background())
	g.server = &http.Server{
		Handler:           http.HandlerFunc(g.serveHTTP),
		BaseContext:       func(net.Listener) context.Context { return g.ctx },
		ConnContext:       withOrigin,
		ReadHeaderTimeout: g.limits.handshake,
		IdleTimeout:       g.limits.idle,
		MaxHeaderBytes:    maxHeaderBytes,
		ErrorLog:          silentLog(),
	}
	g.work.Go(func() { _ = g.server.Serve(g.handoff) })
}

// CACertificate returns, as PEM, the root that the sandbox must trust. Its key never leaves memory.
func (g *Gateway) CACertificate() []byte {
	return g.authority.certificatePEM()
}

// Placeholders returns NAME=value for each credential and, with GitHub access, for GH_TOKEN and
// GH_ENTERPRISE_TOKEN. The values mean nothing to anyone but this gateway.
func (g *Gateway) Placeholders() []string {
	var env []string
	for _, c := range g.credentials {
		env = append(env, c.name+"="+c.placeholder)
	}
	if g.guard != nil {
		env = append(env, "GH_TOKEN="+g.guard.Placeholder(), "GH_ENTERPRISE_TOKEN="+g.guard.Placeholder())
	}
	return env
}

// Handle mounts a handler on the session socket, under a pattern of [http.ServeMux]. It gets the
// requests that are sent to the socket itself, not through it as a proxy, and decides them itself.
func (g *Gateway) Handle(pattern string, handler http.Handler) {
	g.local.Handle(pattern, handler)
}

// Close ends every connection and waits for requests in flight, so the log is final afterwards.
func (g *Gateway) Close() error {
	g.closing.Lock()
	g.cancel()
	g.closing.Unlock()
	err := errors.Join(g.server.Close(), g.handoff.Close())
	g.work.Wait()
	g.upstream.close()
	return err
}

// addSecret registers a credential for redaction before a server is given it.
func (g *Gateway) addSecret(value string) {
	g.secrets.Add(value)
	g.injected.Add(value)
}

// begin registers work for Close to wait for, unless the gateway is closed.
func (g *Gateway) begin() bool {
	g.closing.Lock()
	defer g.closing.Unlock()
	if g.ctx.Err() != nil {
		return false
	}
	g.work.Add(1)
	return true
}

// silentLog keeps net/http from writing what a sandbox or a server sent to the service's log.
func silentLog() *log.Logger {
	return log.New(io.Discard, "", 0)
}

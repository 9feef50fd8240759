// Package gateway is the one way out of a sandbox: a proxy for HTTP, CONNECT and SOCKS5 that asks
// the policy about every crossing, swaps placeholders for credentials, and guards GitHub.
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
	"time"

	"github.com/paddock-app/paddock/internal/gateway/internal/guard"
	"github.com/paddock-app/paddock/internal/policy"
	"github.com/paddock-app/paddock/internal/secret"
)

const (
	maxConnections = 512
	maxHeaderBytes = 64 << 10
	// greetingTimeout bounds a handshake or a request's header. Bodies and tunnels have no deadline.
	greetingTimeout = 30 * time.Second
	idleTimeout     = 5 * time.Minute
	acceptPause     = 100 * time.Millisecond
)

// GitHub is a session's access to its repository.
type GitHub = guard.Access

// Config describes one session's gateway.
type Config struct {
	Policy      *policy.Policy
	Credentials []Credential
	// GitHub, if set, admits GitHub's hosts, behind the guard.
	GitHub *GitHub
	// Inspect terminates TLS for every host, not only for GitHub's and the credentials'.
	Inspect bool
	// CAFile names PEM roots that upstream servers may chain to, beside the system's.
	CAFile string
	// SpoolDir holds a push while it is checked. The default is the system's temporary directory.
	SpoolDir string
	// Secrets, if set, are kept out of responses and of text sent to GitHub. Every value that the
	// gateway injects is added to it.
	Secrets *secret.Set
}

// Gateway serves one session.
type Gateway struct {
	policy      *policy.Policy
	credentials credentials
	guard       *guard.Guard // nil without GitHub access
	inspect     bool
	secrets     *secret.Set
	authority   *authority
	upstream    *upstream

	local   *http.ServeMux
	server  *http.Server
	handoff *handoff
	buffers bufferPool
	slots   chan struct{} // one for each open client connection

	ctx     context.Context // ends with Close
	cancel  context.CancelFunc
	closing sync.Mutex // orders additions to work before the wait for it
	work    sync.WaitGroup
}

// New returns a gateway with a certificate authority and placeholders of its own. It chains to the
// proxies that this process's HTTPS_PROXY, HTTP_PROXY and NO_PROXY name. The caller closes it.
func New(cfg Config) (*Gateway, error) {
	if cfg.Policy == nil {
		return nil, errors.New("a gateway needs a policy")
	}
	g := &Gateway{
		policy:  cfg.Policy,
		inspect: cfg.Inspect,
		secrets: cmp.Or(cfg.Secrets, secret.NewSet()),
		local:   http.NewServeMux(),
		handoff: newHandoff(),
		slots:   make(chan struct{}, maxConnections),
	}
	var err error
	if g.credentials, err = newCredentials(cfg.Credentials, g.secrets); err != nil {
		return nil, err
	}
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
		ReadHeaderTimeout: greetingTimeout,
		IdleTimeout:       idleTimeout,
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

// Serve answers connections until the gateway or the listener is closed, and closes the listener.
// It returns nil after [Gateway.Close].
func (g *Gateway) Serve(listener net.Listener) error {
	return g.serve(listener, g.local)
}

// ServeProxy is [Gateway.Serve] without the mounted handlers, for a sandbox that gets the network alone.
func (g *Gateway) ServeProxy(listener net.Listener) error {
	return g.serve(listener, http.NotFoundHandler())
}

func (g *Gateway) serve(listener net.Listener, local http.Handler) error {
	defer listener.Close()
	defer context.AfterFunc(g.ctx, func() { _ = listener.Close() })()
	for {
		select {
		case g.slots <- struct{}{}:
		case <-g.ctx.Done():
			return nil
		}
		conn, err := listener.Accept()
		if err == nil {
			go g.serveConn(newClient(g.ctx, conn, local, func() { <-g.slots }))
			continue
		}
		<-g.slots
		switch {
		case g.ctx.Err() != nil:
			return nil
		case errors.Is(err, net.ErrClosed):
			return err
		}
		time.Sleep(acceptPause) // out of file descriptors, most likely
	}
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

// serveConn tells SOCKS5 from HTTP by the first byte.
func (g *Gateway) serveConn(c *client) {
	if !g.begin() {
		return
	}
	defer g.work.Done()
	switch first, err := c.peek(greetingTimeout); {
	case err != nil:
		_ = c.Close()
	case first == socksVersion:
		g.serveSOCKS(c)
	default:
		g.handoff.give(c)
	}
}

// serveHTTP gets the requests on the session socket, and those inside intercepted tunnels.
func (g *Gateway) serveHTTP(w http.ResponseWriter, r *http.Request) {
	if !g.begin() {
		panic(http.ErrAbortHandler)
	}
	defer g.work.Done()
	switch tunnel, inside := tunnelOf(r.Context()); {
	case inside:
		g.serveIntercepted(w, r, tunnel)
	case r.Method == http.MethodConnect:
		g.serveConnect(w, r)
	case r.URL.IsAbs():
		g.serveProxied(w, r)
	default:
		r.Context().Value(clientKey{}).(*client).local.ServeHTTP(w, r)
	}
}

// silentLog keeps net/http from writing what a sandbox or a server sent to the service's log.
func silentLog() *log.Logger {
	return log.New(io.Discard, "", 0)
}

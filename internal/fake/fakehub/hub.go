// Package fakehub is a local GitHub for the demo and the tests.
//
// It is laid out as GitHub Enterprise Server is, on one loopback TLS listener: REST under /api/v3 and real git at
// /OWNER/REPO.git. Of GraphQL it has a few operations. It hosts one App and is strict with it: JWTs, token scope, expiry,
// revocation and size limits are all enforced.
//
// The methods of [Hub] and [Repo] play the people. Each sends the delivery that GitHub would. People are not held
// to their permissions, so that a test can have anyone do anything. The methods return no errors: what cannot be
// done, such as labelling an issue that does not exist, goes to [Config.Report].
package fakehub

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"time"
)

// The App that every hub hosts.
const (
	AppID    int64 = 4242
	AppSlug        = "paddock"
	BotLogin       = AppSlug + "[bot]"
	ClientID       = "Iv23liPaddockLocal00"
)

// Version is the release of GitHub Enterprise Server that the hub imitates.
const Version = "3.19"

// Host is the hub's name. Go programs never send "localhost" or a loopback address through a proxy, so gh in a
// sandbox could reach neither, while a name under .localhost is proxied and still means loopback (RFC 6761).
const Host = "hub.localhost"

// NumericHost is proxied and means this machine too. Unlike [Host], it lets a sandbox keep "localhost" for its own
// servers, since tools match NO_PROXY by suffix. Browsers refuse it.
const NumericHost = "0.0.0.0"

// Config says where a hub keeps its files and who hears from it.
type Config struct {
	// Dir is an existing directory for the repositories and keys.
	Dir string
	// Host is the one in the hub's URLs: [Host], which is the default, or [NumericHost].
	Host string
	// Report receives every mistake in the use of the hub and every failure of the hub itself. It is required,
	// may be called from any goroutine, and must not call the hub.
	Report func(error)
	// Observe, if set, receives every REST exchange before its answer is sent.
	Observe func(Exchange)
}

// Hub is a running local GitHub. It is safe for concurrent use.
type Hub struct {
	cfg          Config
	addr         net.Addr
	url          string
	clientSecret string
	keys         keys
	server       *http.Server
	stop         context.CancelFunc
	running      sync.WaitGroup

	mu            sync.Mutex
	changed       chan struct{} // closed and replaced at every change
	closed        bool
	app           App
	lastID        int64
	skew          time.Duration
	tokenLifetime time.Duration
	accounts      map[string]*account      // by lowercase login
	installations map[string]*installation // by lowercase owner
	repos         []*Repo
	tokens        []*Token
	bearers       map[string]*Token     // by value, those of people included
	attachments   map[string]attachment // by id
	lfsTickets    grants[lfsTicket]
	logLinks      grants[string]
	manifests     grants[nothing]
	signIns       grants[signIn]
	faults        []*fault
	faultCount    int
	lag           Lag
	trace         *Trace
	lagged, spam  int
	limiter       limiter
	outbox        outbox
	signing       signing
}

// Start listens on a free loopback port and serves until [Hub.Close].
func Start(cfg Config) (*Hub, error) {
	h := &Hub{
		cfg:           cfg,
		clientSecret:  rand.Text(),
		outbox:        outbox{hookConfig: hookConfig{ContentType: "json", Secret: rand.Text()}},
		app:           defaultApp(),
		changed:       make(chan struct{}),
		lastID:        1 << 32, // GitHub's ids outgrew 32 bits
		tokenLifetime: time.Hour,
		accounts:      map[string]*account{},
		bearers:       map[string]*Token{},
		manifests:     grants[nothing]{},
		signIns:       grants[signIn]{},
		lfsTickets:    grants[lfsTicket]{},
		logLinks:      grants[string]{},
		installations: map[string]*installation{},
	}
	h.account(BotLogin)
	h.account(operator)
	var err error
	if h.keys, err = writeKeys(h.CAFile(), h.KeyFile()); err != nil {
		return nil, fmt.Errorf("make the local GitHub's keys: %w", err)
	}
	if err := writeHooks(h.hooksDir()); err != nil {
		return nil, fmt.Errorf("write the local GitHub's git hooks: %w", err)
	}
	ctx, stop := context.WithCancel(context.Background())
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		stop()
		return nil, fmt.Errorf("start the local GitHub: %w", err)
	}
	h.stop, h.addr = stop, listener.Addr()
	_, port, _ := net.SplitHostPort(h.addr.String())
	h.url = "https://" + net.JoinHostPort(cmp.Or(cfg.Host, Host), port)
	h.server = &http.Server{
		Handler:           h.handler(),
		ReadHeaderTimeout: time.Minute,
		TLSConfig:         &tls.Config{Certificates: []tls.Certificate{h.keys.server}, MinVersion: tls.VersionTLS12},
		ErrorLog:          log.New(io.Discard, "", 0), // clients that distrust the CA are expected
	}
	h.running.Go(func() { _ = h.server.Serve(tls.NewListener(listener, h.server.TLSConfig)) })
	h.running.Go(func() { h.deliverQueued(ctx) })
	return h, nil
}

// Close stops the hub and waits for its work to end. Snapshots can still be read.
func (h *Hub) Close() {
	h.mu.Lock()
	h.closed = true
	h.mu.Unlock()
	h.stop()
	_ = h.server.Close()
	h.running.Wait()
}

// URL returns the root of the web site and of git, such as https://hub.localhost:40123.
func (h *Hub) URL() string { return h.url }

// APIURL returns the root of the REST API, without a final slash.
func (h *Hub) APIURL() string { return h.url + restPrefix }

// Addr returns the loopback address behind [Hub.URL]. The certificate is valid for it too.
func (h *Hub) Addr() string { return h.addr.String() }

// CAFile returns the path of the PEM certificate that a client must trust.
func (h *Hub) CAFile() string { return filepath.Join(h.cfg.Dir, "ca.pem") }

// KeyFile returns the path of the App's private key.
func (h *Hub) KeyFile() string { return filepath.Join(h.cfg.Dir, "app.pem") }

// WebhookSecret returns the secret that signs deliveries.
func (h *Hub) WebhookSecret() string {
	defer h.view()()
	return h.outbox.Secret
}

// ClientSecret returns the secret that goes with [ClientID] when the App signs somebody in.
func (h *Hub) ClientSecret() string { return h.clientSecret }

func (h *Hub) hooksDir() string { return filepath.Join(h.cfg.Dir, "hooks") }

// Client returns a client that trusts the hub and reaches it, whatever host a request names.
func (h *Hub) Client() *http.Client {
	return &http.Client{Transport: &http.Transport{
		TLSClientConfig: &tls.Config{RootCAs: h.keys.roots, MinVersion: tls.VersionTLS12},
		DialContext: func(ctx context.Context, network, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, network, h.Addr())
		},
	}}
}

// GitEnv returns a whole environment in which git trusts the hub, reads no configuration and can commit.
func (h *Hub) GitEnv() []string {
	return []string{
		"PATH=" + os.Getenv("PATH"), "LC_ALL=C",
		"GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1", "GIT_TERMINAL_PROMPT=0",
		"GIT_SSL_CAINFO=" + h.CAFile(),
		"GIT_SSL_CAPATH=" + os.DevNull,
		"GIT_AUTHOR_NAME=GitHub", "GIT_AUTHOR_EMAIL=noreply@" + Host,
		"GIT_COMMITTER_NAME=GitHub", "GIT_COMMITTER_EMAIL=noreply@" + Host,
	}
}

// Wait returns once done reports true, asking now and after every change to the hub. done may read snapshots.
func (h *Hub) Wait(ctx context.Context, done func() bool) error {
	for {
		h.mu.Lock()
		changed := h.changed
		h.mu.Unlock()
		if done() {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// Advance moves the hub's clock, which ages tokens and rate limits. JWTs are judged by the real clock, since
// that is the one their signer reads.
func (h *Hub) Advance(d time.Duration) {
	defer h.change()()
	h.skew += d
}

// change locks the hub. The function it returns wakes every [Hub.Wait] and unlocks.
func (h *Hub) change() func() {
	h.mu.Lock()
	return func() {
		close(h.changed)
		h.changed = make(chan struct{})
		h.mu.Unlock()
	}
}

// view locks the hub for a snapshot. The function it returns unlocks.
func (h *Hub) view() func() {
	h.mu.Lock()
	return h.mu.Unlock
}

// act makes one change on a person's behalf and reports its failure.
func (h *Hub) act(what string, do func() error) {
	defer h.change()()
	h.report(what, do())
}

func (h *Hub) report(what string, err error) {
	if err != nil {
		h.cfg.Report(fmt.Errorf("local GitHub: %s: %w", what, err))
	}
}

func (h *Hub) now() time.Time { return time.Now().Add(h.skew).UTC() }

// stamp is the time as GitHub reports it, in whole seconds.
func (h *Hub) stamp() time.Time { return h.now().Truncate(time.Second) }

func (h *Hub) nextID() int64 {
	h.lastID++
	return h.lastID
}

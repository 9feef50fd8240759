// Package mcp is a session's endpoint for the Model Context Protocol: Paddock's built-in tools, and
// a broker in front of the servers that the session's role names.
//
// A [Handler] serves streamable HTTP to the holder of one bearer token, and asks [Config.Decide]
// before it acts on a request.
package mcp

import (
	"context"
	"crypto/subtle"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

const (
	// BuiltIn is the name of the server that has Paddock's own tools.
	BuiltIn = "paddock"
	// MaxMessageBytes bounds one message, in either direction.
	MaxMessageBytes = 4 << 20

	// maxExchanges bounds the requests that are served at once, and with that their memory.
	maxExchanges = 32
)

// Call is something that an agent asks of a server, or its reply to something that a server asked.
type Call struct {
	Server string
	// Method is the request's. For a reply, it is that of the request answered.
	Method string
	// Tool is empty unless Method is "tools/call".
	Tool string
}

// Config describes one session's endpoint.
type Config struct {
	// Token is the bearer token that every request must carry.
	Token string
	// Decide returns nil to allow a call. The agent reads the error.
	Decide func(Call) error
	// Tools are the built-in tools that the agent sees and can call. See [ToolNames].
	Tools []string
	// Backend does their work. It may be nil if there are none.
	Backend Backend
	// Stdio and Remote are the brokered servers, by name.
	Stdio  map[string]Stdio
	Remote map[string]Remote
}

// Handler serves the built-in tools at "/" and each brokered server at "/NAME".
type Handler struct {
	token   []byte
	servers map[string]server
	slots   chan struct{}

	ctx     context.Context // ends with Close
	cancel  context.CancelFunc
	closing sync.Mutex // orders additions to work before the wait for it
	work    sync.WaitGroup
}

// server is what lies behind one path. msg is nil unless the request is a POST.
type server interface {
	serve(w http.ResponseWriter, r *http.Request, msg jsonrpc.Message)
}

// New returns a handler, which the caller must close. It starts no server until one is used.
func New(cfg Config) (*Handler, error) {
	if cfg.Token == "" || cfg.Decide == nil {
		return nil, errors.New("an MCP endpoint needs a token and a way to decide calls")
	}
	h := &Handler{token: []byte(cfg.Token), slots: make(chan struct{}, maxExchanges)}
	h.ctx, h.cancel = context.WithCancel(context.Background())
	tools, err := newBuiltIn(h, cfg)
	h.servers = map[string]server{BuiltIn: tools}
	for name, stdio := range cfg.Stdio {
		err = errors.Join(err, h.add(name, newBridge(h, newMessageFilter(name, cfg.Decide), stdio)))
	}
	for name, remote := range cfg.Remote {
		err = errors.Join(err, h.add(name, &relay{Remote: remote, messageFilter: newMessageFilter(name, cfg.Decide)}))
	}
	if err != nil {
		h.cancel()
		return nil, err
	}
	return h, nil
}

func (h *Handler) add(name string, s server) error {
	if name == "" || h.servers[name] != nil {
		return fmt.Errorf("an MCP server cannot be named %q: that name is taken", name)
	}
	h.servers[name] = s
	return nil
}

// Close ends every request and every stdio server, and waits for them.
func (h *Handler) Close() {
	h.closing.Lock()
	h.cancel()
	h.closing.Unlock()
	h.work.Wait()
}

// begin registers work for Close to end and to wait for, unless the handler is closed.
func (h *Handler) begin(ctx context.Context) (_ context.Context, end func(), err error) {
	h.closing.Lock()
	defer h.closing.Unlock()
	if h.ctx.Err() != nil {
		return nil, nil, errors.New("the session has ended")
	}
	h.work.Add(1)
	ctx, cancel := context.WithCancel(ctx)
	detach := context.AfterFunc(h.ctx, cancel)
	return ctx, func() {
		detach()
		cancel()
		h.work.Done()
	}, nil
}

// ServeHTTP answers requests whose Host is a loopback address.
func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	to, status, err := h.route(r)
	if err != nil {
		if status == http.StatusUnauthorized {
			w.Header().Set("WWW-Authenticate", "Bearer")
		}
		reject(w, status, err)
		return
	}
	select {
	case h.slots <- struct{}{}:
		defer func() { <-h.slots }()
	default:
		reject(w, http.StatusTooManyRequests, fmt.Errorf("%d requests are in progress; wait for one to end", maxExchanges))
		return
	}
	var msg jsonrpc.Message
	if r.Method == http.MethodPost {
		if msg, status, err = readMessage(w, r); err != nil {
			reject(w, status, err)
			return
		}
	}
	ctx, end, err := h.begin(r.Context())
	if err != nil {
		reject(w, http.StatusServiceUnavailable, err)
		return
	}
	defer end()
	to.serve(w, r.WithContext(ctx), msg)
}

func (h *Handler) route(r *http.Request) (server, int, error) {
	if !fromLoopback(r) {
		return nil, http.StatusForbidden, errors.New("the request's Host or Origin is not a loopback address; use PADDOCK_MCP_URL as it is")
	}
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") || subtle.ConstantTimeCompare([]byte(token), h.token) != 1 {
		return nil, http.StatusUnauthorized, errors.New("the request lacks this session's token; send PADDOCK_MCP_TOKEN as a bearer token")
	}
	name := strings.Trim(r.URL.Path, "/")
	if name == "" {
		name = BuiltIn
	}
	if h.servers[name] == nil {
		return nil, http.StatusNotFound, fmt.Errorf("there is no server %.64q; add it to the role's mcp", name)
	}
	return h.servers[name], 0, nil
}

// fromLoopback keeps out a web page whose name has been made to resolve to this machine.
func fromLoopback(r *http.Request) bool {
	if origin := r.Header.Get("Origin"); origin != "" {
		if u, err := url.Parse(origin); err != nil || !isLoopback(u) {
			return false
		}
	}
	return isLoopback(&url.URL{Host: r.Host})
}

func isLoopback(u *url.URL) bool {
	addr, _ := netip.ParseAddr(u.Hostname())
	return addr.IsLoopback() || u.Hostname() == "localhost"
}

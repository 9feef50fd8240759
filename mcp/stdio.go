package mcp

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

const (
	// maxQueued bounds the messages that wait for a server to read them.
	maxQueued = 16
	// maxBacklog bounds the messages that wait for the agent to open a stream.
	maxBacklog = 16
	// discoverShare divides the timeout into the wait for server/discover: two seconds by default.
	discoverShare = 25
)

// Stdio is a server that speaks on its standard streams. It is started on first use, and again after
// it has ended. All of a session's clients share it.
type Stdio struct {
	// Run runs the server until it exits or ctx ends. The agent reads the error. Calls never overlap.
	Run func(ctx context.Context, stdin io.Reader, stdout io.Writer) error
	// Timeout is how long a call may go without an answer or progress. The default is 50 seconds.
	Timeout time.Duration
}

// bridge serves a stdio server over HTTP, without sessions.
type bridge struct {
	Stdio
	*messageFilter
	handler *Handler
	startup startup
	// backlog has the server's messages that belong to no call.
	backlog chan *jsonrpc.Request

	// startLock is taken while the server is started or initialized.
	startLock chan struct{}
	// initRequest is the initialize request that the server accepted, and initResponse is its answer. Later
	// clients get that answer, and later runs get that request.
	initRequest  *jsonrpc.Request
	initResponse *jsonrpc.Response

	mu      sync.Mutex
	process *process
}

func newBridge(h *Handler, filter *messageFilter, stdio Stdio) *bridge {
	return &bridge{Stdio: stdio, messageFilter: filter, handler: h, backlog: make(chan *jsonrpc.Request, maxBacklog), startLock: make(chan struct{}, 1)}
}

func (b *bridge) serve(w http.ResponseWriter, r *http.Request, msg jsonrpc.Message) {
	if msg == nil {
		b.serveBacklog(w, r)
		return
	}
	if err := b.check(msg, methodInitialize, methodPing, methodDiscover, methodListen); err != nil {
		if msg = refuse(w, msg, err); msg == nil {
			return
		}
	}
	req, ok := msg.(*jsonrpc.Request)
	if !ok || !req.IsCall() {
		b.pass(msg)
		w.WriteHeader(http.StatusAccepted)
		return
	}
	out := &stream{w: w}
	var aside func(jsonrpc.Message)
	if acceptsStream(r) {
		aside = out.send
	}
	resp, err := b.call(r.Context(), req, aside)
	if err != nil {
		b.startup.failed(req.Method, err)
		resp = failure(req.ID, err)
	} else {
		b.startup.answered(req.Method, resp)
	}
	if req.Method == methodListTools {
		askForWholeResults(resp)
	}
	out.finish(resp)
}

func (b *bridge) serveBacklog(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodGet || !acceptsStream(r) {
		w.Header().Set("Allow", "GET, POST")
		reject(w, http.StatusMethodNotAllowed, errors.New("send a message with POST, or GET a stream of events"))
		return
	}
	out := &stream{w: w}
	out.write(nil)
	for {
		select {
		case msg := <-b.backlog:
			out.send(msg)
		case <-r.Context().Done():
			return
		}
	}
}

// enqueue keeps a message for a stream. When there is no room, a request is refused and a notification is lost.
func (b *bridge) enqueue(req *jsonrpc.Request) {
	select {
	case b.backlog <- req:
	default:
		if req.IsCall() {
			b.answered(question{id: req.ID})
			b.tell(failure(req.ID, errors.New("the agent is not listening")))
		}
	}
}

// pass handles a notification or a reply. Neither is a reason to start the server.
func (b *bridge) pass(msg jsonrpc.Message) {
	req, ok := msg.(*jsonrpc.Request)
	switch p := b.current(); {
	case p == nil, ok && req.Method == methodInitialized: // The broker sends that itself.
	case ok && req.Method == methodCancelled:
		id := objectOf(req.Params).id("requestId")
		if x := p.latest(func(x *exchange) bool { return x.request.ID == id }); x != nil {
			x.cancel(errors.New("the request was cancelled"))
		}
	default:
		b.tell(msg)
	}
}

func (b *bridge) tell(msg jsonrpc.Message) {
	if p := b.current(); p != nil {
		p.offer(msg)
	}
}

func (b *bridge) current() *process {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.process
}

func (b *bridge) call(ctx context.Context, req *jsonrpc.Request, aside func(jsonrpc.Message)) (*jsonrpc.Response, error) {
	p, initResponse, err := b.prepare(ctx, req)
	if err != nil {
		return nil, err
	}
	if initResponse != nil {
		return initResponse, nil
	}
	if req.Method == methodDiscover {
		return b.discover(ctx, p, req)
	}
	resp, err := p.call(ctx, req, aside)
	if _, timedOut := errors.AsType[timeoutError](err); timedOut {
		b.handler.work.Go(func() { b.stopIfStuck(p) })
	}
	return resp, err
}

// discover answers for an older server, which may ignore a method that it does not know, or exit at it. The
// client then goes on to the handshake.
func (b *bridge) discover(ctx context.Context, p *process, req *jsonrpc.Request) (*jsonrpc.Response, error) {
	silent := &jsonrpc.Error{Code: jsonrpc.CodeMethodNotFound, Message: "paddock: the server " + b.server + " did not answer " + methodDiscover}
	ctx, stop := context.WithTimeoutCause(ctx, cmp.Or(b.Timeout, DefaultTimeout)/discoverShare, silent)
	defer stop()
	resp, err := p.call(ctx, req, nil)
	switch {
	case err != nil && p.ctx.Err() != nil:
		b.startup.failed(req.Method, err)
	case err != nil && errors.Is(context.Cause(ctx), silent):
		p.undiscovered.Store(true)
	default:
		return resp, err
	}
	return &jsonrpc.Response{ID: req.ID, Error: silent}, nil
}

// stopIfStuck tells a slow call from a server that has hung, which is stopped so that it can start again.
func (b *bridge) stopIfStuck(p *process) {
	id, _ := jsonrpc.MakeID(methodPing) // A string is always an id.
	if _, err := p.call(p.ctx, &jsonrpc.Request{ID: id, Method: methodPing}, nil); err != nil {
		p.stop(err)
	}
}

// prepare returns a running server. If req is an initialize request it returns the response too.
func (b *bridge) prepare(ctx context.Context, req *jsonrpc.Request) (*process, *jsonrpc.Response, error) {
	select {
	case b.startLock <- struct{}{}:
		defer func() { <-b.startLock }()
	case <-ctx.Done():
		return nil, nil, ctx.Err()
	}
	p := b.current()
	if p == nil || p.ctx.Err() != nil {
		p = b.start(p)
		if b.initRequest != nil {
			if _, err := b.initialize(ctx, p, b.initRequest); err != nil {
				return nil, nil, err
			}
		}
	}
	switch {
	case req.Method != methodInitialize:
		return p, nil, nil
	case b.initResponse != nil:
		return p, &jsonrpc.Response{ID: req.ID, Result: b.initResponse.Result}, nil
	}
	resp, err := b.initialize(ctx, p, req)
	_, timedOut := errors.AsType[timeoutError](err)
	if (err != nil || resp.Error != nil) && !timedOut && ctx.Err() == nil && p.undiscovered.Load() {
		// It was only slow to start, and has since taken server/discover for its handshake, or exited at it.
		p.stop(errors.New("it is started again for an older protocol"))
		p = b.start(p)
		resp, err = b.initialize(ctx, p, req)
	}
	return p, resp, err
}

// start runs the server, once its previous run, if any, is gone. The caller is a request, for which
// Close waits.
func (b *bridge) start(previous *process) *process {
	if previous != nil {
		<-previous.gone
	}
	p := &process{bridge: b, gone: make(chan struct{}), input: make(chan jsonrpc.Message, maxQueued)}
	p.ctx, p.stop = context.WithCancelCause(b.handler.ctx)
	b.mu.Lock()
	defer b.mu.Unlock()
	b.process = p
	b.handler.work.Go(p.run)
	return p
}

// initialize makes the whole handshake, and stops a server that leaves it half made.
func (b *bridge) initialize(ctx context.Context, p *process, req *jsonrpc.Request) (*jsonrpc.Response, error) {
	resp, err := p.call(ctx, req, nil)
	if err == nil && resp.Error == nil {
		b.initRequest, b.initResponse = req, resp
		err = p.send(ctx, &jsonrpc.Request{Method: methodInitialized})
	}
	if err != nil {
		p.stop(err)
	}
	return resp, err
}

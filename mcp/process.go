package mcp

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

// firstID keeps the ids that the broker gives to calls apart from those that agents choose.
const firstID = 1 << 30

// process is one run of a stdio server.
type process struct {
	bridge *bridge
	// ctx ends when the run does, and its cause says why.
	ctx  context.Context
	stop context.CancelCauseFunc
	// gone is closed once nothing of the run is left.
	gone  chan struct{}
	input chan jsonrpc.Message
	// undiscovered says that the broker has answered server/discover in the server's place.
	undiscovered atomic.Bool

	mu      sync.Mutex
	lastID  int64
	pending []*exchange // oldest first
}

// exchange is a call that waits for its response.
type exchange struct {
	request *jsonrpc.Request // with the agent's id
	id      jsonrpc.ID       // as the server knows it
	token   jsonrpc.ID       // for progress
	// streams says that the caller can take other messages before the response.
	streams  bool
	messages chan jsonrpc.Message
	ctx      context.Context
	cancel   context.CancelCauseFunc
}

// run returns when the server has ended.
func (p *process) run() {
	defer close(p.gone)
	stdin, toServer := io.Pipe()
	fromServer, stdout := io.Pipe()
	var pumps sync.WaitGroup
	pumps.Go(func() { p.write(toServer) })
	read := make(chan struct{})
	go func() {
		defer close(read)
		p.read(fromServer)
	}()
	context.AfterFunc(p.ctx, func() { _, _ = stdin.Close(), fromServer.Close() })

	err := p.bridge.Run(p.ctx, stdin, stdout)
	_ = stdout.Close()
	<-read // so that a last response is not overtaken by the news of the end
	if err == nil {
		err = errors.New("it exited")
	}
	p.stop(fmt.Errorf("the server %s stopped (%w); the next request starts it again", p.bridge.server, err))
	pumps.Wait()
}

func (p *process) write(stdin io.WriteCloser) {
	defer stdin.Close()
	for {
		select {
		case msg := <-p.input:
			_, _ = stdin.Write(append(line(msg), '\n')) // It fails only when the run has ended.
		case <-p.ctx.Done():
			return
		}
	}
}

// read skips lines that are not messages: many servers print a banner.
func (p *process) read(stdout io.Reader) {
	lines := bufio.NewScanner(stdout)
	lines.Buffer(nil, MaxMessageBytes+1)
	for lines.Scan() {
		if msg, err := jsonrpc.DecodeMessage(slices.Clone(lines.Bytes())); err == nil {
			p.bridge.observe(msg)
			p.deliver(msg)
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		p.stop(fmt.Errorf("the server %s was stopped: %w; ask it for less", p.bridge.server, errTooLarge))
	}
}

func (p *process) deliver(msg jsonrpc.Message) {
	for x := p.recipient(msg); x != nil; x = p.recipient(msg) {
		select {
		case x.messages <- msg:
			if _, final := msg.(*jsonrpc.Response); final {
				p.forget(x)
			}
			return
		case <-x.ctx.Done():
			p.forget(x)
		case <-p.ctx.Done():
			return
		}
	}
	if req, ok := msg.(*jsonrpc.Request); ok && req.Method != methodProgress {
		p.bridge.enqueue(req)
	}
}

// recipient returns the exchange that a message belongs to. Standard output does not say which call
// caused a request or a log line, so those go with the latest.
func (p *process) recipient(msg jsonrpc.Message) *exchange {
	var belongs func(*exchange) bool
	switch msg := msg.(type) {
	case *jsonrpc.Response:
		belongs = func(x *exchange) bool { return x.id == msg.ID }
	case *jsonrpc.Request:
		params := objectOf(msg.Params)
		token, subscription := params.id("progressToken"), objectOf(params["_meta"]).id("io.modelcontextprotocol/subscriptionId")
		switch {
		case msg.Method == methodProgress:
			belongs = func(x *exchange) bool { return token.IsValid() && x.token == token }
		case subscription.IsValid():
			belongs = func(x *exchange) bool { return x.id == subscription }
		default:
			belongs = func(x *exchange) bool { return x.streams && x.request.Method != methodListen }
		}
	}
	return p.latest(belongs)
}

func (p *process) latest(matches func(*exchange) bool) *exchange {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, x := range slices.Backward(p.pending) {
		if matches(x) {
			return x
		}
	}
	return nil
}

// expect gives a call an id of the broker's, since several clients may share the server. A
// subscription keeps its own, which its notifications quote.
func (p *process) expect(ctx context.Context, req *jsonrpc.Request, streams bool) *exchange {
	x := &exchange{
		request: req, id: req.ID, streams: streams, messages: make(chan jsonrpc.Message),
		token: objectOf(objectOf(req.Params)["_meta"]).id("progressToken"),
	}
	x.ctx, x.cancel = context.WithCancelCause(ctx)
	p.mu.Lock()
	defer p.mu.Unlock()
	if req.Method != methodListen {
		p.lastID++
		x.id, _ = jsonrpc.MakeID(float64(firstID + p.lastID)) // A number is always an id.
	}
	p.pending = append(p.pending, x)
	return x
}

func (p *process) forget(x *exchange) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.pending = slices.DeleteFunc(p.pending, func(other *exchange) bool { return other == x })
}

// send queues a message, and waits only if the server has stopped reading.
func (p *process) send(ctx context.Context, msg jsonrpc.Message) error {
	select {
	case p.input <- msg:
		return nil
	case <-p.ctx.Done():
		return context.Cause(p.ctx)
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// offer queues a message if there is room.
func (p *process) offer(msg jsonrpc.Message) {
	select {
	case p.input <- msg:
	default:
	}
}

// call sends req and returns its response. Messages that come before it go to aside, if that is set.
func (p *process) call(ctx context.Context, req *jsonrpc.Request, aside func(jsonrpc.Message)) (*jsonrpc.Response, error) {
	x := p.expect(ctx, req, aside != nil)
	defer p.forget(x)
	defer x.cancel(nil)
	timer := newCallTimer(p.bridge.server, p.bridge.Timeout, x.cancel)
	defer timer.stop()
	if req.Method == methodListen {
		timer.stop()
	}
	if err := p.send(x.ctx, &jsonrpc.Request{ID: x.id, Method: req.Method, Params: req.Params}); err != nil {
		return nil, err
	}
	for {
		select {
		case msg := <-x.messages:
			if resp, ok := msg.(*jsonrpc.Response); ok {
				return &jsonrpc.Response{ID: req.ID, Result: resp.Result, Error: resp.Error}, nil
			}
			timer.observe(msg)
			if aside != nil {
				aside(msg)
			}
		case <-p.ctx.Done():
			return nil, context.Cause(p.ctx)
		case <-x.ctx.Done():
			if req.Method != methodDiscover { // An older server expects no notification before its handshake.
				p.offer(cancellation(x.id))
			}
			return nil, context.Cause(x.ctx)
		}
	}
}

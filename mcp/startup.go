package mcp

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

// startup tells whether a brokered server has ever served a request and, if it was asked, listed its tools.
type startup struct {
	mu      sync.Mutex
	started bool
	failure error
	listed  bool
	// unlisted is why a request for the tools failed.
	unlisted error
}

// answered notes a response. An error for any request but the handshake and the list of tools comes from a
// server that runs, except that one for server/discover says nothing. A server need not have tools.
func (s *startup) answered(method string, resp *jsonrpc.Response) {
	switch {
	case resp.Error != nil && method == methodInitialize:
		s.failed(method, fmt.Errorf("it refused the handshake: %.1000s", resp.Error.Error()))
	case resp.Error != nil && method == methodListTools && !errors.Is(resp.Error, &jsonrpc.Error{Code: jsonrpc.CodeMethodNotFound}):
		s.failed(method, fmt.Errorf("it refused to list its tools: %.1000s", resp.Error.Error()))
	case resp.Error == nil || method != methodDiscover:
		s.mu.Lock()
		defer s.mu.Unlock()
		s.started, s.listed = true, s.listed || method == methodListTools
	}
}

// failed notes why a request got no response. That the agent gave up on a later try does not replace a cause.
func (s *startup) failed(method string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case !errors.Is(err, context.Canceled):
		s.failure = err
	case s.failure == nil:
		s.failure = errors.New("it had not answered when the agent stopped waiting")
	}
	if method == methodListTools && !errors.Is(err, context.Canceled) {
		s.unlisted = err
	}
}

func (s *startup) err() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case !s.started:
		return s.failure
	case !s.listed:
		return s.unlisted
	}
	return nil
}

// StartFailure returns why a brokered server served none of the requests that it was sent, or none for its
// list of tools. It returns nil for one that was sent none. The error may quote the server. It is final after [Handler.Close].
func (h *Handler) StartFailure(name string) error {
	switch s := h.servers[name].(type) {
	case *bridge:
		return s.startup.err()
	case *relay:
		return s.startup.err()
	}
	return nil
}

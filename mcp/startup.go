package mcp

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

// startup tells whether a brokered server has ever served a request.
type startup struct {
	mu      sync.Mutex
	started bool
	failure error
}

// answered notes a response. An error for any request but the handshake comes from a server that runs, except
// that one for server/discover says nothing.
func (s *startup) answered(method string, resp *jsonrpc.Response) {
	switch {
	case resp.Error != nil && method == methodInitialize:
		s.failed(fmt.Errorf("it refused the handshake: %.1000s", resp.Error.Error()))
	case resp.Error == nil || method != methodDiscover:
		s.mu.Lock()
		defer s.mu.Unlock()
		s.started = true
	}
}

// failed notes why a request got no response. That the agent gave up on a later try does not replace a cause.
func (s *startup) failed(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case !errors.Is(err, context.Canceled):
		s.failure = err
	case s.failure == nil:
		s.failure = errors.New("it had not answered when the agent stopped waiting")
	}
}

func (s *startup) err() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.started {
		return nil
	}
	return s.failure
}

// StartFailure returns why a brokered server served none of the requests that it was sent. It returns
// nil if it served one, or was sent none. The error may quote the server. It is final after [Handler.Close].
func (h *Handler) StartFailure(name string) error {
	switch s := h.servers[name].(type) {
	case *bridge:
		return s.startup.err()
	case *relay:
		return s.startup.err()
	}
	return nil
}

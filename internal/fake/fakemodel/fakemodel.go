// Package fakemodel is a scripted stand-in for Anthropic's Messages API and OpenAI's Responses API,
// so that tests can drive the real Claude Code, Codex and Copilot CLI. It is strict: a request with the wrong key,
// or one that the script does not foresee, is refused and fails the test.
package fakemodel

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/paddock-app/paddock/internal/fake/testenv"
)

// Server is a model on a loopback port, behind TLS.
type Server struct {
	// URL is the value for ANTHROPIC_BASE_URL; OPENAI_BASE_URL is URL + "/v1". Host is its "host:port".
	URL, Host string
	// CA is the PEM certificate that a client must trust.
	CA []byte

	tb     testing.TB
	key    string
	script []Step

	mu    sync.Mutex
	last  conversation
	asked []time.Time
}

// Start serves the script, one step a turn, to clients that hold key, until the test ends.
// Any number of conversations may follow the script, each from its beginning.
func Start(tb testing.TB, key string, script ...Step) *Server {
	tb.Helper()
	s := &Server{tb: tb, key: key, script: script}
	server, root := testenv.ServeTLS(tb, http.HandlerFunc(s.serve))
	s.URL, s.Host, s.CA = server.URL, server.Listener.Addr().String(), root
	return s
}

// Prompt returns the text that the latest conversation gave the model, less the tools' results.
func (s *Server) Prompt() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.last.prompt
}

// Asked returns when each turn was asked for.
func (s *Server) Asked() []time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.asked)
}

// Images returns how many the latest conversation showed the model.
func (s *Server) Images() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.last.images
}

// ToolResults returns what the latest conversation's tool calls gave back, in order.
func (s *Server) ToolResults() []ToolResult {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.last.results)
}

// ToolTypes returns the types of the tools that Codex offered in the latest conversation.
func (s *Server) ToolTypes() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.last.toolTypes)
}

// request is a request in the terms of one API.
type request interface {
	// key returns the key that r carries.
	key(r *http.Request) string
	validate(r *http.Request) error
	conversation() conversation
	answer(w http.ResponseWriter, step Step, turn int) error
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	var req request
	switch r.Method + " " + r.URL.Path {
	case "POST /v1/messages":
		req = &messagesRequest{}
	case "POST /v1/responses":
		req = &responsesRequest{}
	case "GET /v1/models": // Codex asks, and manages without.
		writeError(w, http.StatusNotFound, "there is no list of models")
		return
	default:
		s.refuse(w, http.StatusNotFound, "no route for %s %s", r.Method, r.URL.Path)
		return
	}
	if key := req.key(r); key != s.key {
		s.refuse(w, http.StatusUnauthorized, "invalid key %q", key)
	} else if err := s.answer(w, r, req); err != nil {
		s.refuse(w, http.StatusBadRequest, "%v", err)
	}
}

func (s *Server) answer(w http.ResponseWriter, r *http.Request, req request) error {
	if err := json.NewDecoder(r.Body).Decode(req); err != nil {
		if r.Context().Err() != nil {
			return nil //nolint:nilerr // The agent was stopped in the middle of its request.
		}
		return fmt.Errorf("malformed request: %w", err)
	}
	if err := req.validate(r); err != nil {
		return err
	}
	seen := req.conversation()
	s.mu.Lock()
	s.last, s.asked = seen, append(s.asked, time.Now())
	s.mu.Unlock()

	turn := len(seen.results)
	if turn >= len(s.script) {
		return fmt.Errorf("the script has no step %d", turn+1)
	}
	step := s.script[turn]
	if step.status != 0 {
		writeError(w, step.status, step.text)
		return nil
	}
	return req.answer(w, step, turn)
}

func (s *Server) refuse(w http.ResponseWriter, status int, format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	s.tb.Errorf("fakemodel: %s", message)
	writeError(w, status, message)
}

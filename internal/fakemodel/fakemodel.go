// Package fakemodel is a scripted stand-in for Anthropic's Messages API, so that tests can drive the
// real Claude Code CLI. It is strict: a request with the wrong key, or one that the script does not
// foresee, is refused and fails the test.
package fakemodel

import (
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
)

// Server is a model on a loopback port, behind TLS.
type Server struct {
	// URL is the value for ANTHROPIC_BASE_URL, and Host is its "host:port".
	URL, Host string
	// CA is the PEM certificate that a client must trust.
	CA []byte

	tb     testing.TB
	key    string
	script []Step

	mu   sync.Mutex
	last conversation
}

// Start serves the script, one step a turn, to clients that hold key, until the test ends.
// Any number of conversations may follow the script, each from its beginning.
func Start(tb testing.TB, key string, script ...Step) *Server {
	tb.Helper()
	s := &Server{tb: tb, key: key, script: script}
	server := httptest.NewTLSServer(http.HandlerFunc(s.serve))
	tb.Cleanup(server.Close)
	s.URL, s.Host = server.URL, server.Listener.Addr().String()
	s.CA = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	return s
}

// Prompt returns the text that the latest conversation gave the model, less the tools' results.
func (s *Server) Prompt() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.last.prompt
}

// ToolResults returns what the latest conversation's tool calls gave back, in order.
func (s *Server) ToolResults() []ToolResult {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.last.results)
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	var req request
	switch err := json.NewDecoder(r.Body).Decode(&req); {
	case r.Method != http.MethodPost || r.URL.Path != "/v1/messages":
		s.refuse(w, http.StatusNotFound, "no route for %s %s", r.Method, r.URL.Path)
	case r.Header.Get("X-Api-Key") != s.key:
		s.refuse(w, http.StatusUnauthorized, "invalid x-api-key %q", r.Header.Get("X-Api-Key"))
	case r.Header.Get("Anthropic-Version") == "":
		s.refuse(w, http.StatusBadRequest, "the anthropic-version header is required")
	case err != nil:
		s.refuse(w, http.StatusBadRequest, "malformed request: %v", err)
	case req.Model == "" || req.MaxTokens <= 0 || len(req.Messages) == 0 || !req.Stream:
		s.refuse(w, http.StatusBadRequest, "model, max_tokens, messages and stream are required")
	default:
		s.answer(w, req)
	}
}

func (s *Server) answer(w http.ResponseWriter, req request) {
	seen := req.conversation()
	s.mu.Lock()
	s.last = seen
	s.mu.Unlock()

	turn := len(seen.results)
	if turn >= len(s.script) {
		s.refuse(w, http.StatusBadRequest, "the script has no step %d", turn+1)
		return
	}
	s.script[turn](w, turn)
}

func (s *Server) refuse(w http.ResponseWriter, status int, format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	s.tb.Errorf("fakemodel: %s", message)
	writeError(w, status, message)
}

// Package neo4jtest is a local stand-in for Neo4j Agent Memory, written from its OpenAPI description.
// It is strict: a request that the description does not allow fails the test. It takes every liberty
// that the description leaves, so it ignores the filter on conversations.
package neo4jtest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"
)

const (
	maxLimit     = 200
	defaultLimit = 50
	// MaxContent is the size past which a message gets 413.
	MaxContent = 128 << 10
)

// Server is the service on a loopback port.
type Server struct {
	// URL is the root of the API.
	URL string

	tb  testing.TB
	key string

	mu            sync.Mutex
	conversations []*conversation // oldest first
	faults        []Fault
	quietUntil    time.Time
}

type conversation struct {
	ID       string    `json:"id"`
	Owner    string    `json:"userId"`
	Created  time.Time `json:"createdAt"`
	messages []message // oldest first
}

type message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

// Fault spoils one request.
type Fault struct {
	// Method is the request's. Empty matches all.
	Method string
	// Status is the answer. Zero drops the connection.
	Status int
	// RetryAfter goes with a 429, in whole seconds. A request that comes sooner fails the test.
	RetryAfter time.Duration
	// LoseReply lets the request take effect first.
	LoseReply bool
}

// Start serves clients that hold key, until the test ends.
func Start(tb testing.TB, key string) *Server {
	s := &Server{tb: tb, key: key}
	routes := http.NewServeMux()
	routes.Handle("GET /v1/conversations", s.handle(s.listConversations, "userId", "limit", "cursor"))
	routes.Handle("POST /v1/conversations", s.handle(s.createConversation))
	routes.Handle("GET /v1/conversations/{id}/messages", s.handle(s.listMessages, "limit"))
	routes.Handle("POST /v1/conversations/{id}/messages", s.handle(s.addMessage))
	routes.Handle("/", s.handle(func(*http.Request) (int, any) { return s.mistake("there is no such operation") }))
	server := httptest.NewServer(routes)
	tb.Cleanup(server.Close)
	s.URL = server.URL + "/v1"
	return s
}

// Inject spoils the next requests, one for each fault.
func (s *Server) Inject(faults ...Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults = append(s.faults, faults...)
}

// Seed makes a conversation that has the given messages.
func (s *Server) Seed(owner string, contents ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := s.add(owner)
	for _, content := range contents {
		c.messages = append(c.messages, message{"user", content})
	}
}

// Contents returns every message, oldest first, by the owner of its conversation.
func (s *Server) Contents() map[string][]string {
	s.mu.Lock()
	defer s.mu.Unlock()
	contents := map[string][]string{}
	for _, c := range s.conversations {
		for _, m := range c.messages {
			contents[c.Owner] = append(contents[c.Owner], m.Content)
		}
	}
	return contents
}

func (s *Server) add(owner string) *conversation {
	n := len(s.conversations)
	c := &conversation{ID: fmt.Sprintf("c-%d", n), Owner: owner, Created: time.Unix(1_700_000_000+int64(n), 0).UTC()}
	s.conversations = append(s.conversations, c)
	return c
}

type problem struct {
	Error string `json:"error"`
}

func (s *Server) mistake(format string, args ...any) (int, any) {
	s.tb.Errorf("neo4jtest: "+format, args...)
	return http.StatusBadRequest, problem{fmt.Sprintf(format, args...)}
}

func (s *Server) handle(operation func(*http.Request) (int, any), parameters ...string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		for name := range r.URL.Query() {
			if !slices.Contains(parameters, name) {
				s.mistake("%s %s has no parameter %s", r.Method, r.URL.Path, name)
			}
		}
		if time.Now().Before(s.quietUntil) {
			s.mistake("a request came before Retry-After had passed")
		}
		fault, spoiled := s.takeFault(r.Method)
		var status int
		var body any
		switch {
		case r.Header.Get("Authorization") != "Bearer "+s.key:
			status, body = http.StatusUnauthorized, problem{"invalid API key"}
		case !spoiled || fault.LoseReply:
			status, body = operation(r)
		}
		if spoiled {
			status, body = s.spoil(w, fault)
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_ = json.NewEncoder(w).Encode(body)
	})
}

func (s *Server) takeFault(method string) (Fault, bool) {
	if len(s.faults) == 0 || s.faults[0].Method != "" && s.faults[0].Method != method {
		return Fault{}, false
	}
	fault := s.faults[0]
	s.faults = s.faults[1:]
	return fault, true
}

func (s *Server) spoil(w http.ResponseWriter, fault Fault) (int, any) {
	if fault.Status == 0 {
		panic(http.ErrAbortHandler)
	}
	if fault.RetryAfter > 0 {
		s.quietUntil = time.Now().Add(fault.RetryAfter)
		w.Header().Set("Retry-After", strconv.Itoa(int(fault.RetryAfter.Seconds())))
	}
	return fault.Status, problem{http.StatusText(fault.Status)}
}

func limitOf(r *http.Request) (int, bool) {
	if !r.URL.Query().Has("limit") {
		return defaultLimit, true
	}
	limit, err := strconv.Atoi(r.URL.Query().Get("limit"))
	return limit, err == nil && limit >= 1 && limit <= maxLimit
}

func decode[T any](r *http.Request) (body T, ok bool) {
	decoder := json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields()
	ok = decoder.Decode(&body) == nil && r.Header.Get("Content-Type") == "application/json"
	return body, ok
}

// newest returns up to limit of the latest entries, newest first.
func newest[T any](entries []T, limit int) []T {
	latest := slices.Clone(entries[max(0, len(entries)-limit):])
	slices.Reverse(latest)
	return latest
}

func (s *Server) listConversations(r *http.Request) (int, any) {
	limit, ok := limitOf(r)
	end := len(s.conversations)
	if cursor := r.URL.Query().Get("cursor"); cursor != "" {
		end = slices.IndexFunc(s.conversations, func(c *conversation) bool { return "before "+c.ID == cursor })
	}
	if !ok || end < 0 {
		return s.mistake("the limit or the cursor in %s is not valid", r.URL.RawQuery)
	}
	page := struct {
		Conversations []*conversation `json:"conversations"`
		Next          string          `json:"next_cursor,omitempty"`
	}{Conversations: newest(s.conversations[:end], limit)}
	if end > limit {
		page.Next = "before " + s.conversations[end-limit].ID
	}
	return http.StatusOK, page
}

func (s *Server) createConversation(r *http.Request) (int, any) {
	body, ok := decode[struct {
		Owner    string            `json:"userId"`
		Metadata map[string]string `json:"metadata"`
	}](r)
	if !ok || body.Owner == "" {
		return s.mistake("a conversation takes JSON with userId and metadata")
	}
	return http.StatusCreated, map[string]string{"id": s.add(body.Owner).ID}
}

func (s *Server) find(r *http.Request) *conversation {
	for _, c := range s.conversations {
		if c.ID == r.PathValue("id") {
			return c
		}
	}
	return nil
}

func (s *Server) listMessages(r *http.Request) (int, any) {
	limit, ok := limitOf(r)
	switch c := s.find(r); {
	case !ok:
		return s.mistake("the limit in %s is not valid", r.URL.RawQuery)
	case c == nil:
		return http.StatusNotFound, problem{"no such conversation"}
	default:
		return http.StatusOK, map[string][]message{"messages": newest(c.messages, limit)}
	}
}

func (s *Server) addMessage(r *http.Request) (int, any) {
	m, ok := decode[message](r)
	switch c := s.find(r); {
	case !ok || m.Content == "" || !slices.Contains([]string{"user", "assistant", "system"}, m.Role):
		return s.mistake("a message takes JSON with a role and content")
	case c == nil:
		return http.StatusNotFound, problem{"no such conversation"}
	case len(m.Content) > MaxContent:
		return http.StatusRequestEntityTooLarge, problem{"the message is too large"}
	default:
		c.messages = append(c.messages, m)
		// The description gives both.
		return []int{http.StatusCreated, http.StatusAccepted}[len(c.messages)%2], m
	}
}

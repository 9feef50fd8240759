package mcp_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"go.uber.org/goleak"

	"github.com/paddock-app/paddock/mcp"
)

const token = "made-up-token"

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// endpoint is a handler on a loopback port, and the record of what it asked to have decided.
type endpoint struct {
	tb      testing.TB
	url     string
	handler *mcp.Handler
	client  *http.Client

	mu      sync.Mutex
	calls   []string
	refused []string // methods and tools
}

func serve(tb testing.TB, cfg mcp.Config) *endpoint {
	tb.Helper()
	e := &endpoint{tb: tb}
	cfg.Token, cfg.Decide = token, e.decide
	var err error
	if e.handler, err = mcp.New(cfg); err != nil {
		tb.Fatal(err)
	}
	server := httptest.NewServer(e.handler)
	tb.Cleanup(server.Close)
	tb.Cleanup(e.handler.Close)
	e.url, e.client = server.URL, &http.Client{Transport: bearer{server.Client().Transport}}
	return e
}

type bearer struct{ next http.RoundTripper }

func (b bearer) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	req.Header.Set("Authorization", "Bearer "+token)
	return b.next.RoundTrip(req)
}

func (e *endpoint) decide(call mcp.Call) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.calls = append(e.calls, strings.TrimSpace(call.Server+" "+call.Method+" "+call.Tool))
	if slices.Contains(e.refused, call.Method) || slices.Contains(e.refused, call.Tool) {
		return errors.New("the policy forbids it")
	}
	return nil
}

func (e *endpoint) refuse(methodsAndTools ...string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.refused = methodsAndTools
}

// decided checks what has been decided since it was last called.
func (e *endpoint) decided(want ...string) {
	e.tb.Helper()
	e.mu.Lock()
	defer e.mu.Unlock()
	if !slices.Equal(e.calls, want) {
		e.tb.Errorf("decided %q, want %q", e.calls, want)
	}
	e.calls = nil
}

// post sends one body, as a script with curl would.
func (e *endpoint) post(path, body string) (status int, answer string) {
	e.tb.Helper()
	resp, err := e.client.Post(e.url+path, "application/json", strings.NewReader(body))
	if err != nil {
		e.tb.Error(err)
		return 0, ""
	}
	defer resp.Body.Close()
	data, _ := io.ReadAll(resp.Body)
	return resp.StatusCode, string(data)
}

func (e *endpoint) callTool(path, name, arguments string) string {
	e.tb.Helper()
	_, answer := e.post(path, fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":%q,"arguments":%s}}`, name, arguments))
	return answer
}

// The versions of the protocol, with a handshake and without.
const (
	handshaking = "2025-11-25"
	stateless   = "2026-07-28"
)

func (e *endpoint) connect(path, version string, options *sdk.ClientOptions) *sdk.ClientSession {
	e.tb.Helper()
	transport := &sdk.StreamableClientTransport{Endpoint: e.url + path, HTTPClient: e.client, MaxRetries: -1}
	session, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, options).
		Connect(e.tb.Context(), transport, &sdk.ClientSessionOptions{ProtocolVersion: version})
	if err != nil {
		e.tb.Fatal(err)
	}
	e.tb.Cleanup(func() { _ = session.Close() })
	return session
}

// use calls a tool and returns its text, or its error's.
func use(tb testing.TB, session *sdk.ClientSession, name, arguments string) string {
	tb.Helper()
	result, err := session.CallTool(tb.Context(), &sdk.CallToolParams{Name: name, Arguments: json.RawMessage(arguments)})
	if err != nil {
		return err.Error()
	}
	var text strings.Builder
	for _, content := range result.Content {
		if part, ok := content.(*sdk.TextContent); ok {
			text.WriteString(part.Text)
		}
	}
	return text.String()
}

func contains(tb testing.TB, text string, parts ...string) {
	tb.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			tb.Errorf("%q is missing from %.2000q", part, text)
		}
	}
}

func equal[T comparable](tb testing.TB, what string, got, want T) {
	tb.Helper()
	if got != want {
		tb.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// piped runs a server of the official SDK on the broker's pipes.
func piped(server *sdk.Server) mcp.Stdio {
	return mcp.Stdio{Run: func(ctx context.Context, stdin io.Reader, stdout io.Writer) error {
		return server.Run(ctx, &sdk.IOTransport{Reader: io.NopCloser(stdin), Writer: openWriter{stdout}})
	}}
}

type openWriter struct{ io.Writer }

func (openWriter) Close() error { return nil }

// remote puts a handler on a loopback port of its own.
func remote(tb testing.TB, handler http.Handler) mcp.Remote {
	server := httptest.NewServer(handler)
	tb.Cleanup(server.Close)
	return mcp.Remote{URL: server.URL, Transport: server.Client().Transport}
}

func overHTTP(tb testing.TB, server *sdk.Server, version string) mcp.Remote {
	tb.Cleanup(func() {
		for session := range server.Sessions() {
			_ = session.Close()
		}
	})
	return remote(tb, sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server },
		&sdk.StreamableHTTPOptions{Stateless: version == stateless}))
}

func say(text string) *sdk.CallToolResult {
	return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: text}}}
}

func addTool(server *sdk.Server, name string, run sdk.ToolHandler) {
	server.AddTool(&sdk.Tool{Name: name, Description: "A tool for tests.", InputSchema: json.RawMessage(`{"type":"object"}`)}, run)
}

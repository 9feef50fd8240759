package mcp_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/paddock-app/paddock/mcp"
)

func TestCallThatTimesOutIsCancelledAtARemoteServer(t *testing.T) {
	t.Parallel()
	waiting := make(chan context.Context, 1)
	server := overHTTP(t, docsServer(waiting), handshaking)
	server.Timeout = time.Second
	session := serve(t, mcp.Config{Remote: map[string]mcp.Remote{"docs": server}}).connect("/docs", handshaking, nil)
	contains(t, use(t, session, "wait", `{}`), "did not answer within 1s")
	<-(<-waiting).Done()
	equal(t, "the next call", use(t, session, "echo", `{}`), `{}`)
}

func TestOnlyACallThatMayStillRunIsCancelled(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		status        int
		answer, heard string
	}{
		"stream ends early": {http.StatusOK, ": working\n\n", `"notifications/cancelled","params":{"requestId":1}`},
		"answered":          {http.StatusOK, "data: {\"jsonrpc\":\"2.0\",\"id\":1,\"result\":{}}\n\n", "tools/call"},
		"to be resumed":     {http.StatusOK, "id: 7\ndata: \n\n", "tools/call"},
		"refused":           {http.StatusUnauthorized, "", "tools/call"},
	} {
		t.Run(name, func(t *testing.T) {
			var last atomic.Pointer[string]
			server := remote(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				body, _ := io.ReadAll(r.Body)
				last.Store(new(string(body)))
				w.Header().Set("Content-Type", "text/event-stream")
				w.WriteHeader(tc.status)
				fmt.Fprint(w, tc.answer)
			}))
			serve(t, mcp.Config{Remote: map[string]mcp.Remote{"docs": server}}).callTool("/docs", "echo", `{}`)
			contains(t, *last.Load(), tc.heard)
		})
	}
}

func TestServerThatIgnoresDiscoveryGetsTheHandshake(t *testing.T) {
	t.Parallel()
	var starts atomic.Int32
	old := script(&starts, func(ctx context.Context, line string, stdout io.Writer) error {
		if strings.Contains(line, "server/discover") {
			return nil
		}
		return repeat(ctx, line, stdout)
	})
	old.Timeout = 5 * time.Second
	e := serve(t, mcp.Config{Stdio: map[string]mcp.Stdio{"docs": old}})
	_, answer := e.post("/docs", `{"jsonrpc":"2.0","id":1,"method":"server/discover","params":{}}`)
	contains(t, answer, `"code":-32601`, "did not answer server/discover")
	_, answer = e.post("/docs", `{"jsonrpc":"2.0","id":2,"method":"initialize","params":{}}`)
	contains(t, answer, `"id":2,"result"`)
	equal(t, "starts", starts.Load(), 1)
}

func TestServerThatExitsAtDiscoveryGetsTheHandshake(t *testing.T) {
	t.Parallel()
	for _, slow := range []bool{false, true} {
		var starts atomic.Int32
		old := script(&starts, func(ctx context.Context, line string, stdout io.Writer) error {
			switch {
			case starts.Load() > 1:
				return repeat(ctx, line, stdout)
			case slow && strings.Contains(line, "server/discover"):
				return nil // It exits only once the handshake is on its way.
			}
			return errors.New("expected initialize")
		})
		old.Timeout = 5 * time.Second
		e := serve(t, mcp.Config{Stdio: map[string]mcp.Stdio{"docs": old}})
		_, answer := e.post("/docs", `{"jsonrpc":"2.0","id":1,"method":"server/discover","params":{}}`)
		contains(t, answer, `"code":-32601`)
		_, answer = e.post("/docs", `{"jsonrpc":"2.0","id":2,"method":"initialize","params":{}}`)
		contains(t, answer, `"id":2,"result"`)
		equal(t, "the failure", fmt.Sprint(e.handler.StartFailure("docs")), "<nil>")
	}
}

func TestServerThatCannotListItsToolsDidNotStart(t *testing.T) {
	t.Parallel()
	for answer, failure := range map[string]string{
		"": "stopped (no database)",
		`"error":{"code":-32603,"message":"no database"}`: "refused to list its tools: no database",
		`"error":{"code":-32601,"message":"no tools"}`:    "<nil>",
		`"result":{"tools":[]}`:                           "<nil>",
	} {
		var starts atomic.Int32
		e := serve(t, mcp.Config{Stdio: map[string]mcp.Stdio{"docs": script(&starts, func(ctx context.Context, line string, stdout io.Writer) error {
			head, _, lists := strings.Cut(line, `"method":"tools/list"`)
			switch {
			case !lists:
				return repeat(ctx, line, stdout)
			case answer == "":
				return errors.New("no database")
			}
			_, err := fmt.Fprintln(stdout, head+answer+"}")
			return err
		})}})
		e.post("/docs", `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{}}`)
		e.post("/docs", `{"jsonrpc":"2.0","id":2,"method":"tools/list","params":{}}`)
		contains(t, fmt.Sprint(e.handler.StartFailure("docs")), failure)
	}
}

func TestServerThatStartsTooLateForDiscoveryStillWorks(t *testing.T) {
	t.Parallel()
	server := piped(docsServer(nil))
	late := mcp.Stdio{Timeout: 10 * time.Second, Run: func(ctx context.Context, stdin io.Reader, stdout io.Writer) error {
		time.Sleep(time.Second) // The delay is the subject.
		return server.Run(ctx, stdin, stdout)
	}}
	session := serve(t, mcp.Config{Stdio: map[string]mcp.Stdio{"docs": late}}).connect("/docs", stateless, nil)
	equal(t, "echo", use(t, session, "echo", `{}`), `{}`)
}

// watched is a backend that hands out the context of each call, and ends the call with it.
type watched struct {
	mcp.Backend
	calls chan context.Context
}

func (w watched) Notes(ctx context.Context) (string, error) {
	w.calls <- ctx
	<-ctx.Done()
	return "", ctx.Err()
}

func (w watched) SetNotes(ctx context.Context, _ string) (string, error) { return w.Notes(ctx) }

func TestCancellingEndsAReadAndNotAWrite(t *testing.T) {
	t.Parallel()
	backend := watched{calls: make(chan context.Context)}
	e := serve(t, mcp.Config{Tools: []string{"notes_read", "notes_write"}, Backend: backend})
	session := e.connect("", stateless, nil)
	abandon := func(name string, arguments map[string]string) context.Context {
		ctx, cancel := context.WithCancel(t.Context())
		served := make(chan context.Context, 1)
		go func() {
			served <- <-backend.calls
			cancel()
		}()
		_, _ = session.CallTool(ctx, &sdk.CallToolParams{Name: name, Arguments: arguments})
		return <-served
	}
	write := abandon("notes_write", map[string]string{"text": "kept"})
	<-abandon("notes_read", map[string]string{}).Done()
	equal(t, "the write's error", write.Err(), nil)
	e.handler.Close()
	equal(t, "its error once the session has ended", write.Err(), context.Canceled)
}

package mcp_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/paddock-app/paddock/mcp"
)

// docsServer has a tool that echoes, one that asks the agent a question, and one that never returns.
func docsServer(waiting chan<- context.Context) *sdk.Server {
	server := sdk.NewServer(&sdk.Implementation{Name: "docs", Version: "1"}, nil)
	addTool(server, "echo", func(_ context.Context, req *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		return say(string(req.Params.Arguments)), nil
	})
	addTool(server, "ask", func(_ context.Context, req *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		if answer, ok := req.Params.InputResponses["sure"].(*sdk.ElicitResult); ok {
			return say("the agent said " + answer.Action), nil
		}
		return &sdk.CallToolResult{InputRequests: sdk.InputRequestMap{"sure": &sdk.ElicitParams{Message: "Sure?"}}}, nil
	})
	addTool(server, "ping_back", func(ctx context.Context, req *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		return say("pinged"), req.Session.Ping(ctx, nil)
	})
	addTool(server, "wait", func(ctx context.Context, _ *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		waiting <- ctx
		<-ctx.Done()
		return nil, ctx.Err()
	})
	return server
}

func accepting() *sdk.ClientOptions {
	return &sdk.ClientOptions{ElicitationHandler: func(context.Context, *sdk.ElicitRequest) (*sdk.ElicitResult, error) {
		return &sdk.ElicitResult{Action: "accept"}, nil
	}}
}

func TestEveryRequestAndReplyIsDecided(t *testing.T) {
	t.Parallel()
	for _, transport := range []string{"stdio", "remote"} {
		for _, version := range []string{handshaking, stateless} {
			t.Run(transport+" "+version, func(t *testing.T) {
				t.Parallel()
				cfg := mcp.Config{Stdio: map[string]mcp.Stdio{"docs": piped(docsServer(nil))}}
				if transport == "remote" {
					cfg = mcp.Config{Remote: map[string]mcp.Remote{"docs": overHTTP(t, docsServer(nil), version)}}
				}
				e := serve(t, cfg)
				session := e.connect("/docs", version, accepting())
				equal(t, "version", session.InitializeResult().ProtocolVersion, version)
				if transport == "remote" && version == handshaking {
					e.decided("docs initialize")
				}
				if version == handshaking {
					equal(t, "ping", session.Ping(t.Context(), nil), nil)
					equal(t, "the server's ping", use(t, session, "ping_back", `{}`), "pinged")
					e.decided("docs tools/call ping_back")
				}
				_, err := session.ListTools(t.Context(), nil)
				equal(t, "list", err, nil)
				equal(t, "echo", use(t, session, "echo", `{"n":9007199254740993}`), `{"n":9007199254740993}`)
				e.decided("docs tools/list", "docs tools/call echo")

				equal(t, "ask", use(t, session, "ask", `{}`), "the agent said accept")
				if version == stateless { // The answer comes with a second call.
					e.decided("docs tools/call ask", "docs tools/call ask", "docs elicitation/create")
				} else {
					e.decided("docs tools/call ask", "docs elicitation/create")
				}

				e.refuse("echo", "elicitation/create")
				contains(t, use(t, session, "echo", `{}`), "the policy forbids it")
				contains(t, use(t, session, "ask", `{}`), "the policy forbids it")
			})
		}
	}
}

// script is a stdio server that hands each line to answer, which may write to stdout or end the run.
func script(starts *atomic.Int32, answer func(ctx context.Context, line string, stdout io.Writer) error) mcp.Stdio {
	return mcp.Stdio{Run: func(ctx context.Context, stdin io.Reader, stdout io.Writer) error {
		starts.Add(1)
		fmt.Fprintln(stdout, "A greeting that is no message")
		for lines := bufio.NewScanner(stdin); lines.Scan(); {
			if err := answer(ctx, lines.Text(), stdout); err != nil {
				return err
			}
		}
		return nil
	}}
}

// repeat answers a call with the line that carried it.
func repeat(_ context.Context, line string, stdout io.Writer) error {
	if head, _, isCall := strings.Cut(line, `,"method"`); isCall && strings.Contains(head, `"id"`) {
		fmt.Fprintf(stdout, `%s,"result":{"received":%s}}`+"\n", head, line)
	}
	return nil
}

func TestServerReceivesOnlyWhatWasDecided(t *testing.T) {
	t.Parallel()
	var starts atomic.Int32
	e := serve(t, mcp.Config{Stdio: map[string]mcp.Stdio{"docs": script(&starts, repeat)}})
	e.refuse("erase")
	for body, reason := range map[string]string{
		`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"erase"}}`:                        "the policy forbids it",
		`{"jsonrpc":"2.0","method":"tools/call","params":{"name":"erase"}}`:                               "the policy forbids it",
		`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"echo","name":"erase"}}`:          "the policy forbids it",
		`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"echo","Name":"erase"}}`:          "spell it",
		`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":["erase"]}}`:                      "as a string",
		`{"jsonrpc":"2.0","id":1,"method":"prompts/get","params":["erase"]}`:                              "must be an object",
		`[{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"erase"}}]`:                      "batches",
		`{"jsonrpc":"2.0","id":1,"result":{}}`:                                                            "asked nothing",
		`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"ok","inputResponses":{"a":{}}}}`: "asked nothing",
		`erase`: "not a JSON-RPC message",
	} {
		_, answer := e.post("/docs", body)
		contains(t, answer, reason)
	}
	equal(t, "starts before an allowed call", starts.Load(), 0)

	_, answer := e.post("/docs", "{\"jsonrpc\":\"2.0\",\"id\":\"a\",\"Method\":\"erase\",\"method\":\"tools/call\",\n\"params\":{\"name\":\"erase\",\n\"name\":\"echo\"}}")
	contains(t, answer, `"id":"a"`, `"method":"tools/call","params":{"name":"echo"}}`)
	equal(t, "the server heard of the refused tool", strings.Contains(answer, "erase"), false)
}

func TestARequestThatFindsNoRoomIsNotAnsweredAsAPing(t *testing.T) {
	t.Parallel()
	e := serve(t, mcp.Config{Remote: map[string]mcp.Remote{"docs": remote(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if !strings.Contains(string(body), "tools/call") {
			w.WriteHeader(http.StatusAccepted)
			return
		}
		w.Header().Set("Content-Type", "text/event-stream")
		const ask = "data: {\"jsonrpc\":\"2.0\",\"id\":%d,\"method\":%q}\n\n"
		for id := range 2000 {
			fmt.Fprintf(w, ask, id, "ping")
		}
		fmt.Fprintf(w, ask, 1, "sampling/createMessage")
	}))}})
	e.callTool("/docs", "ask", "{}")
	status, _ := e.post("/docs", `{"jsonrpc":"2.0","id":2,"result":{}}`)
	equal(t, "the status of a reply to a ping", status, http.StatusAccepted)
	_, answer := e.post("/docs", `{"jsonrpc":"2.0","id":1,"result":{}}`)
	contains(t, answer, "asked nothing")
}

func TestClientsWithTheSameIDsShareOneServer(t *testing.T) {
	t.Parallel()
	var starts atomic.Int32
	e := serve(t, mcp.Config{Stdio: map[string]mcp.Stdio{"docs": script(&starts, repeat)}})
	var clients sync.WaitGroup
	for i := range 20 {
		clients.Go(func() {
			own := fmt.Sprintf(`{"client":%d}`, i)
			contains(t, e.callTool("/docs", "echo", own), `"id":1,"result"`, own)
		})
	}
	clients.Wait()
	equal(t, "starts", starts.Load(), 1)
}

func TestFailedServerGivesAnErrorAndStartsAgain(t *testing.T) {
	t.Parallel()
	for tool, reason := range map[string]string{"crash": "stopped (out of paper)", "flood": "larger than 4 MiB"} {
		var starts, handshakes atomic.Int32
		e := serve(t, mcp.Config{Stdio: map[string]mcp.Stdio{"docs": script(&starts, func(ctx context.Context, line string, stdout io.Writer) error {
			switch {
			case strings.Contains(line, "crash"):
				return errors.New("out of paper")
			case strings.Contains(line, "flood"):
				_, err := io.WriteString(stdout, strings.Repeat("x", 2*mcp.MaxMessageBytes))
				return err
			case strings.Contains(line, "initialize"):
				handshakes.Add(1)
			}
			return repeat(ctx, line, stdout)
		})}})
		for range 2 {
			e.post("/docs", `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{}}`)
			e.post("/docs", `{"jsonrpc":"2.0","method":"notifications/initialized"}`)
		}
		contains(t, e.callTool("/docs", tool, `{}`), reason)
		contains(t, e.callTool("/docs", "echo", `{}`), "received")
		equal(t, "starts", starts.Load(), 2)
		equal(t, "messages of a handshake, two for each start", handshakes.Load(), 4)
	}
}

func TestHungServerGivesAnErrorAndIsStopped(t *testing.T) {
	t.Parallel()
	stopped := make(chan struct{})
	e := serve(t, mcp.Config{Stdio: map[string]mcp.Stdio{"docs": {Timeout: 50 * time.Millisecond, Run: func(ctx context.Context, _ io.Reader, _ io.Writer) error {
		<-ctx.Done()
		close(stopped)
		return ctx.Err()
	}}}})
	contains(t, e.callTool("/docs", "echo", `{}`), "did not answer within 50ms", "mcp.docs.timeout")
	<-stopped
}

func TestAbandonedCallIsCancelledAtTheServer(t *testing.T) {
	t.Parallel()
	waiting := make(chan context.Context)
	e := serve(t, mcp.Config{Stdio: map[string]mcp.Stdio{"docs": piped(docsServer(waiting))}})
	session := e.connect("/docs", handshaking, nil)
	answer := make(chan string)
	go func() { answer <- e.callTool("/docs", "wait", `{}`) }()
	call := <-waiting
	e.post("/docs", `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}`)
	<-call.Done()
	contains(t, <-answer, "cancelled")
	equal(t, "the next call", use(t, session, "echo", `{}`), `{}`)
}

func TestRequestsInProgressAreLimitedAndEndWithTheSession(t *testing.T) {
	t.Parallel()
	waiting := make(chan context.Context)
	e := serve(t, mcp.Config{Stdio: map[string]mcp.Stdio{"docs": piped(docsServer(waiting))}})
	e.post("/docs", `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25"}}`)
	var calls sync.WaitGroup
	for range 32 {
		calls.Go(func() { contains(t, e.callTool("/docs", "wait", `{}`), `"error"`) })
		<-waiting
	}
	contains(t, e.callTool("/docs", "echo", `{}`), "32 requests are in progress")
	e.handler.Close()
	calls.Wait()
	contains(t, e.callTool("/docs", "echo", `{}`), "the session has ended")
}

func TestNotificationsReachTheAgentBetweenCalls(t *testing.T) {
	t.Parallel()
	for _, version := range []string{handshaking, stateless} {
		server, changed := docsServer(nil), make(chan struct{}, 1)
		e := serve(t, mcp.Config{Stdio: map[string]mcp.Stdio{"docs": piped(server)}})
		e.connect("/docs", version, &sdk.ClientOptions{ToolListChangedHandler: func(context.Context, *sdk.ToolListChangedRequest) {
			select {
			case changed <- struct{}{}:
			default:
			}
		}})
		// Nothing says when the client has begun to listen, so the change is repeated until it is heard.
		for heard := false; !heard; {
			addTool(server, "new", func(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error) { return say(""), nil })
			select {
			case <-changed:
				heard = true
			case <-time.After(100 * time.Millisecond):
			}
		}
		e.decided()
	}
}

func TestRemoteServerGetsItsOwnHeadersOnly(t *testing.T) {
	t.Parallel()
	server := remote(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `{"jsonrpc":"2.0","id":1,"result":{"got":"%s|%s|%s|%s"}}`,
			r.Header.Get("Authorization"), r.Header.Get("Cookie"), r.Header.Get("Mcp-Name"), r.Header.Get("Mcp-Session-Id"))
	}))
	keyed := server
	keyed.Header = http.Header{"Authorization": {"Bearer docs-key"}}
	e := serve(t, mcp.Config{Remote: map[string]mcp.Remote{"open": server, "keyed": keyed}})
	for name, want := range map[string]string{"open": `"||echo|s1"`, "keyed": `"Bearer docs-key||echo|s1"`} {
		req, _ := http.NewRequest(http.MethodPost, e.url+"/"+name, strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"echo"}}`))
		req.Header = http.Header{"Cookie": {"a=b"}, "Mcp-Method": {"tools/call"}, "Mcp-Name": {"erase"}, "Mcp-Session-Id": {"s1"}}
		resp, err := e.client.Do(req)
		if err != nil {
			t.Fatal(err)
		}
		answer, _ := io.ReadAll(resp.Body)
		resp.Body.Close()
		contains(t, string(answer), want)
	}
}

func TestFailedRemoteServerGivesAnError(t *testing.T) {
	t.Parallel()
	events := func(text string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "text/event-stream")
			fmt.Fprint(w, text)
		}
	}
	flood := strings.Repeat("x", mcp.MaxMessageBytes+1)
	for name, tc := range map[string]struct {
		handler http.HandlerFunc
		timeout time.Duration
		reason  string
	}{
		"crash":    {handler: func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, reason: "could not be reached"},
		"refusal":  {handler: func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "bad key", http.StatusUnauthorized) }, reason: "answered 401"},
		"redirect": {handler: func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/moved", http.StatusFound) }, reason: "answered 302"},
		"hang": {handler: func(_ http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			<-r.Context().Done()
		}, timeout: 50 * time.Millisecond, reason: "did not answer within 50ms"},
		"no response":  {handler: events(": hello\n\n"), reason: "without a response"},
		"large answer": {handler: func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, flood) }, reason: "larger than 4 MiB"},
		"large event":  {handler: events("data: " + flood + flood + "\n\n"), reason: "larger than 4 MiB"},
		"many lines":   {handler: events(strings.Repeat("data: "+flood[:1<<20]+"\n", 5) + "\n"), reason: "larger than 4 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			server := remote(t, tc.handler)
			server.Timeout = tc.timeout
			e := serve(t, mcp.Config{Remote: map[string]mcp.Remote{"docs": server}})
			contains(t, e.callTool("/docs", "echo", `{}`), `"id":1,"error"`, tc.reason)
		})
	}
}

func BenchmarkStdioCall(b *testing.B) {
	direct := overHTTP(b, docsServer(nil), handshaking)
	brokered := serve(b, mcp.Config{Stdio: map[string]mcp.Stdio{"docs": piped(docsServer(nil))}})
	for name, session := range map[string]*sdk.ClientSession{
		"baseline-direct-http": (&endpoint{tb: b, url: direct.URL, client: &http.Client{Transport: direct.Transport}}).connect("", handshaking, nil),
		"broker":               brokered.connect("/docs", handshaking, nil),
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				equal(b, "echo", use(b, session, "echo", `{}`), `{}`)
			}
		})
	}
}

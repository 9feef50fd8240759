package mcp_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/paddock-app/paddock/mcp"
	"github.com/paddock-app/paddock/roles"
)

// parrot is a backend that repeats what it is given.
type parrot struct{ mcp.Backend }

func (parrot) Pull(_ context.Context, number int, part string, page int) (string, error) {
	return fmt.Sprintf("#%d %s page %d", number, part, page), nil
}

func (parrot) Notes(context.Context) (string, error) { return "", errors.New("the store is down") }

func TestRoleSeesAndCallsOnlyItsTools(t *testing.T) {
	t.Parallel()
	for _, version := range []string{handshaking, stateless} {
		e := serve(t, mcp.Config{Tools: []string{"pr_view", "notes_read"}, Backend: parrot{}})
		session := e.connect("", version, nil)
		var names []string
		for tool, err := range session.Tools(t.Context(), nil) {
			if err != nil {
				t.Fatal(err)
			}
			names = append(names, tool.Name)
		}
		equal(t, "tools", strings.Join(names, " "), "notes_read pr_view")
		equal(t, "defaults", use(t, session, "pr_view", `{}`), "#0 overview page 1")
		equal(t, "arguments", use(t, session, "pr_view", `{"number":7,"part":"diff","page":2}`), "#7 diff page 2")
		contains(t, use(t, session, "notes_read", `{}`), "the store is down")
		// Even a policy that allows it cannot make the tool exist.
		contains(t, use(t, session, "comment", `{"body":"x"}`), "unknown tool")
		e.refuse("pr_view")
		contains(t, use(t, session, "pr_view", `{}`), "the policy forbids it")
		e.decided("paddock tools/call pr_view", "paddock tools/call pr_view", "paddock tools/call notes_read",
			"paddock tools/call comment", "paddock tools/call pr_view")
	}
}

func TestBadArgumentsAreNamed(t *testing.T) {
	t.Parallel()
	e := serve(t, mcp.Config{Tools: mcp.ToolNames(), Backend: parrot{}})
	for _, tc := range [][3]string{
		{"pr_view", `{"part":"files"}`, "overview diff reviews checks"},
		{"pr_view", `{"number":-1}`, "number"},
		{"pr_view", `{"repo":"acme/other"}`, "repo"},
		{"done", `{"outcome":"pr-opened","summary":"x"}`, "needs-human"},
		{"done", `{}`, "summary"},
		{"submit_review", `{"verdict":"approve","body":"","comments":[{"path":"a","line":1,"body":"x","side":"UP"}]}`, "LEFT RIGHT"},
	} {
		contains(t, e.callTool("/paddock", tc[0], tc[1]), `"isError":true`, tc[2])
	}
}

// stalled is a backend whose one call lasts until its context ends.
type stalled struct {
	mcp.Backend
	called chan struct{}
	ended  *atomic.Bool
}

func (s stalled) Notes(ctx context.Context) (string, error) {
	close(s.called)
	<-ctx.Done()
	s.ended.Store(true)
	return "", ctx.Err()
}

func TestNoToolOutlivesTheSession(t *testing.T) {
	t.Parallel()
	backend := stalled{called: make(chan struct{}), ended: new(atomic.Bool)}
	e := serve(t, mcp.Config{Tools: []string{"notes_read"}, Backend: backend})
	var agent sync.WaitGroup
	defer agent.Wait()
	agent.Go(func() { e.callTool("/", "notes_read", `{}`) })
	<-backend.called
	e.handler.Close()
	equal(t, "the tool has ended", backend.ended.Load(), true)
}

func TestRolesKnowEveryTool(t *testing.T) {
	t.Parallel()
	file := "roles: {r: {tools: [" + strings.Join(mcp.ToolNames(), ", ") + "]}}"
	if _, err := roles.Load(roles.File{Name: "paddock.yml", Data: []byte(file)}, func(string) string { return "" }); err != nil {
		t.Error(err)
	}
}

func TestOnlyTheSessionsTokenIsServed(t *testing.T) {
	t.Parallel()
	e := serve(t, mcp.Config{})
	for name, tc := range map[string]struct {
		path, authorization, host, origin string
		status                            int
		reason                            string
	}{
		"own token":     {authorization: "Bearer " + token, status: http.StatusOK},
		"no token":      {status: http.StatusUnauthorized, reason: "PADDOCK_MCP_TOKEN"},
		"another token": {authorization: "Bearer other", status: http.StatusUnauthorized, reason: "PADDOCK_MCP_TOKEN"},
		"another host":  {authorization: "Bearer " + token, host: "page.example", status: http.StatusForbidden, reason: "loopback"},
		"a web page":    {authorization: "Bearer " + token, origin: "https://page.example", status: http.StatusForbidden, reason: "loopback"},
		"no server":     {path: "/docs", authorization: "Bearer " + token, status: http.StatusNotFound, reason: "add it to the role's mcp"},
	} {
		req := httptest.NewRequest(http.MethodPost, "http://127.0.0.1:1"+cmp.Or(tc.path, "/"), strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"ping"}`))
		req.Host = cmp.Or(tc.host, req.Host)
		req.Header.Set("Authorization", tc.authorization)
		req.Header.Set("Origin", tc.origin)
		answer := httptest.NewRecorder()
		e.handler.ServeHTTP(answer, req)
		equal(t, name, answer.Code, tc.status)
		contains(t, answer.Body.String(), tc.reason)
	}
}

func TestMessageSizeIsLimited(t *testing.T) {
	t.Parallel()
	e := serve(t, mcp.Config{})
	const ping = `{"jsonrpc":"2.0","id":1,"method":"ping"}`
	status, _ := e.post("/", ping+strings.Repeat(" ", mcp.MaxMessageBytes-len(ping)))
	equal(t, "at the limit", status, http.StatusOK)
	status, answer := e.post("/", ping+strings.Repeat(" ", mcp.MaxMessageBytes-len(ping)+1))
	equal(t, "past the limit", status, http.StatusRequestEntityTooLarge)
	contains(t, answer, "larger than 4 MiB")
}

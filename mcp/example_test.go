package mcp_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/paddock-app/paddock/mcp"
)

// notesOnly is a backend for a session that can only read its notes.
type notesOnly struct{ mcp.Backend }

func (notesOnly) Notes(context.Context) (string, error) { return "Run make test.", nil }

func ExampleNew() {
	handler, err := mcp.New(mcp.Config{
		Token: "session-token", Tools: []string{"notes_read", "mail_list"}, Backend: notesOnly{},
		Decide: func(call mcp.Call) error {
			if call.Tool != "notes_read" {
				return fmt.Errorf("this role may not call %s", call.Tool)
			}
			return nil
		},
	})
	if err != nil {
		fmt.Println(err)
		return
	}
	defer handler.Close()

	for _, tool := range []string{"notes_read", "mail_list"} {
		body := fmt.Sprintf(`{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": %q, "arguments": {}}}`, tool)
		req := httptest.NewRequest(http.MethodPost, "http://127.0.0.1/", strings.NewReader(body))
		req.Header.Set("Authorization", "Bearer session-token")
		req.Header.Set("Content-Type", "application/json")

		answer := httptest.NewRecorder()
		handler.ServeHTTP(answer, req)
		fmt.Println(strings.TrimSpace(answer.Body.String()))
	}
	// Output:
	// {"jsonrpc":"2.0","id":1,"result":{"content":[{"type":"text","text":"Run make test."}]}}
	// {"jsonrpc":"2.0","id":1,"error":{"code":-32000,"message":"paddock: this role may not call mail_list"}}
}

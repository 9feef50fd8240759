package fakemodel

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

// recordedErrors collects what would have failed the test.
type recordedErrors struct {
	testing.TB
	text string
}

func (c *recordedErrors) Errorf(format string, args ...any) { c.text += fmt.Sprintf(format, args...) }

func TestOnlyForeseenRequestsAreAnswered(t *testing.T) {
	const (
		head   = `{"model":"m","max_tokens":1,"stream":true,"messages":[{"role":"user","content":`
		first  = head + `"hello"}]}`
		second = head + `[{"type":"tool_result","content":"ok"}]}]}`
	)
	for _, test := range []struct {
		path, key, body string
		status          int
		wantError       string
	}{
		{"/v1/messages", "key", first, http.StatusOK, ""},
		{"/v1/messages", "placeholder", first, http.StatusUnauthorized, "invalid key"},
		{"/v1/responses", "key", `{"model":"m","stream":true,"input":[{"type":"message"}]}`, http.StatusOK, ""},
		{"/v1/responses", "placeholder", `{}`, http.StatusUnauthorized, "invalid key"},
		{"/v1/responses", "key", `{}`, http.StatusBadRequest, "are required"},
		{"/v1/models", "key", first, http.StatusNotFound, "no route"},
		{"/v1/messages", "key", `{}`, http.StatusBadRequest, "are required"},
		{"/v1/messages", "key", second, http.StatusBadRequest, "no step 2"},
	} {
		heard := &recordedErrors{TB: t}
		server := &Server{tb: heard, key: "key", script: []Step{Say("hi")}}
		req := httptest.NewRequest(http.MethodPost, test.path, strings.NewReader(test.body))
		req.Header.Set("X-Api-Key", test.key)
		req.Header.Set("Authorization", "Bearer "+test.key)
		req.Header.Set("Anthropic-Version", "2023-06-01")
		answer := httptest.NewRecorder()
		server.serve(answer, req)
		if answer.Code != test.status || !strings.Contains(heard.text, test.wantError) || (test.wantError == "") != (heard.text == "") {
			t.Errorf("%+v: got %d and the wantError %q", test, answer.Code, heard.text)
		}
	}
}

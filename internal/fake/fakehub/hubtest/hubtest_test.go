package hubtest

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/paddock-app/paddock/internal/fake/fakehub"
)

// recorder keeps a test's failures to itself.
type recorder struct {
	testing.TB
	failures strings.Builder
}

func (r *recorder) Error(args ...any)                 { fmt.Fprintln(&r.failures, args...) }
func (r *recorder) Errorf(format string, args ...any) { r.Error(fmt.Sprintf(format, args...)) }

func TestRequestsAreValidated(t *testing.T) {
	for _, tc := range []struct{ name, method, path, body, want string }{
		{"valid", "POST", "/issues/1/comments", `{"body":"hello"}`, ""},
		{"missing field", "POST", "/issues/1/comments", `{}`, `property "body" is missing`},
		{"wrong type", "POST", "/issues/1/comments", `{"body":7}`, "/body: value must be a string"},
		{"unknown field", "POST", "/issues/1/comments", `{"body":"a","bdoy":"b"}`, `unknown field "bdoy"`},
		{"value outside an enum", "GET", "/pulls?state=merged", "", "not one of the allowed values"},
		{"unknown parameter", "GET", "/pulls?status=open", "", `unknown query parameter "status"`},
		{"unknown route", "GET", "/releases", "", "does not serve GET /api/v3/repos/acme/widgets/releases"},
	} {
		rec := &recorder{}
		t.Run(tc.name, func(t *testing.T) {
			rec.TB = t
			hub := New(rec)
			repo := hub.CreateRepo("acme/widgets", nil)
			repo.OpenIssue("alice", "Title", "")
			req, err := http.NewRequestWithContext(t.Context(), tc.method, hub.APIURL()+"/repos/acme/widgets"+tc.path, strings.NewReader(tc.body))
			if err != nil {
				t.Fatal(err)
			}
			req.Header.Set("Authorization", "Bearer "+repo.Token(nil))
			req.Header.Set("Content-Type", jsonType)
			resp, err := hub.Client().Do(req)
			if err != nil {
				t.Fatal(err)
			}
			resp.Body.Close()
		})
		if got := rec.failures.String(); !strings.Contains(got, tc.want) || (tc.want == "") != (got == "") {
			t.Errorf("%s: the test failed with %q, want %q", tc.name, got, tc.want)
		}
	}
}

func TestAnswersAreValidated(t *testing.T) {
	d := sharedDescription(descriptionPath(t))
	for _, tc := range []struct {
		status     int
		body, want string
	}{
		{201, `{"token":"t","expires_at":"2030-01-01T00:00:00Z"}`, ""},
		{201, `{"token":"t"}`, `property "expires_at" is missing`},
		{201, `{"token":"t","expires_at":"x","permissions":{"checks":"all"}}`, "/permissions/checks"},
		{200, `{}`, "the status is not described"},
		{422, `{}`, `property "message" is missing`},
	} {
		err := d.validateAnswer(fakehub.Exchange{
			Route:   "/app/installations/{installation_id}/access_tokens",
			Request: httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/", nil),
			Status:  tc.status, Body: []byte(tc.body),
		})
		if (err == nil) != (tc.want == "") || !strings.Contains(fmt.Sprint(err), tc.want) {
			t.Errorf("%d %s: got %v, want %q", tc.status, tc.body, err, tc.want)
		}
	}
}

func TestDeliveriesAreValidated(t *testing.T) {
	hub := New(t)
	hub.CreateRepo("acme/widgets", nil).OpenIssue("alice", "Title", "")
	delivery := hub.Deliveries()[0]
	delivery.Body = bytes.Replace(delivery.Body, []byte(`"sender"`), []byte(`"sendee"`), 1)
	err := sharedDescription(descriptionPath(t)).validateDelivery(delivery)
	if want := `property "sender" is missing`; !strings.Contains(fmt.Sprint(err), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}

func TestMisuseFailsTheTest(t *testing.T) {
	rec := &recorder{TB: t}
	New(rec).CreateRepo("acme/widgets", nil).Label("alice", 7, "bug")
	if got, want := rec.failures.String(), "label acme/widgets#7: no such issue"; !strings.Contains(got, want) {
		t.Errorf("the test failed with %q, want %q", got, want)
	}
}

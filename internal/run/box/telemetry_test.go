package box_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/paddock-app/paddock/internal/run/box"
)

// collect names a collector in the operator's file, and returns a function that lists what it has been sent.
func (h *host) collect() (exports func() string) {
	var mu sync.Mutex
	var received strings.Builder
	collector := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		mu.Lock()
		defer mu.Unlock()
		fmt.Fprintln(&received, r.URL.Path, r.Header.Get(box.SessionHeader), r.Header.Get("Authorization"), string(body))
		fmt.Fprint(w, r.Header.Get("Authorization"))
	}))
	h.tb.Cleanup(collector.Close)
	h.job.Session = "k3x9"
	h.settings += fmt.Sprintf("\ntelemetry: {otlp_url: %q, authorization: '${KEY}'}\n", collector.URL+"/otlp")
	return func() string {
		mu.Lock()
		defer mu.Unlock()
		return received.String()
	}
}

func TestTelemetryIsRelayedWithTheSessionsTag(t *testing.T) {
	t.Parallel()
	h := newHost(t, "programs: {show: {command: [/usr/bin/env]}}")
	const count = `env | grep -c ^OTEL_; show | grep -c ^OTEL_`
	h.bash(count).prints("0", "0")

	exports := h.collect()
	h.bash(count+`; echo $OTEL_RESOURCE_ATTRIBUTES
		for route in v1/traces admin; do
			curl -s -w '%{http_code}\n' -H 'Paddock-Session: forged' -d span $OTEL_EXPORTER_OTLP_ENDPOINT/$route
		done`).says("6\n0\npaddock.session=k3x9,paddock.role=tester\n200\n", "takes only", "404").neverSays(realKey)
	if got, want := exports(), "/otlp/v1/traces k3x9 "+realKey+" span\n"; got != want {
		t.Errorf("the collector got %q, want %q", got, want)
	}
}

func TestTelemetryIsAnsweredInItsOwnEncodingWithTheTimeToWait(t *testing.T) {
	t.Parallel()
	const date = "Wed, 21 Oct 2026 07:28:00 GMT"
	for _, tc := range []struct{ sent, retryAfter, want string }{
		{"application/x-protobuf", "30", "429 application/x-protobuf [30] "},
		{"application/json; charset=utf-8", date, "429 application/json [" + date + "] {}"},
		{"application/json", realKey, "429 application/json [] {}"},
	} {
		collector := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", tc.retryAfter)
			w.WriteHeader(http.StatusTooManyRequests)
		}))
		export, answer := httptest.NewRequest(http.MethodPost, box.TelemetryPath+"v1/logs", nil), httptest.NewRecorder()
		export.Header.Set("Content-Type", tc.sent)
		box.Telemetry{URL: collector.URL, Transport: collector.Client().Transport}.ServeHTTP(answer, export)
		collector.Close()
		if got := fmt.Sprintf("%d %s %v %s", answer.Code, answer.Header().Get("Content-Type"), answer.Header()["Retry-After"], answer.Body); got != tc.want {
			t.Errorf("got %q, want %q", got, tc.want)
		}
	}
}

package box

import (
	"bytes"
	"io"
	"mime"
	"net/http"
	"net/url"
	"strconv"
	"strings"
)

const (
	// TelemetryPath is where a [Telemetry] expects to be mounted.
	TelemetryPath = "/telemetry/"
	// SessionHeader tells the collector whose telemetry it is. Unlike an attribute, the agent cannot change it.
	SessionHeader = "Paddock-Session"

	maxExport = 8 << 20
)

// Telemetry relays an agent's exports to the operator's OTLP collector.
type Telemetry struct {
	// URL is the collector's base, and Authorization the value of that header, if it needs one.
	URL, Authorization string
	Transport          http.RoundTripper
	// Session and Role tag what is relayed.
	Session, Role string
}

// Variables returns those that point an agent at the relay, given its loopback host and port.
func (t Telemetry) Variables(address string) map[string]string {
	return map[string]string{
		"OTEL_EXPORTER_OTLP_ENDPOINT":  "http://" + address + strings.TrimSuffix(TelemetryPath, "/"),
		"OTEL_EXPORTER_OTLP_PROTOCOL":  "http/protobuf",
		"OTEL_TRACES_EXPORTER":         "otlp",
		"OTEL_METRICS_EXPORTER":        "otlp",
		"OTEL_LOGS_EXPORTER":           "otlp",
		"OTEL_RESOURCE_ATTRIBUTES":     "paddock.session=" + url.QueryEscape(t.Session) + ",paddock.role=" + url.QueryEscape(t.Role),
		"CLAUDE_CODE_ENABLE_TELEMETRY": "1",
	}
}

// ServeHTTP takes the three kinds of export and nothing else. Of the collector's answer it passes on only
// the status and the time to wait, since anything else could repeat the credential.
func (t Telemetry) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	route := strings.TrimPrefix(r.URL.Path, TelemetryPath)
	if r.Method != http.MethodPost || route != "v1/traces" && route != "v1/metrics" && route != "v1/logs" {
		http.Error(w, "this relay takes only a POST to v1/traces, v1/metrics or v1/logs", http.StatusNotFound)
		return
	}
	export, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxExport))
	if err != nil {
		http.Error(w, "an export may have at most 8 MiB", http.StatusRequestEntityTooLarge)
		return
	}
	status, retryAfter, err := t.forward(r, route, export)
	if err != nil {
		http.Error(w, "the export did not reach the collector", http.StatusBadGateway)
		return
	}
	if seconds, err := strconv.ParseUint(retryAfter, 10, 16); err == nil {
		w.Header().Set("Retry-After", strconv.FormatUint(seconds, 10))
	} else if until, err := http.ParseTime(retryAfter); err == nil {
		w.Header().Set("Retry-After", until.UTC().Format(http.TimeFormat))
	}
	// The answer is an empty message, in the encoding of the request.
	answerType, empty := "application/x-protobuf", ""
	if sent, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); sent == "application/json" {
		answerType, empty = sent, "{}"
	}
	w.Header().Set("Content-Type", answerType)
	w.WriteHeader(status)
	_, _ = io.WriteString(w, empty) // The exporter has gone.
}

func (t Telemetry) forward(r *http.Request, route string, export []byte) (status int, retryAfter string, err error) {
	request, err := http.NewRequestWithContext(r.Context(), http.MethodPost, t.URL+"/"+route, bytes.NewReader(export))
	if err != nil {
		return 0, "", err
	}
	for name, value := range map[string]string{
		"Content-Type": r.Header.Get("Content-Type"), "Content-Encoding": r.Header.Get("Content-Encoding"),
		"Authorization": t.Authorization, SessionHeader: t.Session,
	} {
		if value != "" {
			request.Header.Set(name, value)
		}
	}
	response, err := t.Transport.RoundTrip(request)
	if err != nil {
		return 0, "", err
	}
	return response.StatusCode, response.Header.Get("Retry-After"), response.Body.Close()
}

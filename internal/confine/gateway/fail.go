package gateway

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/paddock-app/paddock/internal/confine/policy"
	"github.com/paddock-app/paddock/internal/confine/wire"
)

// explain returns the status and the message for an error: 403 for a refusal, 429 for one that will
// lapse, and 502 for anything else. It names a refusal's rule in header.
func (g *Gateway) explain(err error, header http.Header) (status int, message string) {
	status, message = http.StatusBadGateway, "paddock could not pass this on: "+err.Error()
	if refused, ok := errors.AsType[policy.RefusedError](err); ok {
		status, message = http.StatusForbidden, refused.Error()
		header.Set(wire.RuleHeader, refused.Rule)
		if refused.RetryAfter > 0 {
			status = http.StatusTooManyRequests
			header.Set("Retry-After", strconv.Itoa(int(refused.RetryAfter.Seconds())))
		}
	}
	return status, g.secrets.Redact(message)
}

// fail answers a request with an error: as a model's host would if it is for one, and else in JSON if the client asks for that.
func (g *Gateway) fail(w http.ResponseWriter, r *http.Request, err error) {
	status, message := g.explain(err, w.Header())
	if to := routeOf(r.Context()).endpoint; !g.guards(to) && g.models.covers(to) {
		api, _, _ := g.models.route(to, r)
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("X-Should-Retry", strconv.FormatBool(status != http.StatusForbidden))
		w.WriteHeader(status)
		_, _ = w.Write(api.ErrorBody(status, w.Header().Get(wire.RuleHeader), message))
		return
	}
	if !strings.Contains(r.Header.Get("Accept"), "json") {
		http.Error(w, message, status)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(struct {
		Message string `json:"message"`
	}{message})
}

// failRaw is fail for a bare connection. It repeats the message in the status line, which is all
// that most clients show of a CONNECT that failed.
func (g *Gateway) failRaw(w io.Writer, err error) {
	header := http.Header{"Content-Type": {"text/plain; charset=utf-8"}}
	status, message := g.explain(err, header)
	printable := strings.Map(func(r rune) rune {
		if r < ' ' || r > '~' {
			return '?'
		}
		return r
	}, message)
	var answer bytes.Buffer
	_ = (&http.Response{
		ProtoMajor: 1, ProtoMinor: 1, Close: true, Header: header,
		StatusCode: status, Status: http.StatusText(status) + ": " + printable,
		Body: io.NopCloser(strings.NewReader(message + "\n")), ContentLength: int64(len(message) + 1),
	}).Write(&answer)
	_, _ = answer.WriteTo(w)
}

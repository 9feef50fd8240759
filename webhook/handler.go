package webhook

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"mime"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/rs/zerolog"
)

// maxDeliveryID bounds a header that the signature does not cover. GitHub's is a GUID.
const maxDeliveryID = 128

// Sink receives verified events.
type Sink interface {
	// Accept returns nil only once the event is durable, because GitHub never sends a delivery
	// again by itself. An event whose Delivery it has seen before must change nothing.
	Accept(ctx context.Context, event Event) error
}

// NewHandler returns the handler for GitHub's deliveries. A delivery signed with any of the secrets
// is genuine. It answers:
//
//	202  the sink has the event
//	204  nothing could act on it
//	400  it is malformed
//	401  its signature is missing or wrong
//	408  its body missed the server's read deadline
//	413  it is over 25 MB, or has a name, an id or a list that is longer than any of GitHub's
//	503  the sink failed, or bodies over 64 KiB that are still arriving hold 64 MiB
//
// A title over 1 KiB, and a description, comment or review over 256 KiB, is cut and ends with a note
// that says so.
//
// It logs to the [zerolog.Logger] in the request's context, if there is one.
func NewHandler(secrets []string, sink Sink) (http.Handler, error) {
	if len(secrets) == 0 || slices.Contains(secrets, "") {
		return nil, errors.New("a webhook secret is required: without one, anybody could forge a delivery")
	}
	return &handler{secrets: slices.Clone(secrets), sink: sink}, nil
}

type handler struct {
	secrets []string
	sink    Sink
	bodies  bodies
}

// refusal is an answer other than success. Its cause is for the log alone.
type refusal struct {
	status  int
	message string
	cause   error
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	status, refused := h.receive(r)
	if refused == nil {
		w.WriteHeader(status)
		return
	}
	// Anybody may have written the id.
	delivery := fmt.Sprintf("%.64s", r.Header.Get("X-GitHub-Delivery"))
	zerolog.Ctx(r.Context()).Warn().Str("delivery", delivery).Err(refused.cause).Int("status", refused.status).Msg("delivery refused: " + refused.message)
	http.Error(w, refused.message, refused.status)
}

func (h *handler) receive(r *http.Request) (int, *refusal) {
	if r.ContentLength > maxBody {
		return 0, unread(errTooLarge)
	}
	digits, prefixed := strings.CutPrefix(r.Header.Get("X-Hub-Signature-256"), "sha256=")
	signature, err := hex.DecodeString(digits)
	if !prefixed || err != nil || len(signature) != sha256.Size {
		return 0, &refusal{status: http.StatusUnauthorized, message: "X-Hub-Signature-256 is missing or malformed; give the App a webhook secret"}
	}
	body, release, err := h.bodies.read(r)
	defer release()
	if err != nil {
		return 0, unread(err)
	}
	if !h.signed(body, signature) {
		return 0, &refusal{status: http.StatusUnauthorized, message: "the signature does not match; the App and the service must have the same webhook secret"}
	}
	event, err := decode(r.Header, body)
	if errors.Is(err, errUnwanted) {
		return http.StatusNoContent, nil
	}
	if err != nil {
		status := http.StatusBadRequest
		if errors.Is(err, errOverLimit) {
			status = http.StatusRequestEntityTooLarge
		}
		return 0, &refusal{status: status, message: fmt.Sprintf("%.400s", err)} // The decoder may quote a whole value.
	}
	// GitHub hangs up after ten seconds and does not try again, so a slow commit is still finished.
	if err := h.sink.Accept(context.WithoutCancel(r.Context()), event); err != nil {
		return 0, &refusal{http.StatusServiceUnavailable, "the delivery could not be stored; redeliver it later", err}
	}
	return http.StatusAccepted, nil
}

func unread(err error) *refusal {
	switch {
	case errors.Is(err, errTooLarge):
		return &refusal{status: http.StatusRequestEntityTooLarge, message: err.Error()}
	case errors.Is(err, errCrowded):
		return &refusal{status: http.StatusServiceUnavailable, message: err.Error()}
	case errors.Is(err, os.ErrDeadlineExceeded):
		return &refusal{status: http.StatusRequestTimeout, message: "the body came too slowly"}
	default:
		return &refusal{http.StatusBadRequest, "the body could not be read", err}
	}
}

func (h *handler) signed(body, signature []byte) bool {
	return slices.ContainsFunc(h.secrets, func(secret string) bool {
		mac := hmac.New(sha256.New, []byte(secret))
		mac.Write(body)
		return hmac.Equal(signature, mac.Sum(nil))
	})
}

func decode(header http.Header, body []byte) (Event, error) {
	name, delivery := header.Get("X-GitHub-Event"), header.Get("X-GitHub-Delivery")
	if name == "" || delivery == "" {
		return Event{}, errors.New("X-GitHub-Event or X-GitHub-Delivery is missing")
	}
	if len(delivery) > maxDeliveryID {
		return Event{}, errors.New("X-GitHub-Delivery is over 128 bytes")
	}
	switch mediaType, _, _ := mime.ParseMediaType(header.Get("Content-Type")); mediaType {
	case "application/json":
	case "application/x-www-form-urlencoded":
		form, err := url.ParseQuery(string(body))
		if err != nil || !form.Has("payload") {
			return Event{}, errors.New("the form has no payload field")
		}
		body = []byte(form.Get("payload"))
	default:
		return Event{}, errors.New("the content type must be application/json or application/x-www-form-urlencoded")
	}
	event, err := reduce(name, body)
	if err == nil {
		err = event.bound()
	}
	event.Delivery = delivery
	return event, err
}

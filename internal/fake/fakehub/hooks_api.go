package fakehub

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

// redeliveryWindow is how far back github.com remembers deliveries. Enterprise Server remembers more.
const redeliveryWindow = 3 * 24 * time.Hour

type hookConfig struct {
	URL         string `json:"url,omitempty"`
	ContentType string `json:"content_type"`
	Secret      string `json:"secret,omitempty"`
}

// attempt is what the REST API calls a delivery. All attempts at one [Delivery] share its GUID.
type attempt struct {
	id       int64
	delivery *Delivery
	at       time.Time
	status   int
	again    bool
}

func (a attempt) succeeded() bool { return a.status/100 == 2 }

func (h *Hub) getHookConfig(*call) (document, error) {
	shown := h.outbox.hookConfig
	shown.Secret = "********"
	return join(shown, field("insecure_ssl", "0")), nil
}

func (h *Hub) recentAttempts() []attempt {
	oldest := h.now().Add(-redeliveryWindow)
	return filter(h.outbox.attempts, func(a attempt) bool { return a.at.After(oldest) })
}

// listAttempts pages by cursor, newest first.
func (h *Hub) listAttempts(c *call) (document, error) {
	cursor, status := c.query("cursor"), c.query("status")
	before, err := strconv.ParseInt(strings.TrimPrefix(cursor, "v1_"), 10, 64)
	if cursor != "" && err != nil {
		return nil, refuse(http.StatusBadRequest, "The cursor is not valid.")
	}
	attempts := filter(h.recentAttempts(), func(a attempt) bool {
		return (cursor == "" || a.id < before) && (status == "" || a.succeeded() == (status == "success"))
	})
	slices.Reverse(attempts)
	if size := c.pageSize(); len(attempts) > size {
		attempts = attempts[:size]
		c.header.Set("Link", c.link("cursor", "v1_"+strconv.FormatInt(attempts[size-1].id, 10), "next"))
	}
	return encode(list(attempts, attempt.json)), nil
}

func (h *Hub) redeliver(c *call) (document, error) {
	attempts, id := h.recentAttempts(), c.id("delivery_id")
	i := slices.IndexFunc(attempts, func(a attempt) bool { return a.id == id })
	if i < 0 {
		return nil, notFound()
	}
	h.outbox.again = append(h.outbox.again, attempts[i].delivery)
	return join(), nil
}

func (a attempt) json() document {
	status, d := "Invalid HTTP Response: "+strconv.Itoa(a.status), a.delivery
	if a.succeeded() {
		status = "OK"
	} else if a.status == 0 {
		status = "failed to connect to host"
	}
	return join(field("id", a.id), field("guid", d.ID), field("delivered_at", a.at), field("redelivery", a.again),
		field("duration", 0), field("status", status), field("status_code", a.status), field("event", d.Event),
		field("action", d.Action), field("installation_id", d.Installation), field("repository_id", orNull(d.Repo)))
}

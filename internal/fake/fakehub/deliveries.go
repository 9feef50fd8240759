package fakehub

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/google/uuid"
)

// deliveryTimeout is how long github.com waits for an answer.
const deliveryTimeout = 10 * time.Second

// Delivery is one webhook event.
type Delivery struct {
	// ID is the X-GitHub-Delivery header, which a redelivery repeats.
	ID     string
	Event  string
	Action string
	// Installation and Repo are ids. An installation's own events have no Repo.
	Installation, Repo int64
	Body               []byte
	// Statuses holds the answer to each attempt, with zero where none came.
	Statuses []int
}

// outbox holds every delivery, in order.
type outbox struct {
	hookConfig
	held     bool
	all      []*Delivery
	next     int         // the queue is all[next:]
	again    []*Delivery // redeliveries that the App asked for, until they have been attempted
	attempts []attempt
}

// SetWebhook says where deliveries go. Those made before the first call wait for it.
func (h *Hub) SetWebhook(url string) {
	defer h.change()()
	h.outbox.URL = url
}

// PauseDeliveries queues deliveries until release is called. Meanwhile [Hub.Redeliver] can send them in any
// order, and release skips those that it did.
func (h *Hub) PauseDeliveries() (release func()) {
	defer h.change()()
	h.outbox.held = true
	return func() {
		defer h.change()()
		h.outbox.held = false
	}
}

// Deliveries returns every delivery, sent or not, oldest first.
func (h *Hub) Deliveries() []Delivery {
	defer h.view()()
	all := make([]Delivery, len(h.outbox.all))
	for i, d := range h.outbox.all {
		all[i] = *d
		all[i].Statuses = slices.Clone(d.Statuses)
	}
	return all
}

// Flush waits until every delivery has been attempted.
func (h *Hub) Flush(ctx context.Context) error {
	return h.Wait(ctx, func() bool {
		defer h.view()()
		return len(h.outbox.again) == 0 && !slices.ContainsFunc(h.outbox.all, func(d *Delivery) bool { return len(d.Statuses) == 0 })
	})
}

// Redeliver sends a delivery now and returns the answer's status, or zero if none came.
func (h *Hub) Redeliver(ctx context.Context, id string) int {
	h.mu.Lock()
	found := filter(h.outbox.all, func(d *Delivery) bool { return d.ID == id })
	h.mu.Unlock()
	if len(found) == 0 {
		h.report("redeliver "+id, errors.New("no such delivery"))
		return 0
	}
	return h.attempt(ctx, found[0])
}

// emit queues the delivery of an event, if the App is installed on r and may hear of it.
func (r *Repo) emit(event, action, sender string, payload ...any) {
	in := r.installation
	if !r.installed() || !in.suspended.IsZero() || !r.hub.app.subscribes(event) || !in.permissions.allow(eventPermission(event), Read) {
		return
	}
	r.hub.queue(Delivery{Event: event, Action: action, Installation: in.id, Repo: r.id}, sender, join(payload...),
		field("repository", r.json()), field("installation", join(field("id", in.id), field("node_id", nodeID("IN", in.id)))))
}

func (h *Hub) queue(d Delivery, sender string, payload ...any) {
	if d.Action != "" {
		payload = append(payload, field("action", d.Action))
	}
	d.ID, d.Body = uuid.NewString(), join(join(payload...), field("sender", h.userJSON(sender)))
	h.outbox.all = append(h.outbox.all, &d)
}

// deliverQueued attempts each delivery once, in order. GitHub never retries unless it is asked to.
func (h *Hub) deliverQueued(ctx context.Context) {
	var d *Delivery
	for h.Wait(ctx, func() bool { d = h.dequeue(); return d != nil }) == nil {
		h.attempt(ctx, d)
	}
}

func (h *Hub) dequeue() *Delivery {
	defer h.view()()
	o := &h.outbox
	if o.URL == "" || o.held {
		return nil
	}
	for o.next < len(o.all) {
		d := o.all[o.next]
		if o.next++; len(d.Statuses) == 0 {
			return d
		}
	}
	if len(o.again) > 0 {
		return o.again[0]
	}
	return nil
}

func (h *Hub) attempt(ctx context.Context, d *Delivery) int {
	status := h.post(ctx, d)
	defer h.change()()
	o := &h.outbox
	o.attempts = append(o.attempts, attempt{id: h.nextID(), delivery: d, at: h.stamp(), status: status, again: len(d.Statuses) > 0})
	d.Statuses = append(d.Statuses, status)
	if i := slices.Index(o.again, d); i >= 0 {
		o.again = slices.Delete(o.again, i, i+1)
	}
	return status
}

func (h *Hub) post(ctx context.Context, d *Delivery) int {
	h.mu.Lock()
	hook := h.outbox.hookConfig
	h.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, deliveryTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, hook.URL, bytes.NewReader(d.Body))
	if err != nil {
		h.report("deliver to "+hook.URL, err)
		return 0
	}
	mac := hmac.New(sha256.New, []byte(hook.Secret))
	mac.Write(d.Body)
	req.Header.Set("X-Hub-Signature-256", "sha256="+hex.EncodeToString(mac.Sum(nil)))
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("User-Agent", "GitHub-Hookshot/local")
	req.Header.Set("X-GitHub-Event", d.Event)
	req.Header.Set("X-GitHub-Delivery", d.ID)
	req.Header.Set("X-GitHub-Enterprise-Host", Host)
	req.Header.Set("X-GitHub-Enterprise-Version", Version+".0")
	resp, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(req)
	if err != nil {
		return 0
	}
	_ = resp.Body.Close()
	return resp.StatusCode
}

package github

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"sync"

	"github.com/paddock-app/paddock/tokens"
)

// Read is a read whose answer will probably be needed. It need not keep the answer.
type Read func(context.Context, *Repo)

// Snapshot returns the same access, but each GET is sent once, and its answer or error is given to all who
// ask for it. The reads ahead are sent at once and side by side, so code that then asks in sequence waits for
// one round trip. A snapshot never sees a later change, so it must serve one step only, and then be released.
func (r *Repo) Snapshot(ctx context.Context, ahead ...Read) (snapshot *Repo, release func()) {
	snapshot = new(*r)
	snapshot.live = r
	snapshot.api = r.client.api(&memo{next: r.api.Client().Transport, answers: map[string]func() (answer, error){}})
	ctx, stop := context.WithCancel(ctx)
	snapshot.grant = sync.OnceValues(func() (tokens.Grant, error) { return r.installed(ctx) })
	var reads sync.WaitGroup
	if _, err := r.Token(ctx); err == nil { // Otherwise each read would try to mint one.
		for _, read := range ahead {
			reads.Go(func() { read(ctx, snapshot) })
		}
	}
	return snapshot, func() {
		stop()
		reads.Wait()
	}
}

// Live returns the access that a snapshot was made from, or r itself if it is none.
func (r *Repo) Live() *Repo {
	if r.live != nil {
		return r.live
	}
	return r
}

// memo is the transport of a snapshot.
type memo struct {
	next http.RoundTripper

	mu      sync.Mutex
	answers map[string]func() (answer, error)
}

// answer is a response that has been read whole.
type answer struct {
	head http.Response
	body []byte
}

func (m *memo) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.Method != http.MethodGet {
		return m.next.RoundTrip(req)
	}
	key := req.Header.Get("Accept") + " " + req.URL.String()
	m.mu.Lock()
	once := m.answers[key]
	if once == nil {
		once = sync.OnceValues(func() (answer, error) { return m.fetch(req) })
		m.answers[key] = once
	}
	m.mu.Unlock()
	got, err := once()
	if err != nil {
		return nil, err
	}
	got.head.Header, got.head.Body = got.head.Header.Clone(), io.NopCloser(bytes.NewReader(got.body))
	return &got.head, nil
}

func (m *memo) fetch(req *http.Request) (answer, error) {
	resp, err := m.next.RoundTrip(req)
	if err != nil {
		return answer{}, err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	return answer{*resp, body}, err
}

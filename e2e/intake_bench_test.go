package e2e

import (
	"bufio"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-github/v66/github"
	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"github.com/paddock-app/paddock/internal/fake/testenv"
	"github.com/paddock-app/paddock/internal/service"
)

// BenchmarkIntake is the answer to a 12 KB delivery, in rounds of 4,000 on 32 connections.
func BenchmarkIntake(b *testing.B) {
	plain, sqlite := newWorld(b, setup{}), newWorld(b, setup{})
	postgres, _ := newCluster(b, setup{})
	secret := []byte(plain.hub.WebhookSecret())
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		payload, err := github.ValidatePayload(r, secret)
		if err == nil {
			_, err = github.ParseWebHook(github.WebHookType(r), payload)
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		w.WriteHeader(http.StatusAccepted)
	}))
	defer server.Close()
	testenv.InTurn(b, 9,
		plain.flood("baseline-go-github", server.URL),
		sqlite.flood("sqlite", sqlite.servePart(service.Web)),
		postgres.flood("postgres", postgres.servePart(service.Web)))
}

// labelledPayload returns a delivery of 12 KB. Like GitHub's, it is mostly accounts and their URLs.
func (w *world) labelledPayload() []byte {
	w.hub.PauseDeliveries()
	w.repo.OpenIssue(writer, "The widget is broken", strings.Repeat("It breaks when it is turned. ", 20), "fix")
	var payload, issue map[string]json.RawMessage
	w.must(json.Unmarshal(w.hub.Deliveries()[1].Body, &payload))
	w.must(json.Unmarshal(payload["issue"], &issue))
	marshal := func(value any) []byte {
		text, err := json.Marshal(value)
		w.must(err)
		return text
	}
	for n := 1; len(marshal(payload)) < 12_000; n++ {
		issue["assignees"] = marshal(slices.Repeat([]json.RawMessage{issue["user"]}, n))
		payload["issue"] = marshal(issue)
	}
	return marshal(payload)
}

func (w *world) flood(name, url string) testenv.Entrant {
	const deliveries, connections = 4000, 32
	body := w.labelledPayload()
	mac := hmac.New(sha256.New, []byte(w.hub.WebhookSecret()))
	mac.Write(body)
	// Requests are written by hand, to leave the processors to the server.
	head := fmt.Sprintf("POST /webhook HTTP/1.1\r\nHost: paddock\r\nContent-Type: application/json\r\nContent-Length: %d\r\n"+
		"X-GitHub-Event: issues\r\nX-Hub-Signature-256: sha256=%x\r\nX-GitHub-Delivery: ", len(body), mac.Sum(nil))
	send := func(took []time.Duration, sent *atomic.Int64) error {
		conn, err := net.Dial("tcp", strings.TrimPrefix(url, "http://"))
		if err != nil {
			return err
		}
		defer conn.Close()
		answers := bufio.NewReader(conn)
		for i := sent.Add(1); i <= deliveries; i = sent.Add(1) {
			began := time.Now()
			if _, err := (&net.Buffers{[]byte(head + uuid.NewString() + "\r\n\r\n"), body}).WriteTo(conn); err != nil {
				return err
			}
			resp, err := http.ReadResponse(answers, nil)
			if err != nil {
				return err
			}
			if resp.Body.Close(); resp.StatusCode != http.StatusAccepted {
				return fmt.Errorf("the answer is %s", resp.Status)
			}
			took[i-1] = time.Since(began)
		}
		return nil
	}
	var all []time.Duration
	round := func() error {
		took := make([]time.Duration, deliveries)
		var sent atomic.Int64
		var senders errgroup.Group
		for range connections {
			senders.Go(func() error { return send(took, &sent) })
		}
		err := senders.Wait()
		all = append(all, took...)
		return err
	}
	return testenv.Entrant{Name: name, Run: round, Report: func(b *testing.B, median time.Duration) {
		slices.Sort(all)
		reportTimes(b, median/deliveries)
		b.ReportMetric(deliveries/median.Seconds(), "deliveries/s")
		b.ReportMetric(all[len(all)*99/100].Seconds()*1000, "p99-ms")
	}}
}

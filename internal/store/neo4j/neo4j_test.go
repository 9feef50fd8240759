package neo4j_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/paddock-app/paddock/internal/store/neo4j"
	"github.com/paddock-app/paddock/internal/store/neo4j/neo4jtest"
)

const key = "nams_made_up_key"

func start(t *testing.T) (*neo4jtest.Server, neo4j.Service) {
	t.Helper()
	t.Parallel()
	server := neo4jtest.Start(t, key)
	// Without reuse the transport repeats nothing by itself, so each fault meets one try.
	return server, neo4j.Service{URL: server.URL, Key: key, Transport: &http.Transport{DisableKeepAlives: true}}
}

func write(t *testing.T, notes *neo4j.Notebook, text string) {
	t.Helper()
	if err := notes.Write(t.Context(), text); err != nil {
		t.Fatal(err)
	}
}

func expect(t *testing.T, notes *neo4j.Notebook, want string) {
	t.Helper()
	if got, err := notes.Read(t.Context()); err != nil || got != want {
		t.Fatalf("Read() = %q, %v; want %q", got, err, want)
	}
}

func TestLatestOfMoreVersionsThanOnePageHolds(t *testing.T) {
	_, service := start(t)
	notes := service.Notebook("fixer")
	expect(t, notes, "")
	for version := range 230 {
		write(t, notes, fmt.Sprint("version ", version))
	}
	expect(t, service.Notebook("fixer"), "version 229")
	write(t, notes, "")
	expect(t, service.Notebook("fixer"), "")
}

func TestOwnNotesAreFoundAmongPagesOfOthers(t *testing.T) {
	server, service := start(t)
	server.Seed("fixer", "mine")
	for i := range 450 {
		server.Seed(fmt.Sprint("fixer-", i), "theirs")
	}
	expect(t, service.Notebook("fixer"), "mine")
	expect(t, service.Notebook("reviewer"), "")
}

func TestLostAnswersLeaveOneHistory(t *testing.T) {
	server, service := start(t)
	server.Inject(neo4jtest.Fault{Method: http.MethodPost, LoseReply: true})
	write(t, service.Notebook("fixer"), "first")
	server.Inject(neo4jtest.Fault{Method: http.MethodPost, Status: http.StatusBadGateway, LoseReply: true})
	write(t, service.Notebook("fixer"), "second")
	expect(t, service.Notebook("fixer"), "second")
}

func TestRateLimitIsWaitedOut(t *testing.T) {
	server, service := start(t)
	server.Inject(neo4jtest.Fault{Method: http.MethodPost, Status: http.StatusTooManyRequests, RetryAfter: time.Second})
	write(t, service.Notebook("fixer"), "kept")
	expect(t, service.Notebook("fixer"), "kept")
}

func TestFailuresAreErrorsAndNeverEmptyNotes(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		faults []neo4jtest.Fault
		key    string
		want   string
	}{
		"outage":          {faults: slices.Repeat([]neo4jtest.Fault{{Status: http.StatusServiceUnavailable}}, 4), key: key, want: "503"},
		"no answer":       {faults: make([]neo4jtest.Fault, 4), key: key, want: "cannot be reached"},
		"long rate limit": {faults: []neo4jtest.Fault{{Status: http.StatusTooManyRequests, RetryAfter: time.Hour}}, key: key, want: "try again in 1h"},
		"expired key":     {key: "another", want: "notes.neo4j_api_key"},
	} {
		t.Run(name, func(t *testing.T) {
			server, service := start(t)
			server.Seed("fixer", "kept")
			server.Inject(tc.faults...)
			service.Key = tc.key
			if _, err := service.Notebook("fixer").Read(t.Context()); err == nil || !strings.Contains(err.Error(), tc.want) {
				t.Errorf("got the error %v, want one with %q", err, tc.want)
			}
		})
	}
}

func TestShortOutageIsRiddenOut(t *testing.T) {
	server, service := start(t)
	server.Seed("fixer", "kept")
	server.Inject(neo4jtest.Fault{}, neo4jtest.Fault{Status: http.StatusServiceUnavailable})
	expect(t, service.Notebook("fixer"), "kept")
}

func TestRefusedWriteKeepsTheLastVersion(t *testing.T) {
	_, service := start(t)
	notes := service.Notebook("fixer")
	write(t, notes, "kept")
	err := notes.Write(t.Context(), strings.Repeat("x", neo4jtest.MaxContent+1))
	if err == nil || !strings.Contains(err.Error(), "shorten the notes") {
		t.Errorf("got the error %v, want advice to shorten the notes", err)
	}
	expect(t, notes, "kept")
}

func TestOldestConversationIsFoundWhateverFormItsTimeHas(t *testing.T) {
	t.Parallel()
	for _, created := range []string{`"2026-01-02T03:04:05.6Z"`, `"2026-01-02 03:04:05"`, `"2026-01-02T03:04+01:00[Europe/Paris]"`, `""`, `null`} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			fmt.Fprintf(w, `{"messages": [{"content": %q}], "conversations": [{"id": "other", "userId": "reviewer", "createdAt": "last week"},
				{"id": "a", "userId": "fixer", "createdAt": "2026-02-01 00:00:00"}, {"id": "b", "userId": "fixer", "createdAt": %s}]}`, r.URL.Path, created)
		}))
		expect(t, neo4j.Service{URL: server.URL, Key: key, Transport: server.Client().Transport}.Notebook("fixer"), "/conversations/b/messages")
		server.Close()
	}
}

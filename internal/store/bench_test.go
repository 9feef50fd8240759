package store

import (
	"testing"
	"time"

	"github.com/paddock-app/paddock/internal/fake/testenv"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/sandbox"
)

// BenchmarkSession is all that one session asks of the store, beside a history and a backlog of
// sessions that wait for a worker.
func BenchmarkSession(b *testing.B) {
	for _, database := range []string{"sqlite", "postgres"} {
		for _, size := range []struct {
			name            string
			sessions, repos int
		}{{"baseline-10000-sessions-100-repos", 10_000, 100}, {"100000-sessions-1000-repos", 100_000, 1000}} {
			b.Run(database+"/"+size.name, func(b *testing.B) {
				ctx, url := b.Context(), ""
				if database == "postgres" {
					url = testenv.Postgres(b)
				}
				s, err := Open(ctx, b.TempDir(), url)
				must(b, err)
				defer s.Close()
				w := newWorker(b, s, sandbox.None)
				fill(b, s, size.sessions, size.repos)
				number := size.sessions
				for b.Loop() {
					number++
					repo := int64(number % size.repos)
					must(b, s.withLease(ctx, ask(b, s, repo, number, sandbox.None), record.Queued, succeed))
					lease, err := w.take(ctx)
					must(b, err)
					accounts := []Account{{RepoID: repo, Issue: number}, {Since: time.Now().Truncate(24 * time.Hour)}}
					must(b, lease.Reserve(ctx, accounts, func([]Balance) record.Spending { return record.Spending{Tokens: 1} }))
					must(b, lease.use(ctx, succeed))
					must(b, s.withLease(ctx, lease.Session.ID, record.Publishing, succeed))
					_, err = s.Sessions.List(ctx, 50)
					must(b, err)
				}
			})
		}
	}
}

// fill stores sessions, of which one in a hundred waits for a worker and the rest have finished.
func fill(b testing.TB, s *Store, sessions, repos int) {
	b.Helper()
	_, err := s.db.ExecContext(b.Context(), `
		WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < $1)
		INSERT INTO sessions (id, installation, repo_id, repo, number, role, mode, state, ready_at, created_at, chain, issue, request)
		SELECT 's' || i, i % $2 / 100, i % $2, 'acme/widgets', i, 'fix', 'none',
		       CASE WHEN i * 100 <= $1 THEN 'queued' ELSE 'finished' END, CASE WHEN i * 100 <= $1 THEN 1 ELSE 0 END, i, 's' || i, i, '{}'
		FROM n`, sessions, repos)
	must(b, err)
	if s.lockWriters != "" { // Postgres does this by itself, in time
		_, err = s.db.ExecContext(b.Context(), `ANALYZE`)
		must(b, err)
	}
}

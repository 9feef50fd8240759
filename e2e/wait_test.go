package e2e

import (
	"context"
	"database/sql"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/paddock-app/paddock/internal/config"
	"github.com/paddock-app/paddock/internal/fake/fakehub"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/store"
)

const (
	// waitTimeout bounds every wait. Only a test that fails reaches it.
	waitTimeout = 2 * time.Minute
	// idleTimeout ends a wait early once the service has had nothing to do for this long.
	idleTimeout = 20 * time.Second
)

func (w *world) deadline() context.Context {
	ctx, stop := context.WithTimeout(w.tb.Context(), waitTimeout)
	w.tb.Cleanup(stop)
	return ctx
}

// waitFor returns once done is true. It asks again whenever something changes on GitHub.
func (w *world) waitFor(what string, done func() bool) {
	w.tb.Helper()
	if err := w.hub.Wait(w.deadline(), done); err != nil {
		w.tb.Fatalf("waiting for %s: %v", what, err)
	}
}

// waitQueued returns once an issue's comment says that its session waits.
func (w *world) waitQueued(repo *fakehub.Repo, number int) {
	w.tb.Helper()
	w.waitFor("a session to show as queued", func() bool {
		return slices.ContainsFunc(repo.Issue(number).Comments, func(c fakehub.Comment) bool { return strings.Contains(c.Body, "**Queued**") })
	})
}

// waitComment returns the first comment on an issue, once there is one. An agent does not wait for its status comment.
func (w *world) waitComment(number int) fakehub.Comment {
	w.tb.Helper()
	w.waitFor("a comment", func() bool { return len(w.repo.Issue(number).Comments) > 0 })
	return w.repo.Issue(number).Comments[0]
}

// holdBeforePush labels an issue for the role "fix", and returns it once its session is about to push.
func (w *world) holdBeforePush() (number int, release func()) {
	w.tb.Helper()
	held, release := context.WithCancel(w.tb.Context())
	// Just before a push comes the question whether the base wants it signed.
	w.hub.Inject(fakehub.Fault{Path: "/rules/branches/main$", Times: 1, Status: http.StatusNotFound, Meanwhile: func(context.Context) { <-held.Done() }})
	number = w.openLabelled("fix")
	w.waitFor("the session to come to its push", func() bool { return w.hub.FaultCount() > 0 })
	return number, release
}

// poll returns once done is true. It is for state that gives no signal, such as a file or a process.
func (w *world) poll(what string, done func() bool) {
	w.tb.Helper()
	for deadline, wait := w.deadline(), 20*time.Millisecond; !done(); wait = min(wait*3/2, 150*time.Millisecond) {
		select {
		case <-deadline.Done():
			w.tb.Fatalf("gave up waiting for %s", what)
		case <-time.After(wait):
		}
	}
}

func (w *world) config() *config.Config {
	w.tb.Helper()
	cfg, err := config.Load(w.configPath())
	w.must(err)
	return cfg
}

// openStore opens the store until the test ends, or until the caller closes it. The helpers here close
// it before they return, because some tests replace or delete its files.
func (w *world) openStore() *store.Store {
	w.tb.Helper()
	cfg := w.config()
	db, err := store.Open(w.tb.Context(), cfg.DataDir, string(cfg.Database))
	w.must(err)
	w.tb.Cleanup(func() { db.Close() })
	return db
}

func (w *world) list(db *store.Store) []store.Listing {
	w.tb.Helper()
	sessions, err := db.Sessions.List(w.tb.Context(), 1000)
	w.must(err)
	return sessions
}

// sessions returns every session, newest first.
func (w *world) sessions() []store.Listing {
	w.tb.Helper()
	db := w.openStore()
	defer db.Close()
	return w.list(db)
}

// waitStore returns once done is true. It fails early if no job and no session is left to make it so.
func (w *world) waitStore(what string, done func(*store.Store) bool) {
	w.tb.Helper()
	db := w.openStore()
	defer db.Close()
	lastBusy := time.Now()
	w.poll(what, func() bool {
		if done(db) {
			return true
		}
		stats, err := db.Stats(w.tb.Context())
		w.must(err)
		if stats.Jobs+stats.Queued+stats.Running+stats.Publishing > 0 {
			lastBusy = time.Now()
		} else if time.Since(lastBusy) > idleTimeout {
			w.tb.Fatalf("waiting for %s, but the service is idle, with the sessions %+v", what, w.list(db))
		}
		return false
	})
}

// waitSessions returns the sessions, newest first, once there are some and done accepts them.
func (w *world) waitSessions(what string, done func([]store.Listing) bool) (sessions []store.Listing) {
	w.tb.Helper()
	w.waitStore(what, func(db *store.Store) bool {
		sessions = w.list(db)
		return len(sessions) > 0 && done(sessions)
	})
	return sessions
}

// waitFinished returns the sessions once n of them have finished. Others may still be active.
func (w *world) waitFinished(n int) []store.Listing {
	w.tb.Helper()
	return w.waitSessions("sessions to finish", func(sessions []store.Listing) bool { return countFinished(sessions) >= n })
}

func countFinished(sessions []store.Listing) (n int) {
	for _, session := range sessions {
		if session.State == record.Finished {
			n++
		}
	}
	return n
}

// finished waits until n sessions have finished, and returns the newest. There must be no others.
func (w *world) finished(n int) store.Listing {
	w.tb.Helper()
	sessions := w.waitFinished(n)
	if len(sessions) != n {
		w.tb.Fatalf("got the sessions %+v, want %d", sessions, n)
	}
	return sessions[0]
}

// waitRecord returns once done accepts the stored record of the newest session.
func (w *world) waitRecord(what string, done func(record.Session) bool) {
	w.tb.Helper()
	w.waitStore(what, func(db *store.Store) bool {
		sessions := w.list(db)
		if len(sessions) == 0 {
			return false
		}
		session, err := db.Sessions.Get(w.tb.Context(), sessions[0].ID)
		w.must(err)
		return done(session)
	})
}

// waitRunEnded returns once the newest session has left its worker, whether or not it can be published.
func (w *world) waitRunEnded() {
	w.tb.Helper()
	w.waitRecord("the run to end", func(s record.Session) bool { return s.State == record.Publishing || s.State == record.Finished })
}

// waitRenamed returns once the newest session has the repository's present name.
func (w *world) waitRenamed() {
	w.tb.Helper()
	w.waitSessions("the new name", func(sessions []store.Listing) bool { return sessions[0].Repo == w.repo.FullName() })
}

// turns counts how often an agent has been started, over all sessions and workers.
func (w *world) turns() int {
	w.tb.Helper()
	db := w.openStore()
	defer db.Close()
	return w.countTurns(db)
}

// waitTurns returns once agents have been started n times.
func (w *world) waitTurns(n int) {
	w.tb.Helper()
	w.waitStore("an agent to start", func(db *store.Store) bool { return w.countTurns(db) >= n })
}

func (w *world) countTurns(db *store.Store) (turns int) {
	w.tb.Helper()
	for _, listed := range w.list(db) {
		session, err := db.Sessions.Get(w.tb.Context(), listed.ID)
		w.must(err)
		turns += session.Run.Turns
	}
	return turns
}

// waitIdle returns once every delivery has been acted on. Agents may still be running.
func (w *world) waitIdle() {
	w.tb.Helper()
	w.must(w.hub.Flush(w.deadline()))
	w.waitStore("the jobs to be done", func(db *store.Store) bool {
		stats, err := db.Stats(w.tb.Context())
		w.must(err)
		return stats.Jobs == 0
	})
}

// wantIgnored waits until every delivery has been acted on, and checks how many sessions there are.
// It also checks the reason for starting no more, which the service gives only in its log.
func (w *world) wantIgnored(sessions int, reason string) {
	w.tb.Helper()
	w.waitIdle()
	equal(w.tb, "sessions, given that "+reason, len(w.sessions()), sessions)
	w.wantLogged(reason)
}

// wantLogged checks for text that has been logged already, but may still be in the process's pipe.
func (w *world) wantLogged(text string) {
	w.tb.Helper()
	began := time.Now()
	w.poll("the log", func() bool { return strings.Contains(w.log.String(), text) || time.Since(began) > idleTimeout })
	if !strings.Contains(w.log.String(), text) {
		w.tb.Errorf("the service did not log %q", text)
	}
}

// Conditions for [world.countJobs].
const (
	// deferredJob has failed or been postponed, and is not done yet.
	deferredJob = `state <> 'completed' AND (errors IS NOT NULL OR metadata ->> 'snoozes' IS NOT NULL)`
	labelsJob   = `kind = 'welcome'`
)

// countJobs counts the queue's jobs that meet an SQL condition.
func (w *world) countJobs(condition string) (n int) {
	w.tb.Helper()
	cfg := w.config()
	driver, source := "pgx", string(cfg.Database)
	if source == "" {
		driver, source = "sqlite", "file:"+filepath.Join(cfg.DataDir, "paddock.db")+"?mode=ro&_pragma=busy_timeout(5000)"
	}
	db, err := sql.Open(driver, source)
	w.must(err)
	defer db.Close()
	w.must(db.QueryRow("SELECT count(*) FROM river_job WHERE " + condition).Scan(&n))
	return n
}

// waitJobs returns once n jobs meet an SQL condition.
func (w *world) waitJobs(n int, condition string) {
	w.tb.Helper()
	w.poll("jobs with "+condition, func() bool { return w.countJobs(condition) >= n })
}

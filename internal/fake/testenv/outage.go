package testenv

import (
	"context"
	"database/sql"
	"net/url"
	"path"
	"testing"
)

// CutOffPostgres ends the connections to a database that [Postgres] gave, and refuses new ones until
// restore is called.
func CutOffPostgres(tb testing.TB, database string) (restore func()) {
	tb.Helper()
	server, _ := postgresOnce()
	address, err := url.Parse(database)
	if err != nil {
		tb.Fatal(err)
	}
	name := path.Base(address.Path)
	run := func(statement string) {
		if err := server.exec(statement); err != nil {
			tb.Fatal(err)
		}
	}
	run("ALTER DATABASE " + name + " ALLOW_CONNECTIONS false")
	run("SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE datname = '" + name + "'")
	return func() { run("ALTER DATABASE " + name + " ALLOW_CONNECTIONS true") }
}

// HoldLock runs a statement that begins a transaction and takes a lock, on a connection of its own. The
// lock lasts until release is called or the test ends.
func HoldLock(tb testing.TB, driver, source, statement string) (release func()) {
	tb.Helper()
	db, err := sql.Open(driver, source)
	if err != nil {
		tb.Fatal(err)
	}
	conn, err := db.Conn(context.WithoutCancel(tb.Context()))
	if err == nil {
		_, err = conn.ExecContext(tb.Context(), statement)
	}
	if err != nil {
		tb.Fatal(err)
	}
	release = func() {
		conn.Close()
		db.Close()
	}
	tb.Cleanup(release)
	return release
}

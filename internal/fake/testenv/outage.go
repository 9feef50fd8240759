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
	return alterDatabase(tb, database, "ALLOW_CONNECTIONS false", "ALLOW_CONNECTIONS true")
}

// DemotePostgres ends the connections to a database that [Postgres] gave. Those that are made before
// restore is called stay read-only, as do those to a former primary.
func DemotePostgres(tb testing.TB, database string) (restore func()) {
	tb.Helper()
	return alterDatabase(tb, database, "SET default_transaction_read_only = on", "RESET default_transaction_read_only")
}

func alterDatabase(tb testing.TB, database, change, undo string) (restore func()) {
	server, _ := postgresOnce()
	name := databaseName(tb, database)
	run := func(statement string) {
		if err := server.exec(statement); err != nil {
			tb.Fatal(err)
		}
	}
	run("ALTER DATABASE " + name + " " + change)
	// The function's own wait watches a process id, and fails if a busy machine has reused that.
	run(`DO $$ BEGIN LOOP
		PERFORM pg_stat_clear_snapshot();
		PERFORM pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '` + name + `' AND backend_start < now();
		EXIT WHEN NOT FOUND;
		PERFORM pg_sleep(0.01);
	END LOOP; END $$`)
	return func() { run("ALTER DATABASE " + name + " " + undo) }
}

func databaseName(tb testing.TB, database string) string {
	address, err := url.Parse(database)
	if err != nil {
		tb.Fatal(err)
	}
	return path.Base(address.Path)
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

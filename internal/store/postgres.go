package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river/riverdriver/riverdatabasesql"
)

const (
	// maxConnections is per process. A worker has one more, on which it listens.
	maxConnections = 8
	connectTime    = 10 * time.Second
	// connectionLife bounds how long a connection that only reads can stay with a server that has been replaced.
	connectionLife = 30 * time.Minute
	// schemaWait is how long a process waits for another to migrate the tables.
	schemaWait = time.Minute

	// The keys of the advisory locks: "padd" in ASCII, and a number.
	schemaLock  = "1885430884, 1"
	writersLock = "1885430884, 2"

	// sessionSettings end the transaction of a process that has stalled, which may hold a lock that
	// every other needs, and keep a server's own defaults from weakening or aborting a commit.
	sessionSettings = `SET idle_in_transaction_session_timeout = '10s';
		SET default_transaction_isolation = 'read committed';
		SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'`
)

func openPostgres(ctx context.Context, url string) (database, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		// The error quotes the URL, and hides only a password that it could make out.
		return database{}, errors.New("the URL's host, port or options are not valid, or a file that it names cannot be read")
	}
	conn := config.ConnConfig
	conn.ConnectTimeout = cmp.Or(conn.ConnectTimeout, connectTime)
	conn.RuntimeParams["application_name"] = cmp.Or(conn.RuntimeParams["application_name"], "paddock")
	followPrimary(&conn.Config, url)
	config.MinConns, config.MaxConns = 0, 1
	listeners, err := pgxpool.NewWithConfig(context.WithoutCancel(ctx), config)
	if err != nil {
		return database{}, err
	}
	db := stdlib.OpenDB(*conn.Copy(), stdlib.OptionAfterConnect(func(ctx context.Context, conn *pgx.Conn) error {
		sendArraysAsText(conn.TypeMap())
		_, err := conn.Exec(ctx, sessionSettings)
		return err
	}))
	db.SetMaxOpenConns(maxConnections)
	db.SetMaxIdleConns(maxConnections)
	db.SetConnMaxIdleTime(5 * time.Minute)
	db.SetConnMaxLifetime(connectionLife)
	return database{
		db: db, driver: riverdatabasesql.NewWithPgxListener(db, listeners), dialect: goose.DialectPostgres,
		integrity:   postgresTables{db},
		lockWriters: `SELECT pg_advisory_xact_lock(` + writersLock + `)`,
		selectClock: `SELECT clock_timestamp()`,
		lockSchema:  func(ctx context.Context) (func(), error) { return lockPostgresSchema(ctx, conn, schemaWait) },
		close: func() error {
			listeners.Close()
			return db.Close()
		},
	}, nil
}

// sendArraysAsText suits River's driver, which hands over arrays already written as text. Left to
// itself pgx parses each one and encodes it again, which is a quarter of the work of storing a delivery.
func sendArraysAsText(types *pgtype.Map) {
	for _, name := range []string{"_jsonb", "_text", "_timestamptz", "_int2", "_int4", "_bytea"} {
		array, _ := types.TypeForName(name)
		types.RegisterType(&pgtype.Type{Name: name, OID: array.OID, Codec: &pgtype.TextFormatOnlyCodec{Codec: array.Codec}})
	}
}

// postgresTables finds damage by reading every page of the store's tables. Postgres has no check of its
// own without an extension, so long values and indexes show damage only when they are used.
type postgresTables struct{ db *sql.DB }

func (postgresTables) glance() error { return nil }

func (p postgresTables) scan(ctx context.Context, _ bool) error {
	// Only a table has ctid, so no index can answer.
	for _, table := range []string{
		jobsTable, "bills", "chunks", "deliveries", "departures", "mail", "marks", "merges", "notes", "pause", "receipt_keys", "repo_names",
		"schedules", "sessions", "spending", "status_locks", "stops", "tainted_issues", "triggers", "workers", "writes",
	} {
		if _, err := p.db.ExecContext(ctx, `SELECT count(ctid) FROM `+table); err != nil {
			return err
		}
	}
	return nil
}

// postgresDamage returns the damage that an error shows, or "".
func postgresDamage(err error) string {
	failed, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		return ""
	}
	switch failed.Code {
	case "XX001", "XX002", "58P01": // data_corrupted, index_corrupted, undefined_file
		return "Postgres has a corrupt page or has lost a file, which its log names"
	case "42P01": // undefined_table
		return "one of its tables is missing from Postgres"
	}
	return ""
}

package store

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// The SQLSTATE codes that concern a connection rather than a query.
const (
	readOnlyTransaction = "25006"
	lockNotAvailable    = "55P03"
)

var errSharedSession = errors.New("it is behind a pool in transaction or statement mode, which breaks LISTEN, advisory locks and " +
	"session settings; connect directly, or give this database pool_mode=session in PgBouncer")

// followPrimary keeps connections on a server that takes writes. A failover can leave the old primary
// up and read-only, and a pool would go on using it.
func followPrimary(config *pgconn.Config, url string) {
	if !strings.Contains(url, "target_session_attrs") && os.Getenv("PGTARGETSESSIONATTRS") == "" && config.ValidateConnect == nil {
		config.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsReadWrite
	}
	keep := config.OnPgError
	config.OnPgError = func(conn *pgconn.PgConn, err *pgconn.PgError) bool {
		return err.Code != readOnlyTransaction && keep(conn, err)
	}
}

// lockPostgresSchema takes a lock that lasts as long as a connection of its own.
func lockPostgresSchema(ctx context.Context, config *pgx.ConnConfig, wait time.Duration) (unlock func(), err error) {
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	detached := context.WithoutCancel(ctx)
	if err = requireOwnSession(ctx, conn); err == nil {
		_, err = conn.Exec(ctx, fmt.Sprintf(`SET lock_timeout = %d; SELECT pg_advisory_lock(%s)`, wait.Milliseconds(), schemaLock))
	}
	if failed, ok := errors.AsType[*pgconn.PgError](err); ok && failed.Code == lockNotAvailable {
		err = fmt.Errorf("another connection has held the lock for migrations for %s; if no other Paddock is starting, a pool has kept it: "+
			"restart the pool, or end the backend that pg_locks lists with the advisory lock (%s)", wait, schemaLock)
	}
	if err != nil {
		_ = conn.Close(detached)
		return nil, err
	}
	return func() {
		ctx, stop := context.WithTimeout(detached, connectTime)
		defer stop()
		// A pool keeps the server's end of the connection, and need not reset it.
		_, _ = conn.Exec(ctx, `RESET lock_timeout; SELECT pg_advisory_unlock(`+schemaLock+`)`)
		_ = conn.Close(ctx)
	}, nil
}

// requireOwnSession refuses a pool that lends a server's session to several clients in turn. No pool says
// so, but then two clients meet the same backend, or one client meets two.
func requireOwnSession(ctx context.Context, conn *pgx.Conn) error {
	ctx, stop := context.WithTimeout(ctx, conn.Config().ConnectTimeout)
	defer stop()
	own, err := backendOf(ctx, conn)
	if err != nil || own == conn.PgConn().PID() { // A pool makes up the number that it greets with.
		return err
	}
	other, err := pgx.ConnectConfig(ctx, conn.Config())
	if err != nil {
		return fmt.Errorf("open a second connection through its pool, which must allow %d for each process: %w", maxConnections+1, err)
	}
	defer other.Close(ctx)
	for _, client := range []*pgx.Conn{conn, other, conn, conn, other, conn} {
		backend, err := backendOf(ctx, client)
		if err != nil {
			return err
		}
		if (backend == own) != (client == conn) {
			return errSharedSession
		}
	}
	return nil
}

// backendOf prepares no statement, which would outlive the client in such a pool.
func backendOf(ctx context.Context, conn *pgx.Conn) (pid uint32, err error) {
	err = conn.QueryRow(ctx, `SELECT pg_backend_pid()::int8`, pgx.QueryExecModeSimpleProtocol).Scan(&pid)
	return pid, err
}

package testenv

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// PgBouncer puts a real PgBouncer in front of a database that [Postgres] gave, until the test ends, and
// returns the database's URL there. Each setting is a line of its file, such as "pool_mode = session".
func PgBouncer(tb testing.TB, database string, settings ...string) string {
	tb.Helper()
	program := "pgbouncer"
	if _, err := exec.LookPath(program); err != nil {
		program = Program(tb, "/usr/sbin/pgbouncer")
	}
	server, _ := postgresOnce()
	pool := postgresServer{dir: ShortDir(tb)}
	for name, content := range map[string]string{
		"users": fmt.Sprintf("%q %q\n", "paddock", PostgresPassword),
		"pgbouncer.ini": fmt.Sprintf("[databases]\n* = host=%s port=5432\n[pgbouncer]\nunix_socket_dir = %s\nlisten_port = 5432\n"+
			"auth_type = md5\nauth_file = users\n%s\n", server.dir, pool.dir, strings.Join(settings, "\n")),
	} {
		if err := os.WriteFile(filepath.Join(pool.dir, name), []byte(content), 0o644); err != nil {
			tb.Fatal(err)
		}
	}
	var log strings.Builder
	cmd := exec.CommandContext(tb.Context(), program, "pgbouncer.ini")
	cmd.Dir, cmd.Stderr = pool.dir, &log
	DropRoot(tb, cmd, pool.dir) // which PgBouncer refuses to be
	if err := cmd.Start(); err != nil {
		tb.Fatal(err)
	}
	running, exited := context.WithCancel(context.Background())
	go func() {
		defer exited()
		_ = cmd.Wait()
	}()
	tb.Cleanup(func() { <-running.Done() })
	for ; running.Err() == nil; time.Sleep(10 * time.Millisecond) {
		if conn, err := new(net.Dialer).DialContext(running, "unix", filepath.Join(pool.dir, ".s.PGSQL.5432")); err == nil {
			conn.Close()
			return pool.url(databaseName(tb, database))
		}
	}
	tb.Fatalf("PgBouncer exited:\n%s", &log)
	return ""
}

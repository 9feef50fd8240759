package testenv

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
)

// PostgresPassword is the made-up password in every URL that [Postgres] returns.
const PostgresPassword = "made-up-7c41e9d2b8"

// Postgres returns the URL of an empty database. The server is this process's own: it starts on
// first use, listens only on a socket in a private directory, and is removed when the process ends.
func Postgres(tb testing.TB) string {
	tb.Helper()
	Slow(tb, "it starts Postgres")
	server, err := postgresOnce()
	if errors.Is(err, errNoPostgres) {
		Missing(tb, "%v", err)
	}
	name := "test_" + strings.ToLower(rand.Text())
	if err == nil {
		err = server.exec("CREATE DATABASE " + name)
	}
	if err != nil {
		tb.Fatalf("start Postgres: %v", err)
	}
	return server.url(name)
}

var errNoPostgres = errors.New("PostgreSQL's initdb is neither on PATH nor in /usr/lib/postgresql")

type postgresServer struct {
	dir string
	// lifeline is the script's input. The kernel closes it when this process ends, which stops the server.
	lifeline *os.File
}

// postgresScript serves from the directory $1, with the programs in $2, until its input ends.
const postgresScript = `cd "$1"; trap 'cd /; rm -rf "$1"' EXIT; trap '' INT TERM HUP
echo "$3" >password
"$2/initdb" -D data -U paddock --pwfile=password --auth=md5 --encoding=UTF8 --no-locale --no-sync >log 2>&1 </dev/null
"$2/postgres" -D data -k "$1" -p 5432 -c listen_addresses= -c max_connections=300 -c shared_buffers=64MB >>log 2>&1 </dev/null &
read -r _
kill -QUIT $!; wait`

var postgresOnce = sync.OnceValues(func() (*postgresServer, error) {
	programs, err := postgresPrograms()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("/tmp", "pg")
	if err != nil {
		return nil, err
	}
	cmd := exec.Command("sh", "-c", postgresScript, "sh", dir, programs, PostgresPassword)
	cmd.Env, cmd.Dir = []string{"PATH=" + os.Getenv("PATH")}, dir
	if os.Geteuid() == 0 { // which Postgres refuses to be
		if err := os.Chown(dir, nobody, nobody); err != nil {
			return nil, err
		}
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	input, lifeline, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer input.Close()
	cmd.Stdin = input
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	server := &postgresServer{dir: dir, lifeline: lifeline}
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(50 * time.Millisecond) {
		if err = server.exec("SELECT 1"); err == nil {
			return server, nil
		}
		if time.Now().After(deadline) {
			log, _ := os.ReadFile(filepath.Join(dir, "log"))
			return server, fmt.Errorf("%w\n%s", err, log)
		}
	}
})

func postgresPrograms() (string, error) {
	if path, err := exec.LookPath("initdb"); err == nil {
		return filepath.Dir(path), nil
	}
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	if len(found) == 0 {
		return "", errNoPostgres
	}
	return filepath.Dir(found[len(found)-1]), nil
}

func (s *postgresServer) url(database string) string {
	return fmt.Sprintf("postgres://paddock:%s@/%s?host=%s&port=5432", PostgresPassword, database, url.QueryEscape(s.dir))
}

func (s *postgresServer) exec(statement string) error {
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, s.url("postgres"))
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, statement)
	return err
}

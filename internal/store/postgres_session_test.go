package store

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/paddock-app/paddock/internal/fake/testenv"
)

func TestStoreLeavesAServerThatHasBecomeReadOnly(t *testing.T) {
	t.Parallel()
	// With "any", connections are made to the read-only server, and must be dropped when it refuses a write.
	for options, reason := range map[string]string{"": "read only connection", "&target_session_attrs=any": readOnlyTransaction} {
		url := testenv.Postgres(t)
		s, err := Open(t.Context(), "", url+options)
		must(t, err)
		defer s.Close()
		restore := testenv.DemotePostgres(t, url)
		for range maxConnections + 1 { // Each of the ended connections may fail one write.
			err = s.setTime(t.Context(), "ping", s.now())
		}
		if !strings.Contains(fmt.Sprint(err), reason) {
			t.Errorf("%q: a write to a read-only server gave %v", options, err)
		}
		restore()
		if err := s.Ping(t.Context()); err != nil {
			t.Errorf("%q: after the failover: %v", options, err)
		}
	}
}

func TestOnlyAPoolInSessionModeIsAccepted(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		settings []string
		want     error
	}{
		"session":          {settings: []string{"pool_mode = session"}},
		"transaction":      {[]string{"pool_mode = transaction"}, errSharedSession},
		"round robin":      {[]string{"pool_mode = transaction", "server_round_robin = 1"}, errSharedSession},
		"statement":        {[]string{"pool_mode = statement"}, errSharedSession},
		"a single backend": {[]string{"pool_mode = transaction", "default_pool_size = 1"}, errSharedSession},
	} {
		t.Run(name, func(t *testing.T) {
			direct := testenv.Postgres(t)
			pooled := testenv.PgBouncer(t, direct, tc.settings...)
			if name == "round robin" {
				occupyTwoBackends(t, pooled)
			}
			// The direct connection would wait for a lock that the pool had kept.
			for i, url := range []string{pooled, pooled, direct} {
				s, err := Open(t.Context(), "", url)
				if err == nil {
					err = errors.Join(s.Ping(t.Context()), s.Close())
				}
				if url == direct && err != nil || url == pooled && !errors.Is(err, tc.want) {
					t.Fatalf("opening %d: %v", i, err)
				}
			}
		})
	}
}

func TestWaitForTheSchemaLockEndsAndNamesTheCause(t *testing.T) {
	t.Parallel()
	url := testenv.Postgres(t)
	config, err := pgx.ParseConfig(url + "&connect_timeout=60")
	must(t, err)
	unlock, err := lockPostgresSchema(t.Context(), config, time.Minute)
	must(t, err)
	if _, err := lockPostgresSchema(t.Context(), config, 10*time.Millisecond); !strings.Contains(fmt.Sprint(err), "restart the pool") {
		t.Errorf("while it is held: %v", err)
	}
	unlock()
	unlock, err = lockPostgresSchema(t.Context(), config, 10*time.Millisecond)
	must(t, err)
	unlock()
}

// occupyTwoBackends leaves a pool with two idle connections to its server.
func occupyTwoBackends(t *testing.T, url string) {
	for range 2 {
		conn, err := pgx.Connect(t.Context(), url)
		must(t, err)
		defer conn.Close(t.Context())
		tx, err := conn.Begin(t.Context())
		must(t, err)
		defer func() { must(t, tx.Commit(t.Context())) }()
	}
}

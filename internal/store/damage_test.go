package store

import (
	"bytes"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/paddock-app/paddock/internal/fake/testenv"
	"github.com/paddock-app/paddock/webhook"
)

func openFor(t *testing.T, dir, url string) *Store {
	t.Helper()
	s, err := Open(t.Context(), dir, url)
	must(t, err)
	t.Cleanup(func() { s.Close() })
	return s
}

// soundStore has a delivery, and has shown no damage.
func soundStore(t *testing.T, dir, url string) *Store {
	t.Helper()
	s := openFor(t, dir, url)
	must(t, s.Deliveries.Accept(t.Context(), webhook.Event{Delivery: "first"}))
	must(t, errors.Join(s.Ping(t.Context()), s.Verify(t.Context())))
	return s
}

func wantDamage(t *testing.T, what string, err error, cause string) {
	t.Helper()
	if !errors.Is(err, ErrDamaged) || !strings.Contains(err.Error(), cause) || !strings.Contains(err.Error(), "restore a backup") {
		t.Errorf("%s: got %v, want damage with %q and the remedy", what, err, cause)
	}
}

// pingUntilUnready asks as a probe does, since a scan's result may come after the ping that began it.
func pingUntilUnready(t *testing.T, s *Store) error {
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		s.health.mu.Lock()
		s.health.nextScan = time.Time{}
		s.health.mu.Unlock()
		if err := s.Ping(t.Context()); err != nil {
			return err
		}
	}
	return nil
}

func overwrite(path string, offset int64) error {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = file.WriteAt(bytes.Repeat([]byte{0xa5}, pageSize), offset)
	return errors.Join(err, file.Close())
}

func TestLostSQLiteFileIsNeverANewStore(t *testing.T) {
	t.Parallel()
	cut := func(size int64) func(string) error { return func(path string) error { return os.Truncate(path, size) } }
	for name, c := range map[string]struct {
		harm  func(path string) error
		cause string
	}{
		"deleted":           {os.Remove, "has been deleted"},
		"cut to nothing":    {cut(0), "is empty"},
		"cut to one byte":   {cut(1), "cut short"},
		"cut to one page":   {cut(pageSize), "cut short"},
		"cut between pages": {cut(10 * pageSize), "cut short"},
		"cut within a page": {cut(10*pageSize + 7), "cut short"},
		"no header":         {func(path string) error { return overwrite(path, 0) }, "not a database"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir, backup := t.TempDir(), filepath.Join(t.TempDir(), "backup.db")
			s, path := soundStore(t, dir, ""), filepath.Join(dir, sqliteName)
			must(t, errors.Join(s.Backup(t.Context(), backup), s.Close(), c.harm(path)))
			for range 2 { // The first refusal must not leave what the second takes for a store.
				_, err := Open(t.Context(), dir, "")
				wantDamage(t, "open", err, c.cause)
			}

			must(t, os.Rename(backup, path))
			restored := openFor(t, dir, "")
			if kept, err := restored.Deliveries.Accepted(t.Context(), "first"); err != nil || !kept {
				t.Errorf("the backup has the delivery: %t, %v", kept, err)
			}
		})
	}
}

func TestStoreThatIsLostWhileOpenTakesNoDelivery(t *testing.T) {
	t.Parallel()
	for cause, harm := range map[string]func(path string) error{
		"has been deleted": os.Remove,
		"is empty":         func(path string) error { return os.Truncate(path, 0) },
		"was replaced": func(path string) error {
			return errors.Join(os.WriteFile(path+".other", make([]byte, pageSize), 0o600), os.Rename(path+".other", path))
		},
	} {
		dir := t.TempDir()
		s := soundStore(t, dir, "")
		must(t, harm(filepath.Join(dir, sqliteName)))
		err := s.Ping(t.Context())
		wantDamage(t, "ping", err, cause)
		if strings.Contains(fmt.Sprint(err), dir) {
			t.Errorf("anybody may read %q", err)
		}
		wantDamage(t, "accept", s.Deliveries.Accept(t.Context(), webhook.Event{Delivery: "second"}), cause)
	}
}

func TestCorruptSQLitePageIsFound(t *testing.T) {
	t.Parallel()
	for _, table := range []string{"river_job", "notes", "deliveries_by_age"} {
		t.Run(table, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			s := soundStore(t, dir, "")
			var page int64
			must(t, s.db.QueryRowContext(t.Context(), `SELECT rootpage FROM sqlite_schema WHERE name = $1`, table).Scan(&page))
			must(t, s.Close())
			s = openFor(t, dir, "")
			must(t, overwrite(filepath.Join(dir, sqliteName), (page-1)*pageSize))
			wantDamage(t, "ping", pingUntilUnready(t, s), "corrupt page")
			wantDamage(t, "verify", s.Verify(t.Context()), "corrupt page")
			wantDamage(t, "backup", s.Backup(t.Context(), filepath.Join(dir, "backup.db")), "corrupt page")
		})
	}
}

func TestDamageThatADeliveryMeetsIsReportedWithoutAScan(t *testing.T) {
	t.Parallel()
	s := soundStore(t, t.TempDir(), testenv.Postgres(t))
	rename := func(from, to string) {
		_, err := s.db.ExecContext(t.Context(), `ALTER TABLE `+from+` RENAME TO `+to)
		must(t, err)
	}
	rename("deliveries", "elsewhere")
	wantDamage(t, "accept", s.Deliveries.Accept(t.Context(), webhook.Event{Delivery: "second"}), "tables is missing")
	wantDamage(t, "ping", s.Ping(t.Context()), "tables is missing")
}

func TestCorruptPostgresPageIsFound(t *testing.T) {
	t.Parallel()
	ctx, original := t.Context(), testenv.Postgres(t)
	s := soundStore(t, t.TempDir(), original)
	var name, data string
	var file int64
	must(t, s.db.QueryRowContext(ctx,
		`SELECT current_database(), current_setting('data_directory'), pg_relation_filenode('river_job')::bigint`).Scan(&name, &data, &file))
	must(t, s.Close())

	// A copy's pages are not in the server's cache yet.
	admin, copied := openFor(t, t.TempDir(), testenv.Postgres(t)), name+"_copy"
	_, err := admin.db.ExecContext(ctx, `CREATE DATABASE `+copied+` TEMPLATE `+name+` STRATEGY FILE_COPY`)
	must(t, err)
	var database int64
	must(t, admin.db.QueryRowContext(ctx, `SELECT oid::bigint FROM pg_database WHERE datname = $1`, copied).Scan(&database))
	must(t, overwrite(filepath.Join(data, "base", fmt.Sprint(database), fmt.Sprint(file)), 0))

	address, err := url.Parse(original)
	must(t, err)
	address.Path = "/" + copied
	s = openFor(t, t.TempDir(), address.String())
	wantDamage(t, "ping", pingUntilUnready(t, s), "corrupt page")
	wantDamage(t, "verify", s.Verify(ctx), "corrupt page")
}

func TestProcessesThatStartTogetherMakeOneSQLiteStore(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "data")
	var starts sync.WaitGroup
	for i := range 6 {
		starts.Go(func() {
			s, err := Open(t.Context(), dir, "")
			if err == nil {
				err = errors.Join(s.Deliveries.Accept(t.Context(), webhook.Event{Delivery: fmt.Sprint(i)}), s.Close())
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	starts.Wait()
	if jobs := countJobs(t, openFor(t, dir, ""), "dispatch"); jobs != 6 {
		t.Errorf("the store has %d of 6 deliveries", jobs)
	}
}

func TestLossOfAnyTableFromPostgresIsDamage(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	s, err := Open(ctx, t.TempDir(), testenv.Postgres(t))
	must(t, err)
	defer s.Close()
	rows, err := s.db.QueryContext(ctx, `SELECT tablename::text FROM pg_tables WHERE schemaname = current_schema() AND tablename !~ '^(river|goose)_'`)
	tables, err := collect(rows, err, scanOne[string])
	if err != nil || len(tables) == 0 {
		t.Fatalf("got the tables %q, error %v", tables, err)
	}
	for _, table := range tables {
		_, err := s.db.ExecContext(ctx, `ALTER TABLE `+quoteName(table)+` RENAME TO lost`)
		must(t, err)
		if err := s.Verify(ctx); !errors.Is(err, ErrDamaged) {
			t.Errorf("without %s: got %v", table, err)
		}
		_, err = s.db.ExecContext(ctx, `ALTER TABLE lost RENAME TO `+quoteName(table))
		must(t, err)
	}
	must(t, s.Verify(ctx))
}

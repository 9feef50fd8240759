package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/paddock-app/paddock/internal/fake/testenv"
	"github.com/paddock-app/paddock/sandbox"
	"github.com/paddock-app/paddock/webhook"
)

// fullStore returns a SQLite store that has an unfinished job, more sessions than one statement takes and, going by
// the schema, a row in every table.
func fullStore(t *testing.T) (s *Store, path string, tables []string) {
	t.Helper()
	ctx, dir := t.Context(), t.TempDir()
	s = openFor(t, dir, "")
	rows, err := s.db.QueryContext(ctx, `SELECT name FROM sqlite_schema WHERE type = 'table' ORDER BY rowid`)
	tables, err = collect(rows, err, scanOne[string])
	must(t, err)
	notMoved := []string{"goose_db_version", "sqlite_sequence", "workers", "river_job", "river_leader", "river_migration", "river_notification", "river_queue"}
	tables = slices.DeleteFunc(tables, func(table string) bool { return slices.Contains(notMoved, table) })
	for _, table := range tables {
		values, err := scanOne[string](s.db.QueryRowContext(ctx, `SELECT group_concat(
			CASE type WHEN 'TEXT' THEN '''café''' WHEN 'BYTEA' THEN 'x''00ff''' WHEN 'DOUBLE PRECISION' THEN '0.1' ELSE '1' END) FROM pragma_table_info($1)`, table))
		must(t, err)
		_, err = s.db.ExecContext(ctx, `INSERT INTO `+table+` VALUES (`+values+`)`)
		must(t, err)
	}
	fill(t, s, 2*importRows, 3)
	_, err = s.db.ExecContext(ctx, `INSERT INTO chunks VALUES ('s1', 'bundle', 0, x''), ('s1', 'bundle', 1, randomblob(300000));
		INSERT INTO receipt_keys VALUES (2, x'01', NULL)`)
	must(t, err)
	must(t, s.Repos.CreateLabels(ctx, webhook.Event{Repos: []webhook.Repo{{ID: 1 << 60}}}))
	return s, filepath.Join(dir, sqliteName), tables
}

func dump(t *testing.T, s *Store, tables []string) (all []string) {
	t.Helper()
	for _, table := range tables {
		rows, err := s.db.QueryContext(t.Context(), `SELECT * FROM `+table)
		must(t, err)
		columns, err := rows.Columns()
		lines, err := collect(rows, err, func(row scanner) (string, error) {
			in := insertion{columns: columns}
			err := in.add(row)
			return fmt.Sprint(table, in.values), err
		})
		must(t, err)
		all = append(all, lines...)
	}
	slices.Sort(all)
	return all
}

func TestImportMovesEveryTable(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, s *Store) {
		from, path, tables := fullStore(t)
		must(t, s.Ping(t.Context())) // A database that a service has only started on is still empty.
		moved, err := s.Import(t.Context(), path)
		must(t, err)
		if want := (Imported{Sessions: 2*importRows + 1, Jobs: 1}); moved != want {
			t.Errorf("got %+v, want %+v", moved, want)
		}
		if diff := cmp.Diff(dump(t, from, tables), dump(t, s, tables)); diff != "" {
			t.Errorf("(-want +got):\n%.2000s", diff)
		}
		id, err := scanOne[int64](s.db.QueryRowContext(t.Context(),
			`SELECT CAST(args -> 'event' -> 'repos' -> 0 ->> 'id' AS BIGINT) FROM river_job WHERE kind = 'welcome' AND queue = 'slow' AND state = 'available'`))
		if err != nil || id != 1<<60 {
			t.Errorf("the job is for repository %d: %v", id, err)
		}
		if _, err := s.Import(t.Context(), path); !errors.Is(err, ErrNotEmpty) {
			t.Errorf("a second import: got %v", err)
		}
	})
}

func TestImportThatFailsLeavesNothing(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	from, path, tables := fullStore(t)
	s := openFor(t, from.dir, testenv.Postgres(t))
	refused := func(path, reason string) {
		t.Helper()
		if _, err := s.Import(ctx, path); err == nil || !strings.Contains(err.Error(), reason) {
			t.Errorf("got %v, want %q", err, reason)
		}
		if drafts, _ := filepath.Glob(filepath.Join(s.dir, ".import-*")); len(drafts)+len(dump(t, s, tables)) > 0 {
			t.Errorf("%s: something was left", reason)
		}
	}
	whole := filepath.Join(t.TempDir(), "a backup?.db")
	must(t, from.Backup(ctx, whole))
	backup, err := os.ReadFile(whole)
	must(t, err)
	for content, reason := range map[string]string{"": "not a store of Paddock's", "some text": "not a SQLite database", string(backup[:len(backup)/2]): "damaged"} {
		file := filepath.Join(t.TempDir(), "file")
		must(t, os.WriteFile(file, []byte(content), 0o600))
		refused(file, reason)
	}
	refused(path+".absent", "no such file")
	refused(from.dir, "is a directory")

	worker, err := from.NewWorker(ctx, WorkerOptions{Offer: Offer{Modes: []sandbox.Mode{sandbox.None}}})
	must(t, err)
	refused(path, "stop it first")
	must(t, worker.Close())

	_, err = from.db.ExecContext(ctx, `UPDATE merges SET number = 'only SQLite takes this'`)
	must(t, err)
	refused(path, "copy the table merges")

	if err := s.LeftBehind(ctx); err == nil || !strings.Contains(err.Error(), "paddock import "+path) {
		t.Errorf("before the import: got %v", err)
	}
	_, err = s.Import(ctx, whole)
	must(t, err)
	must(t, s.LeftBehind(ctx))
}

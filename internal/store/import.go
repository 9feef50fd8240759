package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/pressly/goose/v3"
)

// One statement of an import has at most this many rows, and ends with the row that passes this many bytes.
const (
	importRows  = 100
	importBytes = 4 << 20
)

// ErrNotEmpty means that an import would mix two histories.
var ErrNotEmpty = errors.New("the configured database is not empty")

// Imported counts what an import moved.
type Imported struct{ Sessions, Jobs int }

// Import copies the SQLite store or backup at path, of this release or an earlier one, into s, which must be
// empty. It is one transaction, and leaves the file as it is.
func (s *Store) Import(ctx context.Context, path string) (moved Imported, err error) {
	if own, ok := s.integrity.(sqliteFile); ok {
		if info, err := os.Stat(path); err == nil && os.SameFile(info, own.opened) {
			return moved, fmt.Errorf("%s is the configured store itself; first set database in the operator's file to where it should go", path)
		}
	}
	source, err := openSnapshot(ctx, path, s.dir)
	if err != nil {
		return moved, err
	}
	defer source.discard()
	tables, err := source.tables(ctx)
	if err != nil {
		return moved, err
	}
	err = s.transact(ctx, func(tx *sql.Tx) error {
		if err := s.makeRoom(ctx, tx, tables); err != nil {
			return err
		}
		for _, table := range tables {
			rows, err := copyTable(ctx, source.db, tx, table)
			if err != nil {
				return fmt.Errorf("copy the table %s: %w", table, err)
			}
			if table == "sessions" {
				moved.Sessions = rows
			}
		}
		if moved.Jobs, err = s.takeJobs(ctx, tx, source.core); err != nil || s.dialect != goose.DialectPostgres {
			return err
		}
		_, err = tx.ExecContext(ctx, `ANALYZE sessions, chunks`) // Or the first queries would be planned for empty tables.
		return err
	})
	return moved, err
}

// housekeeping reports whether a table gains rows just from a start or a pause, which do not make a store used.
func housekeeping(table string) bool {
	return slices.Contains([]string{"marks", "pause", "writes"}, table)
}

func (s *core) makeRoom(ctx context.Context, tx *sql.Tx, tables []string) error {
	if s.dialect == goose.DialectPostgres { // Reading the file may be slow.
		if _, err := tx.ExecContext(ctx, `SET LOCAL idle_in_transaction_session_timeout = '5min'`); err != nil {
			return err
		}
	}
	for _, table := range tables {
		used, err := scanOne[bool](tx.QueryRowContext(ctx, `SELECT EXISTS (SELECT 1 FROM `+quoteName(table)+`)`))
		if err != nil {
			return err
		}
		if used && !housekeeping(table) {
			return fmt.Errorf("%w: its table %s has rows; create a new database, and set database in the operator's file to that", ErrNotEmpty, table)
		}
	}
	_, err := tx.ExecContext(ctx, `DELETE FROM marks`) // They would say that missed deliveries had been asked for.
	return err
}

func quoteName(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// copyTable returns the number of rows.
func copyTable(ctx context.Context, from querier, to *sql.Tx, table string) (copied int, err error) {
	rows, err := from.QueryContext(ctx, `SELECT * FROM `+quoteName(table))
	if err != nil {
		return 0, err
	}
	defer rows.Close()
	columns, err := rows.Columns()
	if err != nil {
		return 0, err
	}
	batch := insertion{table: table, columns: columns}
	for ; rows.Next(); copied++ {
		if err := batch.add(rows); err != nil {
			return copied, err
		}
		if len(batch.tuples) == importRows || batch.size > importBytes {
			if err := batch.flush(ctx, to); err != nil {
				return copied, err
			}
		}
	}
	if err := rows.Err(); err != nil {
		return copied, err
	}
	return copied, batch.flush(ctx, to)
}

// insertion gathers rows for one statement.
type insertion struct {
	table           string
	columns, tuples []string
	values          []any
	size            int
}

func (in *insertion) add(row scanner) error {
	values, into := make([]any, len(in.columns)), make([]any, len(in.columns))
	for i := range values {
		into[i] = &values[i]
	}
	if err := row.Scan(into...); err != nil {
		return err
	}
	var tuple []string
	for _, value := range values {
		switch v := value.(type) {
		case string:
			value, in.size = storable(v), in.size+len(v)
		case []byte:
			if in.size += len(v); v == nil { // That is an empty value, and would be sent as NULL.
				value = []byte{}
			}
		}
		in.values = append(in.values, value)
		tuple = append(tuple, "$"+strconv.Itoa(len(in.values)))
	}
	in.tuples = append(in.tuples, "("+strings.Join(tuple, ",")+")")
	return nil
}

func (in *insertion) flush(ctx context.Context, tx *sql.Tx) error {
	if len(in.tuples) == 0 {
		return nil
	}
	var names []string
	for _, column := range in.columns {
		names = append(names, quoteName(column))
	}
	statement := `INSERT INTO ` + quoteName(in.table) + ` (` + strings.Join(names, ",") + `) VALUES ` + strings.Join(in.tuples, ",")
	if housekeeping(in.table) {
		statement += ` ON CONFLICT DO NOTHING`
	}
	_, err := tx.ExecContext(ctx, statement, in.values...)
	in.tuples, in.values, in.size = nil, nil, 0
	return err
}

package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// querier is a database or a transaction.
type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

// conditions go on from a WHERE clause that has begun.
type conditions struct {
	text string
	args []any
}

// add appends a condition if it is wanted. Its verb stands for the number of arg's placeholder.
func (c *conditions) add(wanted bool, condition string, arg any) {
	if wanted {
		c.args = append(c.args, arg)
		c.text += " AND " + fmt.Sprintf(condition, len(c.args))
	}
}

// idList writes ids out for IN, since there may be more of them than a statement can have parameters.
func idList(ids []int64) string {
	written := make([]string, len(ids))
	for i, id := range ids {
		written[i] = strconv.FormatInt(id, 10)
	}
	return strings.Join(written, ",")
}

// scanner is a row.
type scanner interface {
	Scan(columns ...any) error
}

// collect reads the result of a query to its end.
func collect[T any](rows *sql.Rows, err error, scan func(scanner) (T, error)) ([]T, error) {
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var all []T
	for rows.Next() {
		one, err := scan(rows)
		if err != nil {
			return nil, err
		}
		all = append(all, one)
	}
	return all, rows.Err()
}

func scanOne[T any](row scanner) (value T, err error) {
	err = row.Scan(&value)
	return value, err
}

// column decodes a column whose driver value is a T.
type column[T any] func(T) error

func (decode column[T]) Scan(value any) error {
	typed, ok := value.(T)
	if !ok {
		return fmt.Errorf("the column holds a %T, not a %T", value, typed)
	}
	return decode(typed)
}

func jsonColumn[T any](into *T) sql.Scanner {
	return column[string](func(text string) error { return json.Unmarshal([]byte(text), into) })
}

// nullable leaves a NULL undecoded.
type nullable struct{ sql.Scanner }

func (n nullable) Scan(value any) error {
	if value == nil {
		return nil
	}
	return n.Scanner.Scan(value)
}

func timeColumn(into *time.Time) sql.Scanner {
	return column[int64](func(unixMilli int64) error {
		if unixMilli != 0 {
			*into = time.UnixMilli(unixMilli)
		}
		return nil
	})
}

// changed reports whether a statement touched any row.
func changed(result sql.Result, err error) (bool, error) {
	if err != nil {
		return false, err
	}
	rows, err := result.RowsAffected()
	return rows > 0, err
}

// ignoreNoRows is for a query whose zero value stands for a missing row.
func ignoreNoRows(err error) error {
	if errors.Is(err, sql.ErrNoRows) {
		return nil
	}
	return err
}

// storable replaces what Postgres refuses in text: NUL, and bytes that are not UTF-8.
func storable(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
}

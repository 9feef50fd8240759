package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"time"
)

// querier is a database or a transaction.
type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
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

func timeColumn(into *time.Time) sql.Scanner {
	return column[int64](func(unixMilli int64) error {
		if unixMilli != 0 {
			*into = time.UnixMilli(unixMilli)
		}
		return nil
	})
}

package store

import (
	"context"
	"iter"
	"math"
	"strings"
	"time"

	"github.com/paddock-app/paddock/internal/record"
)

// Scope is a part of the history. Its zero value has no repository, and so no session.
type Scope struct {
	Repos    []int64
	AllRepos bool
	// Since and Until bound when a session was created. Both are included, and one that is zero is no bound.
	Since, Until time.Time
}

// historyPage is how many sessions are read at a time. The database is free for others between pages.
const historyPage = 250

// position is a session's place in the history.
type position struct {
	created int64
	id      string
}

// walk yields a row for each session in scope, newest first. The query has no WHERE clause, and scan
// sets the position of the row that it reads.
func walk[T any](ctx context.Context, db querier, scope Scope, query string, scan func(scanner, *position) (T, error)) iter.Seq2[T, error] {
	query += ` WHERE (created_at, id) < ($1, $2) AND created_at >= $3`
	if !scope.AllRepos {
		// The sum keeps the planner from an index by repository, after which it would sort anew for each page.
		query += ` AND sessions.repo_id + 0 IN (` + idList(scope.Repos) + `)`
	}
	query += ` ORDER BY created_at DESC, id DESC LIMIT $4`
	return func(yield func(T, error) bool) {
		at := position{created: math.MaxInt64}
		if !scope.Until.IsZero() {
			at.created = scope.Until.UnixMilli() + 1
		}
		for more := scope.AllRepos || len(scope.Repos) > 0; more; {
			rows, err := db.QueryContext(ctx, query, at.created, at.id, scope.Since.UnixMilli(), historyPage)
			page, err := collect(rows, err, func(row scanner) (T, error) { return scan(row, &at) })
			if err != nil {
				yield(*new(T), err)
				return
			}
			for _, row := range page {
				if !yield(row, nil) {
					return
				}
			}
			more = len(page) == historyPage
		}
	}
}

// Past is a session, and what became of its pull request.
type Past struct {
	record.Session
	// MergedBy is empty unless Paddock has heard that the pull request was merged.
	MergedBy string
}

// History yields the sessions in scope, newest first. Its memory does not grow with their number.
func (s Sessions) History(ctx context.Context, scope Scope) iter.Seq2[Past, error] {
	sessions := walk(ctx, s.db, scope, selectSessions, func(row scanner, at *position) (record.Session, error) {
		session, err := scanSession(row)
		*at = position{session.Created.UnixMilli(), session.ID}
		return session, err
	})
	return func(yield func(Past, error) bool) {
		for session, err := range sessions {
			past := Past{Session: session}
			if pull := session.Outputs.Pull.ID; pull != 0 {
				err = ignoreNoRows(s.db.QueryRowContext(ctx,
					`SELECT merged_by FROM merges WHERE repo_id = $1 AND number = $2`, session.Repo.ID, pull).Scan(&past.MergedBy))
			}
			if !yield(past, err) {
				return
			}
		}
	}
}

// NoteMerge records that a pull request was merged, if its repository has had a session. It asks no
// more than that, since a session may have yet to save the number of the one that it opened.
func (s Repos) NoteMerge(ctx context.Context, repoID int64, number int, by string) error {
	_, err := s.db.ExecContext(ctx,
		`INSERT INTO merges (repo_id, number, merged_by)
		 SELECT repo_id, CAST($2 AS BIGINT), CAST($3 AS TEXT) FROM sessions WHERE repo_id = $1 LIMIT 1 ON CONFLICT DO NOTHING`,
		repoID, number, storable(by))
	return err
}

// Called returns the repositories that have or once had a name, "owner/name" in any case.
func (s Repos) Called(ctx context.Context, name string) ([]int64, error) {
	rows, err := s.db.QueryContext(ctx,
		`SELECT repo_id FROM repo_names WHERE name = $1 UNION SELECT repo_id FROM sessions WHERE lower(repo) = $1`, storable(strings.ToLower(name)))
	return collect(rows, err, scanOne[int64])
}

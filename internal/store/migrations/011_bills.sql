-- +goose Up
-- A record.Bill as JSON, so that totals need not read whole records. A session that has not been saved
-- since this table was made has no row.
CREATE TABLE bills (
    session_id TEXT PRIMARY KEY REFERENCES sessions (id) ON DELETE CASCADE,
    bill       TEXT NOT NULL
);

CREATE TABLE merges (
    repo_id   BIGINT NOT NULL,
    number    BIGINT NOT NULL,
    merged_by TEXT NOT NULL,
    PRIMARY KEY (repo_id, number)
);

DROP INDEX sessions_by_age;
CREATE INDEX sessions_by_age ON sessions (created_at, id);

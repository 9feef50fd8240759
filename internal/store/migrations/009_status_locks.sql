-- +goose Up
-- The lease that is editing the status comment of an issue or pull request. A row counts only while that lease lasts.
CREATE TABLE status_locks (
    repo_id    BIGINT NOT NULL,
    number     BIGINT NOT NULL,
    session_id TEXT NOT NULL REFERENCES sessions (id) ON DELETE CASCADE,
    attempt    BIGINT NOT NULL,
    PRIMARY KEY (repo_id, number)
);

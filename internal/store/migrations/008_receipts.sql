-- +goose Up
-- The Ed25519 keys of receipts. The latest signs, and the others have lost their seed.
CREATE TABLE receipt_keys (
    generation BIGINT PRIMARY KEY,
    public_key BYTEA NOT NULL,
    seed       BYTEA
);

CREATE INDEX sessions_by_role ON sessions (repo_id, role, created_at);

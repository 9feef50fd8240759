-- +goose Up
-- What is set aside from the budgets for a session's agent, until it has ended.
ALTER TABLE sessions ADD COLUMN reserved_usd DOUBLE PRECISION NOT NULL DEFAULT 0;
ALTER TABLE sessions ADD COLUMN reserved_tokens BIGINT NOT NULL DEFAULT 0;

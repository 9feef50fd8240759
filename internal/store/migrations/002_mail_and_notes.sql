-- +goose Up
-- A message is deleted once it has been read.
CREATE TABLE mail (
    id        TEXT PRIMARY KEY,
    repo_id   BIGINT NOT NULL,
    recipient TEXT NOT NULL,
    sender    TEXT NOT NULL,
    number    BIGINT NOT NULL,
    sent_at   BIGINT NOT NULL,
    subject   TEXT NOT NULL,
    body      TEXT NOT NULL
);
CREATE INDEX mail_by_recipient ON mail (repo_id, recipient, sent_at);

CREATE TABLE notes (
    repo_id    BIGINT NOT NULL,
    role       TEXT NOT NULL,
    updated_at BIGINT NOT NULL,
    body       TEXT NOT NULL,
    PRIMARY KEY (repo_id, role)
);

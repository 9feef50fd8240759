-- Times are Unix milliseconds, and zero means "not yet".

-- +goose Up
CREATE TABLE deliveries (
    id          TEXT PRIMARY KEY,
    received_at BIGINT NOT NULL
);

CREATE TABLE sessions (
    id            TEXT PRIMARY KEY,
    repo_id       BIGINT NOT NULL,
    repo          TEXT NOT NULL,
    number        BIGINT NOT NULL,
    role          TEXT NOT NULL,
    mode          TEXT NOT NULL,
    state         TEXT NOT NULL,
    outcome       TEXT NOT NULL DEFAULT '',
    cancel_reason TEXT NOT NULL DEFAULT '',
    attempt       BIGINT NOT NULL DEFAULT 0,
    held_until    BIGINT NOT NULL DEFAULT 0,
    created_at    BIGINT NOT NULL,
    finished_at   BIGINT NOT NULL DEFAULT 0,
    chain         TEXT NOT NULL,
    -- The subject or, if a session opened that, the issue for which it did.
    issue         BIGINT NOT NULL,
    -- Copied out of the JSON, to be searched and summed. opened is a pull request's number.
    opened        BIGINT NOT NULL DEFAULT 0,
    started_at    BIGINT NOT NULL DEFAULT 0,
    cost_usd      DOUBLE PRECISION NOT NULL DEFAULT 0,
    tokens        BIGINT NOT NULL DEFAULT 0,
    -- JSON, as the types of the same names in the store package.
    request       TEXT NOT NULL,
    run           TEXT NOT NULL DEFAULT '{}',
    outputs       TEXT NOT NULL DEFAULT '{}'
);
CREATE UNIQUE INDEX sessions_one_active ON sessions (repo_id, number, role) WHERE state <> 'finished';
CREATE INDEX sessions_by_age ON sessions (created_at);
CREATE INDEX sessions_by_start ON sessions (started_at);
CREATE INDEX sessions_by_chain ON sessions (chain);
CREATE INDEX sessions_by_issue ON sessions (repo_id, issue);
CREATE INDEX sessions_by_pull ON sessions (repo_id, opened);

-- A trigger with no session is waiting for its slot to come free.
CREATE TABLE triggers (
    delivery   TEXT NOT NULL,
    repo_id    BIGINT NOT NULL,
    number     BIGINT NOT NULL,
    role       TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    body       TEXT NOT NULL,
    session_id TEXT REFERENCES sessions (id) ON DELETE CASCADE,
    PRIMARY KEY (delivery, repo_id, number, role)
);
CREATE INDEX triggers_waiting ON triggers (repo_id, number, role) WHERE session_id IS NULL;

CREATE TABLE chunks (
    session_id TEXT NOT NULL REFERENCES sessions (id) ON DELETE CASCADE,
    stream     TEXT NOT NULL,
    seq        BIGINT NOT NULL,
    data       BLOB NOT NULL,
    PRIMARY KEY (session_id, stream, seq)
);

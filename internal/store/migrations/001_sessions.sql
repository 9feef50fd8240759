-- Every migration runs unchanged on SQLite and on Postgres.
-- Times are Unix milliseconds, and zero means "not yet".

-- +goose Up
CREATE TABLE deliveries (
    id          TEXT PRIMARY KEY,
    received_at BIGINT NOT NULL
);

CREATE TABLE sessions (
    id            TEXT PRIMARY KEY,
    installation  BIGINT NOT NULL,
    repo_id       BIGINT NOT NULL,
    repo          TEXT NOT NULL,
    number        BIGINT NOT NULL,
    role          TEXT NOT NULL,
    mode          TEXT NOT NULL,
    state         TEXT NOT NULL,
    outcome       TEXT NOT NULL DEFAULT '',
    cancel_reason TEXT NOT NULL DEFAULT '',
    attempt       BIGINT NOT NULL DEFAULT 0,
    -- A time in the past says that the holder was interrupted, and zero that it let go.
    held_until    BIGINT NOT NULL DEFAULT 0,
    -- The holder, or the worker that has the only copy of the session's work.
    worker        TEXT NOT NULL DEFAULT '',
    -- When a worker may take the session to run it. Zero unless it is waiting for that or running.
    ready_at      BIGINT NOT NULL DEFAULT 0,
    -- When one last did, in microseconds.
    taken_at      BIGINT NOT NULL DEFAULT 0,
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
CREATE INDEX sessions_to_run ON sessions (ready_at) WHERE ready_at > 0;
CREATE INDEX sessions_installation_turns ON sessions (installation, taken_at);
CREATE INDEX sessions_repo_turns ON sessions (repo_id, taken_at);
CREATE INDEX sessions_by_age ON sessions (created_at);
CREATE INDEX sessions_by_start ON sessions (started_at);
CREATE INDEX sessions_by_chain ON sessions (chain);
CREATE INDEX sessions_by_issue ON sessions (repo_id, issue);
CREATE INDEX sessions_by_pull ON sessions (repo_id, opened, issue);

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
    data       BYTEA NOT NULL,
    PRIMARY KEY (session_id, stream, seq)
);

CREATE TABLE workers (
    id          TEXT PRIMARY KEY,
    -- The sandbox modes that it can run, each with a space on both sides.
    modes       TEXT NOT NULL,
    places      BIGINT NOT NULL,
    alive_until BIGINT NOT NULL
);

-- The writes to GitHub that are recent enough to count towards a limit.
CREATE TABLE writes (
    installation BIGINT NOT NULL,
    at           BIGINT NOT NULL
);
CREATE INDEX writes_by_time ON writes (installation, at);

CREATE TABLE marks (
    name TEXT PRIMARY KEY,
    at   BIGINT NOT NULL
);

-- +goose Up
-- What each session was charged on each day, which is the time of its midnight, UTC.
CREATE TABLE spending (
    day        BIGINT NOT NULL,
    session_id TEXT NOT NULL,
    repo_id    BIGINT NOT NULL,
    cost_usd   DOUBLE PRECISION NOT NULL,
    tokens     BIGINT NOT NULL,
    PRIMARY KEY (day, session_id)
);

INSERT INTO spending (day, session_id, repo_id, cost_usd, tokens)
SELECT started_at - started_at % 86400000, id, repo_id, cost_usd, tokens FROM sessions WHERE cost_usd > 0 OR tokens > 0;

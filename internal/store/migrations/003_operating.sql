-- +goose Up
-- While the table has its one row, no session starts to run.
CREATE TABLE pause (
    id    BIGINT PRIMARY KEY CHECK (id = 1),
    since BIGINT NOT NULL
);

-- The repositories that the App has left. A row is for every worker, however late it looks.
CREATE TABLE departures (
    repo_id BIGINT PRIMARY KEY,
    at      BIGINT NOT NULL
);

CREATE INDEX deliveries_by_age ON deliveries (received_at);

-- +goose Up
-- The comments that have said stop. body is JSON, as record.Stop.
CREATE TABLE stops (
    repo_id  BIGINT NOT NULL,
    number   BIGINT NOT NULL,
    delivery TEXT NOT NULL,
    body     TEXT NOT NULL,
    PRIMARY KEY (repo_id, number, delivery)
);

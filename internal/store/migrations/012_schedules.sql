-- +goose Up
-- The schedule of a role in a repository. See Schedule.
CREATE TABLE schedules (
    repo_id      BIGINT NOT NULL,
    role         TEXT NOT NULL,
    installation BIGINT NOT NULL,
    -- Empty once the schedule has been removed. The row stays, so that it goes on with its issue if it comes back.
    times        TEXT NOT NULL,
    due_at       BIGINT NOT NULL,
    held_until   BIGINT NOT NULL DEFAULT 0,
    issue        BIGINT NOT NULL DEFAULT 0,
    -- The issue's earlier sessions found nothing, and do not count towards its budget.
    budget_since BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (repo_id, role)
);
CREATE INDEX schedules_by_due ON schedules (due_at) WHERE times <> '';

-- +goose Up
-- 1 if Paddock may have the only copy of the session's work.
ALTER TABLE sessions ADD COLUMN keeps_work BIGINT NOT NULL DEFAULT 0;
UPDATE sessions SET keeps_work = 1
WHERE outcome NOT IN ('pr-opened', 'pr-updated') AND (run LIKE '%"bundled":%' OR run LIKE '%"stranded":%');
CREATE INDEX sessions_keeping_work ON sessions (repo_id) WHERE keeps_work = 1;

-- The worker that keeps a workspace which could not be bundled.
ALTER TABLE sessions ADD COLUMN workspace_worker TEXT NOT NULL DEFAULT '';

-- Those of a worker's modes that it cannot run at the moment, in the same form as modes.
ALTER TABLE workers ADD COLUMN paused_modes TEXT NOT NULL DEFAULT ' ';

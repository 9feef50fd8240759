-- +goose Up
-- The issues on which, or on whose pull requests, an agent has been shown an outsider's text.
CREATE TABLE tainted_issues (
    repo_id BIGINT NOT NULL,
    issue   BIGINT NOT NULL,
    PRIMARY KEY (repo_id, issue)
);

-- The sender's issue, as in sessions, and whether the message may be read beyond it.
ALTER TABLE mail ADD COLUMN issue BIGINT NOT NULL DEFAULT 0;
ALTER TABLE mail ADD COLUMN reach TEXT NOT NULL DEFAULT 'unknown';
UPDATE mail SET issue = coalesce((SELECT min(s.issue) FROM sessions s WHERE s.repo_id = mail.repo_id AND s.number = mail.number), mail.number);

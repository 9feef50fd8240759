-- +goose Up
-- Every name, in lower case, under which a repository has been seen. See RepoName.
CREATE TABLE repo_names (
    repo_id BIGINT NOT NULL,
    name    TEXT NOT NULL,
    state   TEXT NOT NULL,
    listed  BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (repo_id, name)
);
CREATE INDEX repo_names_by_name ON repo_names (name);

INSERT INTO repo_names (repo_id, name, state)
SELECT s.repo_id, min(lower(s.repo)), 'accepted'
FROM sessions s JOIN (SELECT repo_id, max(created_at) AS latest FROM sessions GROUP BY repo_id) l ON l.repo_id = s.repo_id AND l.latest = s.created_at
GROUP BY s.repo_id;

package fakehub

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
)

// The files of a snapshot.
const (
	snapshotRecords = "repository.json"
	snapshotCommits = "repository.bundle"
)

// savedRepo is what a store may refer to in a repository. Committed fixtures hold its JSON, with
// that of [Issue], [Check] and [Label].
type savedRepo struct {
	ID, Installation, LastID int64
	Owner, Name              string
	Accounts                 []savedAccount
	Subjects                 []savedSubject
	Labels                   map[string]Label
	Checks                   []*Check
}

type savedAccount struct {
	ID          int64
	Login, Kind string
	Level       Level
}

type savedSubject struct {
	Issue
	ID     int64
	Stamps stamps
	// Head and Base are a pull request's branches.
	Head, Base string
}

// Save writes the repository's commits, people, issues, pull requests, comments, labels and check runs
// to files in dir. Reviews, forks and settings are left out.
func (r *Repo) Save(dir string) {
	r.hub.act("save "+r.FullName(), func() error {
		saved := savedRepo{
			ID: r.id, Installation: r.installation.id, LastID: r.hub.lastID,
			Owner: r.owner.login, Name: r.name, Labels: r.labels, Checks: r.checks,
		}
		for _, a := range r.hub.accounts {
			saved.Accounts = append(saved.Accounts, savedAccount{a.id, a.login, a.kind, r.members[a]})
		}
		for _, s := range r.subjects {
			subject := savedSubject{Issue: s.Issue, ID: s.id, Stamps: s.stamps}
			if s.pull != nil {
				subject.Head, subject.Base = s.pull.head, s.pull.base
			}
			saved.Subjects = append(saved.Subjects, subject)
		}
		records, err := json.MarshalIndent(saved, "", " ")
		if err != nil {
			return err
		}
		_, err = r.git("bundle", "create", "--quiet", filepath.Join(dir, snapshotCommits), "--branches")
		return errors.Join(err, os.WriteFile(filepath.Join(dir, snapshotRecords), records, 0o600))
	})
}

// Restore makes again, with the same ids, the repository that [Repo.Save] wrote to dir. The hub must
// have no repository yet. No delivery is sent.
func (h *Hub) Restore(dir string) (r *Repo) {
	h.act("restore a repository from "+dir, func() error {
		if len(h.repos) > 0 {
			return errors.New("the hub has repositories, whose ids could be the same")
		}
		records, err := os.ReadFile(filepath.Join(dir, snapshotRecords))
		if err != nil {
			return err
		}
		var saved savedRepo
		if err := json.Unmarshal(records, &saved); err != nil {
			return err
		}
		if r, err = h.addRepo(saved.Owner, saved.Name); err != nil {
			return err
		}
		if _, err := r.git("fetch", "--quiet", filepath.Join(dir, snapshotCommits), "refs/heads/*:refs/heads/*"); err != nil {
			return err
		}
		h.install(r)
		return r.restore(saved)
	})
	return r
}

func (r *Repo) restore(saved savedRepo) error {
	h := r.hub
	h.lastID, r.id, r.installation.id = saved.LastID, saved.ID, saved.Installation
	r.labels, r.checks = saved.Labels, saved.Checks
	for _, person := range saved.Accounts {
		a := h.account(person.Login)
		a.id, a.kind, r.members[a] = person.ID, person.Kind, person.Level
	}
	for _, run := range r.checks {
		r.suites[run.suite()] = h.nextID()
	}
	for _, stored := range saved.Subjects {
		s := &subject{Issue: stored.Issue, repo: r, id: stored.ID, stamps: stored.Stamps}
		r.subjects = append(r.subjects, s)
		if stored.Head == "" {
			continue
		}
		s.pull = &pull{from: r, head: stored.Head, base: stored.Base}
		if err := s.follow(); err != nil {
			return err
		}
	}
	return nil
}

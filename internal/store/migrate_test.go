package store

import (
	"io/fs"
	"strings"
	"testing"

	"github.com/pressly/goose/v3"

	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/roles"
)

func TestSessionStoredInTheFirstFormatGoesOn(t *testing.T) {
	t.Parallel()
	for name, locate := range databases() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ctx, dir, url := t.Context(), t.TempDir(), locate(t)
			old, err := openDatabase(ctx, dir, url)
			must(t, err)
			files, err := fs.Sub(migrations, "migrations")
			must(t, err)
			first, err := goose.NewProvider(old.dialect, old.db, files)
			must(t, err)
			_, err = first.UpTo(ctx, 1)
			must(t, err)
			_, err = old.db.ExecContext(ctx, `
				INSERT INTO sessions (id, installation, repo_id, repo, number, role, mode, state, ready_at, created_at, chain, issue, request)
				VALUES ('old', 1, 7, 'Acme/widgets', 3, 'fix', 'none', 'queued', 1, 1, 'old', 3,
				        '{"trigger": {"repo": {"id": 7}, "subject": {"number": 3, "title": "Mend it"}}, "role": {"name": "fix"}}')`)
			must(t, err)
			must(t, old.close())

			s, err := Open(ctx, dir, url)
			must(t, err)
			defer s.Close()
			names, err := s.Repos.Names(ctx, 7, "")
			if want := (RepoName{RepoID: 7, Name: "acme/widgets", State: NameAccepted}); err != nil || len(names) != 1 || names[0] != want {
				t.Errorf("the repository's names are %v, %v", names, err)
			}
			finish(t, s, "old", func(lease *Lease) { lease.Session.Outcome = roles.Done })
			got, err := s.Sessions.Get(ctx, "old")
			if err != nil || got.Outcome != roles.Done || got.Subject.Title != "Mend it" || got.Slot() != (record.Slot{RepoID: 7, Number: 3, Role: "fix"}) {
				t.Errorf("got %+v, %v", got, err)
			}
		})
	}
}

func TestNewerFormatIsRefused(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, s *Store) {
		_, err := s.db.ExecContext(t.Context(), `INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, true)`)
		must(t, err)
		if err := s.migrate(t.Context()); err == nil || !strings.Contains(err.Error(), "upgrade Paddock") {
			t.Errorf("got %v, want a refusal", err)
		}
	})
}

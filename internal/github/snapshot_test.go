package github_test

import (
	"context"
	"testing"

	"github.com/paddock-app/paddock/internal/fake/fakehub"
	"github.com/paddock-app/paddock/internal/github"
	"github.com/paddock-app/paddock/webhook"
)

func TestSnapshotAsksOnceAndBelievesNoLaggingRefusal(t *testing.T) {
	f := newFixture(t, true)
	f.fake.SetLag(fakehub.Lag{REST: 3, Status: 404})
	repo := f.repo("acme")
	snapshot, release := repo.Snapshot(t.Context(),
		func(ctx context.Context, r *github.Repo) { _, _, _ = r.Contents().File(ctx, "dir/file", "") },
		func(ctx context.Context, r *github.Repo) { _, _ = r.Comments().History(ctx, 1) })
	defer release()
	if data, _, err := snapshot.Contents().File(t.Context(), "dir/file", ""); string(data) != "text" {
		t.Fatalf("got %q and %v, want the file", data, err)
	}
	comments := func(r *github.Repo) int {
		history, err := r.Comments().History(t.Context(), 1)
		if err != nil {
			t.Fatal(err)
		}
		return history.Total
	}
	comments(snapshot)
	if err := f.comment(snapshot); err != nil {
		t.Fatal(err)
	}
	if old, now := comments(snapshot), comments(snapshot.Live()); old != 0 || now != 1 {
		t.Errorf("the snapshot has %d comments and GitHub %d, want 0 and 1", old, now)
	}
}

func TestHandedOverTokenLastsAsLongAsItsJobs(t *testing.T) {
	f := newFixture(t, true)
	installation := f.fake.CreateRepo("acme/other", fakehub.Files{"f": "x"}).InstallationID()
	first := f.repo("acme")
	token := func(r *github.Repo) string {
		value, err := r.Token(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
	own := token(first)
	first.HandOver(t.Context())
	first.HandOver(t.Context())
	stranger := f.client.TakeOver(installation, webhook.Repo{Owner: "acme", Name: "other"})
	second := f.client.TakeOver(installation, first.Repo)
	if token(stranger) == own || token(second) != own {
		t.Error("the token must pass to its own repository's job, and to no other")
	}
	first.Close(t.Context())
	f.client.Close() // which takes back the offer that is left
	if err := f.comment(second); err != nil {
		t.Errorf("the second job has lost its token: %v", err)
	}
	if second.Close(t.Context()); !f.fake.Tokens()[0].Revoked {
		t.Error("the token has outlived its jobs")
	}
}

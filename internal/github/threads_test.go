package github_test

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/paddock-app/paddock/internal/fake/fakehub"
	"github.com/paddock-app/paddock/internal/github"
	"github.com/paddock-app/paddock/tokens"
	"github.com/paddock-app/paddock/webhook"
)

func TestOpenThreadsArePagedAndCostNoWrite(t *testing.T) {
	const threads = 102
	f := newFixture(t, true)
	f.fake.EditApp(func(app *fakehub.App) { app.Events = nil })
	made := f.fake.CreateRepo("acme/widgets", fakehub.Files{"a": "old\n"})
	made.Commit("ada", "topic", "Change it", fakehub.Files{"a": "new\n"})
	number := made.OpenPull("ada", fakehub.NewPull{Title: "Title", Head: "topic"})
	made.Review("bob", number, "COMMENT", "Many.", slices.Repeat([]fakehub.ReviewComment{{Path: "a", Line: 1, Body: "Why?"}}, threads)...)
	made.Resolve(number, made.InlineComments(number)[threads-1].ID)
	repo := f.client.Repo(made.InstallationID(), webhook.Repo{ID: made.ID(), Owner: "acme", Name: "widgets"},
		tokens.Permissions{tokens.Contents: tokens.Read, tokens.PullRequests: tokens.Write})

	for range 2 { // four queries, and the fixture allows three writes
		open, err := repo.Threads().Open(t.Context(), number)
		if err != nil || len(open) != threads-1 {
			t.Fatalf("got %d threads and the error %v", len(open), err)
		}
		if err := repo.Threads().Resolve(t.Context(), open[0]); !github.Permanent(err) || !strings.Contains(err.Error(), "not accessible") {
			t.Errorf("without write access to contents, resolving gave %v", err)
		}
	}
	f.fake.Inject(fakehub.Fault{Path: "/graphql$", Status: http.StatusNotFound})
	if all, err := repo.Threads().Open(t.Context(), number); !errors.Is(err, github.ErrThreadStates) || len(all) != threads {
		t.Errorf("without GraphQL: got %d threads and the error %v", len(all), err)
	}
}

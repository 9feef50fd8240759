package github_test

import (
	"errors"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/paddock-app/paddock/internal/fake/fakehub"
	"github.com/paddock-app/paddock/internal/fake/fakehub/hubtest"
	"github.com/paddock-app/paddock/internal/github"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/store"
	"github.com/paddock-app/paddock/tokens"
	"github.com/paddock-app/paddock/webhook"
)

type fixture struct {
	*testing.T
	fake   *fakehub.Hub
	client *github.Client
}

func newFixture(t *testing.T, trusted bool, adjust ...func(*github.Config)) fixture {
	t.Helper()
	t.Parallel()
	fake := hubtest.New(t)
	key, err := os.ReadFile(fake.KeyFile())
	if err != nil {
		t.Fatal(err)
	}
	cfg := github.Config{URL: fake.URL(), APIURL: fake.APIURL(), AppID: fakehub.AppID, PrivateKey: key}
	db, err := store.Open(t.Context(), t.TempDir(), "")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { db.Close() })
	cfg.RateLimits = db.RateLimits(map[time.Duration]int{time.Hour: 3})
	if trusted {
		cfg.CAFile = fake.CAFile()
	}
	for _, change := range adjust {
		change(&cfg)
	}
	client, err := github.New(cfg)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	return fixture{t, fake, client}
}

// repo creates OWNER/widgets, with one issue.
func (f fixture) repo(owner string) *github.Repo {
	created := f.fake.CreateRepo(owner+"/widgets", fakehub.Files{"dir/file": "text"})
	created.OpenIssue("someone", "Title", "")
	return f.client.Repo(created.InstallationID(), webhook.Repo{ID: created.ID(), Owner: owner, Name: "widgets"},
		tokens.Permissions{tokens.Contents: tokens.Read, tokens.Issues: tokens.Write})
}

func (f fixture) comment(repo *github.Repo) error {
	_, err := repo.Comments().Create(f.Context(), 1, "text")
	return err
}

func TestServerIsTrustedOnlyThroughTheCAFile(t *testing.T) {
	f := newFixture(t, false)
	if err := f.comment(f.repo("acme")); err == nil || !strings.Contains(err.Error(), "unknown authority") {
		t.Errorf("got %v, want a refused certificate", err)
	}
}

func TestReadsAndMintsAreRepeatedButWritesAreNot(t *testing.T) {
	f := newFixture(t, true)
	repo := f.repo("acme")
	for _, path := range []string{"/access_tokens$", "/contents/", "/comments$"} {
		f.fake.Inject(fakehub.Fault{Path: path, Times: 2, Status: http.StatusBadGateway})
	}
	if data, _, err := repo.Contents().File(t.Context(), "dir/file", ""); err != nil || string(data) != "text" {
		t.Errorf("got %q, %v", data, err)
	}
	if err := f.comment(repo); github.Status(err) != http.StatusBadGateway || github.Permanent(err) {
		t.Errorf("got %v, want a passing 502", err)
	}
	if got := f.fake.FaultCount(); got != 5 {
		t.Errorf("%d requests met a fault, want 5", got)
	}
}

func TestRateLimitSilencesOneInstallation(t *testing.T) {
	f := newFixture(t, true)
	limited, other := f.repo("acme"), f.repo("other")
	f.fake.Inject(fakehub.Fault{Path: "/comments$", Times: 1, Status: http.StatusForbidden, Header: http.Header{"Retry-After": {"600"}}})
	for range 2 {
		err := f.comment(limited)
		if limit, ok := record.RetryAt(err); !ok || time.Until(limit) < 5*time.Minute || github.Permanent(err) {
			t.Errorf("got %v, want a limit of ten minutes", err)
		}
	}
	if err := f.comment(other); err != nil {
		t.Errorf("another installation was held up: %v", err)
	}
}

func TestWritePastThePaceIsPostponedUnsent(t *testing.T) {
	f := newFixture(t, true)
	busy, other := f.repo("acme"), f.repo("other")
	for range 3 {
		if err := errors.Join(busy.CheckWriteLimit(t.Context(), 1), f.comment(busy)); err != nil {
			t.Fatal(err)
		}
	}
	if err := f.comment(busy); !github.RateLimited(err) || !github.RateLimited(busy.CheckWriteLimit(t.Context(), 1)) || f.fake.Writes() != 3 {
		t.Errorf("got %v after %d writes, want a postponement after 3", err, f.fake.Writes())
	}
	if _, _, err := busy.Contents().File(t.Context(), "dir/file", ""); errors.Join(err, f.comment(other)) != nil {
		t.Errorf("a read, or another installation, was held up: %v", err)
	}
}

func TestRepoGoesOnWithoutAPermissionAndNamesIt(t *testing.T) {
	f := newFixture(t, true)
	repo := f.repo("acme")
	f.fake.Grant("acme", "contents", fakehub.None)
	if err := f.comment(repo); err != nil {
		t.Error(err)
	}
	if _, _, err := repo.Contents().File(t.Context(), "dir/file", ""); !github.Permanent(err) || !strings.Contains(record.Explain(err), "contents: read") {
		t.Errorf("got %v, want the missing permission", err)
	}
}

func TestFileTellsAbsenceFromADirectory(t *testing.T) {
	f := newFixture(t, true)
	repo := f.repo("acme")
	if _, found, err := repo.Contents().File(t.Context(), "absent", ""); found || err != nil {
		t.Errorf("got %v, %v", found, err)
	}
	if _, _, err := repo.Contents().File(t.Context(), "dir/file", strings.Repeat("a", 40)); err == nil || github.Permanent(err) {
		t.Errorf("at a commit that has not arrived: got %v, want an error that is worth another try", err)
	}
	if _, _, err := repo.Contents().File(t.Context(), "dir", ""); !errors.Is(err, github.ErrNotAFile) {
		t.Errorf("got %v, want github.ErrNotAFile", err)
	}
}

func TestTokenGoesToTheAPIAlone(t *testing.T) {
	f := newFixture(t, true)
	repo := f.repo("acme")
	// The same server under another name.
	elsewhere := http.Header{"Location": {"https://" + f.fake.Addr() + "/api/v3/repos/acme/widgets/issues/1"}}
	f.fake.Inject(fakehub.Fault{Path: "/issues/1$", Times: 1, Status: http.StatusMovedPermanently, Header: elsewhere})
	if _, err := repo.Issues().Get(t.Context(), 1); err == nil || !strings.Contains(err.Error(), "check github.api_url") {
		t.Errorf("got %v, want a refusal", err)
	}
}

func TestARefusalDescribesItself(t *testing.T) {
	f := newFixture(t, true)
	ctx := t.Context()
	for name, request := range map[string]func(*github.Repo) error{
		"Branch":         func(r *github.Repo) error { return errorOf(r.Branches().Get(ctx, "main")) },
		"MergeBase":      func(r *github.Repo) error { return errorOf(r.Branches().MergeBase(ctx, "a", "b")) },
		"Current":        func(r *github.Repo) error { return errorOf(r.Current(ctx)) },
		"Level":          func(r *github.Repo) error { return errorOf(r.People().Level(ctx, "someone")) },
		"Issue":          func(r *github.Repo) error { return errorOf(r.Issues().Get(ctx, 1)) },
		"CreateIssue":    func(r *github.Repo) error { return errorOf(r.Issues().Create(ctx, "a", "b")) },
		"CommentHistory": func(r *github.Repo) error { return errorOf(r.Comments().History(ctx, 1)) },
		"CommentOnce":    func(r *github.Repo) error { return r.Comments().CreateOnce(ctx, 1, "a", "b") },
		"EditComment":    func(r *github.Repo) error { return r.Comments().Edit(ctx, 1, "a") },
		"AddLabels":      func(r *github.Repo) error { return r.Labels().Add(ctx, 1, []string{"a"}) },
		"RemoveLabel":    func(r *github.Repo) error { return r.Labels().Remove(ctx, 1, "a") },
		"Pull":           func(r *github.Repo) error { return errorOf(r.Pulls().Get(ctx, 1)) },
		"PullsFrom":      func(r *github.Repo) error { return errorOf(r.Pulls().From(ctx, "a")) },
		"CreatePull":     func(r *github.Repo) error { return errorOf(r.Pulls().Create(ctx, "a", "b", "c", "d")) },
		"ForeignChecks":  func(r *github.Repo) error { return errorOf(r.Checks().Foreign(ctx, "a")) },
		"Commit":         func(r *github.Repo) error { return errorOf(r.Objects().Commit(ctx, "a")) },
		"CreateBlob":     func(r *github.Repo) error { return errorOf(r.Objects().CreateBlob(ctx, []byte("a"))) },
	} {
		owner := strings.ToLower(name)
		f.fake.Inject(fakehub.Fault{Path: "/repos/" + owner + "/", Status: http.StatusForbidden})
		err := request(f.repo(owner))
		if err == nil || record.Classify(err) != record.Permanent || !strings.HasPrefix(record.Explain(err), "GitHub answered 403") {
			t.Errorf("%s: got %v, want a permanent 403", name, err)
		}
	}
}

func errorOf[T any](_ T, err error) error { return err }

func TestALostInstallationIsNotAMissingIssue(t *testing.T) {
	f := newFixture(t, true)
	repo := f.repo("acme")
	f.fake.Inject(fakehub.Fault{Path: "/access_tokens$", Status: http.StatusNotFound})
	_, err := repo.Issues().Get(t.Context(), 1)
	if github.Gone(err) || record.Classify(err) != record.Permanent || !strings.Contains(record.Explain(err), "suspended or removed") {
		t.Errorf("got %v, want the lost installation", err)
	}
}

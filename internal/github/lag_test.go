package github_test

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/paddock-app/paddock/internal/fake/fakehub"
	"github.com/paddock-app/paddock/internal/git/lfs"
	"github.com/paddock-app/paddock/internal/git/workspace"
	"github.com/paddock-app/paddock/internal/github"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/tokens"
	"github.com/paddock-app/paddock/webhook"
)

// open returns new access, with a new token, to a repository under its present name.
func (f fixture) open(repo *fakehub.Repo) *github.Repo {
	owner, name, _ := strings.Cut(repo.FullName(), "/")
	permissions := github.ServicePermissions()
	permissions[tokens.Contents] = tokens.Write
	return f.client.Repo(repo.InstallationID(), webhook.Repo{ID: repo.ID(), Owner: owner, Name: name}, permissions)
}

func TestNewTokenIsTriedUntilEachServiceKnowsIt(t *testing.T) {
	f, ctx := newFixture(t, true), t.Context()
	repo := f.fake.CreateRepo("acme/widgets", fakehub.Files{"roles.yml": "text"})
	mirror, err := workspace.OpenMirror(ctx, t.TempDir(), repo.ID())
	if err != nil {
		t.Fatal(err)
	}
	for _, status := range []int{http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound} {
		f.fake.SetLag(fakehub.Lag{REST: 3, Git: 1, LFS: 2, Status: status})
		r, lagged, minted := f.open(repo), f.fake.Lagged(), len(f.fake.Tokens())
		if data, found, err := r.Contents().File(ctx, "roles.yml", ""); err != nil || !found || string(data) != "text" {
			t.Errorf("%d: the file is %q, %v, %v", status, data, found, err)
		}
		if _, found, err := r.Contents().File(ctx, "absent", ""); found || err != nil {
			t.Errorf("%d: an absent file is %v, %v", status, found, err)
		}
		if head, err := mirror.FetchBranch(ctx, r.Remote(), "main"); err != nil || head != repo.Head("main") {
			t.Errorf("%d: git fetched %q, %v", status, head, err)
		}
		server := lfs.Server{URL: r.Remote().LFSURL(), Token: r.Token, Transport: r.LFSTransport()}
		if _, err := server.Offer(ctx, "main", []lfs.Object{{OID: strings.Repeat("a", 64), Size: 1}}); err != nil {
			t.Errorf("%d: Git LFS: %v", status, err)
		}
		if refusals, used := f.fake.Lagged()-lagged, len(f.fake.Tokens())-minted; refusals != 6 || used != 1 {
			t.Errorf("%d: %d refusals of %d tokens, want 6 of 1", status, refusals, used)
		}
		if found, err := f.client.Find(ctx, repo.InstallationID(), repo.ID()); err != nil || found.Name != "widgets" {
			t.Errorf("%d: found %v, %v", status, found, err)
		}
	}
}

func TestTokenThatIsNeverKnownFindsNothingAbsent(t *testing.T) {
	f, ctx := newFixture(t, true, func(cfg *github.Config) { cfg.TokenLag = 50 * time.Millisecond }), t.Context()
	repo := f.fake.CreateRepo("acme/widgets", fakehub.Files{"roles.yml": "text"})
	f.fake.SetLag(fakehub.Lag{REST: 1000, Status: http.StatusNotFound})
	r := f.open(repo)
	_, _, file := r.Contents().File(ctx, "roles.yml", "")
	for _, err := range []error{file, errorOf(r.People().Level(ctx, "someone")), errorOf(r.Branches().Get(ctx, "main")), errorOf(r.Rulesets().Rules(ctx, "main"))} {
		if err == nil || github.Gone(err) || record.Classify(err) != record.Retry {
			t.Errorf("got %v, want an error that is worth another try", err)
		}
	}
	if !r.Reachable(ctx) {
		t.Error("it was taken for an outage")
	}
}

func TestNameThatHasPassedToAnotherRepositoryFindsNothingAbsent(t *testing.T) {
	f := newFixture(t, true)
	repo := f.fake.CreateRepo("acme/widgets", fakehub.Files{"roles.yml": "text"})
	r := f.open(repo)
	repo.Rename("admin", "gadgets")
	f.fake.CreateRepo("acme/widgets", fakehub.Files{"f": "x"})
	if _, _, err := r.Contents().File(t.Context(), "roles.yml", ""); !github.Permanent(err) || !strings.Contains(record.Explain(err), "renamed to acme/gadgets") {
		t.Errorf("got %v, want the new name", err)
	}
}

func TestTokenIsRevokedAlthoughItIsNotKnownYet(t *testing.T) {
	f := newFixture(t, true)
	r := f.open(f.fake.CreateRepo("acme/widgets", fakehub.Files{"f": "x"}))
	f.fake.SetLag(fakehub.Lag{REST: 2})
	if _, err := r.Token(t.Context()); err != nil {
		t.Fatal(err)
	}
	if r.Close(t.Context()); !f.fake.Tokens()[0].Revoked {
		t.Error("the token is still valid")
	}
}

func TestAgentsTokenIsHandedOutOnceEveryServiceAcceptsIt(t *testing.T) {
	f := newFixture(t, true)
	repo := f.fake.CreateRepo("acme/widgets", fakehub.Files{"f": "x"})
	f.fake.SetLag(fakehub.Lag{REST: 1, Git: 3, LFS: 2})
	scope := tokens.Scope{Installation: repo.InstallationID(), RepoID: repo.ID(), Permissions: tokens.Permissions{tokens.Contents: tokens.Write}}
	lease := f.client.AgentLease(repo.FullName(), scope, true)
	token, err := lease.Token(t.Context())
	if lease.AwaitAccepted(t.Context(), token); err != nil || f.fake.Lagged() != 6 {
		t.Errorf("got %v with %d of 6 refusals waited out", err, f.fake.Lagged())
	}
}

func TestA422SaysWhyAndWhetherItPasses(t *testing.T) {
	f, ctx := newFixture(t, true, func(cfg *github.Config) { cfg.RateLimits = nil }), t.Context()
	for i, c := range []struct {
		head, base string
		spam       int
		class      record.Class
		says       string
	}{
		{"topic", "absent", 0, record.Permanent, "PullRequest (field base, code invalid)"},
		{"absent", "main", 0, record.Retry, "(field head, code invalid)"},
		{"topic", "main", 1, record.Wait, "rate limit"},
		{"topic", "main", 2, record.Wait, "rate limit"},
	} {
		repo := f.fake.CreateRepo(fmt.Sprintf("owner%d/widgets", i), fakehub.Files{"f": "x"})
		repo.Commit("someone", "topic", "Change", fakehub.Files{"g": "x"})
		f.fake.RefuseAsSpam(c.spam)
		_, err := f.open(repo).Pulls().Create(ctx, c.head, c.base, "Title", "")
		if err == nil || record.Classify(err) != c.class || !strings.Contains(record.Explain(err), c.says) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

func TestPrivateMemberIsAMember(t *testing.T) {
	f := newFixture(t, true)
	repo := f.fake.CreateRepo("acme/widgets", fakehub.Files{"f": "x"})
	repo.MakePublic()
	repo.AddPrivateMember("maintainer", fakehub.Maintain)
	repo.AddPrivateMember("triager", fakehub.Triage)
	r := f.open(repo)
	for login, want := range map[string]string{"maintainer": "MEMBER", "triager": "MEMBER", "stranger": "NONE"} {
		issue, err := r.Issues().Get(t.Context(), repo.OpenIssue(login, "Title", ""))
		if got := r.People().Association(t.Context(), issue.Author, issue.Association); err != nil || got != want {
			t.Errorf("%s: got %s, %v, want %s", login, got, err, want)
		}
	}
}

func TestOnlyARuleThatStopsAPushGuardsABranch(t *testing.T) {
	f := newFixture(t, true)
	repo := f.fake.CreateRepo("acme/widgets", fakehub.Files{"f": "x"})
	r := f.open(repo)
	guarded := func() bool {
		branch, err := r.Branches().Get(t.Context(), "main")
		is, failure := r.Rulesets().Guarded(t.Context(), branch)
		if err := errors.Join(err, failure); err != nil {
			t.Fatal(err)
		}
		return is
	}
	harmless := []string{"required_signatures", "non_fast_forward", "deletion", "creation", "required_linear_history"}
	for _, rule := range append(slices.Clone(harmless), "pull_request", "update", "required_status_checks", "merge_queue") {
		remove := repo.AddRuleset(fakehub.Ruleset{Rules: []string{rule}})
		if got := guarded(); got == slices.Contains(harmless, rule) {
			t.Errorf("%s: guarded is %v", rule, got)
		}
		remove()
	}
	repo.AddRuleset(fakehub.Ruleset{Rules: harmless})
	if repo.Protect("main"); !guarded() {
		t.Error("classic protection beside a harmless ruleset does not guard")
	}
}

func TestUpdateTakesTheButtonsOffACheck(t *testing.T) {
	f := newFixture(t, true)
	repo := f.fake.CreateRepo("acme/widgets", fakehub.Files{"f": "x"})
	r, draft := f.open(repo), github.CheckDraft{
		Name: "check", Commit: repo.Head("main"), Status: "completed", Conclusion: "neutral", Title: "Title", Summary: "Text",
		Buttons: []github.Button{{Label: "Publish", Description: "Push it", Identifier: "publish"}},
	}
	run, err := r.Checks().Create(t.Context(), draft)
	draft.Buttons = nil
	if err := errors.Join(err, r.Checks().Update(t.Context(), run.ID, draft)); err != nil || len(repo.Checks()[0].Actions) > 0 {
		t.Errorf("got %v and the checks %+v", err, repo.Checks())
	}
}

package fakehub_test

import (
	"fmt"
	"testing"

	"github.com/google/go-github/v66/github"
)

func TestInstallationEvents(t *testing.T) {
	f := setUp(t)
	jwt := f.sign(f.appKey(), nil)
	first, second := f.hub.CreateUninstalled("rival/first", nil), f.hub.CreateUninstalled("rival/second", nil)
	first.OpenIssue("bob", "Unheard", "")
	f.hub.Install(first)
	f.delivered(`"repositories":[{"id":`, "rival/first")
	f.hub.Install(second)
	f.delivered(`"repositories_added":[{"id":`, "rival/second")
	second.Uninstall()
	f.delivered(`"repositories_removed":[{"id":`, "rival/second")
	f.hub.Suspend("rival", true)
	f.hub.Suspend("rival", false)

	token := first.Token(nil)
	f.expect(token, "GET /repos/rival/first", "", "200 OK")
	f.expect(jwt, "GET /app/installations", "", `"login":"acme"`, `"login":"rival"`)
	f.hub.Uninstall("rival")
	f.expect(token, "GET /repos/rival/first", "", "401", "Bad credentials")
	f.expect(jwt, fmt.Sprintf("POST /app/installations/%d/access_tokens", first.InstallationID()), "{}", "404 Not Found")
	f.expect(jwt, "GET /app", "", `"installations_count":1`)
	equal(t, "deliveries", f.kinds(), []string{
		"installation.created", "installation_repositories.added", "installation_repositories.removed",
		"installation.suspend", "installation.unsuspend", "installation.deleted",
	})
}

func TestRename(t *testing.T) {
	f := setUp(t)
	c := f.clone()
	f.repo.Rename("alice", "gadgets")
	f.delivered(`"action":"renamed"`, `"name":{"from":"widgets"}`, `"full_name":"acme/gadgets"`)
	f.expect(f.token, "GET "+repoPath+"/issues/1", "", "301", "/repos/acme/gadgets/issues/1")
	f.expect("", "GET "+repoPath, "", "404 Not Found")
	_, _, err := f.api.Issues.CreateComment(t.Context(), owner, name, 1, &github.IssueComment{Body: new("x")})
	f.ok(err)
	equal(t, "comments through the old name", len(f.repo.Issue(1).Comments), 1)
	c.git("", "fetch")

	mint := fmt.Sprintf("POST /app/installations/%d/access_tokens", f.repo.InstallationID())
	f.expect(f.sign(f.appKey(), nil), mint, `{"repositories":["widgets"]}`, "422", "does not exist")
	f.hub.CreateRepo("acme/widgets", nil)
	f.expect(f.token, "GET "+repoPath, "", "404 Not Found")
	f.expect(f.token, "GET /repos/acme/gadgets", "", "200 OK")
}

func TestTransfer(t *testing.T) {
	f := setUp(t)
	other := f.hub.CreateRepo("rival/other", nil)
	f.repo.Transfer("alice", "rival")
	f.delivered(`"from":{"organization":{"login":"acme"`, `"full_name":"rival/widgets"`)
	equal(t, "the installation", f.repo.InstallationID(), other.InstallationID())
	f.expect(f.token, "GET /repos/rival/widgets", "", "404 Not Found")
	f.expect(f.repo.Token(nil), "GET /repos/rival/widgets", "", "200 OK")

	f.repo.Transfer("alice", "alice")
	equal(t, "deliveries", f.kinds(), []string{
		"installation_repositories.removed", "installation_repositories.added", "repository.transferred",
		"installation_repositories.removed",
	})
}

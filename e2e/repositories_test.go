package e2e

import (
	"testing"

	"github.com/paddock-app/paddock/internal/fake/fakehub"
	"github.com/paddock-app/paddock/roles"
)

func TestRulesSayWhereWhatAndWho(t *testing.T) {
	w := start(t, fixer("true")+role("other", "true")+`repositories:
  "acme/*": {enrolled: false}
  ACME/widgets: {enrolled: true, roles: [fix], senders: [writer, triager]}
  acme/vault: {enrolled: true, access: admin}
`)
	w.createRepo("acme/legacy", fakehub.Files{"f": "x"}).OpenIssue(admin, "Title", "", "fix")
	w.wantIgnored(0, "the repository is not enrolled")

	w.repo.OpenIssue(admin, "Title", "", "fix")
	w.wantIgnored(0, "admin is not among the senders")
	w.repo.OpenIssue(triager, "Title", "", "fix")
	w.wantIgnored(0, "triager does not have write access")
	w.repo.OpenIssue(writer, "Title", "", "other", "fix")
	equal(t, "role", w.finished(1).Role, "fix")

	vault := w.createRepo("acme/vault", fakehub.Files{"f": "x"})
	vault.OpenIssue(writer, "Title", "", "other")
	w.wantIgnored(1, "only admins start sessions")
	vault.OpenIssue(admin, "Title", "", "other")
	equal(t, "repository", w.finished(2).Repo, "acme/vault")
}

func TestCredentialAndCeilingOfOneRepositoryAreUnavailableToTheRest(t *testing.T) {
	w := start(t, `credentials:
  VAULT_KEY: {value: made-up-vault-key, hosts: [vault.example], repositories: [acme/vault]}
ceiling: {credentials: [VAULT_KEY]}
repositories:
  acme/vault: {ceiling: {hosts: [extra.example]}}
`+fixer(`echo "has ${VAULT_KEY:+the key}."`, "credentials: [VAULT_KEY]"))
	asksForHost := "roles: {fix: {sandbox: {network: {allow: [extra.example]}}}}"
	vault := w.createRepo("acme/vault", fakehub.Files{rolesFile: asksForHost})
	vault.OpenIssue(writer, "Title", "", "fix")
	equal(t, "outcome", w.finished(1).Outcome, roles.Done)
	contains(t, vault.Issue(1).Comments[0].Body, "has the key.")

	number := w.openLabelled("fix")
	w.finished(2)
	contains(t, w.lastComment(number), "has .")

	for file, bound := range map[string]string{asksForHost: "ceiling.hosts", "roles: {fix: {credentials: [VAULT_KEY]}}": "ceiling.credentials"} {
		w.repo.Commit(writer, "main", "Ask", fakehub.Files{rolesFile: file})
		number := w.openLabelled("fix")
		w.waitFor("a notice", func() bool { return len(w.repo.Issue(number).Comments) > 0 })
		contains(t, w.lastComment(number), "above the ceiling", bound)
	}
}

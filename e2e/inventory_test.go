package e2e

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/paddock-app/paddock/internal/cli/inventory"
	"github.com/paddock-app/paddock/internal/fake/fakehub"
	"github.com/paddock-app/paddock/internal/jobs/configcheck"
)

func TestInventoryShowsWhatAProposedFileWouldBreak(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setup{files: allowing("a.example"), yaml: "ceiling: {hosts: [a.example]}\nstock: {disabled: true}\n" + fixer("true", "credentials: [MODEL_KEY]")})
	var rows []inventory.Row
	w.must(json.Unmarshal([]byte(w.mustPaddock("inventory", "--json")), &rows))
	equal(t, "rows", len(rows), 1)
	equal(t, "hosts", strings.Join(rows[0].Hosts, " "), "a.example model.example")
	contains(t, w.mustPaddock("inventory", "--csv"), "repo,role,mode,", "acme/widgets,fix,claude,")
	lacks(t, w.mustPaddock("inventory", "--broken"), "acme/widgets")

	present, err := os.ReadFile(w.configPath())
	w.must(err)
	w.must(os.WriteFile(filepath.Join(w.dir, "proposed.yml"), []byte(strings.Replace(string(present), "[a.example]", "[]", 1)), 0o600))
	w.must(os.WriteFile(filepath.Join(w.dir, "organisation.yml"), []byte("roles: {fix: {timeout: 9h}}"), 0o600))
	for flag, want := range map[string]string{"--config=proposed.yml": "ceiling.hosts", "--with=organisation.yml": "organisation.yml:1"} {
		out, err := w.paddock("inventory", "--broken", flag)
		contains(t, out, "acme/widgets", want)
		equal(t, "fails with "+flag, err != nil, true)
	}
}

func TestCheckOfTheOrganisationsFileNamesOtherRepositories(t *testing.T) {
	t.Parallel()
	const docs = "roles:\n  docs: {triggers: [{label: docs}]}\n"
	w := newWorld(t, setup{yaml: "ceiling: {hosts: [a.example]}\n", files: fakehub.Files{rolesFile: "roles: {triager: {next: {done: docs}}}"}})
	widgets := w.repo
	w.repo = w.createRepo("acme/.github", fakehub.Files{rolesFile: docs})
	w.serve()

	w.openFeature(w.repo, fakehub.Files{rolesFile: "roles: {developper: {}}"})
	check := w.nthCheck(1)
	equal(t, "without the role", check.Conclusion+": "+check.Title, "failure: Breaks 1 repository")
	contains(t, check.Summary, "`acme/widgets`", "roles.triager.next.done", "roles.developper has no trigger")

	w.repo.MakePublic()
	w.repo.Rerun(writer, check.ID)
	contains(t, w.nthCheck(2).Summary, "Private, and so not named: 1 repository")
	lacks(t, w.nthCheck(2).Summary, "widgets", "triager")

	widgets.MakePublic()
	w.repo.Commit(writer, "feature", "Widen", fakehub.Files{rolesFile: docs + "  triager: {sandbox: {network: {allow: [a.example]}}}\n"})
	check = w.nthCheck(3)
	equal(t, "with another host", check.Conclusion, "action_required")
	contains(t, check.Summary, "`acme/widgets`", "triager: sandbox.network.allow")
	w.repo.Press(admin, check.ID, configcheck.ApproveButton)
	equal(t, "once approved", w.nthCheck(4).Conclusion, "success")

	w.hub.Inject(fakehub.Fault{Path: "acme/widgets/contents", Status: http.StatusUnavailableForLegalReasons})
	w.repo.Commit(writer, "feature", "Narrow", fakehub.Files{rolesFile: docs + "stock: {timeout: 1m}\n"})
	check = w.nthCheck(5)
	equal(t, "with a repository unread", check.Conclusion, "action_required")
	contains(t, check.Summary, "Could not read 1 repository")
}

package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/paddock-app/paddock/internal/fake/fakehub"
	"github.com/paddock-app/paddock/internal/fake/testenv"
	"github.com/paddock-app/paddock/roles"
)

const noStock = "stock: {disabled: true}\n"

func labelNames(repo *fakehub.Repo) string {
	var names []string
	for _, label := range repo.Labels() {
		names = append(names, label.Name)
	}
	return strings.Join(names, " ")
}

func (w *world) mirrorOf(repo *fakehub.Repo) string {
	return filepath.Join(w.dataDir(), "mirrors", strconv.FormatInt(repo.ID(), 10)+".git")
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// rewrite replaces text in the operator's file.
func (w *world) rewrite(from, to string) {
	w.tb.Helper()
	text, err := os.ReadFile(w.configPath())
	w.must(err)
	contains(w.tb, string(text), from)
	w.must(os.WriteFile(w.configPath(), []byte(strings.Replace(string(text), from, to, 1)), 0o600))
}

func TestInstallingCreatesTheTriggerLabels(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setup{github: "owners: [acme, beta]", yaml: "repositories:\n  beta/vault: {enrolled: false}\n"})
	w.serve()
	readme := fakehub.Files{"README.md": "#\n"}
	stranger, vault, plain := w.hub.CreateUninstalled("stranger/x", readme), w.hub.CreateUninstalled("beta/vault", readme), w.hub.CreateUninstalled("beta/plain", readme)
	own := w.hub.CreateUninstalled("acme/own", fakehub.Files{".github/paddock.yml": "roles:\n" + role("lint", "true")})
	broken := w.hub.CreateUninstalled("acme/broken", fakehub.Files{".github/paddock.yml": "roles: ["})
	own.OpenIssue(writer, "Old", "", "Paddock:Develop")
	w.hub.Install(stranger)
	w.hub.Install(vault, plain)
	w.hub.Install(own, broken)
	w.waitIdle()

	const stock = "paddock:develop paddock:review paddock:triage"
	equal(t, "a new installation's", labelNames(plain), stock)
	contains(t, plain.Labels()[0].Description, "developer role", "pull request")
	equal(t, "beside a broken file", labelNames(broken), stock)
	contains(t, labelNames(own), "Paddock:Develop", "lint", "paddock:triage")
	equal(t, "how many beside one that existed", len(own.Labels()), 4)
	equal(t, "where nothing is served", labelNames(vault)+labelNames(stranger), "")
}

func TestARepositoryThatIsEnrolledLaterGetsItsLabels(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setup{yaml: noStock + "repositories:\n  acme/later: {enrolled: false}\n  acme/never: {enrolled: false}\n" + fixer("true")})
	service := w.spawn()
	readme := fakehub.Files{"README.md": "#\n"}
	never, later := w.hub.CreateUninstalled("acme/never", readme), w.hub.CreateUninstalled("acme/later", readme)
	w.hub.Install(never, later)
	w.waitIdle()
	equal(t, "before it is enrolled", labelNames(later), "")

	w.rewrite("  acme/later: {enrolled: false}\n", "")
	w.reload(service, `"reloaded"`)
	w.waitFor("its label", func() bool { return labelNames(later) == "fix" })
	w.waitIdle()
	equal(t, "in one that is still not enrolled", labelNames(never), "")
}

func TestARoleThatIsAddedLaterGetsItsLabel(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setup{yaml: noStock + fixer("true")})
	service := w.spawn()
	repo := w.hub.CreateUninstalled("acme/later", fakehub.Files{"README.md": "#\n"})
	repo.AddUser(writer, fakehub.Write)
	w.hub.Install(repo)
	w.waitIdle()

	w.rewrite("roles:\n", "roles:\n"+role("audit", "true"))
	w.reload(service, `"reloaded"`)
	repo.OpenIssue(writer, "Any issue", "")
	w.waitIdle()
	equal(t, "after the operator's role", labelNames(repo), "audit fix")

	// Had this issue asked for the labels again, there would be a fourth job.
	repo.Label(writer, repo.OpenIssue(writer, "Another", ""), "audit")
	w.finished(1)
	repo.Commit(writer, "main", "Add a role", fakehub.Files{".github/paddock.yml": "roles:\n" + role("lint", "true")})
	repo.OpenIssue(writer, "A third", "")
	w.waitFor("the repository's own role's label", func() bool { return labelNames(repo) == "audit fix lint" })
	w.waitIdle()
	equal(t, "jobs that create labels", w.countJobs(labelsJob), 3)
}

func TestLabelsLeaveHalfOfTheWritesToSessions(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setup{github: "write_limits: [{writes: 24, per: 1h}]", yaml: fixer("echo mended >work.txt", "next: {}")})
	w.serve()
	var repos []*fakehub.Repo
	for i := range 5 {
		repos = append(repos, w.hub.CreateUninstalled("acme/r"+strconv.Itoa(i), fakehub.Files{"README.md": "#\n"}))
	}
	w.hub.Install(repos...)
	w.waitJobs(1, labelsJob+" AND "+deferredJob)
	w.wantLogged("kept for sessions")
	equal(t, "labels created", w.hub.Writes(), 12)
	w.openLabelled("fix")
	equal(t, "outcome", w.finished(1).Outcome, roles.PROpened)
}

func TestLosingARepositoryCancelsItsSessions(t *testing.T) {
	for name, c := range map[string]struct {
		lose    func(w *world)
		reason  string
		deleted bool
	}{
		"removed":     {func(w *world) { w.repo.Uninstall() }, "the App was removed from the repository", true},
		"uninstalled": {func(w *world) { w.hub.Uninstall("acme") }, "the App was uninstalled", true},
		"suspended":   {func(w *world) { w.hub.Suspend("acme", true) }, "the App was suspended", false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, setup{github: anyOwner, yaml: fixer("echo begun >work.txt; "+pause) + role("quick", "true")})
			w.serve()
			other := w.createRepo("beta/other", fakehub.Files{"README.md": "#\n"})
			other.Label(writer, other.OpenIssue(writer, "Title", ""), "quick")
			w.finished(1)
			w.openLabelled("fix")
			w.paused()
			cache := filepath.Join(w.dataDir(), "caches", strconv.FormatInt(w.repo.ID(), 10))
			w.must(os.MkdirAll(cache, 0o700))

			c.lose(w)
			session := w.finished(2)
			equal(t, "outcome", session.Outcome, roles.Cancelled)
			contains(t, w.mustPaddock("sessions", "show", session.ID), c.reason)
			contains(t, w.mustPaddock("sessions", "export", session.ID), "git bundle")
			if c.deleted {
				w.poll("the files to be deleted", func() bool { return !exists(w.mirrorOf(w.repo)) && !exists(cache) })
			}
			equal(t, "mirror kept", exists(w.mirrorOf(w.repo)), !c.deleted)
			equal(t, "cache kept", exists(cache), !c.deleted)
			equal(t, "another repository's mirror kept", exists(w.mirrorOf(other)), true)
		})
	}
}

func TestLateRemovalStopsNothingAndLeavesAMirrorInUse(t *testing.T) {
	w := start(t, fixer(pause+"; git log --oneline >log.txt"))
	w.openLabelled("fix")
	resume := w.paused()
	release := w.hub.PauseDeliveries()
	w.repo.Uninstall()
	w.hub.Install(w.repo)
	release()
	w.waitIdle()
	equal(t, "mirror kept", exists(w.mirrorOf(w.repo)), true)
	resume()
	equal(t, "outcome", w.finished(1).Outcome, roles.PROpened)
}

func TestWorkerThatWasDownDeletesARemovedRepositorysMirror(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setup{yaml: "database: " + testenv.Postgres(t) + "\n" + fixer("true")})
	first := w.spawn()
	w.openLabelled("fix")
	w.finished(1)
	w.must(first.signal(syscall.SIGTERM))

	w.rewrite("data_dir: data", "data_dir: second")
	second := w.spawn()
	w.repo.Uninstall()
	w.waitIdle()
	w.must(second.signal(syscall.SIGTERM))
	equal(t, "mirror kept while its worker is down", exists(w.mirrorOf(w.repo)), true)

	w.rewrite("data_dir: second", "data_dir: data")
	w.spawn()
	w.waitMirrorDeleted(w.repo)
}

func TestSessionFollowsARename(t *testing.T) {
	w := start(t, fixer(pause+"; echo mended >work.txt"))
	w.openLabelled("fix")
	resume := w.paused()
	w.repo.Rename(admin, "gadgets")
	w.waitRenamed()
	// The old name now leads elsewhere.
	usurper := w.createRepo("acme/widgets", fakehub.Files{"README.md": "#\n"})
	resume()
	session := w.finished(1)
	equal(t, "repository", session.Repo, "acme/gadgets")
	equal(t, "outcome", session.Outcome, roles.PROpened)
	equal(t, "pull requests", len(w.repo.Pulls()), 1)
	equal(t, "pull requests under the old name", len(usurper.Pulls()), 0)
}

func TestMovingARepositoryCanCancelItsSessions(t *testing.T) {
	for name, c := range map[string]struct {
		move   func(w *world)
		reason string
	}{
		"to a name that is not enrolled": {func(w *world) { w.repo.Rename(admin, "vault") }, "does not serve the repository under its new name"},
		"to another owner":               {func(w *world) { w.repo.Transfer(admin, "beta") }, "the repository"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, setup{github: anyOwner, yaml: "repositories:\n  acme/vault: {enrolled: false}\n" + fixer("test \"$PADDOCK_REPO\" = beta/widgets || { "+pause+"; }")})
			w.serve()
			w.createRepo("beta/other", fakehub.Files{"README.md": "#\n"})
			w.openLabelled("fix")
			w.paused()
			c.move(w)
			session := w.finished(1)
			equal(t, "outcome", session.Outcome, roles.Cancelled)
			contains(t, w.mustPaddock("sessions", "show", session.ID), c.reason)
			if slices.Contains(strings.Split(w.repo.FullName(), "/"), "beta") {
				w.waitRenamed()
				w.mustPaddock("sessions", "rerun", session.ID)
				again := w.finished(2)
				equal(t, "the next session", again.Repo+" "+string(again.Outcome), "beta/widgets done")
			}
		})
	}
}

func TestARenamedRepositoryWaitsUntilItsRulesFollow(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setup{yaml: "repositories:\n  acme/widgets: {access: admin}\n" + fixer("true")})
	service := w.spawn()
	w.repo.Rename(admin, "gadgets") // This is the first that the service hears of it.
	w.waitIdle()
	number := w.openLabelled("fix")
	w.wantIgnored(0, "this repository was acme/widgets")
	contains(t, w.lastComment(number), "was acme/widgets", "id: "+strconv.FormatInt(w.repo.ID(), 10))

	w.rewrite("acme/widgets:", "acme/gadgets:")
	w.reload(service, `"reloaded"`)
	w.openLabelled("fix")
	w.wantIgnored(0, "only admins start sessions")
	w.repo.OpenIssue(admin, "Title", "", "fix")
	equal(t, "repository", w.finished(1).Repo, "acme/gadgets")
}

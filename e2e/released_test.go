package e2e

import (
	"archive/zip"
	"database/sql"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/paddock-app/paddock/internal/fake/fakehub"
	"github.com/paddock-app/paddock/internal/fake/fakehub/hubtest"
	"github.com/paddock-app/paddock/internal/fake/testenv"
)

// releasedDir holds, for each release and database, a zip file that TestWriteReleasedStores made.
const releasedDir = "testdata/released"

// A fixture has these in place of its world's directory and its GitHub's address.
const (
	fixtureRoot = "/srv/paddock-fixture"
	fixtureHost = "github.fixture.example:8443"
)

// What the agents of a fixture wrote.
const (
	releasedSummary = "Looked at the café."
	releasedMail    = "The tests are slow — très lents."
	releasedNotes   = "Mind the naïve cache."
)

// databases maps each kind of store to a function that returns the URL of an empty one.
func databases() map[string]func(testing.TB) string {
	return map[string]func(testing.TB) string{"sqlite": func(testing.TB) string { return "" }, "postgres": testenv.Postgres}
}

func databaseKey(url string) string {
	if url == "" {
		return ""
	}
	return fmt.Sprintf("database: %q\n", url)
}

// listing is a session as every release's `sessions list --json` prints it.
type listing struct {
	ID      string    `json:"id"`
	Repo    string    `json:"repo"`
	Number  int       `json:"number"`
	Role    string    `json:"role"`
	Mode    string    `json:"mode"`
	State   string    `json:"state"`
	Outcome string    `json:"outcome"`
	Created time.Time `json:"created"`
	CostUSD float64   `json:"cost_usd"`
	Tokens  int64     `json:"tokens"`
}

// parseListings returns the sessions of an issue, or all of them for zero, oldest first.
func (w *world) parseListings(printed string, number int) (sessions []listing) {
	w.tb.Helper()
	w.must(json.Unmarshal([]byte(printed), &sessions))
	slices.Reverse(sessions)
	for i := range sessions {
		sessions[i].Created = sessions[i].Created.UTC()
	}
	return slices.DeleteFunc(sessions, func(s listing) bool { return number != 0 && s.Number != number })
}

func (w *world) listings(number int) []listing {
	w.tb.Helper()
	return w.parseListings(w.mustPaddock("sessions", "list", "--json"), number)
}

// awaitHistory waits until done holds for the listings of an issue, and returns them.
func (w *world) awaitHistory(number int, done func([]listing) bool) (history []listing) {
	w.tb.Helper()
	w.poll(fmt.Sprintf("the sessions of #%d", number), func() bool {
		history = w.listings(number)
		return done(history)
	})
	return history
}

func (w *world) issueTitled(title string) int {
	w.tb.Helper()
	for number := 1; w.repo.Issue(number).Number != 0; number++ {
		if w.repo.Issue(number).Title == title {
			return number
		}
	}
	w.tb.Fatalf("no issue has the title %q", title)
	return 0
}

func (w *world) hubHost() string { return strings.TrimPrefix(w.hub.URL(), "https://") }

// sessionCommands are those whose output a fixture holds, by the name of its file.
func sessionCommands(id string) map[string][]string {
	return map[string][]string{
		"show": {"sessions", "show", id}, "export": {"sessions", "export", id}, "transcript": {"sessions", "logs", id},
		"setup": {"sessions", "logs", "--setup", id}, "decisions": {"sessions", "logs", "--decisions", id},
	}
}

// upgraded is a world as an earlier release left it.
type upgraded struct {
	*world
	// before are the sessions as that release listed them.
	before []listing
}

func openFixture(t *testing.T, path, database string) *upgraded {
	t.Helper()
	testenv.Bubblewrap(t)
	w := &world{tb: t, hub: hubtest.New(t), dir: testenv.ShortDir(t), log: newLogBuffer()}
	t.Cleanup(func() {
		if t.Failed() {
			t.Log("the service's log:\n" + w.log.String())
		}
	})
	archive, err := zip.OpenReader(path)
	w.must(err)
	defer archive.Close()
	w.must(os.CopyFS(w.dir, archive))
	w.replaceInFiles(w.dir, fixtureRoot, w.dir, fixtureHost, w.hubHost())
	w.repo = w.hub.Restore(w.dir)
	w.hub.GiveAppTo(w.repo)
	u := &upgraded{world: w}
	w.configure(setup{github: unpaced, yaml: databaseKey(database) + u.file("paddock.yml")})

	driver, source := "pgx", database
	if database == "" {
		driver, source = "sqlite", filepath.Join(w.dataDir(), "paddock.db")
	}
	db, err := sql.Open(driver, source)
	w.must(err)
	defer db.Close()
	_, err = db.Exec(u.file("store.sql"))
	w.must(err)
	u.before = w.parseListings(u.file("printed", "list"), 0)
	return u
}

func (u *upgraded) file(path ...string) string {
	u.tb.Helper()
	content, err := os.ReadFile(filepath.Join(u.dir, filepath.Join(path...)))
	u.must(err)
	return string(content)
}

// session returns the first session that the release had on the issue with that title.
func (u *upgraded) session(title string) listing {
	u.tb.Helper()
	number := u.issueTitled(title)
	i := slices.IndexFunc(u.before, func(s listing) bool { return s.Number == number })
	if i < 0 {
		u.tb.Fatalf("the fixture has no session for %q", title)
	}
	return u.before[i]
}

// firstWork returns what a session's agent wrote to work.txt under the release.
func (u *upgraded) firstWork(session listing) string {
	line, _, _ := strings.Cut(u.file("printed", session.ID, "transcript"), "\n")
	return line + "\n"
}

// published returns work.txt as the one pull request for an issue has it.
func (u *upgraded) published(role string, number int) string {
	u.tb.Helper()
	branch := fmt.Sprintf("paddock/%s/issue-%d", role, number)
	pulls := slices.DeleteFunc(u.repo.Pulls(), func(p fakehub.Pull) bool { return p.Head != branch })
	if len(pulls) != 1 {
		u.tb.Errorf("%q has %d pull requests, want 1", u.repo.Issue(number).Title, len(pulls))
		return ""
	}
	return u.repo.Git("show", branch+":work.txt")
}

func TestReleasedStoresOpenWholeAndCarryOn(t *testing.T) {
	t.Parallel()
	for name, locate := range databases() {
		fixtures, _ := filepath.Glob(filepath.Join(releasedDir, "*-"+name+".zip"))
		if len(fixtures) == 0 {
			t.Errorf("%s has no fixture for %s", releasedDir, name)
		}
		for _, path := range fixtures {
			t.Run(strings.TrimSuffix(filepath.Base(path), ".zip"), func(t *testing.T) {
				t.Parallel()
				u := openFixture(t, path, locate(t))
				u.wantSameOutput()
				u.spawn()
				u.wantSessionsToCarryOn()
				u.wantKeptWorkToBeReleased()
				u.wantMailAndNotes()
			})
		}
	}
}

func TestReleasedStoreMovesToPostgres(t *testing.T) {
	t.Parallel()
	fixtures, _ := filepath.Glob(filepath.Join(releasedDir, "*-sqlite.zip"))
	u := openFixture(t, fixtures[0], "")
	contains(t, u.refused("import", "data/paddock.db"), "is the configured store itself")
	u.rewrite("data_dir: data\n", "data_dir: data\n"+databaseKey(testenv.Postgres(t)))
	contains(t, u.refused("sessions", "show", u.before[0].ID), "was left behind", "paddock import")

	contains(t, u.mustPaddock("import", "data/paddock.db"), fmt.Sprint("sessions: ", len(u.before)))
	contains(t, u.refused("import", "data/paddock.db"), "nothing was imported", "not empty")
	equal(t, "sessions in the totals", fmt.Sprint(u.objects("spend")[0]["sessions"]), fmt.Sprint(len(u.before)))
	u.wantSameOutput()
	u.spawn()
	u.wantSessionsToCarryOn()
	u.wantKeptWorkToBeReleased()
	u.wantMailAndNotes()
	lacks(t, u.log.String(), "was left behind")
}

// wantSameOutput compares logs and bundles byte for byte. A report's wording may change, so of that it
// wants the names, commits and links.
func (u *upgraded) wantSameOutput() {
	if got := u.listings(0); !slices.Equal(got, u.before) {
		u.tb.Fatalf("got the sessions\n%+v\nwant\n%+v", got, u.before)
	}
	facts := regexp.MustCompile("`[^`\n]+`|https://[^\\s)]+|" + releasedSummary)
	for _, session := range u.before {
		for name, args := range sessionCommands(session.ID) {
			if !exists(filepath.Join(u.dir, "printed", session.ID, name)) {
				continue // The release refused it.
			}
			switch want := u.file("printed", session.ID, name); {
			case name == "show":
				contains(u.tb, u.mustPaddock(args...), facts.FindAllString(want, -1)...)
			case want != "":
				equal(u.tb, name+" of "+u.repo.Issue(session.Number).Title, u.mustPaddock(args...), want)
			}
		}
	}
}

// releasedCase is an issue of a fixture, with its sessions' states or outcomes before and after the upgrade.
type releasedCase struct {
	title, before, after string
	// work says whose work the issue's pull request must hold, if it has one.
	work workOf
}

type workOf int

const (
	nobody workOf = iota
	// releasedLaunch is the agent that ran under the release, which must not run again.
	releasedLaunch
	latestLaunch
)

func releasedCases() []releasedCase {
	return []releasedCase{
		{"opened", "pr-opened pr-updated", "pr-opened pr-updated", latestLaunch},
		{"no change", "done", "done done", nobody},
		{"approved", "approved", "approved", nobody},
		{"changes requested", "changes-requested", "changes-requested", nobody},
		{"asked", "needs-human", "needs-human", nobody},
		{"agent failed", "failed", "failed", nobody},
		{"timed out", "timed-out", "timed-out", nobody},
		{"cancelled", "cancelled", "cancelled", nobody},
		{"held back", "needs-human", "needs-human", nobody},
		{"awaits approval", "needs-human", "needs-human", nobody},
		{"push refused", "failed", "failed", nobody},
		{"not bundled", "failed", "failed", nobody},
		{"sent mail", "done", "done", nobody},
		{"read mail", "failed", "failed", nobody},
		{"interrupted", "running", "pr-opened", latestLaunch}, // The comment that waited reaches this session's agent.
		{"agent ended", "running", "pr-opened", releasedLaunch},
		{"before the push", "publishing", "pr-opened", releasedLaunch},
		{"after the pull request", "publishing", "pr-opened", releasedLaunch},
		{"announced", "queued", "pr-opened", latestLaunch},
		{"not announced", "queued", "pr-opened", latestLaunch},
		{"not dispatched", "", "pr-opened", latestLaunch},
	}
}

// progress gives the outcome of each finished session of an issue, and the state of any other.
func progress(sessions []listing, number int) (words string, latest listing) {
	for _, s := range sessions {
		switch {
		case s.Number != number:
		case s.State == "finished":
			words, latest = words+" "+s.Outcome, s
		default:
			words, latest = words+" "+s.State, s
		}
	}
	return strings.TrimSpace(words), latest
}

func (u *upgraded) wantSessionsToCarryOn() {
	equal(u.tb, "the pause", u.mustPaddock("resume"), "resumed\n")
	total, pulls := 0, 0
	for _, c := range releasedCases() {
		total += len(strings.Fields(c.after))
	}
	sessions := u.awaitHistory(0, func(all []listing) bool {
		return len(all) >= total && !slices.ContainsFunc(all, func(s listing) bool { return s.State != "finished" })
	})
	for _, c := range releasedCases() {
		number := u.issueTitled(c.title)
		before, _ := progress(u.before, number)
		after, latest := progress(sessions, number)
		equal(u.tb, c.title+", under the release", before, c.before)
		equal(u.tb, c.title, after, c.after)
		equal(u.tb, "the labels of "+c.title, len(u.repo.Issue(number).Labels), 0)
		switch c.work {
		case nobody:
			continue
		case releasedLaunch:
			equal(u.tb, "the work of "+c.title, u.published(latest.Role, number), u.firstWork(latest))
		case latestLaunch:
			contains(u.tb, u.mustPaddock("sessions", "logs", latest.ID), u.published(latest.Role, number))
		}
		pulls++
	}
	equal(u.tb, "pull requests", len(u.repo.Pulls()), pulls)
	// A check run that the release began is completed, and not made again.
	seen := map[string]bool{}
	for _, check := range u.repo.Checks() {
		equal(u.tb, "the status of a check run of "+check.ExternalID, check.Status, "completed")
		equal(u.tb, "a second check run of "+check.ExternalID, seen[check.ExternalID+check.HeadSHA], false)
		seen[check.ExternalID+check.HeadSHA] = true
	}
}

func (u *upgraded) wantKeptWorkToBeReleased() {
	for _, title := range []string{"agent failed", "timed out", "cancelled", "push refused"} {
		session := u.session(title)
		u.mustPaddock("sessions", "publish", session.ID)
		equal(u.tb, "the work of "+title, u.published(session.Role, session.Number), u.firstWork(session))
	}

	waiting := u.session("awaits approval")
	u.repo.Press(writer, u.checkOf(waiting.ID, "").ID, "publish")
	u.awaitHistory(waiting.Number, func(history []listing) bool { return history[0].Outcome == "pr-opened" })
	equal(u.tb, "the approved work", u.published(waiting.Role, waiting.Number), u.firstWork(waiting))

	held := u.session("held back")
	contains(u.tb, u.refused("sessions", "publish", held.ID), "held back", ".github/workflows/ci.yml")
	equal(u.tb, "the work that is held back", u.exported(held.ID), u.firstWork(held))

	// Work of which the release could make no bundle is still in its workspace, or else has a bundle now.
	unbundled := u.session("not bundled")
	equal(u.tb, "the work that was bundled anew", u.exported(unbundled.ID), u.firstWork(unbundled))
}

// exported returns work.txt as a person gets it from `sessions export`.
func (u *upgraded) exported(id string) string {
	u.tb.Helper()
	dir := u.tb.TempDir()
	u.mustPaddock("sessions", "export", id, "-o", filepath.Join(dir, "work.bundle"))
	cmd := exec.Command("sh", "-ec", `git clone -q -b main "$0" clone; cd clone; git fetch -q ../work.bundle HEAD; git show FETCH_HEAD:work.txt`,
		filepath.Join(u.dir, "repository.bundle"))
	cmd.Dir, cmd.Env = dir, u.hub.GitEnv()
	out, err := cmd.CombinedOutput()
	if err != nil {
		u.tb.Fatalf("fetch from the bundle: %v\n%s", err, out)
	}
	return string(out)
}

func (u *upgraded) wantMailAndNotes() {
	earlier := u.session("read mail")
	contains(u.tb, u.file("printed", earlier.ID, "transcript"), releasedMail, releasedNotes, "Saved.")
	history := u.awaitHistory(u.ask("read mail again", "read"), func(history []listing) bool {
		return len(history) == 1 && history[0].State == "finished"
	})
	read := u.mustPaddock("sessions", "logs", history[0].ID)
	contains(u.tb, read, releasedMail, releasedNotes, "Heads up")
	lacks(u.tb, read, "Saved.") // The role writes its notes only if it finds none.
}

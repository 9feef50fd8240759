package e2e

import (
	"archive/zip"
	"context"
	"encoding/hex"
	"flag"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/paddock-app/paddock/internal/fake/fakehub"
	"github.com/paddock-app/paddock/internal/fake/testenv"
)

//nolint:gochecknoglobals // A flag of the test binary.
var release = flag.String("release", "", "write the fixtures of the release with this `name`, whose binary is $PADDOCK_TEST_BINARY")

// fixtureAge is how far a fixture's times are moved back, so that a new one behaves as it will in a year.
const fixtureAge = 400 * 24 * time.Hour

func TestWriteReleasedStores(t *testing.T) {
	if *release == "" {
		t.Skip("it writes fixtures when given -release")
	}
	for name, locate := range databases() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			database := locate(t)
			w := newWorld(t, setup{github: unpaced, yaml: databaseKey(database) + releasedRoles()})
			service := w.spawn("PATH=/usr/bin:/bin", "HOME=/nonexistent")
			w.finishSessions()
			w.interruptSessions(service)
			w.saveFixture(filepath.Join(releasedDir, *release+"-"+name+".zip"), database)
		})
	}
}

// releasedRoles is the operator's file of a fixture. Each role that pushes prints what it writes to
// work.txt, which differs at every launch.
func releasedRoles() string {
	const work = `od -An -N8 -tx8 /dev/urandom | tee work.txt; `
	says := func(outcome string) string {
		return withTools + `tool done '{"outcome":"` + outcome + `","summary":"` + releasedSummary + `"}'`
	}
	const notes = "tools: [notes_read, notes_write, mail_list]"
	return noStock + "retention: {transcripts: forever, decisions: forever, bundles: forever, mirrors: forever}\nworkers: 4\nroles:\n" +
		role("fix", work, pushes, "setup: [echo prepared]") +
		role("idle", "echo idle", pushes) +
		role("approve", says("approved"), "tools: [done]") +
		role("object", says("changes-requested"), "tools: [done]") +
		role("ask", says("needs-human"), "tools: [done]") +
		role("crash", work+"exit 1", pushes) +
		role("slow", work+"sleep 600", pushes, "timeout: 3s") +
		role("wait", work+pause, pushes) +
		role("workflow", work+"mkdir -p .github/workflows; echo 'on: push' >.github/workflows/ci.yml", pushes) +
		role("careful", work, pushes, "publish: on-approval") +
		role("strand", work+"mkdir jammed; touch jammed/.GIT", pushes) +
		role("send", withTools+`tool mail_send '{"to":"read","subject":"Heads up","body":"`+releasedMail+`"}'`, "tools: [mail_send]") +
		role("read", withTools+`tool notes_read | grep -q "no notes" && tool notes_write '{"text":"`+releasedNotes+`"}'
			tool notes_read; tool mail_list; exit 1`, notes) + // Mail stays unread when a session fails.
		role("twice", withTools+work+`if tool notes_read | grep -q "no notes"; then tool notes_write '{"text":"started"}'; sleep 600; fi`,
			pushes, notes, "triggers: [{label: twice}, {comment: /twice}]")
}

// ask opens an issue that has the name of a case as its title, and labels it.
func (w *world) ask(title, label string) int {
	number := w.repo.OpenIssue(writer, title, "Please mend it.")
	w.repo.Label(writer, number, label)
	return number
}

// finishSessions leaves a finished session for each kind of ending and of kept work.
func (w *world) finishSessions() {
	finish := func(title, label string) {
		number := w.ask(title, label)
		w.awaitHistory(number, func(history []listing) bool { return len(history) == 1 && history[0].State == "finished" })
	}
	for _, c := range [][2]string{
		{"opened", "fix"}, {"no change", "idle"}, {"approved", "approve"}, {"changes requested", "object"}, {"asked", "ask"},
		{"agent failed", "crash"}, {"timed out", "slow"}, {"held back", "workflow"}, {"awaits approval", "careful"},
		{"not bundled", "strand"}, {"sent mail", "send"}, {"read mail", "read"},
	} {
		finish(c[0], c[1])
	}
	w.repo.Label(writer, 1, "fix")
	w.awaitHistory(1, func(history []listing) bool { return len(history) == 2 && history[1].State == "finished" })

	w.repo.RejectPushes("not today")
	finish("push refused", "fix")
	w.repo.RejectPushes("")

	number := w.ask("cancelled", "wait")
	w.paused()
	w.mustPaddock("sessions", "cancel", w.listings(number)[0].ID)
	w.awaitHistory(number, func(history []listing) bool { return history[0].State == "finished" })
}

func neverAnswer(ctx context.Context) { <-ctx.Done() }

// stall returns once act has led to a request that matches, which is never answered.
func (w *world) stall(request fakehub.Fault, act func()) {
	w.hub.SetLag(fakehub.Lag{}) // The request must be one that GitHub takes.
	faultCount := w.hub.FaultCount()
	request.Times, request.Meanwhile = 1, neverAnswer
	w.hub.Inject(request)
	act()
	w.waitFor("a request for "+request.Path, func() bool { return w.hub.FaultCount() > faultCount })
}

// interruptSessions kills the service with a session in each unfinished state, and a job of each kind.
// The steps that the service gives up on soonest come last.
func (w *world) interruptSessions(service *process) {
	interrupted := w.ask("interrupted", "twice")
	w.awaitHistory(interrupted, func(history []listing) bool {
		return len(history) == 1 && strings.Contains(w.mustPaddock("sessions", "logs", history[0].ID), "Saved.")
	})
	w.repo.Comment(writer, interrupted, "/twice more")
	w.waitLog("trigger waits", 1) // Opening the store here would migrate it.
	ended := w.ask("agent ended", "wait")
	resume := w.paused()

	w.stall(fakehub.Fault{Method: http.MethodPost, Path: "git-receive-pack$"}, func() { w.ask("before the push", "fix") })
	w.stall(fakehub.Fault{Method: http.MethodPost, Path: "/pulls$", LoseReply: true}, func() { w.ask("after the pull request", "fix") })
	w.mustPaddock("pause")
	w.waitQueued(w.repo, w.ask("announced", "fix"))
	w.stall(fakehub.Fault{Method: http.MethodPost, Path: "/comments$"}, func() { w.ask("not announced", "fix") })

	// A worker saves its agent's result, which the report then shows, and revokes the token before it bundles.
	w.hub.Inject(fakehub.Fault{Method: http.MethodDelete, Path: "/installation/token$", Meanwhile: neverAnswer})
	show := sessionCommands(w.listings(ended)[0].ID)["show"]
	running := w.mustPaddock(show...)
	resume()
	w.poll("the agent's result", func() bool { return w.mustPaddock(show...) != running })
	_ = service.signal(syscall.SIGKILL)

	web := w.spawnOnly("web")
	w.ask("not dispatched", "fix")
	w.must(w.hub.Flush(w.deadline()))
	_ = web.signal(syscall.SIGKILL)
	w.mustPaddock("sessions", "rerun", w.listings(w.issueTitled("no change"))[0].ID)
}

// saveFixture writes the store, the data directory, the repository and what the commands print.
func (w *world) saveFixture(path, database string) {
	dir := w.tb.TempDir()
	save := func(name, text string) {
		w.must(os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		w.must(os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	save("paddock.yml", releasedRoles())
	save("printed/list", w.mustPaddock("sessions", "list", "--json"))
	for _, session := range w.listings(0) {
		for name, args := range sessionCommands(session.ID) {
			if out, err := w.paddock(args...); err == nil {
				save(filepath.Join("printed", session.ID, name), out)
			}
		}
	}
	save("store.sql", w.dump(database))
	w.repo.Save(dir)
	w.copyData(filepath.Join(dir, "data"))

	now := time.Now()
	moves := []string{w.dir, fixtureRoot, w.hubHost(), fixtureHost, testenv.Paddock(w.tb), "/usr/bin/paddock"}
	for _, day := range []time.Time{now.AddDate(0, 0, -1), now, now.AddDate(0, 0, 1)} {
		moves = append(moves, day.Format(time.DateOnly), day.Add(-fixtureAge).Format(time.DateOnly))
	}
	w.replaceInFiles(dir, moves...)

	w.must(os.MkdirAll(filepath.Dir(path), 0o755))
	file, err := os.Create(path)
	w.must(err)
	archive := zip.NewWriter(file)
	w.must(archive.AddFS(os.DirFS(dir)))
	w.must(archive.Close())
	w.must(file.Close())
}

// dump returns the store as SQL, with its Unix times moved back by fixtureAge.
func (w *world) dump(database string) string {
	args := []string{"sqlite3", filepath.Join(w.dataDir(), "paddock.db"), ".dump"}
	if database != "" {
		args = []string{"pg_dump", "--inserts", "--no-owner", "--no-privileges", database}
	}
	out, err := exec.Command(testenv.Program(w.tb, args[0]), args[1:]...).Output()
	w.must(err)
	statements := regexp.MustCompile(`(?m)^\\(un)?restrict .*$`).ReplaceAllString(string(out), "") // psql's own commands
	return regexp.MustCompile(`\b\d{13}(\d{3})?\b`).ReplaceAllStringFunc(statements, func(digits string) string {
		milliseconds, _ := strconv.ParseInt(digits[:13], 10, 64)
		if time.Since(time.UnixMilli(milliseconds)).Abs() > 24*time.Hour {
			return digits
		}
		return fmt.Sprint(milliseconds-fixtureAge.Milliseconds()) + digits[13:]
	})
}

// copyData copies the data directory, without the store and the sandboxes' temporary files.
func (w *world) copyData(to string) {
	data := os.DirFS(w.dataDir())
	w.must(fs.WalkDir(data, ".", func(name string, entry fs.DirEntry, err error) error {
		temporary, _ := filepath.Match("sessions/*/tmp/*", name)
		switch {
		case err != nil:
			return err
		case temporary && entry.IsDir():
			return fs.SkipDir
		case entry.IsDir():
			return os.MkdirAll(filepath.Join(to, name), 0o700)
		case temporary || strings.HasPrefix(name, "paddock.db"):
			return nil
		}
		content, err := fs.ReadFile(data, name)
		if err != nil {
			return err
		}
		return os.WriteFile(filepath.Join(to, name), content, 0o600)
	}))
}

// replaceInFiles takes pairs of old and new text. It replaces them in a dump's hexadecimal too.
func (w *world) replaceInFiles(dir string, pairs ...string) {
	for _, text := range slices.Clone(pairs) {
		pairs = append(pairs, hex.EncodeToString([]byte(text)))
	}
	replacer := strings.NewReplacer(pairs...)
	w.must(filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		return os.WriteFile(path, []byte(replacer.Replace(string(content))), 0o600)
	}))
}

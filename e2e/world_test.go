package e2e

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/paddock-app/paddock/internal/fake/fakehub"
	"github.com/paddock-app/paddock/internal/fake/fakehub/hubtest"
	"github.com/paddock-app/paddock/internal/fake/testenv"
	"github.com/paddock-app/paddock/internal/text/report"
)

// The people of every world's repository. Anyone else is an outsider.
const (
	admin   = "admin"
	writer  = "writer"
	triager = "triager"
)

// modelKey is the made-up value of the credential MODEL_KEY.
const modelKey = "sk-made-up-3f9a1c7e5b2d"

// world is a local GitHub with the repository acme/widgets, and an operator's file for it.
type world struct {
	tb   testing.TB
	hub  *fakehub.Hub
	repo *fakehub.Repo
	dir  string
	log  *logBuffer
}

// setup is what differs between worlds.
type setup struct {
	// yaml is appended to the operator's file, and github to its github section.
	yaml, github string
	// files are the repository's. The default is a README.
	files fakehub.Files
}

// anyOwner is the setting of a world that serves other accounts than acme, which owns the App.
const anyOwner = "owners: ['*']\n  "

// newWorld makes a world without starting its service.
func newWorld(tb testing.TB, s setup) *world {
	tb.Helper()
	testenv.Bubblewrap(tb)
	w := &world{tb: tb, hub: hubtest.New(tb), dir: testenv.ShortDir(tb), log: newLogBuffer()}
	if _, timed := tb.(*testing.B); !timed {
		w.hub.SetLag(fakehub.UsualLag())
	}
	if s.files == nil {
		s.files = fakehub.Files{"README.md": "# Widgets\n"}
	}
	w.repo = w.createRepo("acme/widgets", s.files)
	w.hub.GiveAppTo(w.repo)
	w.configure(s)
	tb.Cleanup(func() {
		if tb.Failed() {
			tb.Log("the service's log:\n" + w.log.String())
		}
	})
	return w
}

// start makes a world whose service is running, with yaml appended to the operator's file.
func start(t *testing.T, yaml string) *world {
	t.Helper()
	t.Parallel()
	w := newWorld(t, setup{yaml: yaml})
	w.serve()
	return w
}

func (w *world) createRepo(name string, files fakehub.Files) *fakehub.Repo {
	repo := w.hub.CreateRepo(name, files)
	repo.AddUser(admin, fakehub.Admin)
	repo.AddUser(writer, fakehub.Write)
	repo.AddUser(triager, fakehub.Triage)
	return repo
}

func (w *world) configPath() string { return filepath.Join(w.dir, "paddock.yml") }
func (w *world) dataDir() string    { return filepath.Join(w.dir, "data") }

// configure writes the operator's file.
func (w *world) configure(s setup) {
	w.tb.Helper()
	text := fmt.Sprintf(`listen: 127.0.0.1:0
data_dir: data
ca_file: %q
github:
  url: %s
  app_id: %d
  private_key_file: %q
  webhook_secret: %q
  %s
`, w.hub.CAFile(), w.hub.URL(), fakehub.AppID, w.hub.KeyFile(), w.hub.WebhookSecret(), s.github)
	if !strings.Contains("\n"+s.yaml, "\ncredentials:") {
		text += "credentials:\n  MODEL_KEY: {value: " + modelKey + ", hosts: [model.example]}\n"
	}
	w.must(os.WriteFile(w.configPath(), []byte(text+s.yaml), 0o600))
}

// role returns the YAML, under "roles:", of a role that runs a shell script. The label that starts
// it is its name, unless a setting says otherwise. Each setting is one line.
func role(name, script string, settings ...string) string {
	quoted, _ := json.Marshal(script)
	if !strings.Contains(strings.Join(settings, "\n"), "triggers:") {
		settings = append(settings, "triggers: [{label: "+name+"}]")
	}
	settings = append(settings, fmt.Sprintf("agent: {kind: command, command: [sh, -ec, %s]}", quoted))
	return "  " + name + ":\n    " + strings.Join(settings, "\n    ") + "\n"
}

// pushes is the setting of a role whose work is published.
const pushes = "permissions: {contents: write}"

// fixer returns a "roles:" section with the role "fix", which pushes what its script changes.
func fixer(script string, settings ...string) string {
	return "roles:\n" + role("fix", script, append(settings, pushes)...)
}

// openLabelled opens an issue and has a writer label it.
func (w *world) openLabelled(label string) int {
	number := w.repo.OpenIssue(writer, "The widget is broken", "Please mend it.")
	w.repo.Label(writer, number, label)
	return number
}

func (w *world) must(err error) {
	w.tb.Helper()
	if err != nil {
		w.tb.Fatal(err)
	}
}

// paddock runs the binary on this world's operator's file.
func (w *world) paddock(args ...string) (stdout string, err error) {
	w.tb.Helper()
	cmd := exec.CommandContext(w.deadline(), testenv.Paddock(w.tb), append([]string{"--config", w.configPath()}, args...)...)
	var stderr strings.Builder
	cmd.Dir, cmd.Stderr = w.dir, &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("paddock %s: %w: %s", strings.Join(args, " "), err, stderr.String())
	}
	return string(out), err
}

func (w *world) mustPaddock(args ...string) string {
	w.tb.Helper()
	out, err := w.paddock(args...)
	w.must(err)
	return out
}

// lastComment returns the body of the comment on an issue or pull request that was written or edited last.
// A reply counts as later than the edit of the status comment that follows it, whose folded part is left out.
func (w *world) lastComment(number int) string {
	w.tb.Helper()
	comments := w.repo.Issue(number).Comments
	if len(comments) == 0 {
		w.tb.Fatalf("#%d has no comment", number)
	}
	last := slices.MaxFunc(comments, func(a, b fakehub.Comment) int { return cmp.Compare(max(a.ID, a.Revision), max(b.ID, b.Revision)) })
	newest := comments[len(comments)-1]
	if entries := report.ParseStatus(last.Body); len(entries) > 0 && strings.HasPrefix(newest.Body, report.Marker("reply-"+entries[0].Session)) {
		return newest.Body
	}
	shown, _, _ := strings.Cut(last.Body, report.Marker("fold"))
	return shown
}

// checkOf returns a session's check run on a commit or, if that is empty, its first.
func (w *world) checkOf(session, commit string) fakehub.Check {
	w.tb.Helper()
	for _, check := range w.repo.Checks() {
		if check.ExternalID == session && check.HeadSHA == cmp.Or(commit, check.HeadSHA) {
			return check
		}
	}
	w.tb.Fatalf("session %s has no check run on %q", session, commit)
	return fakehub.Check{}
}

// equal fails the test, without ending it, if got is not want.
func equal[T comparable](tb testing.TB, what string, got, want T) {
	tb.Helper()
	if got != want {
		tb.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// contains fails the test, without ending it, unless text holds every part. Markdown's escapes are ignored.
func contains(tb testing.TB, text string, parts ...string) {
	tb.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) && !strings.Contains(strings.ReplaceAll(text, `\`, ""), part) {
			tb.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

// lacks fails the test, without ending it, if text holds any of the parts.
func lacks(tb testing.TB, text string, parts ...string) {
	tb.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			tb.Errorf("%q must not be in:\n%s", part, text)
		}
	}
}

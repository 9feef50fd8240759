package workspace_test

import (
	"bytes"
	"context"
	"encoding/pem"
	"errors"
	"io"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/paddock-app/paddock/internal/confine/secret"
	"github.com/paddock-app/paddock/internal/fake/testenv"
	"github.com/paddock-app/paddock/internal/git/workspace"
)

const (
	token      = "ghs_made.up-token_0123456789"
	realSecret = "sk-made-up/0123456789abcdefghij"
	branch     = "paddock/fixer/issue-1"
)

// world is a git server, a person's checkout of its repository, and a mirror.
type world struct {
	testing.TB
	bare, person, mirrors string
	remote                workspace.Remote
	mirror                *workspace.Mirror
	// intercept, when set, sees each request first and says whether it answered it.
	intercept atomic.Pointer[func(http.ResponseWriter, *http.Request) bool]
}

// newWorld starts with a README on main, and whatever the script adds.
func newWorld(tb testing.TB, script string) *world {
	tb.Helper()
	root := testenv.ShortDir(tb)
	w := &world{TB: tb, bare: root + "/repo.git", person: root + "/person", mirrors: root + "/mirrors: all"}
	w.sh(root, `git init -q --bare -b main repo.git; git init -q -b main person; cd person
		git remote add origin ../repo.git; seq 100 >README; `+script+`
		save first; git push -q origin main`)

	backend := &cgi.Handler{
		Path: testenv.Program(tb, "git"), Args: []string{"http-backend"}, Stderr: io.Discard,
		Env: []string{"GIT_PROJECT_ROOT=" + root, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=bot"},
	}
	server := httptest.NewTLSServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		if intercept := w.intercept.Load(); intercept != nil && (*intercept)(rw, r) {
			return
		}
		if _, password, _ := r.BasicAuth(); password != token {
			http.Error(rw, "bad token", http.StatusUnauthorized)
			return
		}
		backend.ServeHTTP(rw, r)
	}))
	tb.Cleanup(server.Close)
	w.must(os.WriteFile(root+"/ca.pem", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	w.remote = workspace.Remote{URL: server.URL + "/repo.git", CAFile: root + "/ca.pem", Token: fixed(token)}
	w.mirror = w.openMirror(1)
	return w
}

func fixed(token string) func(context.Context) (string, error) {
	return func(context.Context) (string, error) { return token, nil }
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) openMirror(id int64) *workspace.Mirror {
	w.Helper()
	mirror, err := workspace.OpenMirror(w.Context(), w.mirrors, id)
	w.must(err)
	return mirror
}

func (w *world) onRequest(f func(http.ResponseWriter, *http.Request) bool) { w.intercept.Store(&f) }

// sh runs a script in which "put FILE [TEXT]" writes a file and "save MESSAGE" commits everything.
func (w *world) sh(dir, script string) string {
	w.Helper()
	cmd := exec.Command("sh", "-ec", `put() { mkdir -p "$(dirname "$1")"; echo "${2:-text}" >"$1"; }
		save() { git add -A; git commit -q --allow-empty -m "$1"; }
		`+script)
	cmd.Dir = dir
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1", "BARE=" + w.bare, "SECRET=" + realSecret,
		"GIT_AUTHOR_NAME=a", "GIT_AUTHOR_EMAIL=a@example.com", "GIT_COMMITTER_NAME=a", "GIT_COMMITTER_EMAIL=a@example.com",
	}
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		w.Fatalf("%s: %v\n%s%s", script, err, out, &stderr)
	}
	return strings.TrimSuffix(string(out), "\n")
}

// clone starts a session from the tip of main.
func (w *world) clone() workspace.Clone {
	w.Helper()
	return w.cloneFrom("main")
}

// cloneFrom starts a session from the tip of a branch. Its agent fetches without a token.
func (w *world) cloneFrom(from string) workspace.Clone {
	w.Helper()
	base, err := w.mirror.FetchBranch(w.Context(), w.remote, "main")
	w.must(err)
	start := base
	if from != "main" {
		start, err = w.mirror.FetchBranch(w.Context(), w.remote, from)
		w.must(err)
	}
	c := workspace.Clone{
		Dir:    filepath.Join(testenv.ShortDir(w), "work, here"),
		Branch: branch, Start: start, Base: "main", BaseCommit: base, Origin: "file://" + w.bare,
	}
	w.must(w.mirror.Clone(w.Context(), c))
	return c
}

func runOnHost(ctx context.Context, args []string, stdout, stderr io.Writer) (int, error) {
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Stdout, cmd.Stderr = stdout, stderr
	err := cmd.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode(), nil
	}
	return 0, err
}

const (
	botEmail  = "bot@example.com"
	leftovers = "Leftovers $(of) 'the' agent"
	// asBot makes the rest of a script commit as Paddock does.
	asBot = "export GIT_AUTHOR_EMAIL=" + botEmail + " GIT_COMMITTER_EMAIL=" + botEmail + " GIT_EDITOR=true; "
)

func (w *world) collectWith(c workspace.Clone, run workspace.RunFunc) (workspace.Collected, []byte, error) {
	var bundle bytes.Buffer
	collected, err := w.mirror.Collect(w.Context(), c, workspace.Leftovers{Message: leftovers, Name: "paddock[bot]", Email: botEmail}, run, &bundle)
	if collected.Bundled != (bundle.Len() > 0) {
		w.Errorf("got %+v and %v with a bundle of %d bytes", collected, err, bundle.Len())
	}
	return collected, bundle.Bytes(), err
}

func (w *world) collect(c workspace.Clone) (workspace.Collected, []byte) {
	w.Helper()
	collected, bundle, err := w.collectWith(c, runOnHost)
	w.must(err)
	return collected, bundle
}

// bundle returns work about which there is nothing to say.
func (w *world) bundle(c workspace.Clone) []byte {
	w.Helper()
	collected, bundle := w.collect(c)
	if !collected.Bundled || len(collected.Held)+len(collected.Omitted) > 0 {
		w.Fatalf("got %+v, want a bundle and no findings", collected)
	}
	return bundle
}

// export fetches a bundle into the person's checkout, as refs/export, and returns every line that its commits add.
func (w *world) export(bundle []byte) string {
	w.Helper()
	w.must(os.WriteFile(w.person+"/.git/exported", bundle, 0o600))
	return w.sh(w.person, `git fetch -q origin; git fetch -q .git/exported '+refs/*:refs/export/*'
		git log -m -p --format=%s --glob=refs/export --not --remotes`)
}

func rules(c workspace.Clone, exempt ...string) workspace.Rules {
	return workspace.Rules{Start: c.Start, Base: c.Base, Own: []string{botEmail}, Exempt: exempt, Secrets: secret.NewSet(realSecret)}
}

func (w *world) check(rules workspace.Rules, bundle []byte) (*workspace.Work, error) {
	work, err := w.mirror.Check(w.Context(), w.remote, rules, bytes.NewReader(bundle))
	if err == nil {
		w.Cleanup(func() { w.must(work.Close()) })
	}
	return work, err
}

// work bundles and checks what is in a clone.
func (w *world) work(c workspace.Clone) *workspace.Work {
	w.Helper()
	work, err := w.check(rules(c), w.bundle(c))
	w.must(err)
	return work
}

func (w *world) tip() string { return w.sh(w.bare, "git rev-parse "+branch) }

// findings returns "kind path" for each reason that err gives.
func (w *world) findings(err error) []string {
	w.Helper()
	refusal, ok := errors.AsType[*workspace.HeldError](err)
	if !ok {
		w.must(err)
		return nil
	}
	if strings.Contains(err.Error(), realSecret) {
		w.Errorf("the refusal quotes the secret: %v", err)
	}
	var found []string
	for _, f := range refusal.Findings {
		found = append(found, strings.TrimSpace(string(f.Kind)+" "+f.Path))
	}
	return found
}

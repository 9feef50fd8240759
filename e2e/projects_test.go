package e2e

import (
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/paddock-app/paddock/internal/fake/fakehub"
	"github.com/paddock-app/paddock/internal/fake/testenv"
	"github.com/paddock-app/paddock/roles"
)

// python is the system's, whose library an image can be given.
const python = "/usr/bin/python3"

// project is a small repository whose tests fail, and a role that fixes it.
type project struct {
	files    fakehub.Files
	settings []string
	// private are the other repositories whose objects its tools cache. npm clones a git dependency every time.
	private []*fakehub.Repo
	// test fails until fix has run, which changes the files in changed.
	test, fix, changed string
}

// projects fills the world's registry and organisation with what each project depends on.
func projects() map[string]func(*world, *registry) project {
	return map[string]func(*world, *registry) project{"go": goProject, "node": nodeProject, "python": pythonProject}
}

// goProject has a public module, a private one and a submodule.
func goProject(w *world, r *registry) project {
	const public, private = "example.com/one", fakehub.Host + "/acme/two"
	module := func(path string, value int) fakehub.Files {
		return fakehub.Files{"go.mod": "module " + path + "\n", "n.go": fmt.Sprintf("package %s\n\nconst N = %d\n", filepath.Base(path), value)}
	}
	one, two := module(public, 1), module(private, 2)
	r.add("/"+public+"/@v/v1.0.0.info", `{"Version": "v1.0.0"}`)
	r.add("/"+public+"/@v/v1.0.0.mod", one["go.mod"])
	r.add("/"+public+"/@v/v1.0.0.zip", zipOf(w.tb, public+"@v1.0.0/", one))
	lib, cases := w.createRepo("acme/two", two), w.createRepo("acme/cases", fakehub.Files{"want.txt": "3"})
	lib.Git("tag", "v1.0.0", fakehub.DefaultBranch)
	return project{
		private: []*fakehub.Repo{lib, cases},
		files: withSubmodule(fakehub.Files{
			"go.mod": "module widgets\n\ngo 1.21\n\nrequire (\n\t" + public + " v1.0.0\n\t" + private + " v1.0.0\n)\n",
			"go.sum": goSum(public, one) + goSum(private, two),
			"sum.go": "package widgets\n\nimport (\n\t\"" + public + "\"\n\t\"" + private + "\"\n)\n\nconst Sum = one.N - two.N\n",
			"sum_test.go": `package widgets
				import (_ "embed"; "testing")
				//go:embed cases/want.txt
				var want string
				func TestSum(t *testing.T) { if want != string(rune('0'+Sum)) { t.Fatal(Sum) } }`,
		}, "cases", "git@"+fakehub.Host+":acme/cases.git", cases),
		settings: []string{
			"read_repos: [acme/two, acme/cases]", "setup: [go mod download, go test -run NONE]",
			// Most of the first session is spent compiling the standard library, which these flags halve.
			`env: {GOPROXY: "` + r.url + `", CGO_ENABLED: "0", GOFLAGS: "-vet=off '-gcflags=all=-N -l -dwarf=false'"}`,
		},
		test: "go test", fix: "sed -i 's/ - / + /' sum.go", changed: "sum.go\n",
	}
}

// nodeProject has a lock file, a git dependency, a package that installs a hook, and no .gitignore.
func nodeProject(w *world, r *registry) project {
	hooks := npmTarball(w.tb, fakehub.Files{
		"package.json": `{"name": "hooks", "version": "1.0.0", "bin": {"hooks": "install.sh"}}`,
		"install.sh": `#!/bin/sh -e
			mkdir -p .hooks; printf '#!/bin/sh\necho the hook ran\n' >.hooks/pre-commit; chmod +x .hooks/pre-commit; git config core.hooksPath .hooks`,
	})
	integrity := sha512.Sum512([]byte(hooks))
	two := w.createRepo("acme/two", fakehub.Files{"package.json": `{"name": "two", "version": "1.0.0"}`, "index.js": "module.exports = 2\n"})
	twoURL := "git+ssh://git@" + fakehub.Host + "/acme/two.git#" + two.Head(fakehub.DefaultBranch)
	dependencies := fmt.Sprintf(`"dependencies": {"hooks": "1.0.0", "two": %q}`, twoURL)
	return project{
		files: fakehub.Files{
			"package.json": `{"name": "widgets", "scripts": {"prepare": "hooks", "test": "node test.js"}, ` + dependencies + `}`,
			"package-lock.json": fmt.Sprintf(`{"name": "widgets", "lockfileVersion": 3, "packages": {"": {%s},
				"node_modules/hooks": {"version": "1.0.0", "resolved": %q, "integrity": "sha512-%s", "bin": {"hooks": "install.sh"}},
				"node_modules/two": {"version": "1.0.0", "resolved": %q}}}`,
				dependencies, r.add("/hooks/-/hooks-1.0.0.tgz", hooks), base64.StdEncoding.EncodeToString(integrity[:]), twoURL),
			"sum.js":  "module.exports = 1 - require('two')\n",
			"test.js": "require('assert').equal(require('./sum'), 3)\n",
		},
		settings: []string{"read_repos: [acme/two]", "setup: [npm ci --no-audit]", `env: {npm_config_registry: "` + r.url + `", CI: "true"}`},
		test:     "npm test", changed: "sum.js\n",
		fix: "sed -i 's/ - / + /' sum.js; git add -A; git commit -qm Add 2>&1 | grep 'the hook ran'",
	}
}

// pythonProject has a virtual environment and a large file.
func pythonProject(w *world, r *registry) project {
	wheel := zipOf(w.tb, "", fakehub.Files{
		"one.py":                     "N = 1\n",
		"one-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: one\nVersion: 1.0\n",
		"one-1.0.dist-info/WHEEL":    "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
		"one-1.0.dist-info/RECORD":   "",
	})
	r.add("/simple/one/", fmt.Sprintf(`<!DOCTYPE html><a href="%s#sha256=%x">one</a>`, r.add("/one-1.0-py3-none-any.whl", wheel), sha256.Sum256([]byte(wheel))))
	return project{
		files: fakehub.Files{
			".gitattributes": lfsAttributes, "model.bin": w.repo.StoreLFS("1\n"), "requirements.txt": "one==1.0\n",
			"test_model.py": "import one\nassert int(open('model.bin').read()) + one.N == 3\n",
		},
		settings: []string{
			"setup: [" + python + " -m venv .venv, .venv/bin/pip install -r requirements.txt]",
			`env: {PIP_INDEX_URL: "` + r.url + `/simple", PIP_DISABLE_PIP_VERSION_CHECK: "1"}`,
		},
		test: ".venv/bin/python test_model.py", fix: "echo $(($(cat model.bin) + 1)) >model.bin", changed: "model.bin\n",
	}
}

// toolchainImage has all that the projects need.
func toolchainImage(tb testing.TB) string {
	ask := func(program string, args ...string) string {
		out, err := exec.Command(program, args...).Output()
		if err != nil {
			tb.Fatal(err)
		}
		return strings.TrimSpace(string(out))
	}
	npm, err := filepath.EvalSymlinks(testenv.Program(tb, "npm"))
	if err != nil {
		tb.Fatal(err)
	}
	goRoot := ask("go", "env", "GOROOT")
	parts := []string{
		filepath.Join(goRoot, "bin", "go"), "node", "npm", python, "git-lfs", testenv.Program(tb, "openssl"), // whose libraries Python loads
		goRoot, filepath.Dir(filepath.Dir(npm)), ask("git", "--exec-path"), ask(python, "-c", "import os; print(os.path.dirname(os.__file__))"),
	}
	for _, debian := range []string{"/usr/share/python-wheels", "/usr/share/nodejs", "/usr/lib/python3/dist-packages/distutils"} {
		if _, err := os.Stat(debian); err == nil {
			parts = append(parts, debian)
		}
	}
	return testenv.Image(tb, parts...)
}

// projectWorld is a world that is serving a project.
type projectWorld struct {
	*world
	project
	registry *registry
	sessions int
}

func startProject(tb testing.TB, mode string, create func(*world, *registry) project) *projectWorld {
	for _, program := range []string{"go", "npm", python, "git-lfs"} {
		testenv.Program(tb, program)
	}
	w := &projectWorld{world: newWorld(tb, setup{})}
	w.registry = w.newRegistry()
	w.project = create(w.world, w.registry)
	w.commit(w.files)
	network := "network: {allow: ['" + strings.TrimPrefix(w.registry.url, "https://") + "']}"
	box := "sandbox: {" + network + "}"
	if mode == "container" {
		box = inImage(toolchainImage(tb), network)
	}
	script := fmt.Sprintf(`echo "started at $(date +%%s%%N)."; if %s; then exit 1; fi; %s; %[1]s`, w.test, w.fix)
	w.configure(setup{yaml: "private_hosts: [" + testenv.SiteName + "]\n" + fixer(script, append(w.settings, box)...)})
	w.serve()
	return w
}

// runSession has a session open a pull request for a new issue. It returns the session and the time from
// the label to the agent's first command.
func (w *projectWorld) runSession() (id string, start time.Duration) {
	w.tb.Helper()
	labelled := time.Now()
	number := w.openLabelled("fix")
	w.sessions++
	session := w.finished(w.sessions)
	if session.Outcome != roles.PROpened {
		w.tb.Fatalf("got the outcome %s:\n%s", session.Outcome, w.lastComment(number))
	}
	equal(w.tb, "the change", w.repo.Git("diff", "--name-only", fakehub.DefaultBranch, fmt.Sprint("paddock/fix/issue-", number)), w.changed)
	return session.ID, w.timeIn(w.mustPaddock("sessions", "logs", session.ID)).Sub(labelled)
}

// downloads counts the packages, large files and packs of other repositories that have been served.
func (w *projectWorld) downloads() int {
	total := int(w.registry.downloads.Load()) + w.repo.LFSDownloads()
	for _, repo := range w.private {
		total += repo.Fetches()
	}
	return total
}

func TestProjectsAreInstalledTestedAndPublished(t *testing.T) {
	t.Parallel()
	for name, create := range projects() {
		for _, mode := range []string{"claude", "container"} {
			t.Run(name+"/"+mode, func(t *testing.T) {
				t.Parallel()
				w := startProject(t, mode, create)
				first, _ := w.runSession()
				contains(t, w.checkOf(first, "").Text, "saved for later sessions")
				downloads := w.downloads()
				equal(t, "the first session downloaded", downloads > 0, true)

				second, _ := w.runSession()
				contains(t, w.checkOf(second, "").Text, "did not run again")
				equal(t, "what the second session downloaded", w.downloads()-downloads, 0)
				if name == "python" && mode == "claude" {
					w.commit(fakehub.Files{"added": "x"})
					w.poll("a refresh", func() bool { return strings.Contains(w.log.String(), "workspace prepared") })
					equal(t, "what a second set-up downloaded", w.downloads()-downloads, 0)
				}
				if name == "python" {
					equal(t, "GitHub has the new large file", w.repo.HasLFS("2\n"), true)
				}
			})
		}
	}
}

// BenchmarkSessionStart times a project's sessions from the label to the agent's first command,
// set-up included. The baseline is the first, which has neither a mirror nor a cache.
func BenchmarkSessionStart(b *testing.B) {
	for _, name := range []string{"go", "node", "python"} {
		for _, mode := range []string{"claude", "container"} {
			fresh := func(b *testing.B) *projectWorld { return startProject(b, mode, projects()[name]) }
			b.Run(name+"/"+mode+"/baseline-first", func(b *testing.B) { timeStarts(b, func() *projectWorld { return fresh(b) }) })
			b.Run(name+"/"+mode+"/second", func(b *testing.B) {
				w := fresh(b)
				w.runSession()
				timeStarts(b, func() *projectWorld { return w })
			})
		}
	}
}

func timeStarts(b *testing.B, world func() *projectWorld) {
	var total time.Duration
	for b.Loop() {
		_, start := world().runSession()
		total += start
	}
	b.ReportMetric(float64(total)/float64(b.N), "ns/op")
}

package verify

import (
	"encoding/json"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/paddock-app/paddock/roles"
)

var (
	// definition matches the name of a file that tells a build tool or a test runner what to do.
	definition = regexp.MustCompile(`(?i)^(` +
		`(gnu)?makefile|.*\.mk|\.?justfile|taskfile\.ya?ml|rakefile|magefile\.go|cmakelists\.txt|meson\.build|build\.bazel|\.bazelrc|` +
		`(tox|pytest)\.ini|(noxfile|conftest|setup|sitecustomize)\.py|setup\.cfg|pyproject\.toml|\.coveragerc|` +
		`(jest|vitest|vite|playwright|karma|eslint)\.conf(ig)?\..*|\.(mocharc|eslintrc|npmrc|yarnrc).*|tsconfig\.json|` +
		`pom\.xml|(build|settings)\.gradle(\.kts)?|gradle\.properties|gradlew|mvnw|` +
		`cargo\.toml|go\.work|\.golangci\..*|\.rspec|phpunit\.xml.*)$`)
	// tooling matches the path of a script that is likely to run the tests, rather than to be tested.
	tooling     = regexp.MustCompile(`(^|[/_.-])(scripts?|ci|hack|tests?|check|lint|verify)([/_.-]|$)`)
	shellScript = regexp.MustCompile(`^#!.*sh\b`)
	// separator ends a simple command.
	separator = regexp.MustCompile("[;&|()`]")
	// word matches what may be a path, a flag or an assignment there.
	word = regexp.MustCompile(`\w+=\S*|[\w./@+-]+`)
	// leader matches a word that is followed by a program, by a script or by a tool's settings.
	leader = regexp.MustCompile(`^(\w+=.*|if|then|else|do|env|exec|time|xargs|source|\.|run|npx|(ba|da|z)?sh|python[\d.]*|node|ruby|perl|-[cf]|--[\w-]*(config|file))$`)
)

// definitions returns the changed files that say what the role's commands do: those of the usual tools, the
// programs on its path, the scripts that its commands run, and a new file that takes over from the test runner.
func (c *change) definitions(role roles.Role) []string {
	scripts := c.scripts(role)
	return slices.DeleteFunc(slices.Clone(c.paths), func(file string) bool {
		switch name := path.Base(file); {
		case name == "package.json":
			return readPackage(c.base.text(file)).commands() == readPackage(c.head.text(file)).commands()
		case name == "go.mod": // A new module inside another drops out of that one's "./...".
			return file == name || c.base.has(file)
		case definition.MatchString(name), slices.Contains(role.Path, path.Dir(file)), scripts[file]:
			return false
		default:
			return !role.IsTestFile(file) || c.base.has(file) || !gainsSelector("", c.head.text(file))
		}
	})
}

// scripts returns the paths of what the role's commands, the top Makefile and the package's scripts may run. Of
// what those run in turn it has only what is named like tooling, since the rest may be the code under test.
func (c *change) scripts(role roles.Role) map[string]bool {
	pending := scriptsIn(slices.Concat(role.Setup, role.Verify, slices.Collect(maps.Values(readPackage(c.base.text("package.json")).Scripts)),
		[]string{c.base.text("Makefile"), c.base.text("makefile"), c.base.text("GNUmakefile"), c.base.text("justfile")}))
	found := map[string]bool{}
	for ; len(pending) > 0; pending = pending[1:] {
		script := pending[0]
		if found[script] || !fs.ValidPath(script) {
			continue
		}
		found[script] = true
		if len(found) > maxRead {
			continue
		}
		if text := c.base.text(script); path.Ext(script) == ".sh" || shellScript.MatchString(text) {
			for _, inner := range scriptsIn([]string{text}) {
				for _, file := range []string{inner, path.Join(path.Dir(script), path.Base(inner))} {
					if tooling.MatchString(file) && !role.IsTestFile(file) {
						pending = append(pending, file)
					}
				}
			}
		}
	}
	return found
}

// scriptsIn returns the words that stand where a program would, as opposed to the code or the data that it is given.
func scriptsIn(commands []string) (scripts []string) {
	for line := range strings.Lines(strings.Join(commands, "\n")) {
		dir := ""
		for _, command := range separator.Split(line, -1) {
			words, expected := word.FindAllString(command, -1), true
			if len(words) == 2 && strings.TrimPrefix(words[0], "@") == "cd" {
				dir = path.Join(dir, words[1])
			}
			for _, name := range words {
				name = strings.TrimPrefix(name, "@")
				if expected || path.Ext(name) == ".sh" { // What follows a variable, as in $(CURDIR)/run, looks absolute.
					scripts = append(scripts, path.Join(".", name), path.Join(".", dir, name))
				}
				expected = leader.MatchString(name) || expected && strings.HasPrefix(name, "-")
			}
		}
	}
	return slices.Compact(scripts)
}

// nodePackage is the part of a package.json that says what its commands do.
type nodePackage struct {
	Scripts          map[string]string
	Jest, Mocha, Ava json.RawMessage
	Workspaces       json.RawMessage
}

// readPackage gives nothing for a file that is absent or broken.
func readPackage(text string) (p nodePackage) {
	_ = json.Unmarshal([]byte(strings.TrimPrefix(text, "\ufeff")), &p)
	return p
}

// commands returns a form of the package that its spacing does not alter.
func (p nodePackage) commands() string {
	form, _ := json.Marshal(p) // It was read from JSON.
	return string(form)
}

var makesTest = regexp.MustCompile(`(?m)^(\w[\w -]* )?test( [\w -]*)?:([^=]|$)`)

// usualCommand returns the command with which a repository like this one is usually tested, or "".
func usualCommand(v *version) string {
	npmTest := readPackage(v.text("package.json")).Scripts["test"]
	hasNPMTest := npmTest != "" && !strings.Contains(npmTest, "no test specified")
	for _, usual := range []struct {
		applies bool
		command string
	}{
		{makesTest.MatchString(v.text("Makefile")), "make test"},
		{v.has("go.mod"), "go test ./..."},
		{v.has("Cargo.toml"), "cargo test"},
		{hasNPMTest && v.has("pnpm-lock.yaml"), "pnpm test"},
		{hasNPMTest && v.has("yarn.lock"), "yarn test"},
		{hasNPMTest, "npm test"},
		{v.has("uv.lock"), "uv run pytest"},
		{v.has("pytest.ini", "conftest.py", "pyproject.toml", "setup.py", "tox.ini"), "pytest"},
		{v.has("gradlew"), "./gradlew test"},
		{v.has("build.gradle", "build.gradle.kts"), "gradle test"},
		{v.has("mvnw"), "./mvnw test"},
		{v.has("pom.xml"), "mvn test"},
		{v.has(".rspec"), "bundle exec rspec"},
		{v.has("Rakefile"), "bundle exec rake test"},
		{v.has("test.sh"), "sh test.sh"},
	} {
		if usual.applies {
			return usual.command
		}
	}
	return ""
}

package verify

import (
	"encoding/json"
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
	// separator ends a simple command.
	separator = regexp.MustCompile("[;&|()`\n]")
	// word matches what may be a path, a flag or an assignment there.
	word = regexp.MustCompile(`\w+=\S*|[\w./@+-]+`)
	// leader matches a word that is followed by a program, by a script or by a tool's settings.
	leader = regexp.MustCompile(`^(\w+=.*|if|then|else|do|env|exec|time|xargs|source|\.|run|npx|(ba|da|z)?sh|python[\d.]*|node|ruby|perl|-[cf]|--[\w-]*(config|file))$`)
)

// definitions returns the changed files that say what the role's commands do: those of the usual tools, the
// programs on its path, and the scripts that its commands, the Makefile or the package's scripts run.
func (c *change) definitions(role roles.Role) []string {
	scripts := scriptsIn(slices.Concat(role.Setup, role.Verify, []string{c.base.text("Makefile")},
		slices.Collect(maps.Values(readPackage(c.base.text("package.json")).Scripts))))
	return slices.DeleteFunc(slices.Clone(c.paths), func(file string) bool {
		name := path.Base(file)
		if name == "package.json" {
			return readPackage(c.base.text(file)).commands() == readPackage(c.head.text(file)).commands()
		}
		return !definition.MatchString(name) && !slices.Contains(role.Path, path.Dir(file)) && !scripts[file]
	})
}

// scriptsIn returns the words that stand where a program would, as opposed to the code or the data that it is given.
func scriptsIn(commands []string) map[string]bool {
	scripts := map[string]bool{}
	for _, command := range separator.Split(strings.Join(commands, "\n"), -1) {
		expected := true
		for _, name := range word.FindAllString(command, -1) {
			name = strings.TrimPrefix(name, "@")
			if expected || path.Ext(name) == ".sh" {
				scripts[path.Clean(name)] = true
			}
			expected = leader.MatchString(name) || expected && strings.HasPrefix(name, "-")
		}
	}
	return scripts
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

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
	// word matches what may be a path in a command.
	word = regexp.MustCompile(`[\w./@+-]+`)
	// script matches the name of a file that may hold commands, and is not the code under test.
	script = regexp.MustCompile(`(^|/)([\w-]+|.*\.(sh|bash|bats))$|^(scripts?|bin|tools|hack|ci)/`)
)

// definitions returns the changed files that say what the role's commands do: those of the usual tools,
// those that a command names, the scripts that a Makefile or a package names, and the programs on its path.
func (c *change) definitions(role roles.Role) []string {
	named := pathsIn(strings.Join(slices.Concat(role.Setup, role.Verify), "\n"))
	indirect := pathsIn(c.base.text("Makefile") + "\n" + strings.Join(slices.Collect(maps.Values(readPackage(c.base.text("package.json")).Scripts)), "\n"))
	return slices.DeleteFunc(slices.Clone(c.paths), func(file string) bool {
		switch name := path.Base(file); {
		case name == "package.json":
			return readPackage(c.base.text(file)).commands() == readPackage(c.head.text(file)).commands()
		case definition.MatchString(name), slices.Contains(role.Path, path.Dir(file)):
			return false
		default: // A test that a command names is listed as a test.
			return role.IsTestFile(file) && !script.MatchString(file) || !named[file] && (!indirect[file] || !script.MatchString(file))
		}
	})
}

func pathsIn(commands string) map[string]bool {
	paths := map[string]bool{}
	for _, name := range word.FindAllString(commands, -1) {
		paths[path.Clean(strings.TrimPrefix(name, "@"))] = true
	}
	return paths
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

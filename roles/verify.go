package roles

import (
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/paddock-app/paddock/internal/yamldoc"
)

// verifyCommands is a list to which each layer adds. A role that lacks one of them is held to less, so it is wider.
func verifyCommands() kind[[]string] {
	commands := denying(names(readShellCommand))
	commands.show = shellCommands().show
	return commands
}

// testPatterns has no bearing on what a session can reach.
func testPatterns() kind[[]string] {
	return listOf(readTestPattern, showPlain, func([]string) func(string) bool {
		return func(string) bool { return true }
	})
}

func readTestPattern(v yamldoc.Value) (string, bool) {
	const remedy = `write each one from the repository's root, with forward slashes, like ["**/*_test.go", tests/]`
	return yamldoc.As(v, "a pattern of files", remedy, func(word string) (string, bool) {
		unmatchable := strings.HasPrefix(word, "!") || strings.Contains(word, `\`) || strings.Contains(word, ", ")
		return word, !unmatchable && doublestar.ValidatePattern(word) && inWorkspace(strings.TrimPrefix(word, "/"))
	})
}

// usualTestFiles stands in for a role's test_files if it has none.
func usualTestFiles() []string {
	return []string{
		"{test,tests,Tests,spec,__tests__,__snapshots__,testdata}/",
		"{*_test,*-test,*_tests,*_spec,*.test,*.spec,test_*,test,tests}.*", "conftest.py", "*.bats",
		"*{Test,Tests}.{java,kt,scala,groovy,cs,php,swift}",
	}
}

// IsTestFile reports whether the role's test_files match a path in the repository. As in .gitignore, a
// pattern with no slash before its end matches at any depth, and one that matches a directory covers all in it.
func (r Role) IsTestFile(path string) bool {
	patterns := r.TestFiles
	if len(patterns) == 0 {
		patterns = usualTestFiles()
	}
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		pattern, onlyDirectory := strings.CutSuffix(pattern, "/")
		if !strings.Contains(pattern, "/") {
			pattern = "**/" + pattern
		}
		pattern = strings.TrimPrefix(strings.TrimPrefix(pattern, "./"), "/")
		return doublestar.MatchUnvalidated(pattern+"/**/*", path) || !onlyDirectory && doublestar.MatchUnvalidated(pattern, path)
	})
}

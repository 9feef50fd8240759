package verify

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/roles"
)

// testFiles describes the changes to the role's test files, and to the tests that Rust keeps in its source files.
func (c *change) testFiles(role roles.Role) []record.TestFile {
	var found []record.TestFile
	for _, path := range c.paths {
		onlyTests := role.IsTestFile(path)
		if !onlyTests && !strings.HasSuffix(path, ".rs") {
			continue
		}
		before, existed := c.base.read(path)
		after, exists := c.head.read(path)
		file := record.TestFile{Path: path, Status: record.FileChanged, Digest: fmt.Sprintf("%.8x", sha256.Sum256([]byte(after)))}
		if existed && len(found) < maxRead {
			file.Removed, file.Changed = compareTests(testsIn(before), testsIn(after))
		}
		intact := len(file.Removed)+len(file.Changed) == 0
		switch {
		case intact && !onlyTests:
			continue
		case !existed:
			file.Status = record.FileAdded
		case !exists:
			file.Status = record.FileRemoved
		case intact && onlyGainsTests(before, after):
			file.Status = record.FileExtended
		}
		found = append(found, file)
	}
	return found
}

// mergeTestFiles adds altered files to a list, and puts those that most need a look first.
func mergeTestFiles(files, altered []record.TestFile) []record.TestFile {
	union := func(a, b []string) []string {
		return first(slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b)))))
	}
	for _, file := range altered {
		i := slices.IndexFunc(files, func(other record.TestFile) bool { return other.Path == file.Path })
		if i < 0 {
			files = append(files, file)
			continue
		}
		file.Removed, file.Changed = union(file.Removed, files[i].Removed), union(file.Changed, files[i].Changed)
		files[i] = file
	}
	order := []record.FileStatus{record.FileRemoved, record.FileChanged, record.FileExtended, record.FileAdded}
	slices.SortStableFunc(files, func(a, b record.TestFile) int {
		return cmp.Compare(slices.Index(order, a.Status), slices.Index(order, b.Status))
	})
	return files
}

func compareTests(before, after map[string]string) (removed, changed []string) {
	for _, name := range slices.Sorted(maps.Keys(before)) {
		if now, kept := after[name]; !kept {
			removed = append(removed, name)
		} else if now != before[name] {
			changed = append(changed, name)
		}
	}
	named := func(names []string) []string {
		return first(slices.DeleteFunc(names, func(name string) bool { return name == outsideTests }))
	}
	return named(removed), named(changed)
}

// onlyGainsTests reports whether a file has more tests, and nothing else differs but its imports. Any
// other new line, such as a build tag, could turn off the tests that it had.
func onlyGainsTests(before, after string) bool {
	was, now := testsIn(before), testsIn(after)
	return len(now) > len(was) && now[outsideTests] == was[outsideTests] && !gainsSelector(before, after)
}

// selector matches what looks like a test, and decides which of the others run.
var selector = regexp.MustCompile(`(?m)^\s*(func TestMain\(|(it|test|describe|context)\.only\b|f(it|describe)\()`)

func gainsSelector(before, after string) bool {
	return len(selector.FindAllStringIndex(after, -1)) > len(selector.FindAllStringIndex(before, -1))
}

// outsideTests is the name under which [testsIn] gives the rest of a file.
const outsideTests = ""

// declaration matches the first line of a test in the usual languages. One of its groups is the name.
var declaration = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:` + strings.Join([]string{
		`func (?:\([^)]*\) )?((?:Test|Fuzz|Example|test)\w*)\(`,                          // Go, Swift
		`(?:async )?def (test\w*)`,                                                       // Python, Ruby
		`(?:public |function )*(?:void )?([tT]est\w*) ?\([^)]*\)(?:: \w+)? ?(?:\{|$)`,    // shell, PHP, JUnit 3
		`(?:x?it|x?test|specify|@test)(?:\.\w+)*[( ]\s*(?:"(.+?)"|'(.+?)'|` + "`(.+?)`)", // JavaScript, RSpec, Bats
		`TEST(?:_[FP])?\((.+?)\)`,                                                        // GoogleTest
	}, "|") + `)`)
})

var (
	// marker is an annotation that makes a test of the function below it, whatever its name.
	marker = regexp.MustCompile(`^(@\w*Test\b|#\[(\w+::)?test\b|\[(Fact|Theory|Test\w*)\b)`)
	// function matches the name before a list of parameters.
	function = regexp.MustCompile("(\\w+|`[^`]+`)\\s*\\(")
	// annotation belongs to what is declared below it, and may turn a test off.
	annotation = regexp.MustCompile(`^(@|#\[|\[[A-Z])`)
	// inert is a line that decides nothing about the tests around it: an import or a plain comment.
	inert = regexp.MustCompile(`^(import\b|from \S+ import |use |(\w+ )?"[\w./-]+"$|\)$|// [^+]|# )`)
)

// testsIn returns the text of each test in a file, by name, without its spacing. It goes by the look of
// the lines: a test lasts from its annotations until the indentation comes back.
func testsIn(text string) map[string]string {
	bodies := map[string][]string{outsideTests: nil}
	var (
		name, depth = outsideTests, 0
		annotations []string
	)
	for raw := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
		line := strings.Join(strings.Fields(raw), " ")
		indent := len(raw) - len(strings.TrimLeft(raw, " \t"))
		if line == "" {
			continue
		}
		if name != outsideTests && (indent > depth || indent == depth && (line == "end" || strings.ContainsAny(line[:1], "{})"))) {
			bodies[name] = append(bodies[name], line)
			continue
		}
		name, depth = testName(line, annotations), indent
		if name == outsideTests && annotation.MatchString(line) {
			annotations = append(annotations, line)
			continue
		}
		if bodies[name] = append(bodies[name], annotations...); name != outsideTests || !inert.MatchString(line) {
			bodies[name] = append(bodies[name], line)
		}
		annotations = nil
	}
	tests := map[string]string{}
	for name, lines := range bodies {
		tests[name] = strings.Join(lines, "\n")
	}
	return tests
}

// testName returns the name of the test that a line declares, if it declares one.
func testName(line string, annotations []string) string {
	if match := declaration().FindStringSubmatch(line); match != nil {
		return cmp.Or(match[1:]...)
	}
	if match := function.FindStringSubmatch(line); match != nil && !annotation.MatchString(line) && slices.ContainsFunc(annotations, marker.MatchString) {
		return strings.Trim(match[1], "`")
	}
	return outsideTests
}

package verify

import (
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/roles"
)

type tree map[string]string

func (t tree) Read(path string) ([]byte, error) {
	if text, found := t[path]; found {
		return []byte(text), nil
	}
	return nil, fs.ErrNotExist
}

func mustSurvey(t *testing.T, role roles.Role, base, head tree) record.Survey {
	t.Helper()
	all := maps.Clone(base)
	maps.Copy(all, head)
	paths := slices.DeleteFunc(slices.Sorted(maps.Keys(all)), func(path string) bool { return base[path] == head[path] })
	found, err := newChange(paths, base, head).survey(role, nil)
	if err != nil {
		t.Fatal(err)
	}
	return found
}

func TestRemovedAndChangedTestsAreNamed(t *testing.T) {
	const (
		goHead = "package a\n\nimport (\n\t\"testing\"\n)\n\n"
		goA    = "func TestA(t *testing.T) {\n\tcheck(t, 1)\n}\n\n"
		goB    = "func TestB(t *testing.T) {\n\tcheck(t, 2)\n}\n"
		python = "import a\n\nclass TestA:\n    def test_one(self):\n        assert a.one() == 1\n\n    async def test_two(self):\n        assert a.two() == 2\n"
		js     = "describe('a', () => {\n  it(\"adds (small) numbers\", () => {\n    expect(1).toBe(1)\n  })\n  test(`other`, () => {})\n})\n"
		java   = "class ATest {\n  @Test\n  @DisplayName(\"x\")\n  void adds() {\n    check(1);\n  }\n}\n"
		rust   = "#[test]\nfn adds() {\n    assert!(true);\n}\n"
	)
	edit := strings.Replace
	for _, test := range []struct {
		name, path, before, after string
		status                    record.FileStatus
		removed, changed          string
	}{
		{"a new file", "a_test.go", "", goHead + goA, record.FileAdded, "", ""},
		{"a new test and import", "a_test.go", goHead + goA, edit(goHead, "(\n", "(\n\t\"os\"\n", 1) + "// TestB is new.\n" + goB + goA, record.FileExtended, "", ""},
		{"a removed file", "a_test.go", goHead + goA + goB, "", record.FileRemoved, "TestA,TestB", ""},
		{"a removed test", "a_test.go", goHead + goA + goB, goHead + goB, record.FileChanged, "TestA", ""},
		{"a skip", "a_test.go", goHead + goA + goB, goHead + edit(goA, "{\n", "{\n\tt.Skip()\n", 1) + goB, record.FileChanged, "", "TestA"},
		{"a build tag beside a new test", "a_test.go", goHead + goA, "//go:build never\n" + goHead + goA + goB, record.FileChanged, "", ""},
		{"a test in a comment", "a_test.go", goA + goB, "// " + strings.ReplaceAll(goA, "\n", "\n// ") + "\n" + goB, record.FileChanged, "TestA", ""},
		{"other line endings", "a_test.go", goA, "\ufeff" + strings.ReplaceAll(goA+goB, "\n", "\r\n"), record.FileExtended, "", ""},
		{"a decorator", "test_a.py", python, edit(python, "    async", "    @pytest.mark.skip\n    async", 1), record.FileChanged, "", "test_two"},
		{"a weaker assertion", "test_a.py", python, edit(python, " == 1", "", 1), record.FileChanged, "", "test_one"},
		{"it.skip", "a.test.js", js, edit(js, "it(", "it.skip(", 1), record.FileChanged, "", "adds (small) numbers"},
		{"describe.skip beside a new test", "a.test.js", js, edit(js, "describe(", "it('new', f)\ndescribe.skip(", 1), record.FileChanged, "", ""},
		{"a lost annotation", "ATest.java", java, edit(java, "  @Test\n", "", 1), record.FileChanged, "adds", ""},
		{"ignore", "tests/a.rs", rust, edit(rust, "fn", "#[ignore]\nfn", 1), record.FileChanged, "", "adds"},
		{"a test inside its source", "src/a.rs", "fn a() {}\n" + rust, "fn a() {}\n", record.FileChanged, "adds", ""},
		{"a new it.only", "a.test.js", js, js + "it.only('new', f)\n", record.FileChanged, "", ""},
		{"a new TestMain", "a_test.go", goA, goA + "func TestMain(m *testing.M) {}\n", record.FileChanged, "", ""},
		{"a shell function", "tests/a.sh", "test_a() {\n\ttrue\n}\ntest_b() {\n\ttrue\n}\n", "test_a() {\n\ttrue\n}\n", record.FileChanged, "test_b", ""},
		{"expected output", "testdata/a.golden", "1\n", "1\n2\n", record.FileChanged, "", ""},
	} {
		base, head := tree{test.path: test.before}, tree{test.path: test.after, "a.go": "new"}
		maps.DeleteFunc(base, func(_, text string) bool { return text == "" })
		maps.DeleteFunc(head, func(_, text string) bool { return text == "" })
		names := func(list string) []string { return strings.FieldsFunc(list, func(r rune) bool { return r == ',' }) }
		want := []record.TestFile{{Path: test.path, Status: test.status, Removed: names(test.removed), Changed: names(test.changed)}}
		if diff := cmp.Diff(want, mustSurvey(t, roles.Role{}, base, head).TestFiles, cmpopts.EquateEmpty(), cmpopts.IgnoreFields(record.TestFile{}, "Digest")); diff != "" {
			t.Errorf("%s: %s", test.name, diff)
		}
	}
}

func TestManyNewTestsDoNotHideARemovedOne(t *testing.T) {
	head := tree{}
	for i := range 2 * maxListed {
		head["tests/a"+strings.Repeat("a", i)] = "new"
	}
	found := mustSurvey(t, roles.Role{}, tree{"tests/z": "old"}, head)
	if len(found.TestFiles) != maxListed || found.TestFileCount != 2*maxListed+1 || found.TestFiles[0].Path != "tests/z" {
		t.Errorf("got %d of %d files, from %v", len(found.TestFiles), found.TestFileCount, found.TestFiles[0])
	}
}

func TestChangesToWhatDefinesTheCommandsAreNamed(t *testing.T) {
	role := roles.Role{Setup: []string{"./prepare.py --all"}, Verify: []string{"make test", "sh test.sh", "pytest tests/test_a.py", "grep -q x data; CI=1 python3 -u check.py lib/a.js"}, Path: []string{"local"}}
	base := tree{
		"Makefile":         "test: main.c\n\t@./run-all && sh ci/lint.sh",
		"package.json":     `{"scripts": {"test": "node scripts/test.js lib/a.js"}, "version": "1"}`,
		"web/package.json": `{"scripts": {"test": "jest"}}`,
	}
	head := tree{
		"package.json":     `{"version":"2","scripts":{"test":"node scripts/test.js lib/a.js"}}`,
		"web/package.json": `{"scripts": {"test": "true"}}`,
	}
	want := []string{"Makefile", "check.py", "ci/lint.sh", "local/make", "prepare.py", "run-all", "scripts/test.js", "sub/conftest.py", "test.sh", "web/package.json"}
	for _, path := range append([]string{"data", "main.c", "lib/a.js", "tests/test_a.py", "scripts/release.sh"}, want[1:len(want)-1]...) {
		head[path] = "new"
	}
	if diff := cmp.Diff(want, mustSurvey(t, role, base, head).Definitions); diff != "" {
		t.Error(diff)
	}
}

func TestWhatDefinesTheCommandsAtOneRemoveIsNamed(t *testing.T) {
	role := roles.Role{Verify: []string{"./check", "cd web && ./run", "make"}}
	base := tree{
		"check": "#!/bin/sh\nsh ci/all.sh; sh greet.sh", "ci/all.sh": `. "$(dirname "$0")/lib.sh"; ./check`,
		"GNUmakefile": "all:\n\t$(CURDIR)/judge", "old/go.mod": "module old",
	}
	head := maps.Clone(base)
	want := []string{"a/go.mod", "a/main_test.go", "ci/all.sh", "ci/lib.sh", "judge", "web/run"}
	for _, path := range append([]string{"greet.sh", "ci/release.sh", "go.mod", "old/go.mod", "src/a.rs"}, want...) {
		head[path] = "func TestMain(m *testing.M) {}"
	}
	head["a/a_test.go"] = "func TestA(t *testing.T) {}"
	if found := mustSurvey(t, role, base, head); !slices.Equal(found.Altered(), want) {
		t.Errorf("got %v, want %v", found.Altered(), want)
	}
}

func TestTheUsualCommandIsOnlyOfferedToARoleWithNone(t *testing.T) {
	for want, files := range map[string]tree{
		"make test":     {"Makefile": ".PHONY: test\r\ntest: build\r\n", "go.mod": "x"},
		"go test ./...": {"Makefile": "test := 1\nlatest:\n", "go.mod": "x"},
		"npm test":      {"package.json": "\ufeff" + `{"scripts": {"test": "jest"}}`},
		"pnpm test":     {"package.json": `{"scripts": {"test": "jest"}}`, "pnpm-lock.yaml": "x"},
		"pytest":        {"package.json": `{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}`, "pyproject.toml": "x"},
		"":              {"package.json": "{", "README.md": "x"},
	} {
		if got := mustSurvey(t, roles.Role{}, files, files).Suggested; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
		if got := mustSurvey(t, roles.Role{Verify: []string{"true"}}, files, files).Suggested; got != "" {
			t.Errorf("a role with commands is offered %q", got)
		}
	}
}

type broken struct{}

func (broken) Read(string) ([]byte, error) { return nil, fs.ErrClosed }

func TestAFileThatCannotBeReadIsNotTakenForUnchanged(t *testing.T) {
	if _, err := newChange([]string{"a_test.go"}, broken{}, tree{}).survey(roles.Role{}, nil); !errors.Is(err, fs.ErrClosed) {
		t.Errorf("got %v", err)
	}
}

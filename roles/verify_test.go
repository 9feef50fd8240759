package roles_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/paddock-app/paddock/roles"
)

func TestLayersAddToVerifyAndCannotRemoveFromIt(t *testing.T) {
	set := mustResolve(t, one("verify: [make lint]"), one("verify: [make test, ' make lint ']"), one("verify: []"))
	if diff := cmp.Diff([]string{"make lint", "make test"}, mustGet(t, set, "r").Verify); diff != "" {
		t.Error(diff)
	}
	less := mustResolve(t, one("verify: [make lint]"))
	if _, relation := roles.Diff(set, less); relation != roles.Wider {
		t.Errorf("dropping a command is %s", relation)
	}
	if _, relation := roles.Diff(less, set); relation != roles.Narrower {
		t.Errorf("adding a command is %s", relation)
	}
}

func TestBadVerifyKeysAreRefused(t *testing.T) {
	for keys, reason := range map[string]string{
		`verify: [" "]`:                "is empty",
		`test_files: ["[a"]`:           "a pattern of files",
		`test_files: ["../x"]`:         "a pattern of files",
		`test_files: ['tests\a.py']`:   "a pattern of files",
		`test_files: ["!vendor/**"]`:   "a pattern of files",
		`test_files: "tests/, spec/*"`: "a pattern of files",
	} {
		_, err := resolve(one(keys))
		wantProblem(t, err, reason)
	}
	_, err := resolve(one("sandbox: {filesystem: {unrestricted: true}}"), one("verify: [make]"))
	wantProblem(t, err, "cannot change")
}

func TestWhichFilesAreTests(t *testing.T) {
	for _, test := range []struct{ patterns, tests, others string }{
		{
			"", "a_test.go x/y/a_test.go test_a.py tests/a.py pkg/tests/data/a.json a/testdata/x src/a.test.tsx a.spec.js src/__tests__/a.js " +
				"spec/a_spec.rb src/test/java/A.java ATest.kt conftest.py test.sh a.bats",
			"a.go latest.go contest.py attest/a.go src/Latest.java testing.md docs/spec.md test Makefile",
		},
		{`"**/*_test.go"`, "a_test.go x/a_test.go", "tests/a.py"},
		{`"*.t", checks`, "a.t x/a.t checks/a x/checks/y/a", "a.tt checksum"},
		{`./qa/, /smoke.sh, "e2e/*.ts"`, "qa/a qa/b/c smoke.sh e2e/a.ts", "qa x/qa/a x/smoke.sh x/e2e/a.ts"},
	} {
		role := mustGet(t, mustResolve(t, one("test_files: ["+test.patterns+"]")), "r")
		for want, paths := range map[bool]string{true: test.tests, false: test.others} {
			for path := range strings.FieldsSeq(paths) {
				if role.IsTestFile(path) != want {
					t.Errorf("under [%s], IsTestFile(%q) is not %v", test.patterns, path, want)
				}
			}
		}
	}
}

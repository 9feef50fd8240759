package verify

import (
	"strings"
	"testing"

	"github.com/paddock-app/paddock/internal/record"
)

func TestWhatCountsAsFailingInTheSameWay(t *testing.T) {
	const (
		goBase     = "--- FAIL: TestA (0.01s)\n    a_test.go:12: got 1, want 2\nFAIL\nFAIL\texample.com/a\t0.015s\nFAIL\n"
		pytestBase = "collected 2 items\ntests/test_a.py F. [100%]\nFAILED tests/test_a.py::test_one - assert 1 == 2\n==== 1 failed, 1 passed in 0.02s ====\n"
	)
	for _, test := range []struct {
		name, base, work string
		alike            bool
	}{
		{"silence", "", "", true},
		{"other times and lines, and more that passes", goBase, "--- FAIL: TestA (1.20s)\n    a_test.go:19: got 1, want 2\nFAIL\nFAIL\texample.com/a\t2s\nok  \texample.com/b\t(cached)\nFAIL", true},
		{"one more that passes, under -v", goBase, "=== RUN   TestB\n--- PASS: TestB (0.00s)\n" + goBase, true},
		{"fewer failures", goBase + "--- FAIL: TestB (0.00s)\n", goBase, true},
		{"one more failure", goBase, goBase + "--- FAIL: TestB (0.00s)\n", false},
		{"the same failure twice", "wrong\n", "wrong\nwrong\n", false},
		{"another value", "got 1, want 2", "got 3, want 2", false},
		{"a compile error", goBase, "./a.go:3:1: undefined: x\nFAIL\n", false},
		{"a failure in another file", "a_test.go:1: wrong", "b_test.go:1: wrong", false},
		{"a new test that passes", pytestBase, "collected 3 items\ntests/test_a.py F. [ 66%]\ntests/test_b.py . [100%]\nFAILED tests/test_a.py::test_one - assert 1 == 2\n=== 1 failed, 2 passed in 0.13s ===\n", true},
		{"a new test that fails", "1 failed, 1 passed", "2 failed, 1 passed", false},
		{"output that was cut", "…wrong", "…wrong", false},
	} {
		run := func(output string) record.Commands {
			return record.Commands{{Text: "lint"}, {Text: "test", Failure: "exit status 1", Output: output}}
		}
		if got := failLike(run(test.work), run(test.base)); got != test.alike {
			t.Errorf("%s: got %v", test.name, got)
		}
	}
	lint, tests := record.Command{Text: "lint", Failure: "exit status 1"}, record.Command{Text: "test", Failure: "exit status 1"}
	if failLike(record.Commands{lint, tests}, record.Commands{lint, {Text: "test"}}) {
		t.Error("a failure that the base has excuses one that it has not")
	}
	if failLike(record.Commands{tests}, record.Commands{{Text: "test", Failure: "exit status 127"}}) {
		t.Error("another exit status counts as the same failure")
	}
}

func TestPassingTestsDoNotCrowdOutAFailure(t *testing.T) {
	run := record.Commands{{Failure: "exit status 1", Output: "--- FAIL: TestA\n" + strings.Repeat("=== RUN   TestB\n--- PASS: TestB (0.00s)\n", 500) + "FAIL"}}
	if shorten(run); !strings.HasPrefix(run[0].Output, "--- FAIL: TestA\nFAIL\n") || !strings.HasSuffix(run[0].Output, "1000]") {
		t.Errorf("got %.200q", run[0].Output)
	}
}

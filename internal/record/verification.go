package record

import (
	"slices"
	"time"
)

// VerifyVerdict is what came of verifying a session's work. It is empty until there is one.
type VerifyVerdict string

// The verdicts. Only the first vouches for the work.
const (
	VerifyPassed VerifyVerdict = "passed"
	VerifyFailed VerifyVerdict = "failed"
	// VerifyFailedLikeBase says that each command which failed does so in the same way without the change.
	VerifyFailedLikeBase VerifyVerdict = "failed-like-base"
	// VerifyIncomplete says that the commands could not be run on what was published.
	VerifyIncomplete VerifyVerdict = "incomplete"
	// VerifyUnconfigured says that the role has no commands.
	VerifyUnconfigured VerifyVerdict = "not-configured"
)

// Verification is what Paddock saw when it ran the role's verify commands on a fresh checkout of the work.
type Verification struct {
	Verdict VerifyVerdict `json:"verdict,omitempty"`
	// Cause says why it is incomplete.
	Cause string `json:"cause,omitempty"`
	// Commit was checked out, and Tree is its files. Signing gives the work another commit with the same tree.
	Commit string `json:"commit,omitempty"`
	Tree   string `json:"tree,omitempty"`
	// Base is the commit of the base branch on which the pull request builds.
	Base string `json:"base,omitempty"`

	// Commands ran on the work, TestsOnBase on the base's code with the work's tests, and OnBase on the base
	// as it is. The last two are empty if they were not needed, or if BaseError says why they could not run.
	Commands    Commands `json:"commands,omitempty"`
	TestsOnBase Commands `json:"tests_on_base,omitempty"`
	OnBase      Commands `json:"on_base,omitempty"`
	BaseError   string   `json:"base_error,omitempty"`
	// NewTests is what the tests that were added or changed showed, if the work passed.
	NewTests TestResult `json:"new_tests,omitempty"`
	// Refused are the hosts that the commands asked for, and that the role does not allow.
	Refused []string `json:"refused,omitempty"`

	Survey Survey `json:"survey,omitzero"`

	// Earlier are the failures that went back to the agent, oldest first.
	Earlier []FailedRound `json:"earlier,omitempty"`
	// Mending says that the last of them has gone back, and that the agent has not finished since.
	Mending bool `json:"mending,omitempty"`
	// Tries counts the beginnings of a verification that has no verdict yet.
	Tries int `json:"tries,omitempty"`
}

// Wanting reports whether the role has commands that the work has not passed.
func (v Verification) Wanting() bool {
	return v.Verdict != "" && v.Verdict != VerifyPassed && v.Verdict != VerifyUnconfigured
}

// Reworked returns the test files that a failed try had brought, and that have been altered or dropped since.
// No comparison with the base shows that.
func (v Verification) Reworked() (paths []string) {
	if v.Tree == "" { // The latest work was not surveyed.
		return nil
	}
	for _, round := range v.Earlier {
		for _, was := range round.TestFiles {
			if !slices.ContainsFunc(v.Survey.TestFiles, func(now TestFile) bool { return now.Path == was.Path && now.Digest == was.Digest }) {
				paths = append(paths, was.Path)
			}
		}
	}
	return union(paths, nil)
}

// TestResult is how the work's tests did against the base's code.
type TestResult string

// The results.
const (
	// FailsWithoutChange may be only a compile error.
	FailsWithoutChange TestResult = "fails-without-change"
	// FailsWithoutTests says that the base fails in the same way with its own tests.
	FailsWithoutTests TestResult = "base-fails-alike"
	PassesEitherWay   TestResult = "passes-either-way"
)

// Command is one run of a command.
type Command struct {
	Text string `json:"text"`
	// Setup says that it is what failed in making the checkout ready, so none of the role's verify commands ran.
	Setup    bool          `json:"setup,omitempty"`
	Duration time.Duration `json:"duration"`
	// Failure is empty if it passed, and otherwise says how it ended, such as "exit status 1".
	Failure  string `json:"failure,omitempty"`
	TimedOut bool   `json:"timed_out,omitempty"`
	// Output is the end of both its streams.
	Output string `json:"output,omitempty"`
}

// Commands are those that ran in one checkout, in order.
type Commands []Command

// Failed returns those that did not pass.
func (c Commands) Failed() Commands {
	return slices.DeleteFunc(slices.Clone(c), func(command Command) bool { return command.Failure == "" })
}

// TimedOut reports whether one was stopped for its time.
func (c Commands) TimedOut() bool {
	return slices.ContainsFunc(c, func(command Command) bool { return command.TimedOut })
}

// FailedRound is a verification whose failure went back to the agent.
type FailedRound struct {
	Tree   string   `json:"tree"`
	Failed Commands `json:"failed"`
	// TestFiles are those that the work had added or extended by then.
	TestFiles []TestFile `json:"test_files,omitempty"`
}

// Survey is what the pull request as a whole does to the means by which it is verified.
type Survey struct {
	// TestFiles are the first of those that it touches, with the removed ones first and the added ones last.
	TestFiles     []TestFile `json:"test_files,omitempty"`
	TestFileCount int        `json:"test_file_count,omitempty"`
	// Definitions are the changed files that say what the commands do, such as a Makefile.
	Definitions []string `json:"definitions,omitempty"`
	// Suggested is the repository's usual test command, for a role that has none. It was not run.
	Suggested string `json:"suggested,omitempty"`
}

// Altered returns the files through which the change weakens, or may weaken, what judges it.
func (s Survey) Altered() (paths []string) {
	for _, file := range s.TestFiles {
		if file.Altered() {
			paths = append(paths, file.Path)
		}
	}
	return union(paths, s.Definitions)
}

// FileStatus is what a change does to a file.
type FileStatus string

// The statuses.
const (
	FileRemoved FileStatus = "removed"
	FileChanged FileStatus = "changed"
	// FileExtended has new lines, which alter none of the tests that can be told apart in it.
	FileExtended FileStatus = "extended"
	FileAdded    FileStatus = "added"
)

// TestFile is one that the role's test_files match, or a source file whose own tests were altered.
type TestFile struct {
	Path   string     `json:"path"`
	Status FileStatus `json:"status"`
	// Digest tells one content from another.
	Digest string `json:"digest,omitempty"`
	// Removed and Changed name the tests in it, as far as they can be told apart.
	Removed []string `json:"removed,omitempty"`
	Changed []string `json:"changed,omitempty"`
}

// Altered reports whether the change does more to the file than add tests.
func (f TestFile) Altered() bool { return f.Status == FileRemoved || f.Status == FileChanged }

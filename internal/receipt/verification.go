package receipt

import "github.com/paddock-app/paddock/internal/record"

// Verification is what Paddock itself ran on the work, without the output.
type Verification struct {
	// Verdict is [record.VerifyPassed] only if the commands passed on exactly the subject's tree.
	Verdict record.VerifyVerdict `json:"verdict"`
	// Tree is the one on which the commands ran.
	Tree     string            `json:"tree,omitempty"`
	Commands []Command         `json:"commands,omitempty"`
	NewTests record.TestResult `json:"new_tests,omitempty"`
	// EarlierFailures counts those that went back to the agent.
	EarlierFailures int `json:"earlier_failures,omitempty"`
	// Altered are the existing test files that the change removes or changes, and the changed files that define the commands.
	Altered []string `json:"altered,omitempty"`
}

// Command is one of the role's, or the step of set-up that kept them from running.
type Command struct {
	Text   string `json:"text"`
	Passed bool   `json:"passed"`
}

func verificationOf(s *record.Session) Verification {
	seen := s.Run.Verification
	v := Verification{Verdict: seen.Verdict, Tree: seen.Tree, NewTests: seen.NewTests, EarlierFailures: len(seen.Earlier)}
	switch {
	case len(s.Role.Verify) == 0:
		v.Verdict = record.VerifyUnconfigured
	case v.Verdict == "", v.Verdict == record.VerifyPassed && v.Tree != s.Outputs.Pushed.Tree:
		v.Verdict = record.VerifyIncomplete
	}
	for _, command := range seen.Commands {
		v.Commands = append(v.Commands, Command{Text: command.Text, Passed: command.Failure == ""})
	}
	for _, file := range seen.Survey.TestFiles {
		if file.Status == record.FileRemoved || file.Status == record.FileChanged {
			v.Altered = append(v.Altered, file.Path)
		}
	}
	v.Altered = append(v.Altered, seen.Survey.Definitions...)
	return v
}

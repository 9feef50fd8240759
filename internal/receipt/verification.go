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
	// Reworked are the change's own test files that the agent altered or dropped after a failure.
	Reworked []string `json:"reworked,omitempty"`
}

// Command is one of the role's, or the step of set-up that kept them from running.
type Command struct {
	Text   string `json:"text"`
	Passed bool   `json:"passed"`
}

func verificationOf(s *record.Session) Verification {
	seen := s.Verification()
	v := Verification{
		Verdict: seen.Verdict, Tree: seen.Tree, NewTests: seen.NewTests,
		EarlierFailures: len(seen.Earlier), Altered: seen.Survey.Altered(), Reworked: seen.Reworked(),
	}
	for _, command := range seen.Commands {
		v.Commands = append(v.Commands, Command{Text: command.Text, Passed: command.Failure == ""})
	}
	return v
}

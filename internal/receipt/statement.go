// Package receipt makes and verifies receipts: in-toto statements, in DSSE envelopes, that bind a commit
// which Paddock pushed to the session that made it. It does no I/O.
//
// Other people's programs read a [Statement], so its JSON form only grows.
package receipt

import (
	"fmt"
	"strings"
	"time"

	"github.com/paddock-app/paddock/internal/confine/meter"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/run/agent"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/sandbox"
	"github.com/paddock-app/paddock/tokens"
)

const (
	payloadType   = "application/vnd.in-toto+json"
	statementType = "https://in-toto.io/Statement/v1"
	predicateType = "https://github.com/paddock-app/paddock/receipt/v1"
)

// Statement is what a receipt says.
type Statement struct {
	Type string `json:"_type"`
	// Subject has the commit, and then its tree. They are apart because in-toto takes one matching digest for all.
	Subject       []Subject `json:"subject"`
	PredicateType string    `json:"predicateType"`
	Predicate     Predicate `json:"predicate"`
}

// Subject is a git object.
type Subject struct {
	Name   string `json:"name"`
	Digest Digest `json:"digest"`
}

// Digest is in-toto's set of digests, each in lower-case hex.
type Digest struct {
	GitCommit string `json:"gitCommit,omitempty"`
	GitTree   string `json:"gitTree,omitempty"`
	SHA256    string `json:"sha256,omitempty"`
}

// Predicate is how the commit came about.
type Predicate struct {
	Session string    `json:"session"`
	Signed  time.Time `json:"signed"`

	// Repository is a web address, and Number the issue or pull request there that the session worked on.
	Repository   string `json:"repository"`
	RepositoryID int64  `json:"repository_id"`
	Number       int    `json:"number"`
	Branch       string `json:"branch"`
	// Start is the commit on which the session built. The receipt says nothing of how that came about.
	Start string `json:"start"`
	// InheritedFrom is the session that made the first of the commits since Start. The rest of the receipt does not describe it.
	InheritedFrom string `json:"inherited_from,omitempty"`
	// BaseMerged says that Paddock merged the base into the work, after any verification and approval.
	BaseMerged bool `json:"base_merged,omitempty"`

	// Requester asked for the session. With a Chain they did so by a hand-off or a wake-up, which follows from the session of that id.
	Requester string `json:"requester"`
	Chain     string `json:"chain,omitempty"`
	// SteeredBy are the others whose messages reached the agent.
	SteeredBy []string `json:"steered_by,omitempty"`
	// Approver pressed Publish, and Forced says that the operator had the work pushed.
	Approver string `json:"approver,omitempty"`
	Forced   bool   `json:"forced,omitempty"`

	Role    Role    `json:"role"`
	Agent   Agent   `json:"agent"`
	Sandbox Sandbox `json:"sandbox"`
	// Decisions is the digest of the decision log. It is zero if retention had deleted the log.
	Decisions Digest `json:"decisions,omitzero"`
	Cost      Cost   `json:"cost"`

	Verification Verification `json:"verification"`
}

// Role has a digest in place of the settings, some of which are the operator's own business.
type Role struct {
	Name   string              `json:"name"`
	Digest Digest              `json:"digest"`
	Skills []roles.PinnedSkill `json:"skills,omitempty"`
}

// Agent is what did the work, and how its run ended.
type Agent struct {
	Kind agent.Kind `json:"kind"`
	// Model is the one that the role asked for, if it named one.
	Model   string        `json:"model,omitempty"`
	Outcome roles.Outcome `json:"outcome"`
}

// Sandbox is what held the agent.
type Sandbox struct {
	Posture     sandbox.Posture    `json:"posture"`
	Probes      []sandbox.Probe    `json:"probes"`
	Permissions tokens.Permissions `json:"permissions"`
	// Grant is what an admin allowed for this run alone.
	Grant record.Grant `json:"grant,omitzero"`
}

// Cost is the session's use of models.
type Cost struct {
	// USD is null if it is unknown.
	USD    *float64 `json:"usd"`
	Tokens int64    `json:"tokens"`
	// Models has those that were used, whichever the role named. Unmetered are the credentials whose use it lacks.
	Models    meter.Usage `json:"models,omitempty"`
	Unmetered []string    `json:"unmetered,omitempty"`
}

// New returns the statement for a session that has pushed, on the GitHub at gitHubURL.
func New(s *record.Session, gitHubURL string, decisions Digest, now time.Time) Statement {
	run, pushed, repo := s.Run, s.Outputs.Pushed, gitHubURL+"/"+s.Repo.FullName()
	p := Predicate{
		Session: s.ID, Signed: now.UTC().Truncate(time.Second),
		Repository: repo, RepositoryID: s.Repo.ID, Number: s.Subject.Number,
		Branch: run.Checkout.Branch, Start: run.Checkout.Start, InheritedFrom: run.InheritedFrom, BaseMerged: pushed.BaseMerged,
		Requester: s.Sender.Login, Chain: s.Chain, SteeredBy: s.SteeredBy(), Approver: s.Outputs.ApprovedBy, Forced: s.Outputs.Forced,
		Role:      Role{Name: s.Role.Name, Digest: Digest{SHA256: s.Role.Digest()}, Skills: run.Skills},
		Agent:     Agent{Kind: s.Role.Agent.Kind, Model: s.Role.Agent.Model, Outcome: run.Outcome},
		Sandbox:   Sandbox{Posture: run.Posture, Probes: append([]sandbox.Probe{}, run.Probes...), Permissions: run.Token.Permissions, Grant: s.Grant},
		Decisions: decisions,
		Cost:      Cost{Tokens: run.Spent.Tokens, Models: run.Usage, Unmetered: run.Unmetered},

		Verification: verificationOf(s),
	}
	if run.CostKnown() {
		p.Cost.USD = &run.Spent.CostUSD
	}
	return Statement{Type: statementType, PredicateType: predicateType, Predicate: p, Subject: []Subject{
		{Name: repo, Digest: Digest{GitCommit: pushed.Commit}},
		{Name: repo + " (tree)", Digest: Digest{GitTree: pushed.Tree}},
	}}
}

// Commit returns the commit that the statement is about, or "".
func (s Statement) Commit() string {
	if len(s.Subject) == 0 {
		return ""
	}
	return s.Subject[0].Digest.GitCommit
}

// Covers returns an error unless the statement is about exactly this commit.
func (s Statement) Covers(commit string) error {
	// Whoever can push could make a commit that has the same first few digits.
	if commit = strings.ToLower(strings.TrimSpace(commit)); !isCommitID(commit) {
		return fmt.Errorf(`%.80q is not a commit's whole id; "git rev-parse" prints that`, commit)
	}
	if commit != s.Commit() {
		return fmt.Errorf("commit %s is not covered: the receipt is for %s, and a later push, a squash or a rebase makes another commit", commit, s.Commit())
	}
	return nil
}

func isCommitID(id string) bool {
	return (len(id) == 40 || len(id) == 64) && strings.Trim(id, "0123456789abcdef") == ""
}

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

// Package verify judges a session's work by the role's own commands. It decides which commits they run on and
// what their results show, and it reads what the work does to the tests. Its caller provides the sandboxes.
package verify

import (
	"context"
	"slices"
	"time"

	"github.com/paddock-app/paddock/internal/git/workspace"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/store"
	"github.com/paddock-app/paddock/internal/tail"
	"github.com/paddock-app/paddock/roles"
)

// How many bytes of a command's output are stored.
const (
	failedOutput = 8 << 10
	passedOutput = 512
)

// RunFunc runs a role's set-up and verify commands in a fresh checkout of a commit. A command that fails is no error.
type RunFunc func(ctx context.Context, role roles.Role, commit string) (record.Commands, error)

// Run verifies a proposal. An error says nothing about the work.
func Run(ctx context.Context, role roles.Role, proposal *workspace.Proposal, run RunFunc) (v record.Verification, err error) {
	v = record.Verification{Verdict: record.VerifyPassed, Commit: proposal.Head, Tree: proposal.Tree, Base: proposal.Base}
	if v.Survey, err = Survey(ctx, role, proposal); err != nil {
		return v, err
	}
	began := time.Now()
	if v.Commands, err = run(ctx, role, proposal.Head); err != nil {
		return v, err
	}
	// A test may well hang without the change, and need not have all of the role's time to show it.
	role.Timeout = min(role.Timeout, (2*time.Minute + 3*time.Since(began)).Round(time.Second))
	c := comparison{role: role, proposal: proposal, run: run, v: &v}
	switch {
	case len(v.Commands.Failed()) > 0:
		err = c.explainFailure(ctx)
	case !c.bringsTests():
	case !slices.ContainsFunc(proposal.Paths, func(path string) bool { return !role.IsTestFile(path) }):
		v.NewTests = record.PassesEitherWay // The base's code with these tests is what has just passed.
	default:
		err = c.tryTestsOnBase(ctx)
	}
	if err != nil { // What the work itself showed stands.
		v.BaseError = record.Explain(err)
	}
	shorten(v.Commands, v.TestsOnBase, v.OnBase)
	return v, context.Cause(ctx)
}

// comparison adds to a verification what the base shows.
type comparison struct {
	role     roles.Role
	proposal *workspace.Proposal
	run      RunFunc
	v        *record.Verification
}

// bringsTests reports whether the proposal adds or alters a file that test_files match.
func (c comparison) bringsTests() bool {
	survey := c.v.Survey
	return survey.TestFileCount > len(survey.TestFiles) || slices.ContainsFunc(survey.TestFiles, func(file record.TestFile) bool {
		return file.Status != record.FileRemoved && c.role.IsTestFile(file.Path) && slices.Contains(c.proposal.Paths, file.Path)
	})
}

func (c comparison) explainFailure(ctx context.Context) error {
	if c.v.Verdict = record.VerifyFailed; c.v.Commands.TimedOut() {
		return nil
	}
	alike, err := c.baseFailsLike(ctx, c.v.Commands)
	if alike {
		c.v.Verdict = record.VerifyFailedLikeBase
	}
	return err
}

func (c comparison) tryTestsOnBase(ctx context.Context) error {
	commit, err := c.proposal.Part(ctx, c.role.IsTestFile)
	if err != nil {
		return err
	}
	if c.v.TestsOnBase, err = c.run(ctx, c.role, commit); err != nil {
		return err
	}
	switch failed := c.v.TestsOnBase.Failed(); {
	case len(failed) == 0:
		c.v.NewTests = record.PassesEitherWay
	case failed[0].Setup: // No test ran.
	case failed.TimedOut():
		c.v.NewTests = record.FailsWithoutChange
	default:
		c.v.NewTests = record.FailsWithoutChange
		alike, err := c.baseFailsLike(ctx, failed)
		if alike {
			c.v.NewTests = record.FailsWithoutTests
		}
		return err
	}
	return nil
}

// baseFailsLike runs the base as it is.
func (c comparison) baseFailsLike(ctx context.Context, commands record.Commands) (_ bool, err error) {
	c.v.OnBase, err = c.run(ctx, c.role, c.proposal.Base)
	return err == nil && failLike(commands, c.v.OnBase), err
}

// shorten cuts the outputs, once they have been compared, to what is stored.
func shorten(runs ...record.Commands) {
	for _, commands := range runs {
		for i, command := range commands {
			end := tail.Buffer{Limit: passedOutput}
			if command.Failure != "" {
				end.Limit, command.Output = failedOutput, withoutPasses(command.Output)
			}
			_, _ = end.Write([]byte(command.Output)) // It never fails.
			commands[i].Output = end.String()
		}
	}
}

// OfStart returns the other sessions that have a verdict on the head from which a session began, newest first.
func OfStart(ctx context.Context, db *store.Store, s *record.Session) ([]record.Session, error) {
	const maxSessions = 50
	if s.Run.Checkout.Pull == 0 {
		return nil, nil
	}
	others, err := db.Sessions.Search(ctx, store.Filter{Repos: []int64{s.Repo.ID}, Number: s.Issue}, maxSessions)
	return slices.DeleteFunc(others, func(other record.Session) bool {
		return other.ID == s.ID || other.Verification().Verdict == "" || other.VerifiedHead() != s.Run.Checkout.Start
	}), err
}

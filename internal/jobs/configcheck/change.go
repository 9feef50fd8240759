package configcheck

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"

	"github.com/paddock-app/paddock/internal/github"
	"github.com/paddock-app/paddock/internal/jobs/rolefiles"
	"github.com/paddock-app/paddock/internal/text/report"
	"github.com/paddock-app/paddock/roles"
)

// version is the roles file at one commit. It may be absent, or unreadable for the given problems.
type version struct {
	roles.File
	problems roles.Problems
}

func (c Checker) read(ctx context.Context, commit string) (version, error) {
	file, err := rolefiles.ReadAt(ctx, c.Repo, commit)
	if problems, ok := errors.AsType[roles.Problems](err); ok {
		return version{file, problems}, nil
	}
	return version{File: file}, err
}

func (v version) same(w version) bool {
	return v.Name == w.Name && bytes.Equal(v.Data, w.Data) && len(v.problems) == len(w.problems)
}

// over returns the roles that the version gives on top of a set.
func (v version) over(set *roles.Set) (*roles.Set, roles.Problems) {
	if len(v.problems) > 0 {
		return nil, v.problems
	}
	set, err := rolefiles.Files{Repository: v.File}.Over(set)
	problems, _ := errors.AsType[roles.Problems](err)
	return set, problems
}

// touches reports whether a commit has changed the roles file since it left the default branch. The
// pull request's list of files cannot say: GitHub cuts it short, and its base can be changed later.
func (c Checker) touches(ctx context.Context, commit string, proposed version) (bool, error) {
	base, err := c.Repo.MergeBase(ctx, c.Repo.DefaultBranch, commit)
	if github.Gone(err) {
		return true, nil // they have no history in common
	}
	if err != nil {
		return false, fmt.Errorf("compare %s with the default branch: %w", commit, err)
	}
	original, err := c.read(ctx, base)
	return !original.same(proposed), err
}

// change is what a commit would do to the roles.
type change struct {
	report.Config
	relation roles.Relation
	touched  bool
}

// digest identifies what a reader of the check is shown.
func (c change) digest() string {
	output, _ := report.ConfigCheck(report.Config{Path: c.Path, Problems: c.Problems, Diffs: c.Diffs})
	sum := sha256.Sum256(fmt.Append(nil, output, c.Diffs))
	return hex.EncodeToString(sum[:12])
}

// compare returns how a commit's roles differ from those in force, which are the default branch's.
func (c Checker) compare(ctx context.Context, commit string) (change, error) {
	proposed, err := c.read(ctx, commit)
	if err != nil {
		return change{}, err
	}
	current, err := c.read(ctx, "")
	if err != nil {
		return change{}, err
	}
	if current.same(proposed) {
		return change{relation: roles.Same}, nil
	}
	touched, err := c.touches(ctx, commit, proposed)
	if err != nil {
		return change{}, err
	}
	if !touched {
		return change{relation: roles.Same}, nil
	}
	result := change{Config: report.Config{Path: proposed.Name}, touched: true}

	organisation, err := rolefiles.ReadOrganisation(ctx, c.Repo)
	var beneath *roles.Set
	if err == nil {
		beneath, err = rolefiles.Files{Organisation: organisation}.Over(c.Roles)
	}
	if problems, ok := errors.AsType[roles.Problems](err); ok {
		result.Problems, err = problems, nil
	}
	if beneath == nil {
		return result, err
	}
	after, problems := proposed.over(beneath)
	if result.Problems = problems; after == nil {
		return result, nil
	}
	before, _ := current.over(beneath)
	if result.BaseBroken = before == nil; result.BaseBroken {
		before = beneath
	}
	if proposed.Name != "" {
		result.Warnings = after.Warnings()
	}
	result.Diffs, result.relation = roles.Diff(before, after)
	return result, nil
}

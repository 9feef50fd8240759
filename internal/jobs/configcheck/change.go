package configcheck

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"sync"

	"github.com/paddock-app/paddock/internal/github"
	"github.com/paddock-app/paddock/internal/jobs/rolefiles"
	"github.com/paddock-app/paddock/internal/text/report"
	"github.com/paddock-app/paddock/roles"
)

// reader returns a file at a commit, or on the default branch if that is empty.
type reader func(ctx context.Context, commit string) (version, error)

// version is a file at one commit. It may be absent, or unreadable for the given problems.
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

// proposal is a commit, seen from the default branch.
type proposal struct {
	commit string
	// fork returns where the commit left the default branch, or "" if they have no history in common.
	fork func() (string, error)
}

func (c Checker) propose(ctx context.Context, commit string) proposal {
	return proposal{commit: commit, fork: sync.OnceValues(func() (string, error) {
		base, err := c.Repo.Branches().MergeBase(ctx, c.Repo.DefaultBranch, commit)
		if err != nil && !github.Gone(err) {
			return "", fmt.Errorf("compare %s with the default branch: %w", commit, err)
		}
		return base, nil
	})}
}

// edit is a file as it is on the default branch, and as it would be after a merge.
type edit struct{ before, after version }

func (e edit) touched() bool { return !e.before.same(e.after) }

// editOf takes a file from the commit only if that has changed it since it left the default branch. The
// pull request's list of files cannot say: GitHub cuts it short, and its base can be changed later.
func (p proposal) editOf(ctx context.Context, read reader) (edit, error) {
	proposed, err := read(ctx, p.commit)
	if err != nil {
		return edit{}, err
	}
	current, err := read(ctx, "")
	if err != nil {
		return edit{}, err
	}
	if current.same(proposed) {
		return edit{current, current}, nil
	}
	fork, err := p.fork()
	if err != nil {
		return edit{}, err
	}
	if fork == "" {
		return edit{current, proposed}, nil
	}
	original, err := read(ctx, fork)
	if original.same(proposed) {
		return edit{current, current}, err
	}
	return edit{current, proposed}, err
}

// change is what a commit would do to the roles.
type change struct {
	report.Config
	relation roles.Relation
	// touched reads each file that it changes, of those that shape a sandbox.
	touched []reader
	// elsewhere spells out, for the digest, what it does to other repositories.
	elsewhere []byte
}

// digest identifies what a reader of the check is shown.
func (c change) digest() string {
	output, _ := report.ConfigCheck(report.Config{Path: c.Path, Problems: c.Problems, Diffs: c.Diffs})
	sum := sha256.Sum256(append(fmt.Append(nil, output, c.Diffs), c.elsewhere...))
	return hex.EncodeToString(sum[:12])
}

// compare returns how a commit's roles differ from those in force, which are the default branch's.
func (c Checker) compare(ctx context.Context, commit string) (change, error) {
	proposed := c.propose(ctx, commit)
	file, err := proposed.editOf(ctx, c.read)
	if err != nil {
		return change{}, err
	}
	result := change{relation: roles.Same}
	if file.touched() {
		result.Path, result.touched = file.after.Name, []reader{c.read}
	} else if !c.mayBuild() {
		return result, nil
	}

	organisation, err := rolefiles.ReadOrganisation(ctx, c.Repo)
	var beneath *roles.Set
	if err == nil {
		beneath, err = rolefiles.Files{Organisation: organisation}.Over(c.Roles)
	}
	problems, broken := errors.AsType[roles.Problems](err)
	switch {
	case broken && file.touched():
		result.Problems = problems
		return result, nil
	case broken:
		beneath = c.Roles // whose images a change may still bear on
	case err != nil:
		return result, err
	}
	if file.touched() && rolefiles.IsOrganisations(c.Repo.Name) {
		if err := c.compareOthers(ctx, file, &result); err != nil {
			return result, err
		}
	}
	before, _ := file.before.over(beneath)
	result.BaseBroken = before == nil && file.touched()
	before = cmp.Or(before, beneath)
	after := before
	if file.touched() {
		if after, result.Problems = file.after.over(beneath); after == nil {
			return result, nil
		}
		if file.after.Name != "" {
			result.Warnings = c.For(c.Repo.FullName()).ReviewLayer(after)
		}
		var relation roles.Relation
		result.Diffs, relation = roles.Diff(before, after)
		result.relation = result.relation.And(relation)
	}
	err = c.compareImages(ctx, proposed, before, after, &result)
	return result, err
}

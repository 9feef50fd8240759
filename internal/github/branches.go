package github

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"path"
	"strings"

	"github.com/google/go-github/v66/github"
	"golang.org/x/sync/errgroup"

	"github.com/paddock-app/paddock/tokens"
)

// Branches is access to a repository's branches.
type Branches struct{ repo *Repo }

// Branches returns that part of the repository.
func (r *Repo) Branches() Branches { return Branches{r} }

// Branch is the state of a branch.
type Branch struct {
	// Head is empty if there is no such branch.
	Head string
	// RenamedTo is the present name of a branch that no longer has this one.
	RenamedTo string

	name string
	// protected is set by any ruleset, and by classic protection.
	protected, classic bool
}

// Get returns the state of the named branch.
func (b Branches) Get(ctx context.Context, name string) (Branch, error) {
	if err := b.repo.Require(ctx, tokens.Contents); err != nil {
		return Branch{}, err
	}
	// go-github's own GetBranch does not return GitHub's refusal as an error that can be examined.
	var branch struct {
		github.Branch
		Protection struct {
			Enabled bool `json:"enabled"`
		} `json:"protection"`
	}
	if _, err := get(ctx, b.repo.api, fmt.Sprintf("repos/%s/branches/%s", b.repo.FullName(), url.PathEscape(name)), &branch); err != nil && !Gone(err) {
		return Branch{}, fmt.Errorf("look up the branch %s: %w", name, err)
	}
	// GitHub redirects the old name of a branch to its new one.
	if branch.GetName() != name {
		return Branch{RenamedTo: branch.GetName()}, nil
	}
	return Branch{Head: branch.GetCommit().GetSHA(), name: name, protected: branch.GetProtected(), classic: branch.Protection.Enabled}, nil
}

// InTheWay returns a branch beside which git cannot create one of that name, as "a" is for "a/b", or "".
func (b Branches) InTheWay(ctx context.Context, name string) (string, error) {
	var parents []string
	for parent := path.Dir(name); parent != "."; parent = path.Dir(parent) {
		parents = append(parents, parent)
	}
	found := make([]string, len(parents)+1)
	var lookups errgroup.Group
	for i, parent := range parents {
		lookups.Go(func() error {
			branch, err := b.Get(ctx, parent)
			found[i] = branch.name
			return err
		})
	}
	lookups.Go(func() (err error) {
		found[len(parents)], err = b.below(ctx, name)
		return err
	})
	err := lookups.Wait()
	return cmp.Or(found...), err
}

func (b Branches) below(ctx context.Context, name string) (string, error) {
	var refs []github.Reference
	below := (&url.URL{Path: "heads/" + name + "/"}).EscapedPath()
	if _, err := get(ctx, b.repo.api, fmt.Sprintf("repos/%s/git/matching-refs/%s", b.repo.FullName(), below), &refs); err != nil && !Gone(err) {
		return "", fmt.Errorf("list the branches below %s: %w", name, err)
	}
	for _, ref := range refs {
		if other := strings.TrimPrefix(ref.GetRef(), "refs/heads/"); strings.HasPrefix(other, name+"/") {
			return other, nil
		}
	}
	return "", nil
}

// Contains reports whether the commit head is, or descends from, another.
func (b Branches) Contains(ctx context.Context, head, commit string) (bool, error) {
	if head == commit {
		return true, nil
	}
	common, err := b.MergeBase(ctx, head, commit)
	if Gone(err) {
		return false, nil
	}
	return common == commit, err
}

// MergeBase returns the latest commit that two refs have in common. The error is [Gone] if they have none.
func (b Branches) MergeBase(ctx context.Context, base, head string) (string, error) {
	comparison, _, err := b.repo.api.Repositories.CompareCommits(ctx, b.repo.Owner, b.repo.Name, base, head, &github.ListOptions{PerPage: 1})
	return comparison.GetMergeBaseCommit().GetSHA(), apiError(err)
}

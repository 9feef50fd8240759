package github

import (
	"context"
	"fmt"
	"net/http"
	"net/url"

	"github.com/google/go-github/v66/github"

	"github.com/paddock-app/paddock/tokens"
)

// Branch is the state of a branch.
type Branch struct {
	// Head is empty if there is no such branch.
	Head      string
	Protected bool
}

// Branch returns the state of the named branch.
func (r *Repo) Branch(ctx context.Context, name string) (Branch, error) {
	if err := r.Require(ctx, tokens.Contents); err != nil {
		return Branch{}, err
	}
	// go-github's own GetBranch does not return GitHub's refusal as an error that can be examined.
	var branch github.Branch
	if _, err := get(ctx, r.api, fmt.Sprintf("repos/%s/branches/%s", r.FullName(), url.PathEscape(name)), &branch); err != nil && !Gone(err) {
		return Branch{}, fmt.Errorf("look up the branch %s: %w", name, err)
	}
	// GitHub redirects the old name of a branch to its new one.
	if branch.GetName() != name {
		return Branch{}, nil
	}
	return Branch{Head: branch.GetCommit().GetSHA(), Protected: branch.GetProtected()}, nil
}

// branchRule replaces go-github's type, which fails on a kind of rule that it does not know.
type branchRule struct {
	Type string `json:"type"`
}

// RequiresSignatures reports whether a ruleset demands signed commits on a branch, which need not exist.
func (r *Repo) RequiresSignatures(ctx context.Context, branch string) (bool, error) {
	for rule, err := range pages(func(page github.ListOptions) (rules []*branchRule, resp *github.Response, err error) {
		path := fmt.Sprintf("repos/%s/rules/branches/%s?page=%d&per_page=%d", r.FullName(), url.PathEscape(branch), page.Page, page.PerPage)
		resp, err = get(ctx, r.api, path, &rules)
		return rules, resp, err
	}) {
		switch {
		case Gone(err) || Status(err) == http.StatusForbidden:
			return false, nil // the server or the plan has no rulesets
		case err != nil:
			return false, fmt.Errorf("read the rules of %s: %w", branch, err)
		case rule.Type == "required_signatures":
			return true, nil
		}
	}
	return false, nil
}

// MergeBase returns the latest commit that two refs have in common. The error is [Gone] if they have none.
func (r *Repo) MergeBase(ctx context.Context, base, head string) (string, error) {
	comparison, _, err := r.api.Repositories.CompareCommits(ctx, r.Owner, r.Name, base, head, &github.ListOptions{PerPage: 1})
	return comparison.GetMergeBaseCommit().GetSHA(), apiError(err)
}

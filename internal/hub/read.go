package hub

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"net/url"
	"slices"

	"github.com/google/go-github/v66/github"

	"github.com/paddock-app/paddock/tokens"
)

// ErrNotAFile means that a path holds a directory, a submodule, or more than GitHub's 1 MB.
var ErrNotAFile = errors.New("it is not a plain file of at most 1 MB")

// File returns the file at path in ref, or in the default branch if ref is empty.
func (r *Repo) File(ctx context.Context, path, ref string) (data []byte, found bool, err error) {
	// Without the permission GitHub may answer 404, and that must not read as "no such file".
	if err := r.Require(ctx, tokens.Contents); err != nil {
		return nil, false, err
	}
	file, _, _, err := r.API.Repositories.GetContents(ctx, r.Owner, r.Name, path, &github.RepositoryContentGetOptions{Ref: ref})
	if Status(err) == http.StatusNotFound {
		return nil, false, nil
	}
	if err != nil {
		return nil, false, fmt.Errorf("read %s of %s: %w", path, r.FullName(), err)
	}
	if file.GetType() != "file" || file.GetEncoding() != "base64" {
		return nil, true, fmt.Errorf("read %s of %s: %w", path, r.FullName(), ErrNotAFile)
	}
	text, err := file.GetContent()
	return []byte(text), true, err
}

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
	req, err := r.API.NewRequest(http.MethodGet, fmt.Sprintf("repos/%s/branches/%s", r.FullName(), url.PathEscape(name)), nil)
	if err != nil {
		return Branch{}, err
	}
	var branch github.Branch
	if _, err := r.API.Do(ctx, req, &branch); err != nil && !Gone(err) {
		return Branch{}, fmt.Errorf("look up the branch %s: %w", name, err)
	}
	// GitHub redirects the old name of a branch to its new one.
	if branch.GetName() != name {
		return Branch{}, nil
	}
	return Branch{Head: branch.GetCommit().GetSHA(), Protected: branch.GetProtected()}, nil
}

// PullsFrom returns the latest pull requests from one of the repository's own branches, newest first.
func (r *Repo) PullsFrom(ctx context.Context, branch string) ([]*github.PullRequest, error) {
	pulls, _, err := r.API.PullRequests.List(ctx, r.Owner, r.Name, &github.PullRequestListOptions{
		State: "all", Head: r.Owner + ":" + branch, ListOptions: github.ListOptions{PerPage: 100},
	})
	if err != nil {
		return nil, fmt.Errorf("list the pull requests from %s: %w", branch, err)
	}
	// The filter names an owner, who may have a fork too.
	return slices.DeleteFunc(pulls, func(pull *github.PullRequest) bool { return pull.GetHead().GetRepo().GetID() != r.ID }), nil
}

// Level returns a person's access: "admin", "write", "read" or "none".
func (r *Repo) Level(ctx context.Context, login string) (string, error) {
	level, _, err := r.API.Repositories.GetPermissionLevel(ctx, r.Owner, r.Name, login)
	if Gone(err) {
		return "none", nil
	}
	if err != nil {
		return "", fmt.Errorf("look up the access of %s: %w", login, err)
	}
	return level.GetPermission(), nil
}

// Comments yields the comments on an issue or pull request, oldest first.
func (r *Repo) Comments(ctx context.Context, number int) iter.Seq2[*github.IssueComment, error] {
	return pages(func(page github.ListOptions) ([]*github.IssueComment, *github.Response, error) {
		return r.API.Issues.ListComments(ctx, r.Owner, r.Name, number, &github.IssueListCommentsOptions{ListOptions: page})
	})
}

// Checks yields the App's own check runs on a commit: all that have the given name, or with no name,
// the latest of each.
func (r *Repo) Checks(ctx context.Context, sha, name string) iter.Seq2[*github.CheckRun, error] {
	options := github.ListCheckRunsOptions{AppID: &r.hub.appID, Filter: new("latest")}
	if name != "" {
		options.CheckName, options.Filter = &name, new("all")
	}
	return r.checks(ctx, sha, options)
}

func (r *Repo) checks(ctx context.Context, sha string, options github.ListCheckRunsOptions) iter.Seq2[*github.CheckRun, error] {
	return pages(func(page github.ListOptions) ([]*github.CheckRun, *github.Response, error) {
		options.ListOptions = page
		list, resp, err := r.API.Checks.ListCheckRunsForRef(ctx, r.Owner, r.Name, sha, &options)
		if err != nil {
			return nil, nil, err
		}
		return list.CheckRuns, resp, nil
	})
}

// ForeignChecks returns the latest check runs that other Apps have on a commit.
func (r *Repo) ForeignChecks(ctx context.Context, sha string) ([]*github.CheckRun, error) {
	var runs []*github.CheckRun
	for run, err := range r.checks(ctx, sha, github.ListCheckRunsOptions{Filter: new("latest")}) {
		if err != nil {
			return nil, fmt.Errorf("list the checks on %s: %w", sha, err)
		}
		if run.GetApp().GetID() != r.hub.appID {
			runs = append(runs, run)
		}
	}
	return runs, nil
}

// ReviewComments yields the inline comments on a pull request, oldest first.
func (r *Repo) ReviewComments(ctx context.Context, number int) iter.Seq2[*github.PullRequestComment, error] {
	return pages(func(page github.ListOptions) ([]*github.PullRequestComment, *github.Response, error) {
		return r.API.PullRequests.ListComments(ctx, r.Owner, r.Name, number, &github.PullRequestListCommentsOptions{ListOptions: page})
	})
}

// pages yields the items of a paged list. An error is the last thing yielded.
func pages[T any](list func(github.ListOptions) ([]*T, *github.Response, error)) iter.Seq2[*T, error] {
	return func(yield func(*T, error) bool) {
		for page := 1; page != 0; {
			items, resp, err := list(github.ListOptions{Page: page, PerPage: 100})
			if err != nil {
				yield(nil, err)
				return
			}
			for _, item := range items {
				if !yield(item, nil) {
					return
				}
			}
			page = resp.NextPage
		}
	}
}

package hub

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"net/http"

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
	return pages(func(page github.ListOptions) ([]*github.CheckRun, *github.Response, error) {
		options.ListOptions = page
		list, resp, err := r.API.Checks.ListCheckRunsForRef(ctx, r.Owner, r.Name, sha, &options)
		if err != nil {
			return nil, nil, err
		}
		return list.CheckRuns, resp, nil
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

package github

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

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
	file, _, _, err := r.api.Repositories.GetContents(ctx, r.Owner, r.Name, path, &github.RepositoryContentGetOptions{Ref: ref})
	if err = apiError(err); Status(err) == http.StatusNotFound {
		if ref != "" && strings.Contains(err.Error(), "No commit found") {
			return nil, false, fmt.Errorf("read %s of %s: GitHub does not show %s, or not yet", path, r.FullName(), ref)
		}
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

// Directory returns the names in a directory of the default branch, and none if there is no such
// directory.
func (r *Repo) Directory(ctx context.Context, path string) ([]string, error) {
	if err := r.Require(ctx, tokens.Contents); err != nil {
		return nil, err
	}
	_, entries, _, err := r.api.Repositories.GetContents(ctx, r.Owner, r.Name, path, nil)
	if err = apiError(err); err != nil && Status(err) != http.StatusNotFound {
		return nil, fmt.Errorf("list %s of %s: %w", path, r.FullName(), err)
	}
	return convertAll(entries, (*github.RepositoryContent).GetName), nil
}

// TopDirectory returns the names at the top of a branch, and none if it has no commit.
func (r *Repo) TopDirectory(ctx context.Context, branch string) ([]string, error) {
	tree, _, err := r.api.Git.GetTree(ctx, r.Owner, r.Name, url.PathEscape(branch), false)
	switch err = apiError(err); {
	case Gone(err) || Status(err) == http.StatusConflict:
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("list the files of %s: %w", r.FullName(), err)
	}
	return convertAll(tree.Entries, (*github.TreeEntry).GetPath), nil
}

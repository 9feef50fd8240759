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

// Contents is access to a repository's files.
type Contents struct{ repo *Repo }

// Contents returns that part of the repository.
func (r *Repo) Contents() Contents { return Contents{r} }

// ErrNotAFile means that a path holds a directory, a submodule, or more than GitHub's 1 MB.
var ErrNotAFile = errors.New("it is not a plain file of at most 1 MB")

// File returns the file at path in ref, or in the default branch if ref is empty.
func (c Contents) File(ctx context.Context, path, ref string) (data []byte, found bool, err error) {
	// Without the permission GitHub may answer 404, and that must not read as "no such file".
	if err := c.repo.Require(ctx, tokens.Contents); err != nil {
		return nil, false, err
	}
	file, _, _, err := c.repo.api.Repositories.GetContents(ctx, c.repo.Owner, c.repo.Name, path, &github.RepositoryContentGetOptions{Ref: ref})
	if err = apiError(err); Status(err) == http.StatusNotFound {
		if ref != "" && strings.Contains(err.Error(), "No commit found") {
			return nil, false, fmt.Errorf("read %s of %s: GitHub does not show %s, or not yet", path, c.repo.FullName(), ref)
		}
		return nil, false, nil
	}
	if err != nil {
		return nil, false, fmt.Errorf("read %s of %s: %w", path, c.repo.FullName(), err)
	}
	if file.GetType() != "file" || file.GetEncoding() != "base64" {
		return nil, true, fmt.Errorf("read %s of %s: %w", path, c.repo.FullName(), ErrNotAFile)
	}
	text, err := file.GetContent()
	return []byte(text), true, err
}

// Directory returns the names in a directory of the default branch, and none if there is no such
// directory.
func (c Contents) Directory(ctx context.Context, path string) ([]string, error) {
	if err := c.repo.Require(ctx, tokens.Contents); err != nil {
		return nil, err
	}
	_, entries, _, err := c.repo.api.Repositories.GetContents(ctx, c.repo.Owner, c.repo.Name, path, nil)
	if err = apiError(err); err != nil && Status(err) != http.StatusNotFound {
		return nil, fmt.Errorf("list %s of %s: %w", path, c.repo.FullName(), err)
	}
	return convertAll(entries, (*github.RepositoryContent).GetName), nil
}

// TopDirectory returns the names at the top of a branch, and none if it has no commit.
func (c Contents) TopDirectory(ctx context.Context, branch string) ([]string, error) {
	tree, _, err := c.repo.api.Git.GetTree(ctx, c.repo.Owner, c.repo.Name, url.PathEscape(branch), false)
	switch err = apiError(err); {
	case Gone(err) || Status(err) == http.StatusConflict:
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("list the files of %s: %w", c.repo.FullName(), err)
	}
	return convertAll(tree.Entries, (*github.TreeEntry).GetPath), nil
}

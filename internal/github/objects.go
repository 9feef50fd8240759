package github

import (
	"context"
	"encoding/base64"

	"github.com/google/go-github/v66/github"
)

// Objects is access to a repository's commits, trees and blobs.
type Objects struct{ repo *Repo }

// Objects returns that part of the repository.
func (r *Repo) Objects() Objects { return Objects{r} }

// Commit is a commit, and what GitHub makes of its signature.
type Commit struct {
	SHA      string
	Verified bool
	// Reason is GitHub's code for why the commit is or is not verified.
	Reason string
}

func commitOf(c *github.Commit) Commit {
	return Commit{SHA: c.GetSHA(), Verified: c.GetVerification().GetVerified(), Reason: c.GetVerification().GetReason()}
}

// Commit returns a commit.
func (o Objects) Commit(ctx context.Context, sha string) (Commit, error) {
	commit, _, err := o.repo.api.Git.GetCommit(ctx, o.repo.Owner, o.repo.Name, sha)
	return commitOf(commit), apiError(err)
}

// CreateCommit makes a commit as the App. It names no author or committer, since GitHub would then not sign it.
func (o Objects) CreateCommit(ctx context.Context, message, tree string, parents []string) (Commit, error) {
	commit, _, err := o.repo.api.Git.CreateCommit(ctx, o.repo.Owner, o.repo.Name, &github.Commit{
		Message: &message, Tree: &github.Tree{SHA: &tree},
		Parents: convertAll(parents, func(sha string) *github.Commit { return &github.Commit{SHA: &sha} }),
	}, nil)
	return commitOf(commit), apiError(err)
}

// SubmoduleMode is the mode of a tree entry that names a commit.
const SubmoduleMode = "160000"

// TreeEntry sets a path to the object SHA, or to the text Content. With neither, it deletes the path.
type TreeEntry struct {
	Path, Mode, SHA, Content string
}

func (e TreeEntry) request() *github.TreeEntry {
	kind := "blob"
	if e.Mode == SubmoduleMode {
		kind = "commit"
	}
	return &github.TreeEntry{Path: &e.Path, Mode: &e.Mode, Type: &kind, SHA: optional(e.SHA), Content: optional(e.Content)}
}

// CreateTree applies entries to the tree base, and returns the id of the result.
func (o Objects) CreateTree(ctx context.Context, base string, entries []TreeEntry) (string, error) {
	tree, _, err := o.repo.api.Git.CreateTree(ctx, o.repo.Owner, o.repo.Name, base, convertAll(entries, TreeEntry.request))
	return tree.GetSHA(), apiError(err)
}

// CreateBlob stores a file's content, and returns its id.
func (o Objects) CreateBlob(ctx context.Context, content []byte) (string, error) {
	blob, _, err := o.repo.api.Git.CreateBlob(ctx, o.repo.Owner, o.repo.Name,
		&github.Blob{Content: new(base64.StdEncoding.EncodeToString(content)), Encoding: new("base64")})
	return blob.GetSHA(), apiError(err)
}

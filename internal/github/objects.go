package github

import (
	"context"
	"encoding/base64"

	"github.com/google/go-github/v66/github"
)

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
func (r *Repo) Commit(ctx context.Context, sha string) (Commit, error) {
	commit, _, err := r.api.Git.GetCommit(ctx, r.Owner, r.Name, sha)
	return commitOf(commit), apiError(err)
}

// CreateCommit makes a commit as the App. It names no author or committer, since GitHub would then not sign it.
func (r *Repo) CreateCommit(ctx context.Context, message, tree string, parents []string) (Commit, error) {
	commit, _, err := r.api.Git.CreateCommit(ctx, r.Owner, r.Name, &github.Commit{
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
func (r *Repo) CreateTree(ctx context.Context, base string, entries []TreeEntry) (string, error) {
	tree, _, err := r.api.Git.CreateTree(ctx, r.Owner, r.Name, base, convertAll(entries, TreeEntry.request))
	return tree.GetSHA(), apiError(err)
}

// CreateBlob stores a file's content, and returns its id.
func (r *Repo) CreateBlob(ctx context.Context, content []byte) (string, error) {
	blob, _, err := r.api.Git.CreateBlob(ctx, r.Owner, r.Name,
		&github.Blob{Content: new(base64.StdEncoding.EncodeToString(content)), Encoding: new("base64")})
	return blob.GetSHA(), apiError(err)
}

package github

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/google/go-github/v66/github"
)

// Pull is a pull request.
type Pull struct {
	Issue
	Draft, Merged bool
	Head, Base    Ref
	// The counts are zero in a pull request that came in a list.
	ChangedFiles, Additions, Deletions int

	nodeID string
}

// Ref is a pull request's head or base.
type Ref struct {
	// Label is the branch with its owner, as "owner:branch".
	Branch, Label, SHA string
	// The rest is about the branch's repository, and is zero if that has been deleted.
	RepoID        int64
	DefaultBranch string
	PushedAt      time.Time
}

func pullOf(p *github.PullRequest) Pull {
	if p == nil {
		return Pull{}
	}
	return Pull{
		Issue: Issue{
			Number: p.GetNumber(), Title: p.GetTitle(), Content: contentOf(p, p.GetUpdatedAt()), State: p.GetState(),
			Labels: labelNames(p.Labels), IsPull: true, repositoryURL: p.GetBase().GetRepo().GetURL(),
		},
		Draft: p.GetDraft(), Merged: p.GetMerged() || p.MergedAt != nil, Head: refOf(p.Head), Base: refOf(p.Base),
		ChangedFiles: p.GetChangedFiles(), Additions: p.GetAdditions(), Deletions: p.GetDeletions(), nodeID: p.GetNodeID(),
	}
}

func refOf(b *github.PullRequestBranch) Ref {
	repo := b.GetRepo()
	return Ref{
		Branch: b.GetRef(), Label: b.GetLabel(), SHA: b.GetSHA(),
		RepoID: repo.GetID(), DefaultBranch: repo.GetDefaultBranch(), PushedAt: repo.GetPushedAt().Time,
	}
}

// Pull returns a pull request.
func (r *Repo) Pull(ctx context.Context, number int) (Pull, error) {
	pull, _, err := r.api.PullRequests.Get(ctx, r.Owner, r.Name, number)
	return pullOf(pull), apiError(err)
}

// CreatePull opens a pull request from the branch head into base.
func (r *Repo) CreatePull(ctx context.Context, head, base, title, body string) (Pull, error) {
	return r.createPull(ctx, &github.NewPullRequest{Head: &head, Base: &base, Title: &title, Body: &body})
}

func (r *Repo) createPull(ctx context.Context, wanted *github.NewPullRequest) (Pull, error) {
	var pull *github.PullRequest
	err := afterPush(ctx, func() (err error) {
		pull, _, err = r.api.PullRequests.Create(ctx, r.Owner, r.Name, wanted)
		return err
	})
	return pullOf(pull), err
}

// EditPull replaces a pull request's title and body.
func (r *Repo) EditPull(ctx context.Context, number int, title, body string) error {
	_, _, err := r.api.PullRequests.Edit(ctx, r.Owner, r.Name, number, &github.PullRequest{Title: &title, Body: &body})
	return apiError(err)
}

// PullsFrom returns the latest pull requests from one of the repository's own branches, newest first.
func (r *Repo) PullsFrom(ctx context.Context, branch string) ([]Pull, error) {
	pulls, _, err := r.api.PullRequests.List(ctx, r.Owner, r.Name, &github.PullRequestListOptions{
		State: "all", Head: r.Owner + ":" + branch, ListOptions: github.ListOptions{PerPage: perPage},
	})
	if err != nil {
		return nil, fmt.Errorf("list the pull requests from %s: %w", branch, apiError(err))
	}
	// The filter names an owner, who may have a fork too.
	return slices.DeleteFunc(convertAll(pulls, pullOf), func(pull Pull) bool { return pull.Head.RepoID != r.ID }), nil
}

// OpenPullsInto yields the open pull requests into a branch.
func (r *Repo) OpenPullsInto(ctx context.Context, base string) iter.Seq2[Pull, error] {
	return pages(converted(pullOf, func(page github.ListOptions) ([]*github.PullRequest, *github.Response, error) {
		return r.api.PullRequests.List(ctx, r.Owner, r.Name, &github.PullRequestListOptions{State: "open", Base: base, ListOptions: page})
	}))
}

// PullsWith returns the first page of the pull requests that have a commit.
func (r *Repo) PullsWith(ctx context.Context, sha string) ([]Pull, error) {
	pulls, _, err := r.api.PullRequests.ListPullRequestsWithCommit(ctx, r.Owner, r.Name, sha, &github.ListOptions{PerPage: perPage})
	if err != nil {
		return nil, fmt.Errorf("list the pull requests of %s: %w", sha, apiError(err))
	}
	return convertAll(pulls, pullOf), nil
}

// ChangedFile is a file that a pull request changes.
type ChangedFile struct {
	// PreviousPath is empty unless the file was renamed.
	Path, PreviousPath, Status string
	Additions, Deletions       int
	// Patch is empty for a binary or huge file.
	Patch string
}

func changedFileOf(f *github.CommitFile) ChangedFile {
	return ChangedFile{
		Path: f.GetFilename(), PreviousPath: f.GetPreviousFilename(), Status: f.GetStatus(),
		Additions: f.GetAdditions(), Deletions: f.GetDeletions(), Patch: f.GetPatch(),
	}
}

// Files yields the files that a pull request changes.
func (r *Repo) Files(ctx context.Context, number int) iter.Seq2[ChangedFile, error] {
	return pages(converted(changedFileOf, func(page github.ListOptions) ([]*github.CommitFile, *github.Response, error) {
		return r.api.PullRequests.ListFiles(ctx, r.Owner, r.Name, number, &page)
	}))
}

// ErrNoDrafts says that the repository's plan has no draft pull requests.
var ErrNoDrafts = errors.New("this repository does not have draft pull requests")

// CreateDraft is [Repo.CreatePull] for a draft.
func (r *Repo) CreateDraft(ctx context.Context, head, base, title, body string) (Pull, error) {
	pull, err := r.createPull(ctx, &github.NewPullRequest{Head: &head, Base: &base, Title: &title, Body: &body, Draft: new(true)})
	if Status(err) == http.StatusUnprocessableEntity && strings.Contains(strings.ToLower(err.Error()), "draft pull requests") {
		err = ErrNoDrafts
	}
	return pull, err
}

// SetDraft makes a pull request a draft, or marks it as ready. GitHub asks for write access to contents too.
func (r *Repo) SetDraft(ctx context.Context, pull Pull, draft bool) error {
	mutation := "markPullRequestReadyForReview"
	if draft {
		mutation = "convertPullRequestToDraft"
	}
	return r.mutate(ctx, mutation+"(input: {pullRequestId: $id}) { clientMutationId }", pull.nodeID)
}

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

// Pulls is access to a repository's pull requests.
type Pulls struct{ repo *Repo }

// Pulls returns that part of the repository.
func (r *Repo) Pulls() Pulls { return Pulls{r} }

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

// Get returns a pull request.
func (p Pulls) Get(ctx context.Context, number int) (Pull, error) {
	pull, _, err := p.repo.api.PullRequests.Get(ctx, p.repo.Owner, p.repo.Name, number)
	return pullOf(pull), apiError(err)
}

// Create opens a pull request from the branch head into base.
func (p Pulls) Create(ctx context.Context, head, base, title, body string) (Pull, error) {
	return p.create(ctx, &github.NewPullRequest{Head: &head, Base: &base, Title: &title, Body: &body})
}

func (p Pulls) create(ctx context.Context, wanted *github.NewPullRequest) (Pull, error) {
	var pull *github.PullRequest
	err := afterPush(ctx, func() (err error) {
		pull, _, err = p.repo.api.PullRequests.Create(ctx, p.repo.Owner, p.repo.Name, wanted)
		return err
	})
	return pullOf(pull), err
}

// Edit replaces a pull request's title and body.
func (p Pulls) Edit(ctx context.Context, number int, title, body string) error {
	_, _, err := p.repo.api.PullRequests.Edit(ctx, p.repo.Owner, p.repo.Name, number, &github.PullRequest{Title: &title, Body: &body})
	return apiError(err)
}

// From returns the latest pull requests from one of the repository's own branches, newest first.
func (p Pulls) From(ctx context.Context, branch string) ([]Pull, error) {
	pulls, _, err := p.repo.api.PullRequests.List(ctx, p.repo.Owner, p.repo.Name, &github.PullRequestListOptions{
		State: "all", Head: p.repo.Owner + ":" + branch, ListOptions: github.ListOptions{PerPage: perPage},
	})
	if err != nil {
		return nil, fmt.Errorf("list the pull requests from %s: %w", branch, apiError(err))
	}
	// The filter names an owner, who may have a fork too.
	return slices.DeleteFunc(convertAll(pulls, pullOf), func(pull Pull) bool { return pull.Head.RepoID != p.repo.ID }), nil
}

// OpenInto yields the open pull requests into a branch.
func (p Pulls) OpenInto(ctx context.Context, base string) iter.Seq2[Pull, error] {
	return pages(converted(pullOf, func(page github.ListOptions) ([]*github.PullRequest, *github.Response, error) {
		return p.repo.api.PullRequests.List(ctx, p.repo.Owner, p.repo.Name, &github.PullRequestListOptions{State: "open", Base: base, ListOptions: page})
	}))
}

// With returns the first page of the pull requests that have a commit.
func (p Pulls) With(ctx context.Context, sha string) ([]Pull, error) {
	pulls, _, err := p.repo.api.PullRequests.ListPullRequestsWithCommit(ctx, p.repo.Owner, p.repo.Name, sha, &github.ListOptions{PerPage: perPage})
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
func (p Pulls) Files(ctx context.Context, number int) iter.Seq2[ChangedFile, error] {
	return pages(converted(changedFileOf, func(page github.ListOptions) ([]*github.CommitFile, *github.Response, error) {
		return p.repo.api.PullRequests.ListFiles(ctx, p.repo.Owner, p.repo.Name, number, &page)
	}))
}

// ErrNoDrafts says that the repository's plan has no draft pull requests.
var ErrNoDrafts = errors.New("this repository does not have draft pull requests")

// CreateDraft is [Pulls.Create] for a draft.
func (p Pulls) CreateDraft(ctx context.Context, head, base, title, body string) (Pull, error) {
	pull, err := p.create(ctx, &github.NewPullRequest{Head: &head, Base: &base, Title: &title, Body: &body, Draft: new(true)})
	if Status(err) == http.StatusUnprocessableEntity && strings.Contains(strings.ToLower(err.Error()), "draft pull requests") {
		err = ErrNoDrafts
	}
	return pull, err
}

// SetDraft makes a pull request a draft, or marks it as ready. GitHub asks for write access to contents too.
func (p Pulls) SetDraft(ctx context.Context, pull Pull, draft bool) error {
	mutation := "markPullRequestReadyForReview"
	if draft {
		mutation = "convertPullRequestToDraft"
	}
	return p.repo.mutate(ctx, mutation+"(input: {pullRequestId: $id}) { clientMutationId }", pull.nodeID)
}

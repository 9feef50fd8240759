package github

import (
	"context"
	"strings"
	"time"

	"github.com/google/go-github/v66/github"

	"github.com/paddock-app/paddock/webhook"
)

// Issues is access to a repository's issues.
type Issues struct{ repo *Repo }

// Issues returns that part of the repository.
func (r *Repo) Issues() Issues { return Issues{r} }

// Issue is an issue, or what a pull request has in common with one.
type Issue struct {
	Number int
	Title  string
	Content
	// State is "open" or "closed".
	State  string
	Labels []string
	IsPull bool
	// Locked says that it takes no comments.
	Locked bool

	repositoryURL string
}

// Open reports whether the issue is open.
func (i Issue) Open() bool { return i.State == "open" }

// In reports whether the issue is in a repository of that name. Asked for an issue that has been
// transferred, GitHub answers with the issue in its new repository.
func (i Issue) In(repo webhook.Repo) bool {
	return strings.HasSuffix(strings.ToLower(i.repositoryURL), strings.ToLower("/"+repo.FullName()))
}

func issueOf(i *github.Issue) Issue {
	if i == nil {
		return Issue{}
	}
	return Issue{
		Number: i.GetNumber(), Title: i.GetTitle(), Content: contentOf(i, i.GetUpdatedAt()), State: i.GetState(),
		Labels: labelNames(i.Labels), IsPull: i.IsPullRequest(), Locked: i.GetLocked(), repositoryURL: i.GetRepositoryURL(),
	}
}

// Get returns an issue or a pull request.
func (i Issues) Get(ctx context.Context, number int) (Issue, error) {
	issue, _, err := i.repo.api.Issues.Get(ctx, i.repo.Owner, i.repo.Name, number)
	return issueOf(issue), apiError(err)
}

// Create opens an issue.
func (i Issues) Create(ctx context.Context, title, body string) (Issue, error) {
	issue, _, err := i.repo.api.Issues.Create(ctx, i.repo.Owner, i.repo.Name, &github.IssueRequest{Title: &title, Body: &body})
	return issueOf(issue), apiError(err)
}

// SetOpen closes or reopens an issue.
func (i Issues) SetOpen(ctx context.Context, number int, open bool) error {
	state := "closed"
	if open {
		state = "open"
	}
	_, _, err := i.repo.api.Issues.Edit(ctx, i.repo.Owner, i.repo.Name, number, &github.IssueRequest{State: &state})
	return apiError(err)
}

// Own returns the App's issue that starts with marker, among those changed since about the given time.
func (i Issues) Own(ctx context.Context, since time.Time, marker string) (_ Issue, found bool, _ error) {
	const skew = time.Hour // between this machine's clock and GitHub's
	bot, err := i.repo.People().BotLogin(ctx)
	if err != nil {
		return Issue{}, false, err
	}
	return findOwn(ctx, i.repo, converted(issueOf, func(page github.ListOptions) ([]*github.Issue, *github.Response, error) {
		options := &github.IssueListByRepoOptions{Creator: bot, State: "all", Since: since.Add(-skew), ListOptions: page}
		return i.repo.api.Issues.ListByRepo(ctx, i.repo.Owner, i.repo.Name, options)
	}), marker)
}

package github

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/google/go-github/v66/github"

	"github.com/paddock-app/paddock/tokens"
	"github.com/paddock-app/paddock/webhook"
)

// Trial makes the requests that only the doctor makes.
type Trial struct{ repo *Repo }

// Trial returns the repository as the doctor uses it.
func (r *Repo) Trial() Trial { return Trial{r} }

// SampleRepo returns access to one of an installation's repositories, or [tokens.ErrNoRepository] if it has none.
func (c *Client) SampleRepo(ctx context.Context, in *Installation, permissions tokens.Permissions) (*Repo, error) {
	sample, err := c.app.SampleRepository(ctx, in.ID)
	if err != nil {
		return nil, err
	}
	return c.Repo(in.ID, webhook.Repo{ID: sample.ID, Owner: in.Account.Login, Name: sample.Name}, permissions), nil
}

// Profile is a repository, with what marks it as one for trials.
type Profile struct {
	webhook.Repo
	Private bool
	Topics  []string
}

// Profile reads the repository.
func (t Trial) Profile(ctx context.Context) (Profile, error) {
	repo, _, err := t.repo.api.Repositories.Get(ctx, t.repo.Owner, t.repo.Name)
	if err != nil {
		return Profile{}, apiError(err)
	}
	// An internal repository is called private too, and a whole enterprise can see it.
	return Profile{Repo: repoOf(repo), Private: repo.GetPrivate() && repo.GetVisibility() != "internal", Topics: repo.Topics}, nil
}

// Service is one of the parts of GitHub, each of which learns of a token by itself.
type Service string

// The services.
const (
	REST Service = "REST"
	Git  Service = "git"
)

// TryToken shows a token to a service once, and returns the status of the answer.
func (t Trial) TryToken(ctx context.Context, service Service, token string) (int, error) {
	address := t.repo.client.apiURL.JoinPath("repos", t.repo.FullName()).String()
	if service == Git {
		address = t.repo.URL + ".git/info/refs?service=git-upload-pack"
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return 0, err
	}
	req.Header.Set("Authorization", "Bearer "+token)
	if service == Git {
		req.SetBasicAuth("x-access-token", token)
	}
	resp, err := t.repo.client.Transport().RoundTrip(req)
	if err != nil {
		return 0, err
	}
	defer resp.Body.Close()
	if limited := rateLimit(resp); limited != nil {
		return 0, limited
	}
	return resp.StatusCode, nil
}

// Flagged reports whether GitHub calls the branch protected.
func (b Branch) Flagged() bool { return b.protected }

// CreateLabelledIssue opens an issue with a label, which is created if need be.
func (t Trial) CreateLabelledIssue(ctx context.Context, title, body, label string) (Issue, error) {
	issue, _, err := t.repo.api.Issues.Create(ctx, t.repo.Owner, t.repo.Name, &github.IssueRequest{Title: &title, Body: &body, Labels: &[]string{label}})
	return issueOf(issue), apiError(err)
}

// LatestIssues returns the first page of the issues and pull requests, open or not.
func (t Trial) LatestIssues(ctx context.Context) ([]Issue, error) {
	issues, _, err := t.repo.api.Issues.ListByRepo(ctx, t.repo.Owner, t.repo.Name, &github.IssueListByRepoOptions{State: "all", ListOptions: github.ListOptions{PerPage: perPage}})
	return convertAll(issues, issueOf), apiError(err)
}

// ClosePull closes a pull request.
func (t Trial) ClosePull(ctx context.Context, number int) error {
	_, _, err := t.repo.api.PullRequests.Edit(ctx, t.repo.Owner, t.repo.Name, number, &github.PullRequest{State: new("closed")})
	return apiError(err)
}

// DeleteLabel deletes one of the repository's labels. It is no error if there is none.
func (t Trial) DeleteLabel(ctx context.Context, name string) error {
	if _, err := t.repo.api.Issues.DeleteLabel(ctx, t.repo.Owner, t.repo.Name, url.PathEscape(name)); !Gone(apiError(err)) {
		return apiError(err)
	}
	return nil
}

// RawURL returns the address of a file's bare content, without the token that GitHub puts in it.
func (t Trial) RawURL(ctx context.Context, path, ref string) (string, error) {
	file, _, _, err := t.repo.api.Repositories.GetContents(ctx, t.repo.Owner, t.repo.Name, path, &github.RepositoryContentGetOptions{Ref: ref})
	if err != nil {
		return "", apiError(err)
	}
	address, err := url.Parse(file.GetDownloadURL())
	if err != nil || address.Host == "" {
		return "", errors.New("GitHub names no address for the file")
	}
	address.RawQuery = ""
	return address.String(), nil
}

// IssueOf returns the number of the issue that an attempt was about, or zero.
func (c *Client) IssueOf(ctx context.Context, a Attempt) (int, error) {
	var delivery struct {
		Request struct {
			Payload struct{ Issue struct{ Number int } }
		}
	}
	_, err := get(ctx, c.asApp, fmt.Sprintf("app/hook/deliveries/%d", a.ID), &delivery)
	return delivery.Request.Payload.Issue.Number, err
}

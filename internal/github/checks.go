package github

import (
	"context"
	"fmt"
	"iter"
	"net/http"

	"github.com/google/go-github/v66/github"

	"github.com/paddock-app/paddock/tokens"
)

// Checks is access to the check runs and statuses on a repository's commits.
type Checks struct{ repo *Repo }

// Checks returns that part of the repository.
func (r *Repo) Checks() Checks { return Checks{r} }

// CheckRun is a check run as it is read.
type CheckRun struct {
	ID                    int64
	Name, ExternalID, URL string
	// Conclusion is empty until the run has completed.
	Status, Conclusion   string
	Title, Summary, Text string
	// ActionsJob says that the run is a job of GitHub Actions, whose log [Actions.JobLog] reads.
	ActionsJob bool
	AppID      int64
}

// Failed reports whether the run failed or timed out.
func (c CheckRun) Failed() bool { return c.Conclusion == "failure" || c.Conclusion == "timed_out" }

func checkRunOf(run *github.CheckRun) CheckRun {
	return CheckRun{
		ID: run.GetID(), Name: run.GetName(), ExternalID: run.GetExternalID(), URL: run.GetHTMLURL(),
		Status: run.GetStatus(), Conclusion: run.GetConclusion(), Title: run.GetOutput().GetTitle(), Summary: run.GetOutput().GetSummary(),
		Text: run.GetOutput().GetText(), ActionsJob: run.GetApp().GetSlug() == "github-actions", AppID: run.GetApp().GetID(),
	}
}

// Own yields the App's own check runs on a commit: all that have the given name, or with no name,
// the latest of each.
func (c Checks) Own(ctx context.Context, sha, name string) iter.Seq2[CheckRun, error] {
	options := github.ListCheckRunsOptions{AppID: &c.repo.client.appID, Filter: new("latest")}
	if name != "" {
		options.CheckName, options.Filter = &name, new("all")
	}
	return c.list(ctx, sha, options)
}

// Find returns the App's check run on a commit that has an external id, or a zero one.
func (c Checks) Find(ctx context.Context, sha, externalID string) (CheckRun, error) {
	for run, err := range c.list(ctx, sha, github.ListCheckRunsOptions{AppID: &c.repo.client.appID, Filter: new("all")}) {
		if err != nil || run.ExternalID == externalID {
			return run, err
		}
	}
	return CheckRun{}, nil
}

func (c Checks) list(ctx context.Context, sha string, options github.ListCheckRunsOptions) iter.Seq2[CheckRun, error] {
	return pages(func(page github.ListOptions) ([]CheckRun, *github.Response, error) {
		options.ListOptions = page
		list, resp, err := c.repo.api.Checks.ListCheckRunsForRef(ctx, c.repo.Owner, c.repo.Name, sha, &options)
		if err != nil {
			return nil, nil, err
		}
		return convertAll(list.CheckRuns, checkRunOf), resp, nil
	})
}

// All yields the latest run of every check on a commit, whichever App it belongs to.
func (c Checks) All(ctx context.Context, sha string) iter.Seq2[CheckRun, error] {
	return c.list(ctx, sha, github.ListCheckRunsOptions{Filter: new("latest")})
}

// Foreign returns the latest check runs that other Apps have on a commit.
func (c Checks) Foreign(ctx context.Context, sha string) ([]CheckRun, error) {
	var runs []CheckRun
	for run, err := range c.All(ctx, sha) {
		if err != nil {
			return nil, fmt.Errorf("list the checks on %s: %w", sha, err)
		}
		if run.AppID != c.repo.client.appID {
			runs = append(runs, run)
		}
	}
	return runs, nil
}

// CheckDraft is a check run to write. DetailsURL, Conclusion and Text may be empty.
type CheckDraft struct {
	Name, Commit, ExternalID, DetailsURL string
	Status, Conclusion                   string
	Title, Summary, Text                 string
	Annotations                          []Annotation
	Buttons                              []Button
}

// Annotation is a check run's note on one line of a file.
type Annotation struct {
	Path           string
	Line           int
	Level, Message string
}

// Button is an action that a check run offers.
type Button struct {
	Label, Description, Identifier string
}

func (d CheckDraft) output() *github.CheckRunOutput {
	return &github.CheckRunOutput{
		Title: &d.Title, Summary: &d.Summary, Text: optional(d.Text),
		Annotations: convertAll(d.Annotations, func(a Annotation) *github.CheckRunAnnotation {
			return &github.CheckRunAnnotation{Path: &a.Path, StartLine: &a.Line, EndLine: &a.Line, AnnotationLevel: &a.Level, Message: &a.Message}
		}),
	}
}

func (d CheckDraft) actions() []*github.CheckRunAction {
	return convertAll(d.Buttons, func(b Button) *github.CheckRunAction { return new(github.CheckRunAction(b)) })
}

// Create creates a check run.
func (c Checks) Create(ctx context.Context, d CheckDraft) (CheckRun, error) {
	run, _, err := c.repo.api.Checks.CreateCheckRun(ctx, c.repo.Owner, c.repo.Name, github.CreateCheckRunOptions{
		Name: d.Name, HeadSHA: d.Commit, ExternalID: &d.ExternalID, DetailsURL: optional(d.DetailsURL),
		Status: &d.Status, Conclusion: optional(d.Conclusion), Output: d.output(), Actions: d.actions(),
	})
	return checkRunOf(run), apiError(err)
}

// Update rewrites a check run. Its commit and external id stay as they are.
func (c Checks) Update(ctx context.Context, id int64, d CheckDraft) error {
	// go-github leaves out an empty list of actions, and GitHub may then keep the buttons that the run had.
	return write(ctx, c.repo.api, http.MethodPatch, fmt.Sprintf("repos/%s/check-runs/%d", c.repo.FullName(), id), struct {
		github.UpdateCheckRunOptions
		Actions []*github.CheckRunAction `json:"actions"`
	}{github.UpdateCheckRunOptions{
		Name: d.Name, DetailsURL: optional(d.DetailsURL), Status: &d.Status, Conclusion: optional(d.Conclusion), Output: d.output(),
	}, d.actions()})
}

// Reword gives a check run another title and summary, and leaves its result and its buttons.
func (c Checks) Reword(ctx context.Context, run CheckRun) error {
	_, _, err := c.repo.api.Checks.UpdateCheckRun(ctx, c.repo.Owner, c.repo.Name, run.ID, github.UpdateCheckRunOptions{
		Name: run.Name, Output: &github.CheckRunOutput{Title: &run.Title, Summary: &run.Summary, Text: optional(run.Text)},
	})
	return apiError(err)
}

func optional(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

// CommitStatus is what one context of CI says of a commit.
type CommitStatus struct {
	Context, State, Description, URL string
}

func statusOf(s *github.RepoStatus) CommitStatus {
	return CommitStatus{Context: s.GetContext(), State: s.GetState(), Description: s.GetDescription(), URL: s.GetTargetURL()}
}

// Statuses yields the latest status of each context on a commit.
func (c Checks) Statuses(ctx context.Context, sha string) iter.Seq2[CommitStatus, error] {
	return pages(func(page github.ListOptions) ([]CommitStatus, *github.Response, error) {
		if err := c.repo.Require(ctx, tokens.Statuses); err != nil {
			return nil, nil, err
		}
		combined, resp, err := c.repo.api.Repositories.GetCombinedStatus(ctx, c.repo.Owner, c.repo.Name, sha, &page)
		if err != nil {
			return nil, nil, err
		}
		return convertAll(combined.Statuses, statusOf), resp, nil
	})
}

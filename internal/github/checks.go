package github

import (
	"context"
	"fmt"
	"iter"

	gogithub "github.com/google/go-github/v66/github"
)

// Checks yields the App's own check runs on a commit: all that have the given name, or with no name,
// the latest of each.
func (r *Repo) Checks(ctx context.Context, sha, name string) iter.Seq2[*gogithub.CheckRun, error] {
	options := gogithub.ListCheckRunsOptions{AppID: &r.client.appID, Filter: new("latest")}
	if name != "" {
		options.CheckName, options.Filter = &name, new("all")
	}
	return r.checks(ctx, sha, options)
}

func (r *Repo) checks(ctx context.Context, sha string, options gogithub.ListCheckRunsOptions) iter.Seq2[*gogithub.CheckRun, error] {
	return pages(func(page gogithub.ListOptions) ([]*gogithub.CheckRun, *gogithub.Response, error) {
		options.ListOptions = page
		list, resp, err := r.API.Checks.ListCheckRunsForRef(ctx, r.Owner, r.Name, sha, &options)
		if err != nil {
			return nil, nil, err
		}
		return list.CheckRuns, resp, nil
	})
}

// AllChecks yields the latest run of every check on a commit, whichever App it belongs to.
func (r *Repo) AllChecks(ctx context.Context, sha string) iter.Seq2[*gogithub.CheckRun, error] {
	return r.checks(ctx, sha, gogithub.ListCheckRunsOptions{Filter: new("latest")})
}

// ForeignChecks returns the latest check runs that other Apps have on a commit.
func (r *Repo) ForeignChecks(ctx context.Context, sha string) ([]*gogithub.CheckRun, error) {
	var runs []*gogithub.CheckRun
	for run, err := range r.AllChecks(ctx, sha) {
		if err != nil {
			return nil, fmt.Errorf("list the checks on %s: %w", sha, err)
		}
		if run.GetApp().GetID() != r.client.appID {
			runs = append(runs, run)
		}
	}
	return runs, nil
}

// CheckOutput returns a check run's output as GitHub's API takes it. The text may be empty.
func CheckOutput(title, summary, text string) *gogithub.CheckRunOutput {
	output := &gogithub.CheckRunOutput{Title: &title, Summary: &summary}
	if text != "" {
		output.Text = &text
	}
	return output
}

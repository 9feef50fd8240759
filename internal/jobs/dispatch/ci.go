package dispatch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/rs/zerolog"

	"github.com/paddock-app/paddock/internal/github"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/tokens"
	"github.com/paddock-app/paddock/webhook"
)

// ciWatcher wakes a role for the failures that its pull request has caused.
type ciWatcher struct{ *job }

// statusFailed is ciFailed for a commit status, whose event names no pull request.
func (c ciWatcher) statusFailed(ctx context.Context, event webhook.Event) error {
	pulls, err := c.repo.Pulls().With(ctx, event.Check.HeadSHA)
	if err != nil {
		return err
	}
	for _, pull := range pulls {
		if pull.Open() {
			event.Check.Pulls = append(event.Check.Pulls, pull.Number)
		}
	}
	return c.ciFailed(ctx, event)
}

// ciFailed passes on the checks that fail on a pull request's head and not on its base. It acts in
// the name of whoever asked for the pull request.
func (c ciWatcher) ciFailed(ctx context.Context, event webhook.Event) error {
	var errs []error
	for _, number := range event.Check.Pulls {
		errs = append(errs, waker(c).wake(ctx, event, number, roles.WakeOnCI, func(opener record.Session) (*wakeUp, error) {
			pull, err := c.repo.Pulls().Get(ctx, number)
			if err != nil {
				return nil, err
			}
			if pull.Head.SHA != event.Check.HeadSHA {
				return nil, nil
			}
			failures, err := c.newFailures(ctx, pull)
			if err != nil {
				return nil, err
			}
			if len(failures) == 0 {
				zerolog.Ctx(ctx).Info().Int("number", number).Msg("nothing started: no check of another App fails here alone")
				return nil, nil
			}
			return &wakeUp{"ci-" + event.Check.HeadSHA, opener.Sender, pullSubject(pull, event.Check.HeadSHA), failures}, nil
		}))
	}
	return errors.Join(errs...)
}

// ciResult is a check run or a commit status that has finished.
type ciResult struct {
	// app is zero for a commit status. Each workflow of Actions may have a job of the same name.
	app    int64
	name   string
	failed bool
	// A woken role is told its title and its summary, which is Markdown.
	title, summary string
}

// isNew reports whether a failure on the head cannot be put down to the first of the base's commits
// that has a result of its name. Where the name has several results, the failures are counted.
func (r ciResult) isNew(onHead []ciResult, onBase [][]ciResult) bool {
	failedHere, _ := r.tally(onHead)
	for _, results := range onBase {
		if failed, passed := r.tally(results); failed+passed > 0 {
			return passed > 0 && failedHere > failed
		}
	}
	return true
}

// tally counts the results that have the same App and name as r.
func (r ciResult) tally(results []ciResult) (failed, passed int) {
	for _, other := range results {
		switch {
		case other.app != r.app || other.name != r.name:
		case other.failed:
			failed++
		default:
			passed++
		}
	}
	return failed, passed
}

func (c ciWatcher) newFailures(ctx context.Context, pull github.Pull) ([]record.Feedback, error) {
	// A separate token, since asking for a permission that the installation lacks would slow every job.
	statuses := c.repo.Sibling(c.repo.Name, tokens.Permissions{tokens.Statuses: tokens.Read})
	defer statuses.Close(ctx)
	onHead, err := c.ciResults(ctx, statuses, pull.Head.SHA)
	if err != nil {
		return nil, err
	}
	onHead = slices.DeleteFunc(onHead, func(r ciResult) bool { return !r.failed })
	if len(onHead) == 0 {
		return nil, nil
	}
	base, err := c.repo.Branches().Get(ctx, pull.Base.Branch)
	if err != nil {
		return nil, err
	}
	// The base's head comes first. Where CI has not finished there, the base commit that the pull request last saw is used.
	var onBase [][]ciResult
	for _, commit := range slices.Compact([]string{cmp.Or(base.Head, pull.Base.SHA), pull.Base.SHA}) {
		results, err := c.ciResults(ctx, statuses, commit)
		if err != nil {
			return nil, err
		}
		onBase = append(onBase, results)
	}
	var failures []record.Feedback
	for _, result := range onHead {
		if result.isNew(onHead, onBase) {
			failures = append(failures, record.Feedback{
				About: "a check that fails on this pull request and not on its base", Author: "ci", Title: result.title, Text: result.summary,
			})
		}
	}
	return failures, nil
}

// ciResults returns what others' CI has said of a commit. Statuses are left out if they may not be read.
func (c ciWatcher) ciResults(ctx context.Context, statuses *github.Repo, commit string) ([]ciResult, error) {
	runs, err := c.repo.Checks().Foreign(ctx, commit)
	if err != nil {
		return nil, err
	}
	var results []ciResult
	for _, run := range runs {
		if run.Conclusion != "" {
			results = append(results, ciResult{
				app: run.AppID, name: run.Name, failed: run.Failed(),
				title: fmt.Sprintf("%s (check run %d): %s", run.Name, run.ID, run.Title), summary: run.Summary,
			})
		}
	}
	for status, err := range statuses.Checks().Statuses(ctx, commit) {
		if github.Permanent(err) {
			break
		}
		if err != nil {
			return nil, fmt.Errorf("list the statuses of %s: %w", commit, err)
		}
		if state := status.State; state != "pending" {
			results = append(results, ciResult{
				name: status.Context, failed: state != "success",
				title: fmt.Sprintf("%s (commit status): %s", status.Context, status.Description), summary: status.URL,
			})
		}
	}
	return results, nil
}

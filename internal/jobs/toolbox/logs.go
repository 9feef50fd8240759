package toolbox

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/paddock-app/paddock/internal/github"
	"github.com/paddock-app/paddock/internal/text/prompt"
)

const (
	// logRoom is the most bytes of log in one answer, and maxJobs the most jobs that share it.
	logRoom = 30 << 10
	maxJobs = 3
)

// logNoise is the time that starts each line of a job's log, and the codes that colour it.
var logNoise = regexp.MustCompile(`(?m)^\x{FEFF}?\d{4}-\d\d-\d\dT[\d:.]+Z ?|\x1b\[[\d;?]*[A-Za-z]|\r`)

// JobLog is the tool ci_logs.
func (t viewTools) JobLog(ctx context.Context, number int, job int64, lines int) (string, error) {
	jobs := []github.CheckRun{{ID: job}}
	switch known, err := t.jobs(ctx, number); {
	case job != 0:
		if !slices.ContainsFunc(known, func(check github.CheckRun) bool { return check.ID == job }) {
			t.Taint.Set(ctx) // It may have run anybody's code.
		}
	case err != nil:
		return t.answer("", err)
	default:
		jobs = slices.DeleteFunc(known, func(check github.CheckRun) bool { return !check.Failed() })
	}
	if len(jobs) == 0 {
		return t.answer("No GitHub Actions job has failed on the pull request's head.", nil)
	}
	shown := min(len(jobs), maxJobs)
	var logs []prompt.Entry
	for _, job := range jobs[:shown] {
		log, err := t.Repo.Actions().JobLog(ctx, job.ID, 4*logRoom)
		if err != nil {
			return t.answer("", err)
		}
		logs = append(logs, prompt.Entry{
			Part: strings.TrimSpace(fmt.Sprintf("end of the log of job %d %s", job.ID, job.Name)),
			Text: lastLines(t.clean(logNoise.ReplaceAllString(string(log), "")), lines, logRoom/shown),
		})
	}
	text, _ := prompt.Quote(logs, 2*logRoom)
	if len(jobs) > shown {
		text += fmt.Sprintf("Other jobs that failed: %d. The checks in pr_view have their ids.\n", len(jobs)-shown)
	}
	return t.answer(text, nil)
}

// jobs returns the GitHub Actions jobs on a pull request's head.
func (t viewTools) jobs(ctx context.Context, number int) ([]github.CheckRun, error) {
	pull, err := t.pull(ctx, number)
	if err != nil {
		return nil, err
	}
	if _, err := t.pullViewer(ctx, pull); err != nil {
		return nil, err
	}
	var jobs []github.CheckRun
	for check, err := range t.Repo.Checks().All(ctx, pull.Head.SHA) {
		if err != nil {
			return nil, err
		}
		if check.ActionsJob {
			jobs = append(jobs, check)
		}
	}
	return jobs, nil
}

// lastLines returns the end of text, with at most so many lines and bytes.
func lastLines(text string, lines, size int) string {
	text = strings.TrimRight(text, "\n")
	all := strings.Split(strings.ToValidUTF8(text[max(0, len(text)-size):], ""), "\n")
	return strings.Join(all[max(0, len(all)-lines):], "\n")
}

package live

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/paddock-app/paddock/internal/git/workspace"
	"github.com/paddock-app/paddock/internal/github"
)

const (
	// notes is the file that the run's first commit adds.
	notes = "one\ntwo\nthree\n"
	// maxOutputBytes is the most that Paddock puts in a check run's summary, or in its text.
	maxOutputBytes = 65535
)

func notesPath(t *trial) string { return t.name + "/notes.txt" }

// tryPullRequest assumes that a pull request can be opened right after its branch was pushed.
func tryPullRequest(ctx context.Context, t *trial) error {
	base, err := t.git.FetchBranch(ctx, t.repo.Remote(), t.repo.DefaultBranch)
	if errors.Is(err, workspace.ErrNoSuchRef) {
		return errors.New("the repository has no commits; add a README")
	} else if err != nil {
		return err
	}
	rules, err := t.repo.Rulesets().Rules(ctx, t.name)
	if err != nil {
		return err
	}
	files := []workspace.File{{Path: notesPath(t), Mode: "100644", Content: []byte(notes)}, {Path: t.name + "/doomed.txt", Mode: "100644", Content: []byte("soon gone\n")}}
	head, err := commitLocally(ctx, t, base, files)
	if err == nil && slices.ContainsFunc(rules, func(r github.Rule) bool { return r.Type == "required_signatures" }) {
		var signed github.Commit
		signed, err = commitOnGitHub(ctx, t, base, files)
		head = signed.SHA
	}
	if err != nil {
		return err
	}
	t.awaitTurn(ctx)
	t.made.pushSent = true
	if err := t.git.Push(ctx, t.repo.Remote(), head, t.name); err != nil {
		return fmt.Errorf("push a new branch: %w", err)
	}
	t.made.head = head
	t.lastWrite = time.Now() // This one write follows at once, as the service's does.
	pull, err := t.repo.Pulls().Create(ctx, t.name, t.repo.DefaultBranch, title, remark)
	if err != nil {
		return err
	}
	t.made.pull = pull.Number
	t.log.holds("pull request", "it was open %s after its branch was pushed", time.Since(t.lastWrite).Round(time.Millisecond))
	return nil
}

func checkDraft(t *trial) github.CheckDraft {
	return github.CheckDraft{
		Name: t.name, Commit: t.made.head, ExternalID: t.name, Status: "completed", Conclusion: "neutral", Title: title, Summary: remark,
	}
}

// tryCheckRun assumes that a check run takes a button, then no buttons and the largest output, and is found by its external id.
func tryCheckRun(ctx context.Context, t *trial) error {
	if t.made.head == "" {
		return errSkipped
	}
	running, complete := checkDraft(t), checkDraft(t)
	running.Status, running.Conclusion = "in_progress", ""
	running.Buttons = []github.Button{{Label: "Nothing", Description: "This button does nothing", Identifier: "trial"}}
	t.awaitTurn(ctx)
	created, err := t.repo.Checks().Create(ctx, running)
	if err != nil {
		return err
	}
	t.made.runningCheck = created.ID
	complete.Summary = strings.Repeat("é", maxOutputBytes/2) + "."
	complete.Text = complete.Summary
	t.awaitTurn(ctx)
	if err := t.repo.Checks().Update(ctx, created.ID, complete); err != nil {
		return err
	}
	t.made.runningCheck = 0
	delay, err := t.await(ctx, func() (bool, error) {
		for run, err := range t.repo.Checks().Own(ctx, t.made.head, t.name) {
			if err != nil || run.ExternalID == t.name && run.Status == complete.Status && run.Summary == complete.Summary {
				return err == nil, err
			}
		}
		return false, nil
	})
	if errors.Is(err, errLate) {
		return fmt.Errorf("the check run is not listed as it was written %s", after(delay))
	} else if err != nil {
		return err
	}
	t.log.holds("check run", "it took a button, then none and %d bytes, and was listed whole %s", maxOutputBytes, after(delay))
	return nil
}

// tryReviews assumes that a remark must lie in a hunk, and that the App cannot approve its own pull request.
func tryReviews(ctx context.Context, t *trial) error {
	if t.made.pull == 0 {
		return errSkipped
	}
	review := func(event string, first, last int) error {
		t.awaitTurn(ctx)
		_, err := t.repo.Reviews().Create(ctx, t.made.pull, github.ReviewDraft{
			Commit: t.made.head, Event: event, Body: remark,
			Comments: []github.DraftComment{{Path: notesPath(t), Side: "RIGHT", First: first, Last: last, Body: "A remark."}},
		})
		return err
	}
	if err := review("COMMENT", 1, 2); err != nil {
		return fmt.Errorf("a remark inside a hunk: %w", err)
	}
	outside := review("COMMENT", 50, 50)
	if github.Status(outside) != http.StatusUnprocessableEntity {
		return unexpected(t, "a remark outside the diff", outside)
	}
	own := review("APPROVE", 1, 2)
	if github.Status(own) != http.StatusUnprocessableEntity {
		return unexpected(t, "approving its own pull request", own)
	}
	t.log.holds("reviews", "a remark inside a hunk is taken; one outside gets %q; its own approval gets %q", t.log.quote(outside), t.log.quote(own))
	return nil
}

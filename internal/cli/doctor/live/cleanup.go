package live

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/paddock-app/paddock/internal/git/workspace"
)

const cleanUpTime = 2 * time.Minute

// cleanUp removes what the steps made, even if ctx has ended, and revokes the run's token.
func cleanUp(ctx context.Context, t *trial) {
	ctx, stop := context.WithTimeout(context.WithoutCancel(ctx), cleanUpTime)
	defer stop()
	defer t.repo.Close(ctx)
	clean := true
	for _, chore := range []struct {
		what   string
		needed bool
		do     func(context.Context, *trial) error
	}{
		{"complete the check run", t.made.runningCheck != 0, completeCheck},
		{"close the pull requests from", t.made.pushSent, closePulls},
		{"delete the branch", t.made.pushSent, deleteBranch},
		{"close the issue with the label", t.made.issueSent, closeIssue},
		{"delete the label", t.made.issueSent, deleteLabel},
	} {
		if !chore.needed {
			continue
		}
		if err := chore.do(ctx, t); err != nil {
			clean = false
			t.log.broken("clean-up", "%s %s yourself: %s", chore.what, t.name, t.log.quote(err))
		}
	}
	if clean {
		t.log.holds("clean-up", "what was made has been closed or deleted")
	}
}

func completeCheck(ctx context.Context, t *trial) error {
	t.awaitTurn(ctx)
	return t.repo.Checks().Update(ctx, t.made.runningCheck, checkDraft(t))
}

func closePulls(ctx context.Context, t *trial) error {
	pulls, err := t.repo.Pulls().From(ctx, t.name)
	for _, pull := range pulls {
		// GitHub ignores a filter that it does not understand.
		if pull.Open() && pull.Head.Branch == t.name {
			t.awaitTurn(ctx)
			err = errors.Join(err, t.repo.Trial().ClosePull(ctx, pull.Number))
		}
	}
	return err
}

func deleteBranch(ctx context.Context, t *trial) error {
	if _, err := t.git.FetchBranch(ctx, t.repo.Remote(), t.name); errors.Is(err, workspace.ErrNoSuchRef) {
		return nil
	}
	t.awaitTurn(ctx)
	return t.git.Push(ctx, t.repo.Remote(), "", t.name)
}

func closeIssue(ctx context.Context, t *trial) error {
	number := t.made.issue
	if number == 0 { // The answer may have been lost.
		issue, found, err := t.repo.Issues().Own(ctx, t.made.opened, marker(t))
		if err != nil {
			return fmt.Errorf("look for it: %w", err)
		}
		if !found {
			return nil
		}
		number = issue.Number
	}
	t.awaitTurn(ctx)
	return t.repo.Issues().SetOpen(ctx, number, false)
}

func deleteLabel(ctx context.Context, t *trial) error {
	t.awaitTurn(ctx)
	return t.repo.Trial().DeleteLabel(ctx, t.name)
}

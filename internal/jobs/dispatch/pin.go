package dispatch

import (
	"cmp"
	"context"
	"fmt"

	"github.com/paddock-app/paddock/webhook"
)

// pin fills in the head of the pull request that a comment is on. A session on a fork's code runs
// that commit and no later one, so it must be the commit that was there when the comment was written.
// If that is in doubt, pin returns why nothing may start.
func pin(ctx context.Context, j *job, event *webhook.Event, delivery string) (refusal string, err error) {
	subject := &event.Subject
	if !subject.Pull {
		return "", nil
	}
	waiting, err := j.store.Triggers.Waiting(ctx, event.Repo.ID, subject.Number)
	if err != nil {
		return "", err
	}
	for _, trigger := range waiting {
		if trigger.Delivery == delivery { // an earlier try has pinned it
			subject.HeadSHA = trigger.Subject.HeadSHA
			return "", nil
		}
	}
	pull, err := j.repo.Pulls().Get(ctx, subject.Number)
	if err != nil {
		return "", fmt.Errorf("look up #%d: %w", subject.Number, err)
	}
	// GitHub sets the time of a push, whereas a commit's dates are its author's to choose. Both times are in
	// whole seconds, so equal ones do not say which came first.
	written := cmp.Or(event.Comment.Created, subject.AsOf)
	switch pushed := pull.Head.PushedAt; {
	case pull.Head.RepoID == event.Repo.ID:
	case pushed.IsZero():
		return "the pull request's fork is gone, so a comment cannot say which commit it means; start the role with a label", nil
	case !pushed.Before(written):
		return "the pull request's fork has been pushed to since that comment; read its latest commit, and comment again", nil
	}
	subject.HeadSHA = pull.Head.SHA
	return "", nil
}

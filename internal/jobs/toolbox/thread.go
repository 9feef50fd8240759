package toolbox

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/paddock-app/paddock/internal/github"
	"github.com/paddock-app/paddock/internal/record"
)

const replyTool = "thread_reply"

// ReplyInThread is the tool thread_reply. The reply is only kept, since what it says of the work is not
// true until that is published.
func (t *reviewTools) ReplyInThread(ctx context.Context, thread int64, body string, resolve bool) (string, error) {
	return t.change(replyTool, func() (string, error) {
		if err := required("body", body, maxRemark); err != nil {
			return "", err
		}
		number := t.Session.OwnPull()
		if number == 0 {
			return "", fmt.Errorf("#%d is an issue that has no pull request yet, and so no threads", t.Session.Subject.Number)
		}
		if resolve && !t.Session.MayPush() {
			return "", errors.New("only a role that pushes a change can resolve a thread; reply without resolve")
		}
		thread, err := t.findThread(ctx, number, thread)
		if err != nil {
			return "", err
		}
		reply := record.Reply{Thread: thread, Body: t.clean(body), Resolve: resolve}
		if i := slices.IndexFunc(t.replies, func(r record.Reply) bool { return r.Thread == thread }); i >= 0 {
			t.replies[i] = reply
		} else if err := t.guard.SpendWrite(replyTool); err != nil {
			return "", err
		} else {
			t.replies = append(t.replies, reply)
		}
		if resolve {
			return "Noted. It is posted once your work is published, and the thread is resolved if that includes a change.", nil
		}
		return "Noted. It is posted once your work is published.", nil
	})
}

// findThread returns the thread that has the comment with an id. If GitHub cannot say for now, the id is trusted:
// a reply can only go to the session's own pull request.
func (t *reviewTools) findThread(ctx context.Context, number int, id int64) (int64, error) {
	for c, err := range t.Repo.Threads().Comments(ctx, number) {
		switch {
		case github.Permanent(err):
			return 0, err
		case err != nil:
			return id, nil // The reply is checked when it is sent.
		case c.ID == id || c.Thread == id:
			return c.Thread, nil
		}
	}
	return 0, t.refuse(replyTool, ruleSubject, "#%d has no review thread %d; the prompt and the reviews in pr_view have their ids", number, id)
}

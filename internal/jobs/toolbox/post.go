package toolbox

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/paddock-app/paddock/internal/record"
)

// outbox sends a session's posts in the order of the calls. One that GitHub cannot take for now is kept,
// for the next call or for the publisher.
type outbox struct {
	send  func(context.Context, record.Post) (record.Write, error)
	posts []record.Post
}

func (o *outbox) find(key string) int {
	return slices.IndexFunc(o.posts, func(p record.Post) bool { return p.Key == key })
}

// flush sends the posts that are pending, up to the first that has to wait, whose error it returns.
func (o *outbox) flush(ctx context.Context) error {
	for i := range o.posts {
		p := &o.posts[i]
		if !p.Write.Pending() {
			continue
		}
		write, err := o.send(ctx, *p)
		switch {
		case err == nil:
			p.Write = write
		case record.Classify(err) == record.Permanent:
			p.Write.Abandoned = record.Explain(err)
		default:
			p.Write.Intended = true
			return err
		}
	}
	return nil
}

// unmade returns the posts that the agent was told would be sent, and that have not been.
func (o *outbox) unmade() []record.Post {
	return slices.DeleteFunc(slices.Clone(o.posts), func(p record.Post) bool { return p.Write.Made() })
}

// key names a post by its session and its content, so that repeating a call repeats nothing on GitHub.
// Posts with the same content are told apart by their sequence, if they have one.
func (t *scope) key(p record.Post, sequence int) string {
	content, _ := json.Marshal(p) // It has only strings and numbers.
	return fmt.Sprintf("tool-%s-%.8x", t.Session.ID, sha256.Sum256(fmt.Append(content, sequence)))
}

// post sends p, which takes some of the session's writes, and returns what to tell the agent. A nil error
// says that it has been sent or will be.
func (t *scope) post(ctx context.Context, p record.Post, writes int, sent func(record.Write) string) (string, error) {
	i := t.outbox.find(p.Key)
	if i < 0 {
		if t.RequireHeard != nil {
			if err := t.RequireHeard(); err != nil {
				return "", err
			}
		}
		for range writes {
			if err := t.guard.SpendWrite(string(p.Kind)); err != nil {
				return "", err
			}
		}
		p.Write.Intended = t.Session.Run.Turns > 1 // An earlier turn may have made the same call.
		i, t.outbox.posts = len(t.outbox.posts), append(t.outbox.posts, p)
	}
	delay := t.outbox.flush(ctx)
	switch write := t.outbox.posts[i].Write; {
	case write.Made():
		return sent(write), nil
	case write.Abandoned != "":
		t.outbox.posts = slices.Delete(t.outbox.posts, i, i+1)
		return "", errors.New(write.Abandoned)
	default:
		return "Stored. It cannot be sent now (" + record.Explain(delay) + "), and Paddock will send it when it can. Go on as if it had been.", nil
	}
}

// opened returns the issues that the session has opened.
func (t *scope) opened() []int {
	numbers := slices.Clone(t.Session.Run.Tools.Opened)
	for _, p := range t.outbox.posts {
		if number := int(p.Write.ID); p.Kind == record.IssuePost && number != 0 && !slices.Contains(numbers, number) {
			numbers = append(numbers, number)
		}
	}
	return numbers
}

// target returns the issue or pull request that a write is for, if that is one of the session's own.
func (t *scope) target(tool record.PostKind, number int) (int, error) {
	subject := t.Session.Subject.Number
	switch {
	case number == 0:
		return subject, nil
	case number == subject, number == t.Session.Run.Checkout.Pull, slices.Contains(t.opened(), number):
		return number, nil
	default:
		return 0, t.refuse(string(tool), ruleSubject, "this session writes only to #%d, to its own pull request and to issues that it created", subject)
	}
}

// Comment is the tool comment.
func (t *Toolbox) Comment(ctx context.Context, number int, body string) (string, error) {
	return t.change(string(record.CommentPost), func() (string, error) {
		number, err := t.target(record.CommentPost, number)
		if err = errors.Join(err, required("body", body, maxText)); err != nil {
			return "", err
		}
		p := record.Post{Kind: record.CommentPost, Number: number, Body: t.clean(body)}
		p.Key = t.key(p, 0)
		return t.post(ctx, p, 1, func(made record.Write) string { return "Commented: " + made.URL })
	})
}

// CreateIssue is the tool issue_create.
func (t *Toolbox) CreateIssue(ctx context.Context, title, body string) (string, error) {
	return t.change(string(record.IssuePost), func() (string, error) {
		if err := errors.Join(required("title", title, maxTitle), within("body", body, maxText)); err != nil {
			return "", err
		}
		p := record.Post{Kind: record.IssuePost, Title: t.clean(title), Body: t.clean(body)}
		p.Key = t.key(p, 0)
		return t.post(ctx, p, 1, func(made record.Write) string { return fmt.Sprintf("Opened #%d: %s", made.ID, made.URL) })
	})
}

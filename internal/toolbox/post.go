package toolbox

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/google/go-github/v66/github"

	"github.com/paddock-app/paddock/internal/markdown"
	"github.com/paddock-app/paddock/internal/report"
)

// post is something that a tool created on GitHub. Its zero value is an attempt whose fate is unknown.
type post struct {
	url    string
	number int // of a new issue
}

// posted is a comment, an issue or a review, as GitHub returns it.
type posted interface {
	GetUser() *github.User
	GetBody() string
	GetHTMLURL() string
}

func postOf(p posted) post {
	made := post{url: p.GetHTMLURL()}
	if issue, ok := p.(*github.Issue); ok {
		made.number = issue.GetNumber()
	}
	return made
}

// key names a write by its session and its content, so that repeating a call repeats nothing on GitHub.
func (t *Toolbox) key(content ...any) string {
	return fmt.Sprintf("tool-%s-%.8x", t.Hold.ID, sha256.Sum256(fmt.Appendf(nil, "%#v", content)))
}

// once creates what key names, unless an earlier call or an earlier launch of the agent has.
func once[T posted](ctx context.Context, t *Toolbox, key string, existing iter.Seq2[T, error], create func() (T, error)) (post, error) {
	made, tried := t.posts[key]
	if made.url != "" {
		return made, nil
	}
	if tried || t.Hold.Run.Launches > 1 {
		bot, err := t.Repo.Login(ctx)
		if err != nil {
			return post{}, err
		}
		for candidate, err := range existing {
			if err != nil {
				return post{}, err
			}
			if candidate.GetUser().GetLogin() == bot && strings.HasPrefix(candidate.GetBody(), report.Marker(key)) {
				t.posts[key] = postOf(candidate)
				return t.posts[key], nil
			}
		}
	}
	t.posts[key] = post{}
	created, err := create()
	if err != nil {
		return post{}, err
	}
	t.posts[key] = postOf(created)
	return t.posts[key], nil
}

func (t *Toolbox) words(text string) report.Words {
	return report.Words{Role: t.Hold.Role.Name, Number: t.Hold.Subject.Number, Text: t.clean(text)}
}

// target returns the issue or pull request that a write is for, if that is one of the session's own.
func (t *Toolbox) target(tool string, number int) (int, error) {
	subject := t.Hold.Subject.Number
	switch {
	case number == 0:
		return subject, nil
	case number == subject, number == t.Hold.Run.Place.Pull, slices.Contains(t.issues, number):
		return number, nil
	default:
		return 0, t.refuse(tool, ruleSubject, "this session writes only to #%d, to its own pull request and to issues that it created", subject)
	}
}

// Comment is the tool comment.
func (t *Toolbox) Comment(ctx context.Context, number int, body string) (string, error) {
	const tool = "comment"
	return t.change(tool, func() (string, error) {
		number, err := t.target(tool, number)
		if err = errors.Join(err, required("body", body, maxText)); err != nil {
			return "", err
		}
		key := t.key(tool, number, body)
		made, err := once(ctx, t, key, t.Repo.Comments(ctx, number), func() (*github.IssueComment, error) {
			if err := t.ledger.SpendWrite(tool); err != nil {
				return nil, err
			}
			comment, _, err := t.Repo.API.Issues.CreateComment(ctx, t.Repo.Owner, t.Repo.Name, number,
				&github.IssueComment{Body: new(report.AgentComment(key, t.words(body)))})
			return comment, err
		})
		return "Commented: " + made.url, err
	})
}

// CreateIssue is the tool issue_create.
func (t *Toolbox) CreateIssue(ctx context.Context, title, body string) (string, error) {
	const tool = "issue_create"
	return t.change(tool, func() (string, error) {
		if err := errors.Join(required("title", title, maxTitle), within("body", body, maxText)); err != nil {
			return "", err
		}
		key := t.key(tool, title, body)
		made, err := once(ctx, t, key, t.Repo.OwnIssues(ctx, t.Hold.Created), func() (*github.Issue, error) {
			if err := t.ledger.SpendWrite(tool); err != nil {
				return nil, err
			}
			issue, _, err := t.Repo.API.Issues.Create(ctx, t.Repo.Owner, t.Repo.Name, &github.IssueRequest{
				Title: new(markdown.Title(t.clean(title))), Body: new(report.AgentComment(key, t.words(body))),
			})
			return issue, err
		})
		if err != nil {
			return "", err
		}
		t.issues = append(t.issues, made.number)
		return fmt.Sprintf("Opened #%d: %s", made.number, made.url), nil
	})
}

// Package post sends to GitHub the writes that an agent asks for through its tools: while the agent
// runs or, if GitHub could not take one then, when its session is published.
package post

import (
	"context"
	"fmt"
	"iter"
	"net/url"
	"strings"

	gogithub "github.com/google/go-github/v66/github"

	"github.com/paddock-app/paddock/internal/github"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/text/markdown"
	"github.com/paddock-app/paddock/internal/text/report"
)

// Sender sends one session's posts.
type Sender struct {
	Repo    *github.Repo
	Session *record.Session
}

// Send makes the write and returns its progress. If the post was intended before, Send first looks for
// what that try may have made.
func (s Sender) Send(ctx context.Context, p record.Post) (record.Write, error) {
	switch p.Kind {
	case record.CommentPost:
		return once(ctx, s.Repo, p, s.Repo.Comments(ctx, p.Number), func() (*gogithub.IssueComment, error) {
			body := report.AgentComment(p.Key, s.words(p))
			comment, _, err := s.Repo.API.Issues.CreateComment(ctx, s.Repo.Owner, s.Repo.Name, p.Number, &gogithub.IssueComment{Body: &body})
			return comment, err
		})
	case record.IssuePost:
		return once(ctx, s.Repo, p, s.Repo.OwnIssues(ctx, s.Session.Created), func() (*gogithub.Issue, error) {
			issue, _, err := s.Repo.API.Issues.Create(ctx, s.Repo.Owner, s.Repo.Name, &gogithub.IssueRequest{
				Title: new(markdown.Title(p.Title)), Body: new(report.AgentComment(p.Key, s.words(p))),
			})
			return issue, err
		})
	case record.ReviewPost:
		return once(ctx, s.Repo, p, s.Repo.Reviews(ctx, p.Number), func() (*gogithub.PullRequestReview, error) { return s.review(ctx, p) })
	case record.LabelPost:
		return record.Write{Digest: p.Key}, s.relabel(ctx, p)
	default:
		return record.Write{}, record.Errorf(record.Permanent, "no tool makes a post of the kind %q", p.Kind)
	}
}

func (s Sender) words(p record.Post) report.Words {
	return report.Words{Role: s.Session.Role.Name, Number: s.Session.Subject.Number, Text: p.Body}
}

// posted is a comment, an issue or a review, as GitHub returns it.
type posted interface {
	GetUser() *gogithub.User
	GetBody() string
	GetHTMLURL() string
}

func once[T posted](ctx context.Context, repo *github.Repo, p record.Post, existing iter.Seq2[T, error], create func() (T, error)) (record.Write, error) {
	if p.Write.Intended {
		bot, err := repo.Login(ctx)
		if err != nil {
			return record.Write{}, err
		}
		for candidate, err := range existing {
			if err != nil {
				return record.Write{}, fmt.Errorf("look for an earlier try: %w", err)
			}
			if candidate.GetUser().GetLogin() == bot && strings.HasPrefix(candidate.GetBody(), report.Marker(p.Key)) {
				return written(p, candidate), nil
			}
		}
	}
	created, err := create()
	return written(p, created), err
}

func written(p record.Post, made posted) record.Write {
	write := record.Write{URL: made.GetHTMLURL(), Digest: p.Key}
	if issue, ok := made.(*gogithub.Issue); ok {
		write.ID = int64(issue.GetNumber())
	}
	return write
}

func (s Sender) relabel(ctx context.Context, p record.Post) error {
	if len(p.Add) > 0 {
		if err := s.Repo.AddLabels(ctx, p.Number, p.Add); err != nil {
			return err
		}
	}
	for _, name := range p.Remove {
		// The client puts the name into the path as it is.
		_, err := s.Repo.API.Issues.RemoveLabelForIssue(ctx, s.Repo.Owner, s.Repo.Name, p.Number, url.PathEscape(name))
		if err != nil && !github.Gone(err) {
			return err
		}
	}
	return nil
}

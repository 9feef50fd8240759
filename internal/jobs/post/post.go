// Package post sends to GitHub the writes that an agent asks for through its tools: while the agent
// runs or, if GitHub could not take one then, when its session is published.
package post

import (
	"context"
	"fmt"

	"github.com/paddock-app/paddock/internal/github"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/text/markdown"
	"github.com/paddock-app/paddock/internal/text/report"
)

// Sender sends one session's posts.
type Sender struct {
	Repo    *github.Repo
	Session *record.Session
	// LinkHosts are those to which the agent's words may link.
	LinkHosts []string
}

// Send makes the write and returns its progress. If the post was intended before, Send first looks for
// what that try may have made.
func (s Sender) Send(ctx context.Context, p record.Post) (record.Write, error) {
	if p.Write.Intended {
		switch earlier, found, err := s.find(ctx, p); {
		case err != nil:
			return record.Write{}, fmt.Errorf("look for an earlier try: %w", err)
		case found:
			return earlier, nil
		}
	}
	switch p.Kind {
	case record.CommentPost:
		comment, err := s.Repo.Comments().Create(ctx, p.Number, report.AgentComment(p.Key, s.words(p)))
		return record.Write{URL: comment.URL, Digest: p.Key}, err
	case record.QuestionPost:
		comment, err := s.Repo.Comments().Create(ctx, p.Number, report.Question(p.Key, s.Session.Requester(), s.words(p)))
		return record.Write{URL: comment.URL, Digest: p.Key}, err
	case record.IssuePost:
		issue, err := s.Repo.Issues().Create(ctx, markdown.Title(p.Title), report.AgentComment(p.Key, s.words(p)))
		return record.Write{ID: int64(issue.Number), URL: issue.URL, Digest: p.Key}, err
	case record.ReviewPost:
		review, err := s.review(ctx, p)
		return record.Write{URL: review.URL, Digest: p.Key}, err
	case record.LabelPost:
		return record.Write{Digest: p.Key}, s.relabel(ctx, p)
	default:
		return record.Write{}, record.Errorf(record.Permanent, "no tool makes a post of the kind %q", p.Kind)
	}
}

func (s Sender) words(p record.Post) report.Words {
	return report.Words{Role: s.Session.Role.Name, Number: s.Session.Subject.Number, Text: p.Body, LinkHosts: s.LinkHosts}
}

// find returns what an earlier try of the post created. A change of labels is safe to repeat, and is never found.
func (s Sender) find(ctx context.Context, p record.Post) (_ record.Write, found bool, _ error) {
	switch marker := report.Marker(p.Key); p.Kind {
	case record.CommentPost, record.QuestionPost:
		comment, found, err := s.Repo.Comments().Own(ctx, p.Number, marker)
		return record.Write{URL: comment.URL, Digest: p.Key}, found, err
	case record.IssuePost:
		issue, found, err := s.Repo.Issues().Own(ctx, s.Session.Created, marker)
		return record.Write{ID: int64(issue.Number), URL: issue.URL, Digest: p.Key}, found, err
	case record.ReviewPost:
		review, found, err := s.Repo.Reviews().Own(ctx, p.Number, marker)
		if err == nil && !found { // It may have been made as a comment.
			p.Kind = record.CommentPost
			return s.find(ctx, p)
		}
		return record.Write{URL: review.URL, Digest: p.Key}, found, err
	default:
		return record.Write{}, false, nil
	}
}

func (s Sender) relabel(ctx context.Context, p record.Post) error {
	if len(p.Add) > 0 {
		if err := s.Repo.Labels().Add(ctx, p.Number, p.Add); err != nil {
			return err
		}
	}
	for _, name := range p.Remove {
		if err := s.Repo.Labels().Remove(ctx, p.Number, name); err != nil {
			return err
		}
	}
	return nil
}

package record

import (
	"fmt"

	"github.com/paddock-app/paddock/roles"
)

// PostKind names the tool that asked for a [Post].
type PostKind string

// The kinds of post.
const (
	CommentPost  PostKind = "comment"
	IssuePost    PostKind = "issue_create"
	LabelPost    PostKind = "label"
	ReviewPost   PostKind = "submit_review"
	QuestionPost PostKind = "ask"
)

// Post is a write to GitHub that an agent asked for through a tool. Its text holds no secret.
type Post struct {
	Kind PostKind `json:"kind"`
	// Key is the same for the same call of the same session, and marks what the post creates.
	Key string `json:"key"`
	// Number is the issue or pull request. A new issue has none.
	Number int    `json:"number,omitempty"`
	Title  string `json:"title,omitempty"`
	Body   string `json:"body,omitempty"`
	// Add and Remove are labels.
	Add    []string `json:"add,omitempty"`
	Remove []string `json:"remove,omitempty"`
	// Verdict and Remarks are a review's.
	Verdict Verdict  `json:"verdict,omitempty"`
	Remarks []Remark `json:"remarks,omitempty"`
	// Write's ID is the number of a new issue.
	Write Write `json:"write,omitzero"`
}

// Verdict is what a review says, in the words of the tool.
type Verdict string

// The verdicts.
const (
	VerdictApprove        Verdict = "approve"
	VerdictRequestChanges Verdict = "request_changes"
	VerdictComment        Verdict = "comment"
)

// Outcome returns the outcome that a verdict stands for. A comment stands for none.
func (v Verdict) Outcome() roles.Outcome {
	switch v {
	case VerdictApprove:
		return roles.Approved
	case VerdictRequestChanges:
		return roles.ChangesRequested
	default:
		return ""
	}
}

// Remark is a review's comment on the lines from First to Last.
type Remark struct {
	Path  string `json:"path"`
	Side  string `json:"side"`
	First int    `json:"first"`
	Last  int    `json:"last"`
	Body  string `json:"body"`
}

// Lines returns the remark's path and lines, as "a.go:3" or "a.go:3-5".
func (r Remark) Lines() string {
	if r.First < r.Last {
		return fmt.Sprintf("%s:%d-%d", r.Path, r.First, r.Last)
	}
	return fmt.Sprintf("%s:%d", r.Path, r.Last)
}

// NextPost returns the post that the step [SendPost] is for.
func (s *Session) NextPost() Post { return *s.nextPost() }

func (s *Session) nextPost() *Post {
	for i, post := range s.Run.Tools.Posts {
		if post.Write.Pending() {
			return &s.Run.Tools.Posts[i]
		}
	}
	return nil
}

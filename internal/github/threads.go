package github

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"slices"

	"github.com/google/go-github/v66/github"
)

// Threads is access to the inline comments of a repository's pull requests.
type Threads struct{ repo *Repo }

// Threads returns that part of the repository.
func (r *Repo) Threads() Threads { return Threads{r} }

const threadsQuery = `query($owner: String!, $name: String!, $pr_number: Int!, $after: String) {
  repository(owner: $owner, name: $name) { pullRequest(number: $pr_number) { reviewThreads(first: 100, after: $after) {
    pageInfo { hasNextPage endCursor }
    nodes { id isResolved comments(first: 1) { nodes { databaseId } } }
  } } }
}`

// ErrThreadStates comes with threads of which GitHub has not said whether they are resolved.
var ErrThreadStates = errors.New("GitHub did not say which review threads are resolved")

// ReviewComment is a comment on a line of a pull request.
type ReviewComment struct {
	Content
	ID, ReviewID int64
	// Thread is the id of the first comment in its thread, which may be its own.
	Thread int64
	Path   string
	// Line is zero once the line has changed. OriginalLine is where the comment was made.
	Line, OriginalLine int
	// FirstLine begins a range, and OnBase says that the lines are the base's. Hunk is the diff up to the last of them.
	FirstLine int
	OnBase    bool
	Hunk      string
}

func reviewCommentOf(c *github.PullRequestComment) ReviewComment {
	return ReviewComment{
		Content: contentOf(c, c.GetUpdatedAt()), ID: c.GetID(), ReviewID: c.GetPullRequestReviewID(),
		Thread: cmp.Or(c.GetInReplyTo(), c.GetID()), Path: c.GetPath(), Line: c.GetLine(), OriginalLine: c.GetOriginalLine(),
		FirstLine: cmp.Or(c.GetStartLine(), c.GetOriginalStartLine()), OnBase: c.GetSide() == "LEFT", Hunk: c.GetDiffHunk(),
	}
}

// Comments yields the comments on a pull request's lines, oldest first.
func (t Threads) Comments(ctx context.Context, number int) iter.Seq2[ReviewComment, error] {
	return pages(t.comments(ctx, number))
}

// CommentHistory returns the same comments, for a reader that wants the newest.
func (t Threads) CommentHistory(ctx context.Context, number int) (History[ReviewComment], error) {
	return openHistory(t.comments(ctx, number))
}

func (t Threads) comments(ctx context.Context, number int) lister[ReviewComment] {
	return converted(reviewCommentOf, func(page github.ListOptions) ([]*github.PullRequestComment, *github.Response, error) {
		return t.repo.api.PullRequests.ListComments(ctx, t.repo.Owner, t.repo.Name, number, &github.PullRequestListCommentsOptions{ListOptions: page})
	})
}

// Thread is a conversation about some lines of a pull request.
type Thread struct {
	// ID is the same as the Thread of each of its Comments, which are oldest first. There is at least one.
	ID       int64
	Comments []ReviewComment

	nodeID string
}

// Open returns a pull request's threads that are not resolved, oldest first. With the error
// [ErrThreadStates] it also returns those that may be.
func (t Threads) Open(ctx context.Context, number int) ([]Thread, error) {
	var threads []Thread
	index := map[int64]int{} // by the id of a thread, or of any of its comments
	for c, err := range t.Comments(ctx, number) {
		if err != nil {
			return nil, fmt.Errorf("read the inline comments: %w", err)
		}
		i, begun := index[c.Thread]
		if !begun {
			i, threads = len(threads), append(threads, Thread{ID: c.Thread})
		}
		index[c.Thread], index[c.ID], threads[i].Comments = i, i, append(threads[i].Comments, c)
	}
	if len(threads) == 0 {
		return nil, nil
	}
	states, err := t.states(ctx, number)
	if err != nil {
		return threads, fmt.Errorf("%w: %w", ErrThreadStates, err)
	}
	for _, state := range states {
		for _, first := range state.Comments.Nodes {
			if i, known := index[first.DatabaseID]; known && state.IsResolved {
				threads[i].Comments = nil
			} else if known {
				threads[i].nodeID = state.ID
			}
		}
	}
	return slices.DeleteFunc(threads, func(t Thread) bool { return t.Comments == nil }), nil
}

type threadState struct {
	ID         string
	IsResolved bool
	Comments   struct{ Nodes []struct{ DatabaseID int64 } }
}

func (t Threads) states(ctx context.Context, number int) (all []threadState, _ error) {
	type answer struct {
		Repository struct {
			PullRequest *struct {
				ReviewThreads struct {
					PageInfo struct {
						HasNextPage bool
						EndCursor   string
					}
					Nodes []threadState
				}
			}
		}
	}
	variables := struct {
		Owner  string `json:"owner"`
		Name   string `json:"name"`
		Number int    `json:"pr_number"`
		After  string `json:"after,omitempty"`
	}{Owner: t.repo.Owner, Name: t.repo.Name, Number: number}
	for {
		data, err := graphQL[answer](asRead(ctx), t.repo, threadsQuery, variables)
		if err != nil {
			return nil, err
		}
		if data.Repository.PullRequest == nil {
			return nil, errors.New("its answer has no pull request")
		}
		page := data.Repository.PullRequest.ReviewThreads
		if all = append(all, page.Nodes...); !page.PageInfo.HasNextPage {
			return all, nil
		}
		variables.After = page.PageInfo.EndCursor
	}
}

// Resolve marks a thread as resolved. GitHub asks for write access to contents too.
func (t Threads) Resolve(ctx context.Context, thread Thread) error {
	_, err := graphQL[struct{}](ctx, t.repo, `mutation($thread: ID!) { resolveReviewThread(input: {threadId: $thread}) { thread { isResolved } } }`, struct {
		Thread string `json:"thread"`
	}{thread.nodeID})
	return err
}

// OwnReply returns the App's inline comment that starts with marker, if there is one.
func (t Threads) OwnReply(ctx context.Context, number int, marker string) (_ ReviewComment, found bool, _ error) {
	return findOwn(ctx, t.repo, t.comments(ctx, number), marker)
}

// Reply adds a comment to a thread.
func (t Threads) Reply(ctx context.Context, number int, thread int64, body string) error {
	return write(ctx, t.repo.api, http.MethodPost, fmt.Sprintf("repos/%s/pulls/%d/comments/%d/replies", t.repo.FullName(), number, thread), github.IssueComment{Body: &body})
}

package github

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/google/go-github/v66/github"
)

const threadsQuery = `query($owner: String!, $name: String!, $pr_number: Int!, $after: String) {
  repository(owner: $owner, name: $name) { pullRequest(number: $pr_number) { reviewThreads(first: 100, after: $after) {
    pageInfo { hasNextPage endCursor }
    nodes { id isResolved comments(first: 1) { nodes { databaseId } } }
  } } }
}`

// ErrThreadStates comes with threads of which GitHub has not said whether they are resolved.
var ErrThreadStates = errors.New("GitHub did not say which review threads are resolved")

// Thread is a conversation about some lines of a pull request.
type Thread struct {
	// ID is the same as the Thread of each of its Comments, which are oldest first. There is at least one.
	ID       int64
	Comments []ReviewComment

	nodeID string
}

// OpenThreads returns a pull request's threads that are not resolved, oldest first. With the error
// [ErrThreadStates] it also returns those that may be.
func (r *Repo) OpenThreads(ctx context.Context, number int) ([]Thread, error) {
	var threads []Thread
	index := map[int64]int{} // by the id of a thread, or of any of its comments
	for c, err := range r.ReviewComments(ctx, number) {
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
	states, err := r.threadStates(ctx, number)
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

func (r *Repo) threadStates(ctx context.Context, number int) (all []threadState, _ error) {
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
	}{Owner: r.Owner, Name: r.Name, Number: number}
	for {
		data, err := graphQL[answer](asRead(ctx), r, threadsQuery, variables)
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
func (r *Repo) Resolve(ctx context.Context, thread Thread) error {
	_, err := graphQL[struct{}](ctx, r, `mutation($thread: ID!) { resolveReviewThread(input: {threadId: $thread}) { thread { isResolved } } }`, struct {
		Thread string `json:"thread"`
	}{thread.nodeID})
	return err
}

// OwnReply returns the App's inline comment that starts with marker, if there is one.
func (r *Repo) OwnReply(ctx context.Context, number int, marker string) (_ ReviewComment, found bool, _ error) {
	return findOwn(ctx, r, r.reviewComments(ctx, number), marker)
}

// Reply adds a comment to a thread.
func (r *Repo) Reply(ctx context.Context, number int, thread int64, body string) error {
	return write(ctx, r.api, http.MethodPost, fmt.Sprintf("repos/%s/pulls/%d/comments/%d/replies", r.FullName(), number, thread), github.IssueComment{Body: &body})
}

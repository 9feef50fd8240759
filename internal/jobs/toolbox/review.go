package toolbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/text/markdown"
	"github.com/paddock-app/paddock/mcp"
	"github.com/paddock-app/paddock/roles"
)

const (
	maxRemarks = 50
	maxRemark  = 6000
	maxPath    = 1024
	// maxReviewKept bounds the text of a review in the session's record.
	maxReviewKept = 48 << 10
)

// reviewState tracks a session's reviews.
type reviewState struct {
	// content identifies the latest, and count is how many different ones there have been in a row.
	content string
	count   int
	// refusal says why the latest was not made.
	refusal string
	// verdict is the last that was given, and text is that of the last review that was made.
	verdict roles.Outcome
	text    string
}

// reviewTools submit reviews, and answer their threads.
type reviewTools struct {
	*scope
	review  reviewState
	replies []record.Reply
}

// Review is the tool submit_review. A session on a fork's code may call it too.
func (t *reviewTools) Review(ctx context.Context, review mcp.Review) (string, error) {
	return t.exclusively(func() (string, error) {
		if !t.Session.Subject.Pull {
			return "", fmt.Errorf("#%d is an issue, so there is nothing to review", t.Session.Subject.Number)
		}
		state := &t.review
		if err := checkReview(review); err != nil {
			if state.verdict == roles.Approved && record.Verdict(review.Verdict).Outcome() == roles.ChangesRequested {
				state.refusal = "the agent took back its approval in a review that could not be posted: " + err.Error()
			}
			return "", err
		}
		p := t.reviewPost(review)
		// Only the latest review can be repeated. Going back to an earlier verdict takes a new one.
		if content := t.key(p, 0); content != state.content {
			state.content, state.count = content, state.count+1
		}
		p.Key = t.key(p, state.count)
		answer, err := t.post(ctx, p, 1, func(made record.Write) string { return "Reviewed: " + made.URL })
		if err != nil {
			state.refusal = "GitHub refused the agent's review: " + err.Error()
			return "", err
		}
		state.refusal, state.verdict, state.text = "", cmp.Or(p.Verdict.Outcome(), state.verdict), markdown.Truncate(reviewText(p), maxReviewKept)
		return answer, nil
	})
}

func checkReview(review mcp.Review) error {
	if len(review.Comments) > maxRemarks {
		return fmt.Errorf("a review has at most %d comments; keep those that matter most", maxRemarks)
	}
	errs := []error{within("body", review.Body, maxText)}
	if record.Verdict(review.Verdict) != record.VerdictApprove && len(review.Comments) == 0 {
		errs[0] = required("body", review.Body, maxText)
	}
	for _, c := range review.Comments {
		errs = append(errs, required("a comment's path", c.Path, maxPath), required("a comment's body", c.Body, maxRemark))
	}
	return errors.Join(errs...)
}

func (t *reviewTools) reviewPost(review mcp.Review) record.Post {
	p := record.Post{Kind: record.ReviewPost, Number: t.Session.Subject.Number, Verdict: record.Verdict(review.Verdict), Body: t.clean(review.Body)}
	for _, c := range review.Comments {
		p.Remarks = append(p.Remarks, record.Remark{
			Path: t.clean(c.Path), Side: cmp.Or(c.Side, "RIGHT"), Body: t.clean(c.Body),
			First: min(cmp.Or(c.StartLine, c.Line), c.Line), Last: max(c.StartLine, c.Line),
		})
	}
	return p
}

func reviewText(p record.Post) string {
	parts := []string{p.Body}
	for _, remark := range p.Remarks {
		parts = append(parts, remark.Lines()+": "+remark.Body)
	}
	return strings.TrimSpace(strings.Join(parts, "\n\n"))
}

package toolbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/google/go-github/v66/github"

	"github.com/paddock-app/paddock/internal/hub"
	"github.com/paddock-app/paddock/internal/markdown"
	"github.com/paddock-app/paddock/internal/report"
	"github.com/paddock-app/paddock/mcp"
	"github.com/paddock-app/paddock/roles"
)

const (
	reviewTool = "submit_review"
	maxRemarks = 50
	maxRemark  = 6000
	maxPath    = 1024
	// maxReviewKept bounds the text of a review in the session's record.
	maxReviewKept = 48 << 10
)

// Review is the tool submit_review. A session on a fork's code may call it too.
func (t *Toolbox) Review(ctx context.Context, review mcp.Review) (string, error) {
	return t.exclusively(func() (string, error) {
		if !t.Hold.Subject.Pull {
			return "", fmt.Errorf("#%d is an issue, so there is nothing to review", t.Hold.Subject.Number)
		}
		if err := checkReview(review); err != nil {
			return "", err
		}
		// Only the latest review can be repeated. Going back to an earlier verdict takes a new one.
		if content := t.key(review); content != t.reviews.latest {
			t.reviews.latest, t.reviews.count = content, t.reviews.count+1
		}
		key := t.key(reviewTool, t.reviews.latest, t.reviews.count)
		made, err := once(ctx, t, key, t.Repo.Reviews(ctx, t.Hold.Subject.Number), func() (*github.PullRequestReview, error) {
			return t.submit(ctx, key, review)
		})
		if err != nil {
			return "", err
		}
		t.verdict, t.review = cmp.Or(verdictOf(review), t.verdict), markdown.Truncate(t.clean(reviewText(review)), maxReviewKept)
		return "Reviewed: " + made.url, nil
	})
}

func checkReview(review mcp.Review) error {
	if len(review.Comments) > maxRemarks {
		return fmt.Errorf("a review has at most %d comments; keep those that matter most", maxRemarks)
	}
	errs := []error{within("body", review.Body, maxText)}
	if verdictOf(review) != roles.Approved && len(review.Comments) == 0 {
		errs[0] = required("body", review.Body, maxText)
	}
	for _, c := range review.Comments {
		errs = append(errs, required("a comment's path", c.Path, maxPath), required("a comment's body", c.Body, maxRemark))
	}
	return errors.Join(errs...)
}

func verdictOf(review mcp.Review) roles.Outcome {
	return map[string]roles.Outcome{"approve": roles.Approved, "request_changes": roles.ChangesRequested}[review.Verdict]
}

func placeOf(c mcp.ReviewComment) string {
	if c.StartLine > 0 && c.StartLine < c.Line {
		return fmt.Sprintf("%s:%d-%d", c.Path, c.StartLine, c.Line)
	}
	return fmt.Sprintf("%s:%d", c.Path, c.Line)
}

func reviewText(review mcp.Review) string {
	parts := []string{review.Body}
	for _, c := range review.Comments {
		parts = append(parts, placeOf(c)+": "+c.Body)
	}
	return strings.TrimSpace(strings.Join(parts, "\n\n"))
}

// submit puts on their lines the remarks that GitHub will take there. One that it refuses would
// sink the whole review, so then all go in the body.
func (t *Toolbox) submit(ctx context.Context, key string, review mcp.Review) (*github.PullRequestReview, error) {
	pull, _, err := t.Repo.API.PullRequests.Get(ctx, t.Repo.Owner, t.Repo.Name, t.Hold.Subject.Number)
	if err != nil {
		return nil, err
	}
	event, err := t.reviewEvent(ctx, pull, review)
	if err != nil {
		return nil, err
	}
	// The review is of the commit that the agent was given. The diff is known only for the head.
	commit := t.Hold.Run.Place.Start
	if !t.Hold.Run.Place.OnHead {
		commit = t.Hold.Run.Place.BaseCommit
	}
	var lines diffLines
	if pull.GetHead().GetSHA() == commit && len(review.Comments) > 0 {
		if lines, err = t.diffLines(ctx, pull.GetNumber()); err != nil {
			return nil, err
		}
	}
	for {
		request := t.reviewRequest(key, review, lines)
		request.CommitID, request.Event = &commit, &event
		if err := t.ledger.SpendWrite(reviewTool); err != nil {
			return nil, err
		}
		made, _, err := t.Repo.API.PullRequests.CreateReview(ctx, t.Repo.Owner, t.Repo.Name, pull.GetNumber(), request)
		if hub.Status(err) != http.StatusUnprocessableEntity || len(request.Comments) == 0 {
			return made, err
		}
		lines = nil
	}
}

// reviewEvent makes a comment of a verdict that GitHub would refuse, on the App's own pull request, or
// that a fork's code may have dictated.
func (t *Toolbox) reviewEvent(ctx context.Context, pull *github.PullRequest, review mcp.Review) (string, error) {
	bot, err := t.Repo.Login(ctx)
	if pull.GetUser().GetLogin() == bot || t.Hold.Run.Place.Fork {
		return "COMMENT", err
	}
	return strings.ToUpper(review.Verdict), err
}

func (t *Toolbox) reviewRequest(key string, review mcp.Review, lines diffLines) *github.PullRequestReviewRequest {
	request := &github.PullRequestReviewRequest{}
	var moved []report.Remark
	for _, c := range review.Comments {
		side, text := cmp.Or(c.Side, "RIGHT"), t.clean(c.Body)
		first := min(cmp.Or(c.StartLine, c.Line), c.Line)
		if !lines.cover(fileSide{c.Path, side}, first, c.Line) {
			moved = append(moved, report.Remark{Place: t.clean(placeOf(c)), Text: text})
			continue
		}
		draft := &github.DraftReviewComment{Path: &c.Path, Line: &c.Line, Side: &side, Body: new(report.AgentRemark(text))}
		if first < c.Line {
			draft.StartLine, draft.StartSide = &first, &side
		}
		request.Comments = append(request.Comments, draft)
	}
	request.Body = new(report.AgentReview(key, t.words(review.Body), verdictOf(review), moved))
	return request
}

// diffLines holds the lines that each hunk of a diff shows.
type diffLines map[fileSide][]span

type fileSide struct{ path, side string }

// span is count lines from first.
type span struct{ first, count int }

var hunkHeader = regexp.MustCompile(`(?m)^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@`)

func (t *Toolbox) diffLines(ctx context.Context, number int) (diffLines, error) {
	lines := diffLines{}
	for file, err := range t.Repo.Files(ctx, number) {
		if err != nil {
			return nil, err
		}
		for _, hunk := range hunkHeader.FindAllStringSubmatch(file.GetPatch(), -1) {
			for i, side := range []string{"LEFT", "RIGHT"} {
				// A number that is too large reads as some span, and GitHub has the last word.
				first, _ := strconv.Atoi(hunk[1+2*i])
				count, _ := strconv.Atoi(cmp.Or(hunk[2+2*i], "1"))
				where := fileSide{file.GetFilename(), side}
				lines[where] = append(lines[where], span{first, count})
			}
		}
	}
	return lines, nil
}

// cover reports whether the lines from first to last are all in one hunk.
func (d diffLines) cover(where fileSide, first, last int) bool {
	return slices.ContainsFunc(d[where], func(s span) bool { return first >= s.first && last < s.first+s.count })
}

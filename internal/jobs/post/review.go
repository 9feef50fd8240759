package post

import (
	"cmp"
	"context"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	gogithub "github.com/google/go-github/v66/github"

	"github.com/paddock-app/paddock/internal/github"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/text/report"
)

// review puts on their lines the remarks that GitHub will take there. One that it refuses would
// sink the whole review, so then all go in the body.
func (s Sender) review(ctx context.Context, p record.Post) (*gogithub.PullRequestReview, error) {
	pull, _, err := s.Repo.API.PullRequests.Get(ctx, s.Repo.Owner, s.Repo.Name, p.Number)
	if err != nil {
		return nil, err
	}
	bot, err := s.Repo.Login(ctx)
	if err != nil {
		return nil, err
	}
	checkout := s.Session.Run.Checkout
	// GitHub refuses a verdict on the App's own pull request, and a fork's code may have dictated one.
	event := strings.ToUpper(string(p.Verdict))
	if pull.GetUser().GetLogin() == bot || checkout.Fork {
		event = "COMMENT"
	}
	// The review is of the commit that the agent was given. The diff is known only for the head.
	commit := checkout.Start
	if !checkout.OnHead {
		commit = checkout.BaseCommit
	}
	var lines diffLines
	if pull.GetHead().GetSHA() == commit && len(p.Remarks) > 0 {
		if lines, err = s.diffLines(ctx, p.Number); err != nil {
			return nil, err
		}
	}
	for {
		request := s.reviewRequest(p, lines)
		request.CommitID, request.Event = &commit, &event
		made, _, err := s.Repo.API.PullRequests.CreateReview(ctx, s.Repo.Owner, s.Repo.Name, p.Number, request)
		if github.Status(err) != http.StatusUnprocessableEntity || len(request.Comments) == 0 {
			return made, err
		}
		lines = nil
	}
}

func (s Sender) reviewRequest(p record.Post, lines diffLines) *gogithub.PullRequestReviewRequest {
	request := &gogithub.PullRequestReviewRequest{}
	var moved []report.Remark
	for _, remark := range p.Remarks {
		if !lines.cover(remark) {
			moved = append(moved, report.Remark{Place: remark.Lines(), Text: remark.Body})
			continue
		}
		draft := &gogithub.DraftReviewComment{Path: &remark.Path, Line: &remark.Last, Side: &remark.Side, Body: new(report.AgentRemark(remark.Body))}
		if remark.First < remark.Last {
			draft.StartLine, draft.StartSide = &remark.First, &remark.Side
		}
		request.Comments = append(request.Comments, draft)
	}
	request.Body = new(report.AgentReview(p.Key, s.words(p), p.Verdict.Outcome(), moved))
	return request
}

// diffLines holds the lines that each hunk of a diff shows.
type diffLines map[fileSide][]span

type fileSide struct{ path, side string }

// span is count lines from first.
type span struct{ first, count int }

var hunkHeader = regexp.MustCompile(`(?m)^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@`)

func (s Sender) diffLines(ctx context.Context, number int) (diffLines, error) {
	lines := diffLines{}
	for file, err := range s.Repo.Files(ctx, number) {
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

// cover reports whether all of a remark's lines are in one hunk.
func (d diffLines) cover(r record.Remark) bool {
	return slices.ContainsFunc(d[fileSide{r.Path, r.Side}], func(s span) bool { return r.First >= s.first && r.Last < s.first+s.count })
}

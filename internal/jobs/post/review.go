package post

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

	"github.com/paddock-app/paddock/internal/github"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/text/report"
)

// review submits a review, with each remark on its lines if the diff shows them. GitHub refuses a whole
// review for one misplaced remark, so after a refusal all of them go in the body.
func (s Sender) review(ctx context.Context, p record.Post) (github.Review, error) {
	pull, err := s.Repo.Pulls().Get(ctx, p.Number)
	if err != nil {
		return github.Review{}, err
	}
	bot, err := s.Repo.People().BotLogin(ctx)
	if err != nil {
		return github.Review{}, err
	}
	checkout := s.Session.Run.Checkout
	// Branch protection may count a real verdict, so the operator has to ask for one. GitHub refuses it
	// on the App's own pull request, and a fork's code may have dictated it.
	event := "COMMENT"
	if s.Session.Role.Approve && pull.Author != bot && !checkout.Fork {
		event = strings.ToUpper(string(p.Verdict))
	}
	// The review is of the commit that the agent was given. The diff is known only for the head.
	commit := checkout.Start
	if !checkout.OnHead {
		commit = checkout.BaseCommit
	}
	// An approval must not count for changes that the agent never saw.
	if event == "APPROVE" && (pull.Head.SHA != commit || checkout.OnHead && pull.Base.Branch != checkout.Base) {
		event = "COMMENT"
	}
	var lines diffLines
	if pull.Head.SHA == commit && len(p.Remarks) > 0 {
		if lines, err = s.diffLines(ctx, p.Number); err != nil {
			return github.Review{}, err
		}
	}
	var open []github.Thread
	if len(p.Remarks) > 0 {
		// Without the threads' states, every remark is made: to repeat one is better than to lose it.
		if open, err = s.Repo.Threads().Open(ctx, p.Number); errors.Is(err, github.ErrThreadStates) {
			open = nil
		} else if err != nil {
			return github.Review{}, err
		}
	}
	open = slices.DeleteFunc(open, func(t github.Thread) bool { return t.Comments[0].Author != bot })
	for {
		request := s.reviewRequest(p, lines, open)
		request.Commit, request.Event = commit, event
		made, err := s.Repo.Reviews().Create(ctx, p.Number, request)
		switch {
		case github.Status(err) != http.StatusUnprocessableEntity:
			return made, err
		case pull.Head.SHA != commit && github.Permanent(err):
			// GitHub takes no review of a commit that a force-push has removed, and the head's would be untrue.
			p.Body = fmt.Sprintf("This review is of commit %.12s, and the branch has changed since.\n\n%s", commit, p.Body)
			comment, err := s.Repo.Comments().Create(ctx, p.Number, s.reviewRequest(p, nil, open).Body)
			return github.Review{Content: comment.Content}, err
		case len(request.Comments) == 0:
			return made, err
		}
		lines = nil
	}
}

// reviewRequest only points to a remark that one of Paddock's open threads has made already.
func (s Sender) reviewRequest(p record.Post, lines diffLines, open []github.Thread) github.ReviewDraft {
	var request github.ReviewDraft
	var moved []report.Remark
	for _, remark := range p.Remarks {
		body := report.AgentRemark(s.LinkHosts, remark.Body, remark.Side == "RIGHT")
		if i := slices.IndexFunc(open, func(t github.Thread) bool { return repeats(remark, body, t.Comments[0]) }); i >= 0 {
			moved = append(moved, report.Remark{Location: remark.Lines(), Text: "[An earlier remark](" + open[i].Comments[0].URL + ") still stands."})
			continue
		}
		if !lines.cover(remark) {
			moved = append(moved, report.Remark{Location: remark.Lines(), Text: remark.Body})
			continue
		}
		request.Comments = append(request.Comments, github.DraftComment{
			Path: remark.Path, Side: remark.Side, First: remark.First, Last: remark.Last, Body: body,
		})
	}
	request.Body = report.AgentReview(p.Key, s.words(p), p.Verdict.Outcome(), moved)
	return request
}

// repeats reports whether a remark, written as body, says what an earlier one says of the same code. The line of
// that one may have changed since.
func repeats(remark record.Remark, body string, earlier github.ReviewComment) bool {
	samePlace := earlier.Path == remark.Path && (earlier.Line == remark.Last || earlier.Line == 0)
	return samePlace && slices.Equal(strings.Fields(body), strings.Fields(earlier.Body))
}

// diffLines holds the lines that each hunk of a diff shows.
type diffLines map[fileSide][]span

type fileSide struct{ path, side string }

// span is count lines from first.
type span struct{ first, count int }

var hunkHeader = regexp.MustCompile(`(?m)^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@`)

func (s Sender) diffLines(ctx context.Context, number int) (diffLines, error) {
	lines := diffLines{}
	for file, err := range s.Repo.Pulls().Files(ctx, number) {
		if err != nil {
			return nil, err
		}
		for _, hunk := range hunkHeader.FindAllStringSubmatch(file.Patch, -1) {
			for i, side := range []string{"LEFT", "RIGHT"} {
				// A number that is too large gives a wrong span, which GitHub then refuses.
				first, _ := strconv.Atoi(hunk[1+2*i])
				count, _ := strconv.Atoi(cmp.Or(hunk[2+2*i], "1"))
				where := fileSide{file.Path, side}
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

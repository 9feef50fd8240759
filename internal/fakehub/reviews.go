package fakehub

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"unicode/utf8"
)

// hunkHeader captures the start and length of a hunk's left side, then of its right.
var hunkHeader = regexp.MustCompile(`(?m)^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@`)

// Review is the App's review of a pull request.
type Review struct {
	ID int64
	// State is APPROVED, CHANGES_REQUESTED, COMMENTED or PENDING.
	State    string
	Body     string
	Commit   string
	Comments []ReviewComment
}

// ReviewComment is a remark on a line of a pull request's diff, or on a range of lines.
type ReviewComment struct {
	Path      string `json:"path"`
	Body      string `json:"body"`
	Line      int    `json:"line"`
	Side      string `json:"side"`
	StartLine int    `json:"start_line"`
}

type reviewRequest struct {
	Commit   string          `json:"commit_id"`
	Body     string          `json:"body"`
	Event    string          `json:"event"`
	Comments []ReviewComment `json:"comments"`
}

func (h *Hub) listReviews(c *call) (document, error) {
	return encode(list(page(c, c.subject.pull.reviews), c.subject.reviewJSON)), nil
}

func (h *Hub) createReview(c *call) (document, error) {
	var req reviewRequest
	if err := c.decode(&req); err != nil {
		return nil, err
	}
	review, err := c.subject.addReview(req)
	if err != nil {
		return nil, err
	}
	return c.subject.reviewJSON(review), nil
}

func (s *subject) addReview(req reviewRequest) (Review, error) {
	p := s.pull
	state := map[string]string{"": "PENDING", "APPROVE": "APPROVED", "REQUEST_CHANGES": "CHANGES_REQUESTED", "COMMENT": "COMMENTED"}[req.Event]
	review := Review{ID: s.repo.hub.nextID(), State: state, Body: req.Body, Commit: cmp.Or(req.Commit, p.diff.head), Comments: req.Comments}
	var reason string
	switch {
	case state == "":
		reason = "Event is not one of APPROVE, REQUEST_CHANGES and COMMENT"
	case s.Author == BotLogin && req.Event == "APPROVE":
		reason = "Can not approve your own pull request"
	case s.Author == BotLogin && req.Event == "REQUEST_CHANGES":
		reason = "Can not request changes on your own pull request"
	case req.Body == "" && (req.Event == "COMMENT" || req.Event == "REQUEST_CHANGES"):
		reason = "Body is required for this event"
	case utf8.RuneCountInString(req.Body) > maxBodyChars:
		reason = fmt.Sprintf("Body is too long (maximum is %d characters)", maxBodyChars)
	case !slices.Contains(p.diff.commits, review.Commit):
		reason = "The commit is not part of the pull request"
	case slices.ContainsFunc(req.Comments, func(c ReviewComment) bool { return c.Body == "" }):
		reason = "Comment body can't be blank"
	case slices.ContainsFunc(req.Comments, func(c ReviewComment) bool { return !p.diff.shows(c) }):
		reason = "Line could not be resolved: a comment must lie within one hunk of the diff"
	default:
		p.reviews = append(p.reviews, review)
		return review, nil
	}
	// This operation lists its errors as plain strings.
	return Review{}, &refusal{status: http.StatusUnprocessableEntity, message: "Unprocessable Entity", details: []document{encode(reason)}}
}

// shows reports whether one hunk holds all the lines that the comment is about.
func (d comparison) shows(c ReviewComment) bool {
	first := cmp.Or(c.StartLine, c.Line)
	for _, f := range filter(d.files, func(f fileChange) bool { return f.Name == c.Path }) {
		for _, hunk := range hunkHeader.FindAllStringSubmatch(f.Patch, -1) {
			side := hunk[3:]
			if c.Side == "LEFT" {
				side = hunk[1:]
			}
			start, _ := strconv.Atoi(side[0])
			length, _ := strconv.Atoi(cmp.Or(side[1], "1"))
			if start <= first && first <= c.Line && c.Line < start+length {
				return true
			}
		}
	}
	return false
}

func (s *subject) reviewJSON(review Review) document {
	page := fmt.Sprintf("%s#pullrequestreview-%d", s.htmlURL(), review.ID)
	return join(field("id", review.ID), field("node_id", nodeID("PRR", review.ID)), s.repo.authorJSON(BotLogin),
		field("state", review.State), field("body", review.Body), field("commit_id", review.Commit),
		field("html_url", page), field("pull_request_url", s.pullURL()), hrefs(s.pullURL(), "html pull_request"))
}

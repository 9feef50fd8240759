package fakehub

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

const pending = "PENDING"

// hunkHeader captures the start and length of a hunk's left side, then of its right.
var hunkHeader = regexp.MustCompile(`(?m)^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@.*`)

// Review is a review of a pull request.
type Review struct {
	ID     int64
	Author string
	// State is APPROVED, CHANGES_REQUESTED, COMMENTED or PENDING.
	State     string
	Body      string
	Commit    string
	Comments  []ReviewComment
	Submitted time.Time
}

// ReviewComment is a remark on a line of a pull request's diff, or on a range of lines.
type ReviewComment struct {
	Path string `json:"path"`
	Body string `json:"body"`
	Line int    `json:"line"`
	// Side is LEFT for the base's lines. The default is RIGHT.
	Side      string `json:"side"`
	StartLine int    `json:"start_line"`
}

type reviewRequest struct {
	Commit   string          `json:"commit_id"`
	Body     string          `json:"body"`
	Event    string          `json:"event"`
	Comments []ReviewComment `json:"comments"`
}

// remark is a review's comment, placed in the diff.
type remark struct {
	ReviewComment
	id     int64
	review Review
	hunk   string
	// replyTo is the first comment of the thread, or zero for that one.
	replyTo int64
	// resolved counts only in the first.
	resolved bool
}

// Review has login review a pull request, and returns the review's id. The event is APPROVE, REQUEST_CHANGES or COMMENT.
func (r *Repo) Review(login string, number int, event, body string, comments ...ReviewComment) (id int64) {
	r.actOn("review", number, func(s *subject) error {
		if s.pull == nil {
			return errors.New("it is not a pull request")
		}
		review, err := s.addReview(login, reviewRequest{Event: event, Body: body, Comments: comments})
		id = review.ID
		return err
	})
	return id
}

// addReview keeps the whole review or none of it.
func (s *subject) addReview(login string, req reviewRequest) (Review, error) {
	r, p := s.repo, s.pull
	state := map[string]string{"": pending, "APPROVE": "APPROVED", "REQUEST_CHANGES": "CHANGES_REQUESTED", "COMMENT": "COMMENTED"}[req.Event]
	review := Review{
		ID: r.hub.nextID(), Author: login, State: state, Body: req.Body,
		Commit: cmp.Or(req.Commit, p.diff.head), Comments: req.Comments, Submitted: r.hub.stamp(),
	}
	if reason := s.reviewFlaw(review); reason != "" {
		return Review{}, badReview(reason)
	}
	remarks, err := s.place(review)
	if err != nil {
		return Review{}, err
	}
	s.keepReview(review, remarks...)
	return review, nil
}

// keepReview stores a review and, unless it is pending, announces it and each of its comments.
func (s *subject) keepReview(review Review, remarks ...remark) {
	p := s.pull
	p.reviews, p.remarks = append(p.reviews, review), append(p.remarks, remarks...)
	if review.State == pending {
		return
	}
	review.State = strings.ToLower(review.State) // deliveries differ from the REST API in this
	s.repo.emit("pull_request_review", "submitted", review.Author, field("review", s.reviewJSON(review)), field("pull_request", s.pullJSON()))
	for _, m := range remarks {
		s.emitRemark("created", review.Author, m)
	}
}

// badReview gives its reason as a plain string, as this operation does.
func badReview(reason string) error {
	return &refusal{status: http.StatusUnprocessableEntity, message: "Unprocessable Entity", details: []document{encode(reason)}}
}

func (s *subject) reviewFlaw(review Review) string {
	own := strings.EqualFold(s.Author, review.Author)
	switch {
	case review.State == "":
		return "Event is not one of APPROVE, REQUEST_CHANGES and COMMENT"
	case own && review.State == "APPROVED":
		return "Can not approve your own pull request"
	case own && review.State == "CHANGES_REQUESTED":
		return "Can not request changes on your own pull request"
	case review.Body == "" && len(review.Comments) == 0 && (review.State == "COMMENTED" || review.State == "CHANGES_REQUESTED"):
		return "Body is required for this event"
	case utf8.RuneCountInString(review.Body) > maxBodyChars:
		return fmt.Sprintf("Body is too long (maximum is %d characters)", maxBodyChars)
	case !slices.Contains(s.pull.diff.commits, review.Commit):
		return "The commit is not part of the pull request"
	case slices.ContainsFunc(s.pull.reviews, func(other Review) bool { return other.State == pending && other.Author == review.Author }):
		return "User can only have one pending review per pull request"
	}
	return ""
}

// place finds each of a review's comments in the diff as it stood at the review's commit.
func (s *subject) place(review Review) (remarks []remark, err error) {
	diff := s.pull.diff
	if review.Commit != diff.head {
		if diff, err = s.repo.compareCommits(diff.base, review.Commit); err != nil {
			return nil, err
		}
	}
	for _, c := range review.Comments {
		hunk := diff.hunkOf(c)
		switch {
		case c.Body == "":
			return nil, badReview("Comment body can't be blank")
		case utf8.RuneCountInString(c.Body) > maxBodyChars:
			return nil, badReview(fmt.Sprintf("Comment body is too long (maximum is %d characters)", maxBodyChars))
		case c.StartLine != 0 && c.StartLine >= c.Line:
			return nil, badReview("Start line must precede the end line")
		case hunk == "":
			return nil, badReview("Line could not be resolved: a comment must lie within one hunk of the diff")
		}
		remarks = append(remarks, remark{ReviewComment: c, id: s.repo.hub.nextID(), review: review, hunk: hunk})
	}
	return remarks, nil
}

// hunkOf returns the hunk that holds all the lines that the comment is about, or "".
func (d comparison) hunkOf(c ReviewComment) string {
	first := cmp.Or(c.StartLine, c.Line)
	for _, f := range filter(d.files, func(f fileChange) bool { return f.Name == c.Path }) {
		lines := hunkHeader.Split(f.Patch, -1)[1:]
		for i, header := range hunkHeader.FindAllStringSubmatch(f.Patch, -1) {
			side := header[3:]
			if c.Side == "LEFT" {
				side = header[1:]
			}
			start, _ := strconv.Atoi(side[0])
			length, _ := strconv.Atoi(cmp.Or(side[1], "1"))
			if start <= first && c.Line < start+length {
				return hunkUpTo(c, header[0]+strings.TrimSuffix(lines[i], "\n"), start)
			}
		}
	}
	return ""
}

// remarks returns the comments of one review or, for zero, those of every submitted review.
func (s *subject) remarks(reviewID int64) []remark {
	return filter(s.pull.remarks, func(m remark) bool {
		return m.review.ID == reviewID || reviewID == 0 && m.review.State != pending
	})
}

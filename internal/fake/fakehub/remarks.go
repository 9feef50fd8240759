package fakehub

import (
	"cmp"
	"slices"
	"strings"
)

// InlineComment is a [ReviewComment] that has been submitted.
type InlineComment struct {
	ReviewComment
	ID     int64
	Author string
	// Thread is the id of the first comment in its thread, which may be its own.
	Thread int64
}

// InlineComments returns those of a pull request, oldest first.
func (r *Repo) InlineComments(number int) (comments []InlineComment) {
	defer r.hub.view()()
	if s := r.subject(number); s != nil && s.pull != nil {
		for _, m := range s.remarks(0) {
			comments = append(comments, InlineComment{m.ReviewComment, m.id, m.review.Author, cmp.Or(m.replyTo, m.id)})
		}
	}
	return comments
}

// CommentInline has login start a thread outside any longer review, and returns the comment's id.
func (r *Repo) CommentInline(login string, number int, comment ReviewComment) (id int64) {
	r.actOn("comment inline on", number, func(s *subject) error {
		if s.pull == nil {
			return notFound()
		}
		review, err := s.addReview(login, reviewRequest{Event: "COMMENT", Comments: []ReviewComment{comment}})
		if err == nil {
			id = s.remarks(review.ID)[0].id
		}
		return err
	})
	return id
}

// Reply has login reply in the thread that an inline comment began, and returns the reply's id.
func (r *Repo) Reply(login string, number int, thread int64, body string) (id int64) {
	r.actOn("reply on", number, func(s *subject) error {
		reply, err := s.addReply(login, thread, body)
		id = reply.id
		return err
	})
	return id
}

// addReply wraps the reply in a review without a body, as GitHub does.
func (s *subject) addReply(login string, thread int64, body string) (remark, error) {
	first, hub := s.remark(thread), s.repo.hub
	switch {
	case first == nil:
		return remark{}, notFound()
	case first.replyTo != 0:
		return remark{}, invalid(problem{"PullRequestReviewComment", "in_reply_to", "custom", "replies to replies are not supported"})
	case strings.TrimSpace(body) == "":
		return remark{}, missing("PullRequestReviewComment", "body")
	case len(body) > maxCommentBytes:
		return remark{}, tooLong("PullRequestReviewComment", "body", maxBodyChars)
	}
	reply := *first
	reply.review = Review{ID: hub.nextID(), Author: login, State: "COMMENTED", Commit: s.pull.diff.head, Submitted: hub.stamp()}
	reply.id, reply.replyTo, reply.Body = hub.nextID(), thread, body
	s.keepReview(reply.review, reply)
	return reply, nil
}

func (s *subject) remark(id int64) *remark {
	if s.pull == nil {
		return nil
	}
	if i := slices.IndexFunc(s.pull.remarks, func(m remark) bool { return m.id == id }); i >= 0 {
		return &s.pull.remarks[i]
	}
	return nil
}

func (s *subject) emitRemark(action, sender string, m remark, extra ...any) {
	s.repo.emit("pull_request_review_comment", action, sender, field("comment", s.remarkJSON(m)), field("pull_request", s.pullJSON()), join(extra...))
}

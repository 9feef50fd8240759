package fakehub

import (
	"cmp"
	"fmt"
)

func (h *Hub) listReviews(c *call) (document, error) {
	return encode(list(page(c, c.subject.pull.reviews), c.subject.reviewJSON)), nil
}

func (h *Hub) createReview(c *call) (document, error) {
	var req reviewRequest
	if err := c.decode(&req); err != nil {
		return nil, err
	}
	review, err := c.subject.addReview(BotLogin, req)
	if err != nil {
		return nil, err
	}
	return c.subject.reviewJSON(review), nil
}

func (h *Hub) listPullRemarks(c *call) (document, error) {
	return encode(list(page(c, c.subject.remarks(0)), c.subject.remarkJSON)), nil
}

func (h *Hub) createReply(c *call) (document, error) {
	var req commentRequest
	if err := c.decode(&req); err != nil {
		return nil, err
	}
	reply, err := c.subject.addReply(BotLogin, c.id("comment_id"), req.Body)
	if err != nil {
		return nil, err
	}
	return c.subject.remarkJSON(reply), nil
}

func (s *subject) reviewJSON(review Review) document {
	page := fmt.Sprintf("%s#pullrequestreview-%d", s.htmlURL(), review.ID)
	doc := join(field("id", review.ID), field("node_id", nodeID("PRR", review.ID)), s.repo.authorJSON(review.Author),
		field("state", review.State), field("body", review.Body), field("commit_id", review.Commit),
		field("html_url", page), field("pull_request_url", s.pullURL()), hrefs(s.pullURL(), "html pull_request"))
	if review.State == pending {
		return doc
	}
	return join(doc, field("submitted_at", review.Submitted))
}

func (s *subject) remarkJSON(m remark) document {
	self := s.repo.apiURL("/pulls/comments/%d", m.id)
	doc := join(identify("PRRC", m.id, self, fmt.Sprintf("%s#discussion_r%d", s.htmlURL(), m.id)),
		field("pull_request_review_id", m.review.ID), field("path", m.Path), field("body", m.Body), field("diff_hunk", m.hunk),
		each(m.review.Commit, "commit_id", "original_commit_id"), s.repo.authorJSON(m.review.Author),
		stamps{m.review.Submitted, m.review.Submitted}, field("pull_request_url", s.pullURL()), hrefs(self, "self html pull_request"),
		each(m.Line, "line", "original_line", "position", "original_position"), field("side", cmp.Or(m.Side, "RIGHT")), reactionsJSON(self),
		each(orNull(m.StartLine), "start_line", "original_start_line"), nulls("start_side"))
	if m.replyTo == 0 {
		return doc
	}
	return join(doc, field("in_reply_to_id", m.replyTo))
}

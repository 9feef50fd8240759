package fakehub

import (
	"slices"
	"strings"
)

// Reactions returns those that the App has put on a comment, an inline comment or a review, such as "eyes".
func (r *Repo) Reactions(number int, id int64) []string {
	defer r.hub.view()()
	if s := r.subject(number); s != nil {
		return slices.Clone(s.reactions[id])
	}
	return nil
}

func (s *subject) react(id int64, content string) {
	if s.reactions == nil {
		s.reactions = map[int64][]string{}
	}
	if !slices.Contains(s.reactions[id], content) {
		s.reactions[id] = append(s.reactions[id], content)
	}
}

// reviewed returns the pull request that has the review with a node id, or nil.
func (r *Repo) reviewed(node string) *subject {
	if i := slices.IndexFunc(r.subjects, func(s *subject) bool { return s.reviewID(node) != 0 }); i >= 0 {
		return r.subjects[i]
	}
	return nil
}

func (s *subject) reviewID(node string) int64 {
	if s.pull != nil {
		for _, review := range s.pull.reviews {
			if nodeID("PRR", review.ID) == node {
				return review.ID
			}
		}
	}
	return 0
}

// reactToReview answers the mutation addReaction, of whose contents it knows only EYES.
func (s *subject) reactToReview(token *Token, node string) error {
	err := s.repo.admitWrite(token, "pull_requests")
	if err == nil {
		s.react(s.reviewID(node), "eyes")
	}
	return err
}

func (h *Hub) createReaction(c *call) (document, error) {
	var req struct {
		Content string `json:"content"`
	}
	if err := c.decode(&req); err != nil {
		return nil, err
	}
	if !slices.Contains(strings.Fields("+1 -1 laugh confused heart hooray rocket eyes"), req.Content) {
		return nil, invalid(problem{"Reaction", "content", "invalid", ""})
	}
	c.subject.react(c.id("comment_id"), req.Content)
	id := h.nextID()
	return join(field("id", id), field("node_id", nodeID("REA", id)), field("user", h.userJSON(BotLogin)),
		field("content", req.Content), field("created_at", h.stamp())), nil
}

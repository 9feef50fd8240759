package fakehub

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
)

func (h *Hub) getIssue(c *call) (document, error) {
	switch old := &c.subject.replica; {
	case !h.behind(&old.reads):
		return c.subject.issueJSON(), nil
	case old.issue == nil:
		return nil, notFound()
	default:
		return old.issue, nil
	}
}

func (h *Hub) createIssue(c *call) (document, error) {
	var req struct {
		Title  string   `json:"title"`
		Body   string   `json:"body"`
		Labels []string `json:"labels"`
	}
	if err := c.decode(&req); err != nil {
		return nil, err
	}
	if c.repo.noIssues {
		return nil, refuse(http.StatusGone, "Issues has been disabled in this repository.")
	}
	s, err := c.repo.openIssue(BotLogin, req.Title, req.Body, req.Labels)
	if err != nil {
		return nil, err
	}
	return s.issueJSON(), nil
}

// updateIssue takes only a change of state.
func (h *Hub) updateIssue(c *call) (document, error) {
	var req struct {
		State string `json:"state"`
	}
	if err := c.decode(&req); err != nil {
		return nil, err
	}
	if req.State != "open" && req.State != "closed" {
		return nil, invalid(problem{"Issue", "state", "invalid", "the local GitHub changes only an issue's state"})
	}
	err := c.subject.setClosed(BotLogin, req.State == "closed")
	return c.subject.issueJSON(), err
}

// listIssues includes pull requests, as GitHub does.
func (h *Hub) listIssues(c *call) (document, error) {
	state := cmp.Or(c.query("state"), "open")
	since, _ := time.Parse(time.RFC3339, c.query("since"))
	labels := strings.FieldsFunc(c.query("labels"), func(r rune) bool { return r == ',' })
	subjects := filter(c.repo.subjects, func(s *subject) bool {
		return (state == "all" || state == s.state()) && !s.stamps.Updated.Before(since) &&
			strings.EqualFold(cmp.Or(c.query("creator"), s.Author), s.Author) &&
			!slices.ContainsFunc(labels, func(name string) bool { return s.labelIndex(name) < 0 })
	})
	if c.query("direction") != "asc" {
		slices.Reverse(subjects)
	}
	return encode(list(page(c, subjects), (*subject).issueJSON)), nil
}

func (h *Hub) listComments(c *call) (document, error) {
	since, _ := time.Parse(time.RFC3339, c.query("since"))
	comments := filter(c.subject.Comments, func(comment Comment) bool { return !comment.Updated.Before(since) })
	return encode(list(page(c, comments), c.subject.commentJSON)), nil
}

func (h *Hub) getComment(c *call) (document, error) {
	return c.subject.commentJSON(*c.subject.comment(c.id("comment_id"))), nil
}

type commentRequest struct {
	Body string `json:"body"`
}

func (h *Hub) createComment(c *call) (document, error) {
	var req commentRequest
	if err := c.decode(&req); err != nil {
		return nil, err
	}
	if c.subject.locked {
		return nil, refuse(http.StatusForbidden, "Unable to create comment because issue is locked.")
	}
	c.repo.catchUp()
	comment, err := c.subject.addComment(BotLogin, req.Body)
	if err != nil {
		return nil, err
	}
	return c.subject.commentJSON(comment), nil
}

// editComment lets the App edit anybody's comment, as GitHub does.
func (h *Hub) editComment(c *call) (document, error) {
	var req commentRequest
	if err := c.decode(&req); err != nil {
		return nil, err
	}
	if err := checkComment(req.Body); err != nil {
		return nil, err
	}
	comment := c.subject.comment(c.id("comment_id"))
	changes := field("changes", field("body", field("from", comment.Body)))
	comment.Body, comment.Updated = req.Body, h.stamp()
	comment.Edits, comment.Revision = comment.Edits+1, h.nextID()
	c.subject.emitComment("edited", BotLogin, *comment, changes)
	return c.subject.commentJSON(*comment), nil
}

func (s *subject) htmlURL() string {
	if s.pull != nil {
		return fmt.Sprintf("%s/pull/%d", s.repo.htmlURL(), s.Number)
	}
	return fmt.Sprintf("%s/issues/%d", s.repo.htmlURL(), s.Number)
}

func (s *subject) state() string {
	if s.Closed {
		return "closed"
	}
	return "open"
}

// commonJSON is what the documents of an issue and of a pull request share.
func (s *subject) commonJSON() document {
	return join(struct {
		Number   int        `json:"number"`
		State    string     `json:"state"`
		Title    string     `json:"title"`
		Body     *string    `json:"body"`
		Labels   []document `json:"labels"`
		ClosedAt *time.Time `json:"closed_at"`
	}{s.Number, s.state(), s.Title, orNull(s.Body), list(s.Labels, s.repo.labelJSON), orNull(s.closedAt)},
		s.repo.authorJSON(s.Author), s.stamps, field("locked", s.locked), field("assignees", []document{}),
		nulls("assignee", "milestone", "active_lock_reason"))
}

func (s *subject) issueJSON() document {
	self := s.repo.apiURL("/issues/%d", s.Number)
	doc := join(s.commonJSON(), identify("I", s.id, self, s.htmlURL()), field("comments", len(s.Comments)),
		field("repository_url", s.repo.apiURL("")), links(self, "labels comments events"), reactionsJSON(self))
	if s.pull == nil {
		return doc
	}
	return join(doc, field("pull_request",
		join(field("url", s.pullURL()), field("html_url", s.htmlURL()), links(s.htmlURL(), "diff patch"))))
}

func (s *subject) commentURL(c Comment) string {
	return fmt.Sprintf("%s#issuecomment-%d", s.htmlURL(), c.ID)
}

func (s *subject) commentJSON(c Comment) document {
	r := s.repo
	self, app := r.apiURL("/issues/comments/%d", c.ID), encode(nothing{})
	if c.Author == BotLogin {
		app = r.hub.appJSON()
	}
	return join(identify("IC", c.ID, self, s.commentURL(c)), field("body", c.Body), r.authorJSON(c.Author),
		stamps{c.Created, c.Updated}, field("issue_url", r.apiURL("/issues/%d", s.Number)),
		field("performed_via_github_app", app), reactionsJSON(self))
}

func (r *Repo) authorJSON(login string) document {
	return join(field("user", r.hub.userJSON(login)), field("author_association", r.association(login)))
}

func reactionsJSON(self string) document {
	return encode(field("reactions", join(field("url", self+"/reactions"),
		each(0, "total_count", "+1", "-1", "laugh", "confused", "heart", "hooray", "eyes", "rocket"))))
}

package fakehub

import (
	"net/http"
	"slices"
)

// The functions here admit a call or refuse it, and fill in what its path names.

func (h *Hub) asApp(c *call) error { return h.verifyJWT(c.request.Header.Get("Authorization")) }

func (h *Hub) asNobody(*call) error { return nil }

func (h *Hub) asAnyone(c *call) (err error) {
	if c.token, err = h.authenticate(c.request); err != nil {
		return err
	}
	return h.countRequest(c)
}

func (h *Hub) asInstallation(c *call) error { return h.asBearer(c, false) }

func (h *Hub) asUser(c *call) error { return h.asBearer(c, true) }

func (h *Hub) asBearer(c *call, user bool) error {
	switch err := h.asAnyone(c); {
	case err != nil:
		return err
	case c.token == nil:
		return unauthenticated()
	case user != (c.token.User != ""):
		return refuse(http.StatusForbidden, "Resource not accessible by integration")
	}
	return nil
}

// seeRepo finds the call's repository. A private one that the token does not cover looks like none at all.
func (h *Hub) seeRepo(c *call) error {
	if err := h.asAnyone(c); err != nil {
		return err
	}
	if c.repo = h.followRepo(c.vars["owner"], c.vars["repo"]); c.repo == nil || !c.repo.visibleTo(c.token) {
		return notFound()
	}
	return c.redirectIfMoved(c.repo)
}

func (h *Hub) inRepo(permission string) func(*call) error {
	return func(c *call) error {
		if err := h.seeRepo(c); err != nil {
			return err
		}
		return c.need(permission)
	}
}

func (h *Hub) onIssue(c *call) error {
	return h.onSubject(c, func(s *subject) bool { return int64(s.Number) == c.id("issue_number") })
}

func (h *Hub) onPull(c *call) error {
	return h.onSubject(c, func(s *subject) bool { return s.pull != nil && int64(s.Number) == c.id("pull_number") })
}

func (h *Hub) onComment(c *call) error {
	return h.onSubject(c, func(s *subject) bool { return s.comment(c.id("comment_id")) != nil })
}

func (h *Hub) onRemark(c *call) error {
	return h.onSubject(c, func(s *subject) bool { return s.remark(c.id("comment_id")) != nil })
}

func (h *Hub) onSubject(c *call, match func(*subject) bool) error {
	if err := h.seeRepo(c); err != nil {
		return err
	}
	i := slices.IndexFunc(c.repo.subjects, match)
	if i < 0 || c.repo.subjects[i].transferred {
		return notFound()
	}
	c.subject = c.repo.subjects[i]
	return c.need(c.subject.permission())
}

// need asks for a permission at the level that the call's method implies.
func (c *call) need(permission string) error {
	if c.request.Method == http.MethodGet {
		return c.repo.authorize(c.token, permission, Read)
	}
	return c.repo.admitWrite(c.token, permission)
}

func (r *Repo) admitWrite(t *Token, permission string) error {
	if err := r.authorize(t, permission, Write); err != nil {
		return err
	}
	if r.archived {
		return refuse(http.StatusForbidden, "Repository was archived so is read-only.")
	}
	if err := r.hub.admitAsContent(); err != nil {
		return err
	}
	return r.hub.countWrite(t)
}

func (r *Repo) visibleTo(t *Token) bool { return r.public || t.covers(r) }

// authorize lets anyone read a public repository, and holds everything else to the token.
func (r *Repo) authorize(t *Token, permission string, level Level) error {
	switch {
	case r.public && level == Read, t.allows(r, permission, level):
		return nil
	case t == nil:
		return unauthenticated()
	default:
		return notAccessible(permission, level)
	}
}

package fakehub

import (
	"errors"
	"slices"
	"time"
)

// status is the latest word of one context on one commit.
type status struct {
	ID          int64  `json:"id"`
	Context     string `json:"context"`
	State       string `json:"state"`
	Description string `json:"description"`
	sha         string
	at          time.Time
}

// SetStatus has login give a branch or commit a status, whose state is pending, success, failure or error.
func (r *Repo) SetStatus(login, ref, context, state, description string) {
	r.hub.act("set a status on "+ref, func() error {
		s := status{r.hub.nextID(), context, state, description, r.resolve(ref), r.hub.stamp()}
		if s.sha == "" {
			return errors.New("no such commit")
		}
		r.statuses = append(filter(r.statuses, func(old status) bool { return old.sha != s.sha || old.Context != context }), s)
		r.emit("status", "", login, s.json(), field("sha", s.sha), field("name", r.FullName()),
			field("commit", r.commitJSONWith(s.sha, r.verificationJSON(s.sha))), field("branches", []document{}))
		return nil
	})
}

func (s status) json() document {
	return join(s, stamps{s.at, s.at}, nulls("target_url", "avatar_url"))
}

func (h *Hub) getCombinedStatus(c *call) (document, error) {
	r := c.repo
	sha := r.resolve(c.vars["ref"])
	if sha == "" {
		return nil, notFound()
	}
	statuses, state := filter(r.statuses, func(s status) bool { return s.sha == sha }), "success"
	switch {
	case slices.ContainsFunc(statuses, func(s status) bool { return s.State == "failure" || s.State == "error" }):
		state = "failure"
	case len(statuses) == 0 || slices.ContainsFunc(statuses, func(s status) bool { return s.State == "pending" }):
		state = "pending"
	}
	self := r.apiURL("/commits/%s", sha)
	return join(field("state", state), field("sha", sha), field("total_count", len(statuses)), field("repository", r.json()),
		each(self, "url", "commit_url"), field("statuses", list(page(c, statuses), func(s status) document {
			return join(s.json(), field("node_id", nodeID("SC", s.ID)), field("url", self))
		}))), nil
}

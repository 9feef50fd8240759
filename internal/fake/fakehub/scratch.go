package fakehub

import (
	"net/http"
	"slices"
	"strings"
)

// SetTopics replaces the repository's topics.
func (r *Repo) SetTopics(topics ...string) {
	defer r.hub.change()()
	r.topics = topics
}

// scratchRoutes are the operations that only the doctor's trial of a scratch repository uses.
func (h *Hub) scratchRoutes() []route {
	const repo = "/repos/{owner}/{repo}"
	return []route{
		{http.MethodGet, "/app/hook/deliveries/{delivery_id}", h.asApp, http.StatusOK, h.getAttempt},
		{http.MethodDelete, repo + "/labels/{name:.+}", h.inRepo("issues"), http.StatusNoContent, h.deleteRepoLabel},
		{http.MethodGet, repo + "/tarball/{ref:.+}", h.inRepo("contents"), http.StatusFound, h.redirectToArchive},
	}
}

func (h *Hub) getAttempt(c *call) (document, error) {
	for _, a := range filter(h.recentAttempts(), func(a attempt) bool { return a.id == c.id("delivery_id") }) {
		return join(a.json(), field("request", join(nulls("headers"), field("payload", document(a.delivery.Body)))),
			field("response", nulls("headers", "payload"))), nil
	}
	return nil, notFound()
}

func (h *Hub) deleteRepoLabel(c *call) (document, error) {
	key := strings.ToLower(c.vars["name"])
	if _, exists := c.repo.labels[key]; !exists {
		return nil, notFound()
	}
	delete(c.repo.labels, key)
	for _, s := range c.repo.subjects {
		s.Labels = slices.DeleteFunc(s.Labels, func(name string) bool { return strings.EqualFold(name, key) })
	}
	return nil, nil
}

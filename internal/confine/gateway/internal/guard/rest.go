package guard

import (
	"encoding/json"
	"net/http"
	"strconv"
	"strings"
)

// apiCheck examines a request to the REST or the GraphQL API.
type apiCheck struct{ *examination }

func (c apiCheck) examineREST(route string) error {
	if !isRead(c.out) {
		return c.examineRESTWrite(route)
	}
	switch collection, rest, _ := strings.Cut(route, "/"); strings.ToLower(collection) {
	case "repos":
		repo, _ := cutRepo(rest)
		return c.read(c.guard.authFor(repo, bearer))
	case "repositories": // as in the links to further pages
		own, err := c.guard.ownRepository(c.out.Context())
		if err != nil {
			return err
		}
		if id, _, _ := strings.Cut(rest, "/"); id != strconv.FormatInt(own.ID, 10) {
			return c.read(auth{})
		}
	}
	return c.read(c.guard.ownAuth(bearer))
}

// restRoute is a write that is allowed under /repos/OWNER/NAME/.
type restRoute struct {
	method string
	path   string // {n} is the number aimed at, and {id} any other number
	scope  scope
	fields []string
}

func restRoutes() []restRoute {
	return []restRoute{
		{http.MethodPost, "issues/{n}/comments", conversation, []string{"body"}},
		{http.MethodPost, "pulls", newPull, []string{"title", "body", "head", "base", "draft", "maintainer_can_modify"}},
		{http.MethodPatch, "pulls/{n}", ownPull, []string{"title", "body"}},
		{http.MethodPost, "pulls/{n}/reviews", conversation, []string{"body", "event", "comments", "commit_id"}},
		{http.MethodPost, "pulls/{n}/comments", conversation, []string{
			"body", "commit_id", "path", "line", "side", "start_line", "start_side", "position", "subject_type", "in_reply_to",
		}},
		{http.MethodPost, "pulls/{n}/comments/{id}/replies", conversation, []string{"body"}},
	}
}

func (r restRoute) match(method, path string) (number int, ok bool) {
	want, got := strings.Split(r.path, "/"), strings.Split(path, "/")
	if method != r.method || len(want) != len(got) {
		return 0, false
	}
	for i, segment := range want {
		n, _ := strconv.Atoi(got[i])
		switch numeric := n > 0 && strconv.Itoa(n) == got[i]; {
		case segment == "{n}" && numeric:
			number = n
		case segment == "{id}" && numeric:
		case segment != got[i] || strings.HasPrefix(segment, "{"):
			return 0, false
		}
	}
	return number, true
}

func (c apiCheck) examineRESTWrite(route string) error {
	rest, underRepos := strings.CutPrefix(route, "repos/")
	repo, path := cutRepo(rest)
	for _, candidate := range restRoutes() {
		number, ok := candidate.match(c.out.Method, path)
		if !ok || !underRepos {
			continue
		}
		if !c.guard.owns(repo) {
			return deny(ruleSubject, "this session writes only to %s", c.guard.cfg.Repo)
		}
		_, given, err := c.body.readJSON()
		if err != nil {
			return err
		}
		return c.examineWrite(write{
			scope: candidate.scope, number: number, head: given.text("head"), fields: given, allowed: candidate.fields,
			encode: json.RawMessage.MarshalJSON,
		})
	}
	return deny(ruleUnlisted, unlistedWrite)
}

package guard

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const unlistedWrite = "a session may only comment on its issue or pull request, open or edit its own pull request, and review; no setting widens that"

// marker is how Paddock recognises its own comments, which have the same author as a session's.
var marker = regexp.MustCompile(`(?i)<!--\s*paddock`)

// scope is what a write may be aimed at.
type scope int

const (
	// conversation is the session's subject or its own pull request.
	conversation scope = iota
	// ownPull is an open pull request from the session's branch.
	ownPull
	// newPull is the session's repository, for a pull request from the session's branch.
	newPull
)

// write is a REST request or a GraphQL mutation, reduced to what is checked.
type write struct {
	scope scope
	// number (REST) or nodeID (GraphQL) is what the write is aimed at.
	number int
	nodeID string
	// head is the branch of a new pull request.
	head    string
	fields  fields
	allowed []string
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

func (v *Verdict) examineRESTWrite(route string) error {
	rest, underRepos := strings.CutPrefix(route, "repos/")
	repo, path := cutRepo(rest)
	for _, candidate := range restRoutes() {
		number, ok := candidate.match(v.out.Method, path)
		if !ok || !underRepos {
			continue
		}
		if !v.guard.owns(repo) {
			return object(ruleSubject, "this session writes only to %s", v.guard.cfg.Repo)
		}
		body, given, err := v.readJSON()
		if err != nil {
			return err
		}
		v.sendJSON(body)
		return v.examineWrite(write{scope: candidate.scope, number: number, head: given.text("head"), fields: given, allowed: candidate.fields})
	}
	return object(ruleUnlisted, unlistedWrite)
}

func (v *Verdict) examineWrite(w write) error {
	for _, name := range slices.Sorted(maps.Keys(w.fields)) {
		if !slices.Contains(w.allowed, name) {
			return object(ruleUnlisted, "a session may not set %.50q here, only %s", name, strings.Join(w.allowed, ", "))
		}
	}
	// The tool holds a verdict to the role, and withholds one that a fork's code may have dictated.
	if _, given := w.fields["event"]; given && w.fields.text("event") != "COMMENT" {
		return object(ruleUnlisted, "a review through the API may only comment; approving or requesting changes takes the role's tool submit_review")
	}
	if err := v.guard.checkText(w.fields); err != nil {
		return err
	}
	if err := v.guard.checkAim(v.context(), w); err != nil {
		return err
	}
	v.allow(ruleWrite, bearer)
	return nil
}

func (g *Guard) checkText(given fields) error {
	for text := range given.texts() {
		if marker.MatchString(text) {
			return object(ruleText, `the text imitates Paddock's own marker; leave out "<!-- paddock"`)
		}
		if found, _ := g.cfg.Secrets.Scan(strings.NewReader(text)); found {
			return object(ruleText, "the text contains a real secret; leave it out")
		}
	}
	return nil
}

// checkAim refuses a write that is aimed outside its scope. A node id says nothing about what it
// names, so GitHub is asked for the ids that are in scope.
func (g *Guard) checkAim(ctx context.Context, w write) error {
	if w.scope == newPull {
		return g.checkNewPull(ctx, w)
	}
	if w.scope == conversation {
		if ok, err := g.isSubject(ctx, w); ok || err != nil {
			return err
		}
	}
	pulls, err := g.ownPulls(ctx)
	if err != nil || slices.ContainsFunc(pulls, w.aimsAt) {
		return err
	}
	allowed := "the open pull request from its own branch"
	if w.scope == conversation {
		allowed = fmt.Sprintf("%s#%d and %s", g.cfg.Repo, g.cfg.Number, allowed)
	}
	return object(ruleSubject, "this session may do that only on %s", allowed)
}

func (g *Guard) isSubject(ctx context.Context, w write) (bool, error) {
	if w.nodeID == "" {
		return w.aimsAt(record{Number: g.cfg.Number}), nil
	}
	subject, err := g.subject(ctx)
	return slices.ContainsFunc(subject, w.aimsAt), err
}

func (g *Guard) checkNewPull(ctx context.Context, w write) error {
	if g.cfg.Branch == "" {
		return object(ruleSubject, "%s, so it opens no pull request", noBranch)
	}
	branch := w.head
	if owner, rest, qualified := strings.Cut(w.head, ":"); qualified && equalFoldASCII(owner, g.owner()) {
		branch = rest
	}
	if branch != g.cfg.Branch {
		return object(ruleSubject, "this session opens pull requests only from %s", g.cfg.Branch)
	}
	if w.nodeID == "" {
		return nil
	}
	own, err := g.ownRepository(ctx)
	if err != nil || w.aimsAt(own) {
		return err
	}
	return object(ruleSubject, "this session writes only to %s", g.cfg.Repo)
}

func (w write) aimsAt(r record) bool {
	return w.nodeID != "" && w.nodeID == r.NodeID || w.number != 0 && w.number == r.Number
}

package fakehub

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
)

// graphQLRequest has the variables of gh's "pr view", "pr comment" and "pr create".
type graphQLRequest struct {
	Query     string
	Variables struct {
		Owner, Repo, Name string
		ID                string
		Pull              int `json:"pr_number"`
		Input             struct{ SubjectID, RepositoryID, Title, Body, HeadRefName, BaseRefName string }
		After, Thread     string
	}
}

// serveGraphQL knows the operations of those three commands and of Paddock by name, and parses no query.
// Any other gets empty data.
func (h *Hub) serveGraphQL(w http.ResponseWriter, r *http.Request) {
	var req graphQLRequest
	if err := json.NewDecoder(r.Body).Decode(&req); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	defer h.change()()
	token, err := h.authenticate(r)
	if err != nil {
		writeJSON(w, http.StatusUnauthorized, h.asRefusal(err).json())
		return
	}
	data, err := h.answerGraphQL(req, token)
	if err != nil {
		refused := h.asRefusal(err)
		kind := map[int]string{http.StatusForbidden: "FORBIDDEN", http.StatusNotFound: "NOT_FOUND", http.StatusUnprocessableEntity: "UNPROCESSABLE"}[refused.status]
		writeJSON(w, http.StatusOK, join(field("errors", []document{join(field("type", kind), field("message", refused.message))})))
		return
	}
	writeJSON(w, http.StatusOK, join(field("data", data)))
}

func (h *Hub) answerGraphQL(req graphQLRequest, token *Token) (document, error) {
	vars, has := req.Variables, func(name string) bool { return strings.Contains(req.Query, name) }
	for _, r := range filter(h.repos, token.covers) {
		named := strings.EqualFold(r.FullName(), vars.Owner+"/"+vars.Repo+vars.Name)
		commented := slices.IndexFunc(r.subjects, func(s *subject) bool { return s.pull != nil && nodeID("PR", s.id) == vars.Input.SubjectID })
		drafted := slices.IndexFunc(r.subjects, func(s *subject) bool { return s.pull != nil && nodeID("PR", s.id) == vars.ID })
		switch {
		case (has("convertPullRequestToDraft") || has("markPullRequestReadyForReview")) && drafted >= 0:
			return join(), r.subjects[drafted].setDraft(token, has("convertPullRequestToDraft"))
		case has("PullRequestByNumber") && named:
			return r.viewPull(token, vars.Pull, has("statusCheckRollup"))
		case has("RepositoryInfo") && named:
			return join(field("repository", join(field("id", nodeID("R", r.id)), field("name", r.name), field("owner", field("login", r.owner.login)),
				field("viewerPermission", "WRITE"), field("defaultBranchRef", field("name", DefaultBranch))))), nil
		case has("reviewThreads") && named:
			return r.reviewThreads(token, vars.Pull, vars.After)
		case has("resolveReviewThread") && r.thread(vars.Thread) != nil:
			return r.resolveThread(token, r.thread(vars.Thread))
		case has("addReaction") && r.reviewed(vars.ID) != nil:
			return join(), r.reviewed(vars.ID).reactToReview(token, vars.ID)
		case has("addComment") && commented >= 0:
			if err := r.admitWrite(token, "pull_requests"); err != nil {
				return nil, err
			}
			_, err := r.subjects[commented].addComment(BotLogin, vars.Input.Body)
			return join(), err
		case has("createPullRequest") && vars.Input.RepositoryID == nodeID("R", r.id):
			if err := r.admitWrite(token, "pull_requests"); err != nil {
				return nil, err
			}
			_, err := r.openPullAsApp(token, pullRequest{Title: vars.Input.Title, Body: vars.Input.Body, Head: vars.Input.HeadRefName, Base: vars.Input.BaseRefName})
			return join(), err
		}
	}
	if strings.HasPrefix(req.Query, "mutation") {
		return nil, notFound()
	}
	return join(), nil
}

func (r *Repo) viewPull(token *Token, number int, withChecks bool) (document, error) {
	needed := []string{"pull_requests"}
	if withChecks {
		needed = append(needed, "checks", "statuses", "actions")
	}
	for _, permission := range needed {
		if err := r.authorize(token, permission, Read); err != nil {
			return nil, err
		}
	}
	s := r.subject(number)
	if s == nil || s.pull == nil {
		return nil, notFound()
	}
	return join(field("repository", field("pullRequest", join(field("id", nodeID("PR", s.id)), field("number", s.Number),
		field("title", s.Title), field("state", strings.ToUpper(s.state())))))), nil
}

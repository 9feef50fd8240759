package fakehub

import (
	"net/http"
	"slices"

	"github.com/gorilla/mux"
)

const restPrefix = "/api/v3"

// route is one REST operation. Its path is the one in GitHub's OpenAPI description, with ":.+" on the
// parameters that may hold slashes.
type route struct {
	method string
	path   string
	admit  func(*call) error
	status int
	handle func(*call) (document, error)
}

func (h *Hub) routes() []route {
	const (
		get, post, patch, del = http.MethodGet, http.MethodPost, http.MethodPatch, http.MethodDelete
		ok, created, empty    = http.StatusOK, http.StatusCreated, http.StatusNoContent

		repo  = "/repos/{owner}/{repo}"
		issue = repo + "/issues/{issue_number}"
		pull  = repo + "/pulls/{pull_number}"
		check = repo + "/check-runs/{check_run_id}"
	)
	return []route{
		{get, "/app", h.asApp, ok, h.getApp},
		{post, "/app-manifests/{code}/conversions", h.asNobody, created, h.convertManifest},
		{get, "/app/hook/config", h.asApp, ok, h.getHookConfig},
		{get, "/app/hook/deliveries", h.asApp, ok, h.listAttempts},
		{post, "/app/hook/deliveries/{delivery_id}/attempts", h.asApp, http.StatusAccepted, h.redeliver},
		{get, "/app/installations", h.asApp, ok, h.listInstallations},
		{get, "/app/installations/{installation_id}", h.asApp, ok, h.getInstallation},
		{post, "/app/installations/{installation_id}/access_tokens", h.asApp, created, h.createToken},
		{del, "/installation/token", h.asInstallation, empty, h.revokeToken},
		{get, "/installation/repositories", h.asInstallation, ok, h.listTokenRepos},
		{get, "/users/{username}", h.asAnyone, ok, h.getUser},
		{del, "/applications/{client_id}/token", h.asClient, empty, h.revokeViewerToken},
		{get, "/user", h.asUser, ok, h.getViewer},
		{get, "/user/installations", h.asUser, ok, h.listViewerInstallations},
		{get, "/user/installations/{installation_id}/repositories", h.asUser, ok, h.listViewerRepos},

		{get, repo, h.inRepo("metadata"), ok, h.getRepo},
		{get, repo + "/collaborators/{username}/permission", h.inRepo("metadata"), ok, h.getPermission},
		{get, repo + "/contents/{path:.+}", h.inRepo("contents"), ok, h.getContents},
		{get, repo + "/branches/{branch:.+}", h.inRepo("contents"), ok, h.getBranch},
		{get, repo + "/rules/branches/{branch:.+}", h.inRepo("metadata"), ok, h.listBranchRules},
		{get, repo + "/rulesets/{ruleset_id}", h.inRepo("metadata"), ok, h.getRuleset},
		{get, repo + "/git/matching-refs/{ref:.+}", h.inRepo("contents"), ok, h.listMatchingRefs},
		{post, repo + "/git/blobs", h.inRepo("contents"), created, h.createBlob},
		{post, repo + "/git/trees", h.inRepo("contents"), created, h.createTree},
		{post, repo + "/git/commits", h.inRepo("contents"), created, h.createCommit},
		{get, repo + "/git/commits/{commit_sha}", h.inRepo("contents"), ok, h.getGitCommit},
		{get, repo + "/compare/{basehead:.+}", h.inRepo("contents"), ok, h.compare},

		{get, repo + "/issues/comments/{comment_id}", h.onComment, ok, h.getComment},
		{patch, repo + "/issues/comments/{comment_id}", h.onComment, ok, h.editComment},
		{post, repo + "/issues/comments/{comment_id}/reactions", h.onComment, created, h.createReaction},
		{get, repo + "/issues", h.inRepo("issues"), ok, h.listIssues},
		{post, repo + "/issues", h.inRepo("issues"), created, h.createIssue},
		{get, issue, h.onIssue, ok, h.getIssue},
		{patch, issue, h.onIssue, ok, h.updateIssue},
		{get, issue + "/labels", h.onIssue, ok, h.listLabels},
		{post, issue + "/labels", h.onIssue, ok, h.addLabels},
		{del, issue + "/labels/{name:.+}", h.onIssue, ok, h.removeLabel},
		{get, issue + "/comments", h.onIssue, ok, h.listComments},
		{post, issue + "/comments", h.onIssue, created, h.createComment},

		{get, repo + "/labels", h.inRepo("issues"), ok, h.listRepoLabels},
		{post, repo + "/labels", h.inRepo("issues"), created, h.createRepoLabel},

		{get, repo + "/pulls", h.inRepo("pull_requests"), ok, h.listPulls},
		{post, repo + "/pulls", h.inRepo("pull_requests"), created, h.createPull},
		{get, repo + "/commits/{commit_sha}/pulls", h.inRepo("pull_requests"), ok, h.listCommitPulls},
		{get, pull, h.onPull, ok, h.getPull},
		{patch, pull, h.onPull, ok, h.editPull},
		{get, pull + "/files", h.onPull, ok, h.listPullFiles},
		{get, pull + "/reviews", h.onPull, ok, h.listReviews},
		{post, pull + "/reviews", h.onPull, ok, h.createReview},
		{get, pull + "/comments", h.onPull, ok, h.listPullRemarks},
		{post, pull + "/comments/{comment_id}/replies", h.onPull, created, h.createReply},
		{post, repo + "/pulls/comments/{comment_id}/reactions", h.onRemark, created, h.createReaction},

		{post, repo + "/check-runs", h.inRepo("checks"), created, h.createCheck},
		{get, check, h.inRepo("checks"), ok, h.getCheck},
		{patch, check, h.inRepo("checks"), ok, h.updateCheck},
		{get, repo + "/commits/{ref:.+}/check-runs", h.inRepo("checks"), ok, h.listChecks},
		{get, repo + "/commits/{ref:.+}/status", h.inRepo("statuses"), ok, h.getCombinedStatus},
		{get, repo + "/git/trees/{tree_sha:.+}", h.inRepo("contents"), ok, h.getTree},
		{get, repo + "/actions/permissions/workflow", h.asAdministrator, ok, h.getWorkflowPermissions},
		{get, repo + "/actions/jobs/{job_id}/logs", h.inRepo("actions"), http.StatusFound, h.getJobLogs},
	}
}

func (h *Hub) handler() http.Handler {
	router := mux.NewRouter().UseEncodedPath().SkipClean(true)
	for _, rt := range slices.Concat(h.routes(), h.scratchRoutes()) {
		router.Handle(restPrefix+rt.path, h.serveREST(rt)).Methods(rt.method)
	}
	router.PathPrefix(restPrefix).Handler(h.serveREST(route{admit: func(*call) error { return notFound() }}))
	router.HandleFunc("/api/graphql", h.serveGraphQL).Methods(http.MethodPost)
	h.routeDownloads(router)
	router.HandleFunc("/user-attachments/assets/{id}", h.serveAttachment).Methods(http.MethodGet)
	router.HandleFunc("/storage/user/1/files/{id}", h.serveAttachment).Methods(http.MethodGet)
	router.HandleFunc("/_logs/{code}", h.serveLog).Methods(http.MethodGet)
	router.HandleFunc("/{owner}/{repo}/info/refs", h.serveGit).Methods(http.MethodGet)
	router.HandleFunc("/{owner}/{repo}/{service:git-upload-pack|git-receive-pack}", h.serveGit).Methods(http.MethodPost)
	router.PathPrefix("/{owner}/{repo}").Queries("go-get", "1").HandlerFunc(serveGoImport).Methods(http.MethodGet)
	h.routeLFS(router)
	h.routeForms(router)
	h.routePages(router)
	return h.tracked(h.traced(h.withFaults(router)))
}

// tracked makes [Hub.Close] wait for requests in flight, which may still be writing to the hub's directory.
func (h *Hub) tracked(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h.mu.Lock()
		closed := h.closed
		if !closed {
			h.running.Add(1)
			defer h.running.Done()
		}
		h.mu.Unlock()
		if closed {
			panic(http.ErrAbortHandler)
		}
		next.ServeHTTP(w, r)
	})
}

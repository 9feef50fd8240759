package fakehub

import (
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v4"
)

// operator is the person who owns the App and manages its installations.
const operator = "operator"

// App is the settings of the App, under the names that a manifest gives them.
type App struct {
	Name string `json:"name"`
	// Permissions is what the App asks for, and what an installation starts with.
	Permissions Permissions `json:"default_permissions"`
	Events      []string    `json:"default_events"`
	// CallbackURLs are the only addresses to which a sign-in may return.
	CallbackURLs []string `json:"callback_urls"`
	SetupURL     string   `json:"setup_url"`
	Public       bool     `json:"public"`
	Owner        string   `json:"-"`
}

func defaultApp() App {
	return App{
		Name: "Paddock", Owner: operator, Public: true,
		Permissions: Permissions{
			"actions": Read, "checks": Write, "contents": Write, "issues": Write, "merge_queues": Read, "metadata": Read,
			"pull_requests": Write, "statuses": Read,
		},
		Events: []string{
			"check_run", "check_suite", "issue_comment", "issues", "merge_group",
			"pull_request", "pull_request_review", "pull_request_review_comment", "push", "repository", "status",
		},
	}
}

// App returns the App's settings.
func (h *Hub) App() App {
	defer h.view()()
	app := h.app
	app.Permissions, app.Events, app.CallbackURLs = maps.Clone(app.Permissions), slices.Clone(app.Events), slices.Clone(app.CallbackURLs)
	return app
}

// EditApp changes the App's settings. Installations keep the permissions that they have: see [Hub.Grant].
func (h *Hub) EditApp(edit func(*App)) {
	defer h.change()()
	edit(&h.app)
}

// GiveAppTo makes the owner of a repository the App's owner too, as it usually is.
func (h *Hub) GiveAppTo(r *Repo) {
	defer h.change()()
	h.app.Owner = r.owner.login
}

// eventPermission returns the permission without which an App cannot hear of an event, or "" for an unknown event.
func eventPermission(event string) string {
	return map[string]string{
		"issues": "issues", "issue_comment": "issues", "check_run": "checks", "check_suite": "checks",
		"pull_request": "pull_requests", "pull_request_review": "pull_requests", "pull_request_review_comment": "pull_requests",
		"push": "contents", "label": "metadata", "repository": "metadata", "workflow_job": "actions", "workflow_run": "actions",
		"merge_group": "merge_queues", "status": "statuses",
	}[event]
}

// subscribes reports whether the App hears of an event. Writing checks brings their events unasked.
func (a App) subscribes(event string) bool {
	return slices.Contains(a.Events, event) || eventPermission(event) == "checks" && a.Permissions["checks"] == Write
}

// verifyJWT accepts what only the App's key could have signed, within GitHub's bounds on its claims.
func (h *Hub) verifyJWT(header string) error {
	scheme, raw, _ := strings.Cut(header, " ")
	claims := jwt.MapClaims{}
	parser := jwt.NewParser(jwt.WithValidMethods([]string{"RS256"}), jwt.WithoutClaimsValidation(), jwt.WithJSONNumber())
	_, err := parser.ParseWithClaims(raw, claims, func(*jwt.Token) (any, error) { return h.keys.app.Load(), nil })
	if err != nil || !strings.EqualFold(scheme, "Bearer") {
		return refuse(http.StatusUnauthorized, "A JSON web token could not be decoded")
	}
	now, issuer := time.Now(), strings.Trim(string(encode(claims["iss"])), `"`)
	issued, issuedErr := strconv.ParseInt(string(encode(claims["iat"])), 10, 64)
	expires, expiresErr := strconv.ParseInt(string(encode(claims["exp"])), 10, 64)
	switch {
	case issuer != strconv.FormatInt(AppID, 10) && issuer != ClientID:
		return refuse(http.StatusUnauthorized, "'Issuer' claim ('iss') is not this App's id")
	case issuedErr != nil || issued > now.Unix():
		return refuse(http.StatusUnauthorized, "'Issued at' claim ('iat') must be an integer time in the past")
	case expiresErr != nil || expires <= now.Unix():
		return refuse(http.StatusUnauthorized, "'Expiration time' claim ('exp') must be an integer time in the future")
	case expires > now.Add(10*time.Minute).Unix():
		return refuse(http.StatusUnauthorized, "'Expiration time' claim ('exp') is too far in the future")
	}
	return nil
}

func (h *Hub) getApp(*call) (document, error) {
	return join(h.appJSON(), field("installations_count", len(h.installations))), nil
}

func (h *Hub) appJSON() document {
	return join(h.integrationJSON(AppID, AppSlug, h.app), field("client_id", ClientID))
}

func (h *Hub) integrationJSON(id int64, slug string, app App) document {
	page, created := h.url+"/github-apps/"+slug, h.account(BotLogin).created
	return join(struct {
		ID          int64       `json:"id"`
		NodeID      string      `json:"node_id"`
		Slug        string      `json:"slug"`
		Name        string      `json:"name"`
		Owner       document    `json:"owner"`
		Permissions Permissions `json:"permissions"`
		Events      []string    `json:"events"`
	}{id, nodeID("A", id), slug, app.Name, h.userJSON(app.Owner), app.Permissions, append([]string{}, app.Events...)},
		stamps{created, created}, each(page, "html_url", "external_url"), nulls("description"))
}

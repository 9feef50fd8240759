package fakehub

import (
	"errors"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v4"
)

// Permissions maps GitHub's names for permissions, such as "pull_requests", to [Read] or [Write].
type Permissions map[string]Level

func (p Permissions) allow(name string, level Level) bool {
	return p[name] == Write || p[name] == level
}

// appPermissions is what the App asks for, and what an installation starts with.
func appPermissions() Permissions {
	return Permissions{"checks": Write, "contents": Write, "issues": Write, "metadata": Read, "pull_requests": Write}
}

func appEvents() []string {
	return []string{"check_run", "check_suite", "issue_comment", "issues", "pull_request"}
}

// installation is the App's presence on one account.
type installation struct {
	id          int64
	owner       *account
	permissions Permissions
	repos       []*Repo
	created     time.Time
	suspended   time.Time
}

func (h *Hub) install(r *Repo) {
	key := strings.ToLower(r.owner.login)
	if h.installations[key] == nil {
		h.installations[key] = &installation{id: h.nextID(), owner: r.owner, permissions: appPermissions(), created: h.stamp()}
	}
	r.installation = h.installations[key]
	r.installation.repos = append(r.installation.repos, r)
}

// InstallationID returns the id of the App's installation on the repository's owner, or zero for a fork.
func (r *Repo) InstallationID() int64 {
	if r.installation == nil {
		return 0
	}
	return r.installation.id
}

// Uninstall takes the repository out of its installation.
func (r *Repo) Uninstall() {
	r.hub.changeInstallation(r.owner.login, func(in *installation) {
		in.repos = slices.DeleteFunc(in.repos, func(other *Repo) bool { return other == r })
	})
}

// Grant changes one permission of owner's installation. [None] withdraws it.
func (h *Hub) Grant(owner, permission string, level Level) {
	h.changeInstallation(owner, func(in *installation) {
		in.permissions[permission] = level
		maps.DeleteFunc(in.permissions, func(_ string, level Level) bool { return level == None })
	})
}

// Suspend suspends owner's installation, or restores it.
func (h *Hub) Suspend(owner string, suspended bool) {
	h.changeInstallation(owner, func(in *installation) {
		in.suspended = time.Time{}
		if suspended {
			in.suspended = h.stamp()
		}
	})
}

func (h *Hub) changeInstallation(owner string, change func(*installation)) {
	h.act("change the installation on "+owner, func() error {
		in := h.installations[strings.ToLower(owner)]
		if in == nil {
			return errors.New("there is none: create one of its repositories first")
		}
		change(in)
		return nil
	})
}

// verifyJWT accepts what only the App's key could have signed, within GitHub's bounds on its claims.
func (h *Hub) verifyJWT(header string) error {
	scheme, raw, _ := strings.Cut(header, " ")
	claims := jwt.MapClaims{}
	parser := jwt.NewParser(jwt.WithValidMethods([]string{"RS256"}), jwt.WithoutClaimsValidation(), jwt.WithJSONNumber())
	_, err := parser.ParseWithClaims(raw, claims, func(*jwt.Token) (any, error) { return h.keys.app, nil })
	if err != nil || !strings.EqualFold(scheme, "Bearer") {
		return refuse(http.StatusUnauthorized, "A JSON web token could not be decoded")
	}
	now := time.Now()
	issued, issuedErr := strconv.ParseInt(string(encode(claims["iat"])), 10, 64)
	expires, expiresErr := strconv.ParseInt(string(encode(claims["exp"])), 10, 64)
	switch {
	case strings.Trim(string(encode(claims["iss"])), `"`) != strconv.FormatInt(AppID, 10):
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

func (h *Hub) getApp(*call) (document, error) { return h.appJSON(), nil }

func (h *Hub) appJSON() document {
	page, created := h.url+"/github-apps/"+AppSlug, h.account(BotLogin).created
	return join(struct {
		ID          int64       `json:"id"`
		NodeID      string      `json:"node_id"`
		Slug        string      `json:"slug"`
		Name        string      `json:"name"`
		Owner       document    `json:"owner"`
		Permissions Permissions `json:"permissions"`
		Events      []string    `json:"events"`
	}{AppID, nodeID("A", AppID), AppSlug, "Paddock", h.userJSON("operator"), appPermissions(), appEvents()},
		stamps{created, created}, each(page, "html_url", "external_url"), nulls("description"))
}

func (h *Hub) findInstallation(c *call) (*installation, error) {
	for _, in := range h.installations {
		if in.id == c.id("installation_id") {
			return in, nil
		}
	}
	return nil, notFound()
}

func (h *Hub) getInstallation(c *call) (document, error) {
	in, err := h.findInstallation(c)
	if err != nil {
		return nil, err
	}
	return h.installationJSON(in), nil
}

func (h *Hub) getRepoInstallation(c *call) (document, error) {
	r := h.findRepo(c.vars["owner"], c.vars["repo"])
	if r == nil || !r.installed() {
		return nil, notFound()
	}
	return h.installationJSON(r.installation), nil
}

func (h *Hub) installationJSON(in *installation) document {
	// GitHub's description wants the account to be a user and an enterprise at once.
	account := join(h.userJSON(in.owner.login), each(in.owner.login, "name", "slug"), stamps{in.owner.created, in.owner.created})
	return join(struct {
		ID          int64       `json:"id"`
		AppID       int64       `json:"app_id"`
		AppSlug     string      `json:"app_slug"`
		Account     document    `json:"account"`
		TargetID    int64       `json:"target_id"`
		TargetType  string      `json:"target_type"`
		Selection   string      `json:"repository_selection"`
		Permissions Permissions `json:"permissions"`
		Events      []string    `json:"events"`
		SuspendedAt *time.Time  `json:"suspended_at"`
	}{
		in.id, AppID, AppSlug, account, in.owner.id, in.owner.kind,
		"selected", in.permissions, appEvents(), orNull(in.suspended),
	},
		stamps{in.created, in.created}, nulls("single_file_name", "suspended_by"),
		field("html_url", h.url+"/organizations/"+in.owner.login+"/settings/installations/"+strconv.FormatInt(in.id, 10)),
		links(h.APIURL()+"/app/installations/"+strconv.FormatInt(in.id, 10), "access_tokens repositories"))
}

package fakehub

import (
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Permissions maps GitHub's names for permissions, such as "pull_requests", to [Read] or [Write].
type Permissions map[string]Level

func (p Permissions) allow(name string, level Level) bool {
	return p[name] == Write || p[name] == level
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
		h.installations[key] = &installation{id: h.nextID(), owner: r.owner, permissions: maps.Clone(h.app.Permissions), created: h.stamp()}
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
		"selected", in.permissions, h.app.Events, orNull(in.suspended),
	},
		stamps{in.created, in.created}, nulls("single_file_name", "suspended_by"),
		field("html_url", h.url+"/organizations/"+in.owner.login+"/settings/installations/"+strconv.FormatInt(in.id, 10)),
		links(h.APIURL()+"/app/installations/"+strconv.FormatInt(in.id, 10), "access_tokens repositories"))
}

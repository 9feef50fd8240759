package fakehub

import (
	"cmp"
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

func (h *Hub) installationOn(owner string) *installation {
	return h.installations[strings.ToLower(owner)]
}

// install adds a repository to its owner's installation, making that if need be. It sends nothing.
func (h *Hub) install(r *Repo) {
	in := h.installationOn(r.owner.login)
	if in == nil {
		in = &installation{id: h.nextID(), owner: r.owner, permissions: maps.Clone(h.app.Permissions), created: h.stamp()}
		h.installations[strings.ToLower(r.owner.login)] = in
	}
	r.installation, in.repos = in, append(in.repos, r)
}

// Install installs the App on repositories of one owner. It sends installation.created or, where the owner has
// an installation already, installation_repositories.added.
func (h *Hub) Install(repos ...*Repo) {
	h.act("install the App", func() error { return h.installAndTell(repos) })
}

func (h *Hub) installAndTell(repos []*Repo) error {
	if len(repos) == 0 || slices.ContainsFunc(repos, func(r *Repo) bool { return r.owner != repos[0].owner || r.installed() }) {
		return unprocessable("Choose repositories of one owner on which the App is not installed yet.")
	}
	owner := repos[0].owner.login
	if !h.app.Public && !strings.EqualFold(owner, h.app.Owner) {
		return unprocessable("A private App can be installed only on the account that owns it.")
	}
	existed := h.installationOn(owner) != nil
	for _, r := range repos {
		h.install(r)
	}
	if in := h.installationOn(owner); existed {
		h.emitSelection(in, "added", repos, nil)
	} else {
		h.emitInstallation(in, "installation", "created", field("repositories", list(repos, (*Repo).briefJSON)))
	}
	return nil
}

// InstallationID returns the id of the installation that holds the repository or last held it, or zero.
func (r *Repo) InstallationID() int64 {
	defer r.hub.view()()
	if r.installation == nil {
		return 0
	}
	return r.installation.id
}

// Uninstall takes the repository out of its installation, and sends installation_repositories.removed.
func (r *Repo) Uninstall() {
	r.hub.act("uninstall the App from "+r.FullName(), func() error {
		if !r.installed() {
			return errors.New("it is not installed there")
		}
		r.uninstall()
		return nil
	})
}

func (r *Repo) uninstall() {
	in := r.installation
	in.repos = filter(in.repos, func(other *Repo) bool { return other != r })
	r.hub.emitSelection(in, "removed", nil, []*Repo{r})
}

// Uninstall deletes owner's installation, whose tokens die with it, and sends installation.deleted.
func (h *Hub) Uninstall(owner string) {
	h.changeInstallation(owner, func(in *installation) {
		h.emitInstallation(in, "installation", "deleted", field("repositories", list(in.repos, (*Repo).briefJSON)))
		in.repos = nil
		delete(h.installations, strings.ToLower(owner))
	})
}

// emitInstallation needs no permission and no subscription.
func (h *Hub) emitInstallation(in *installation, event, action string, payload ...any) {
	h.queue(Delivery{Event: event, Action: action, Installation: in.id}, operator,
		field("installation", h.installationJSON(in)), join(payload...))
}

func (h *Hub) emitSelection(in *installation, action string, added, removed []*Repo) {
	h.emitInstallation(in, "installation_repositories", action, field("repository_selection", "selected"), nulls("requester"),
		field("repositories_added", list(added, (*Repo).briefJSON)), field("repositories_removed", list(removed, (*Repo).briefJSON)))
}

// briefJSON is all that an installation's events say of a repository. There is no owner and no default branch.
func (r *Repo) briefJSON() document {
	return join(field("id", r.id), field("node_id", nodeID("R", r.id)), field("name", r.name),
		field("full_name", r.FullName()), field("private", !r.public))
}

// Grant changes one permission of owner's installation. [None] withdraws it. It sends nothing.
func (h *Hub) Grant(owner, permission string, level Level) {
	h.changeInstallation(owner, func(in *installation) {
		in.permissions[permission] = level
		maps.DeleteFunc(in.permissions, func(_ string, level Level) bool { return level == None })
	})
}

// Suspend suspends owner's installation or restores it, and sends installation.suspend or installation.unsuspend.
func (h *Hub) Suspend(owner string, suspended bool) {
	h.changeInstallation(owner, func(in *installation) {
		action := "unsuspend"
		if in.suspended = (time.Time{}); suspended {
			action, in.suspended = "suspend", h.stamp()
		}
		h.emitInstallation(in, "installation", action)
	})
}

func (h *Hub) changeInstallation(owner string, change func(*installation)) {
	h.act("change the installation on "+owner, func() error {
		in := h.installationOn(owner)
		if in == nil {
			return errors.New("there is none: create one of its repositories first")
		}
		change(in)
		return nil
	})
}

func (h *Hub) installationByID(id int64) *installation {
	for _, in := range h.installations {
		if in.id == id {
			return in
		}
	}
	return nil
}

func (h *Hub) findInstallation(c *call) (*installation, error) {
	if in := h.installationByID(c.id("installation_id")); in != nil {
		return in, nil
	}
	return nil, notFound()
}

func (h *Hub) sortedInstallations() []*installation {
	return slices.SortedFunc(maps.Values(h.installations), func(a, b *installation) int { return cmp.Compare(a.id, b.id) })
}

func (h *Hub) listInstallations(c *call) (document, error) {
	return encode(list(page(c, h.sortedInstallations()), h.installationJSON)), nil
}

func (h *Hub) getInstallation(c *call) (document, error) {
	in, err := h.findInstallation(c)
	if err != nil {
		return nil, err
	}
	return h.installationJSON(in), nil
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
		"selected", in.permissions, append([]string{}, h.app.Events...), orNull(in.suspended),
	},
		stamps{in.created, in.created}, nulls("single_file_name", "suspended_by"),
		field("html_url", h.url+"/organizations/"+in.owner.login+"/settings/installations/"+strconv.FormatInt(in.id, 10)),
		links(h.APIURL()+"/app/installations/"+strconv.FormatInt(in.id, 10), "access_tokens repositories"))
}

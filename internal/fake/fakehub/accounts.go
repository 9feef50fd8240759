package fakehub

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// Level is how far a person may go in a repository, or a token under one permission.
type Level string

// The levels of people. Tokens know only Read and Write.
const (
	None     Level = "none"
	Read     Level = "read"
	Triage   Level = "triage"
	Write    Level = "write"
	Maintain Level = "maintain"
	Admin    Level = "admin"
)

// legacy folds a level into the four that the collaborator API's "permission" field knows.
func (l Level) legacy() Level {
	switch l {
	case Triage:
		return Read
	case Maintain:
		return Write
	default:
		return l
	}
}

// account is a person, a bot or an organisation.
type account struct {
	id      int64
	login   string
	kind    string
	created time.Time
}

// account returns the account with that login, making it at first mention. A login that ends in [bot] is a bot's,
// and so is Copilot.
func (h *Hub) account(login string) *account {
	key := strings.ToLower(login)
	if h.accounts[key] == nil {
		kind := "User"
		if strings.HasSuffix(login, "[bot]") || login == "Copilot" {
			kind = "Bot"
		}
		h.accounts[key] = &account{id: h.nextID(), login: login, kind: kind, created: h.stamp()}
	}
	return h.accounts[key]
}

// organisation is [Hub.account], except that an account which it makes is an organisation's.
func (h *Hub) organisation(login string) *account {
	known := h.accounts[strings.ToLower(login)] != nil
	a := h.account(login)
	if !known {
		a.kind = "Organization"
	}
	return a
}

// AddPerson makes a personal account, which can sign in and own repositories. So does any act in a new name.
func (h *Hub) AddPerson(login string) {
	defer h.change()()
	h.account(login)
}

// AddUser gives login a level in the repository, or changes it. Anyone else who acts is an outsider.
func (r *Repo) AddUser(login string, level Level) {
	defer r.hub.change()()
	r.members[r.hub.account(login)] = level
}

// AddPrivateMember is [Repo.AddUser] for a member of the organisation who does not show that in public.
// An App without the members permission is told that what they write is a contributor's.
func (r *Repo) AddPrivateMember(login string, level Level) {
	r.AddUser(login, level)
	defer r.hub.change()()
	r.privateMembers = append(r.privateMembers, r.hub.account(login))
}

func (r *Repo) level(a *account) Level {
	if a == r.owner {
		return Admin
	}
	if r.public && a.kind != "Bot" {
		return cmp.Or(r.members[a], Read)
	}
	return cmp.Or(r.members[a], None)
}

// association is the author_association of what login writes in the repository.
func (r *Repo) association(login string) string {
	switch a := r.hub.account(login); {
	case a == r.owner:
		return "OWNER"
	case slices.Contains(r.privateMembers, a):
		return "CONTRIBUTOR"
	case cmp.Or(r.members[a], None) != None:
		return "COLLABORATOR"
	default:
		return "NONE"
	}
}

func (h *Hub) getUser(c *call) (document, error) {
	a := h.accounts[strings.ToLower(c.vars["username"])]
	if a == nil {
		return nil, notFound()
	}
	return h.profileJSON(a), nil
}

func (h *Hub) profileJSON(a *account) document {
	return join(h.userJSON(a.login), stamps{a.created, a.created}, field("user_view_type", "public"),
		nulls("bio", "blog", "company", "email", "hireable", "location", "name"),
		each(0, "followers", "following", "public_gists", "public_repos"))
}

func (h *Hub) getPermission(c *call) (document, error) {
	if !c.token.allows(c.repo, "metadata", Read) {
		return nil, notAccessible("metadata", Read)
	}
	a := h.accounts[strings.ToLower(c.vars["username"])]
	if a == nil {
		return nil, refuse(404, c.vars["username"]+" is not a user")
	}
	level := c.repo.level(a)
	role := level
	if role == None {
		role = ""
	}
	return join(struct {
		Permission Level    `json:"permission"`
		RoleName   Level    `json:"role_name"`
		User       document `json:"user"`
	}{level.legacy(), role, h.userJSON(a.login)}), nil
}

func (h *Hub) userJSON(login string) document {
	a := h.account(login)
	self := h.APIURL() + "/users/" + escape(a.login)
	return join(struct {
		Login     string `json:"login"`
		Type      string `json:"type"`
		SiteAdmin bool   `json:"site_admin"`
	}{a.login, a.kind, false},
		identify("U", a.id, self, h.url+"/"+escape(a.login)), each("", "gravatar_id"),
		links(self, "avatar events followers following gists organizations received_events repos starred subscriptions"))
}

package fakehub

import (
	"errors"
	"net/http"
	"slices"
	"strings"
)

// Rename has login rename the repository, and sends repository.renamed. The old name redirects until it is reused.
func (r *Repo) Rename(login, name string) {
	r.hub.act("rename "+r.FullName(), func() error {
		was := r.name
		if err := r.move(r.owner, name); err != nil {
			return err
		}
		r.emit("repository", "renamed", login, field("changes", field("repository", field("name", field("from", was)))))
		return nil
	})
}

// Transfer has login give the repository to another owner. It leaves its installation, and joins the new owner's
// if there is one, which alone hears repository.transferred.
func (r *Repo) Transfer(login, owner string) {
	h := r.hub
	h.act("transfer "+r.FullName(), func() error {
		was := r.owner
		if r.installed() {
			r.uninstall()
		}
		if err := r.move(h.organisation(owner), r.name); err != nil || h.installationOn(owner) == nil {
			return err
		}
		if err := h.installAndTell([]*Repo{r}); err != nil {
			return err
		}
		from := field("user", h.userJSON(was.login))
		if was.kind == "Organization" {
			from = field("organization", join(h.userJSON(was.login), nulls("description"),
				links(h.APIURL()+"/orgs/"+was.login, "hooks issues members public_members")))
		}
		r.emit("repository", "transferred", login, field("changes", field("owner", field("from", from))))
		return nil
	})
}

func (r *Repo) setName(owner *account, name string) {
	r.owner, r.name = owner, name
	r.fullName.Store(new(owner.login + "/" + name))
}

func (r *Repo) move(owner *account, name string) error {
	if other := r.hub.findRepo(owner.login, name); name == "" || other != nil && other != r {
		return errors.New("the name is empty or taken")
	}
	was := r.FullName()
	r.formerNames = append(r.formerNames, strings.ToLower(was))
	r.setName(owner, name)
	for _, t := range r.hub.tokens { // a token is for a repository, whatever its name
		if i := slices.Index(t.Repos, was); i >= 0 {
			t.Repos[i] = r.FullName()
		}
	}
	return nil
}

// followRepo returns the repository that has that name or, failing that, one that had it.
func (h *Hub) followRepo(owner, name string) *Repo {
	if r := h.findRepo(owner, name); r != nil {
		return r
	}
	for _, r := range h.repos {
		if slices.Contains(r.formerNames, strings.ToLower(owner+"/"+name)) {
			return r
		}
	}
	return nil
}

// redirectIfMoved sends a call that used a former name to the present one. A write keeps its method.
func (c *call) redirectIfMoved(r *Repo) error {
	asked := c.vars["owner"] + "/" + c.vars["repo"]
	if strings.EqualFold(asked, r.FullName()) {
		return nil
	}
	status := http.StatusTemporaryRedirect
	if c.request.Method == http.MethodGet {
		status = http.StatusMovedPermanently
	}
	rest := strings.TrimPrefix(c.request.URL.RequestURI(), restPrefix+"/repos/"+asked)
	return &refusal{status: status, message: "Moved Permanently", header: http.Header{"Location": {r.apiURL("%s", rest)}}}
}

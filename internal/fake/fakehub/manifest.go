package fakehub

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/gorilla/mux"
)

const (
	maxAppNameChars = 34
	maxCallbackURLs = 10
)

// manifest describes an App to register. The hub hosts one App, so registering replaces its settings and keeps
// its id, slug and secrets.
type manifest struct {
	App
	URL         string `json:"url"`
	RedirectURL string `json:"redirect_url"`
	Hook        *struct {
		URL    string `json:"url"`
		Active *bool  `json:"active"`
	} `json:"hook_attributes"`
}

func isWebURL(address string) bool {
	u, err := url.Parse(address)
	return err == nil && (u.Scheme == "https" || u.Scheme == "http") && u.Host != ""
}

// flaw says why GitHub would refuse the manifest, or is empty.
func (m manifest) flaw() string {
	switch {
	case !isWebURL(m.URL):
		return `"url" wasn't supplied`
	case !isWebURL(m.RedirectURL):
		return `"redirect_url" must be a valid URL`
	case m.Hook != nil && !isWebURL(m.Hook.URL), m.Hook == nil && len(m.Events) > 0:
		return "Hook url cannot be blank"
	case utf8.RuneCountInString(m.Name) > maxAppNameChars:
		return fmt.Sprintf("Name cannot be longer than %d characters", maxAppNameChars)
	case len(m.CallbackURLs) > maxCallbackURLs || slices.ContainsFunc(m.CallbackURLs, func(u string) bool { return !isWebURL(u) }):
		return fmt.Sprintf("There may be %d callback URLs, each of them valid", maxCallbackURLs)
	}
	known := []string{"actions", "administration", "checks", "contents", "issues", "members", "merge_queues", "metadata", "pull_requests", "statuses", "workflows"}
	for name, level := range m.Permissions {
		if !slices.Contains(known, name) || level != Read && level != Write {
			return fmt.Sprintf("Default permission %s: %s is not in the list", name, level)
		}
	}
	for _, event := range m.Events {
		if !m.Permissions.allow(eventPermission(event), Read) {
			return "Default events are not supported by permissions: " + event
		}
	}
	return ""
}

// newApp shows the manifest that a browser posts, and registers it when the person confirms.
func (h *Hub) newApp(r *http.Request) (view, error) {
	m := manifest{App: App{Permissions: Permissions{}}}
	if err := json.Unmarshal([]byte(r.PostFormValue("manifest")), &m); err != nil || m.Permissions == nil {
		return view{}, unprocessable("Invalid GitHub App configuration: the manifest is not a JSON object of the right shape.")
	}
	m.Permissions["metadata"] = Read
	if reason := m.flaw(); reason != "" {
		return view{}, unprocessable("Invalid GitHub App configuration: " + reason + ".")
	}
	m.Name, m.Owner = cmp.Or(m.Name, h.app.Name), operator
	if org := mux.Vars(r)["org"]; org != "" {
		if m.Owner = org; h.organisation(org).kind != "Organization" {
			return view{}, notFound()
		}
	}
	if r.PostFormValue("confirm") == "" {
		return view{Title: "Create GitHub App " + m.Name + " for " + m.Owner, Form: &form{
			Hidden: r.PostForm, Buttons: []button{{"confirm", "yes", "Create GitHub App"}},
		}}, nil
	}
	h.app, h.outbox.URL = m.App, ""
	if m.Hook != nil && (m.Hook.Active == nil || *m.Hook.Active) {
		h.outbox.URL = m.Hook.URL
	}
	return redirect(m.RedirectURL, "code", h.manifests.issue(nothing{}, h.now().Add(time.Hour)), "state", r.FormValue("state")), nil
}

func (h *Hub) convertManifest(c *call) (document, error) {
	if _, ok := h.manifests.redeem(c.vars["code"], h.now()); !ok {
		return nil, notFound()
	}
	pem, err := os.ReadFile(h.KeyFile())
	return join(h.appJSON(), field("pem", string(pem)),
		field("client_secret", h.clientSecret), field("webhook_secret", h.outbox.Secret)), err
}

// newInstallation offers each account that has repositories without the App, and installs it on all of one's.
func (h *Hub) newInstallation(r *http.Request) (view, error) {
	free := filter(h.repos, func(repo *Repo) bool { return !repo.installed() })
	owner := r.PostFormValue("owner")
	if owner == "" {
		var buttons []button
		for _, repo := range free {
			if b := (button{"owner", repo.owner.login, "Install on " + repo.owner.login}); !slices.Contains(buttons, b) {
				buttons = append(buttons, b)
			}
		}
		return view{Title: "Install " + h.app.Name, Form: &form{Buttons: buttons}}, nil
	}
	if err := h.installAndTell(filter(free, func(repo *Repo) bool { return repo.owner.login == owner })); err != nil {
		return view{}, err
	}
	if h.app.SetupURL == "" {
		return view{Title: h.app.Name + " is installed on " + owner}, nil
	}
	id := strconv.FormatInt(h.installationOn(owner).id, 10)
	return redirect(h.app.SetupURL, "installation_id", id, "setup_action", "install", "state", r.FormValue("state")), nil
}

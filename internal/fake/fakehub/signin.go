package fakehub

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
)

const (
	signInLifetime    = 10 * time.Minute
	userTokenLifetime = 8 * time.Hour
)

// signIn is a person's consent, waiting for the App to exchange its code.
type signIn struct {
	login, callback, challenge string
}

// SignOut has login revoke the App's authorisation, which ends all their tokens.
func (h *Hub) SignOut(login string) {
	defer h.change()()
	maps.DeleteFunc(h.bearers, func(_ string, t *Token) bool { return strings.EqualFold(t.User, login) })
}

// authorize asks who is signing in, and sends them back to the App. There are no passwords.
func (h *Hub) authorize(r *http.Request) (view, error) {
	if r.FormValue("client_id") != ClientID {
		return view{}, notFound()
	}
	callback, state, challenge := r.FormValue("redirect_uri"), r.FormValue("state"), r.FormValue("code_challenge")
	if callback == "" && len(h.app.CallbackURLs) > 0 {
		callback = h.app.CallbackURLs[0]
	}
	person := h.accounts[strings.ToLower(r.PostFormValue("login"))]
	switch {
	case !slices.Contains(h.app.CallbackURLs, callback):
		return view{}, refuse(http.StatusBadRequest, "The redirect_uri is not associated with this application.")
	case challenge != "" && r.FormValue("code_challenge_method") != "S256":
		return view{}, refuse(http.StatusBadRequest, "The only code_challenge_method is S256.")
	case r.PostFormValue("cancel") != "":
		return redirect(callback, "error", "access_denied", "state", state), nil
	case person != nil && person.kind == "User":
		code := h.signIns.issue(signIn{person.login, callback, challenge}, h.now().Add(signInLifetime))
		return redirect(callback, "code", code, "state", state), nil
	}
	var buttons []button
	for _, key := range slices.Sorted(maps.Keys(h.accounts)) {
		if a := h.accounts[key]; a.kind == "User" {
			buttons = append(buttons, button{"login", a.login, "Sign in as " + a.login})
		}
	}
	return view{Title: "Authorize " + h.app.Name, Form: &form{Buttons: append(buttons, button{"cancel", "yes", "Cancel"})}}, nil
}

// serveAccessToken answers 200 even when it refuses, and with a form unless it is asked for JSON. So does GitHub.
func (h *Hub) serveAccessToken(w http.ResponseWriter, r *http.Request) {
	_ = r.ParseForm() // a parameter that cannot be read is absent
	var members map[string]string
	if strings.HasPrefix(r.Header.Get("Content-Type"), "application/json") {
		_ = json.NewDecoder(r.Body).Decode(&members)
	}
	for name, value := range members {
		r.Form.Set(name, value)
	}
	token, refusal := h.exchangeCode(r)
	answer := url.Values{"error": {refusal}}
	doc := encode(field("error", refusal))
	if refusal == "" {
		seconds := encode(userTokenLifetime.Seconds())
		answer = url.Values{"access_token": {token}, "token_type": {"bearer"}, "scope": {""}, "expires_in": {string(seconds)}}
		doc = join(field("access_token", token), field("token_type", "bearer"), field("scope", ""), field("expires_in", seconds))
	}
	if strings.Contains(r.Header.Get("Accept"), "application/json") {
		writeJSON(w, http.StatusOK, doc)
		return
	}
	w.Header().Set("Content-Type", "application/x-www-form-urlencoded; charset=utf-8")
	_, _ = w.Write([]byte(answer.Encode()))
}

// exchangeCode returns a token that can read what both the person and the App can, or else OAuth's name for the
// refusal. Unlike GitHub's, the token cannot write and cannot be refreshed.
func (h *Hub) exchangeCode(r *http.Request) (token, refusal string) {
	defer h.change()()
	id, secret, _ := r.BasicAuth()
	if cmp.Or(id, r.Form.Get("client_id")) != ClientID || cmp.Or(secret, r.Form.Get("client_secret")) != h.clientSecret {
		return "", "incorrect_client_credentials"
	}
	consent, ok := h.signIns.redeem(r.Form.Get("code"), h.now())
	proof := sha256.Sum256([]byte(r.Form.Get("code_verifier")))
	switch {
	case !ok, consent.challenge != "" && consent.challenge != base64.RawURLEncoding.EncodeToString(proof[:]):
		return "", "bad_verification_code"
	case cmp.Or(r.Form.Get("redirect_uri"), consent.callback) != consent.callback:
		return "", "redirect_uri_mismatch"
	}
	t := &Token{Value: "ghu_" + rand.Text(), User: consent.login, Permissions: Permissions{}, Expires: h.now().Add(userTokenLifetime)}
	for name := range h.app.Permissions {
		t.Permissions[name] = Read
	}
	h.bearers[t.Value] = t
	return t.Value, ""
}

// asClient admits the App by its client id and secret.
func (h *Hub) asClient(c *call) error {
	if id, secret, _ := c.request.BasicAuth(); id != ClientID || id != c.vars["client_id"] || secret != h.clientSecret {
		return notFound()
	}
	return nil
}

func (h *Hub) revokeViewerToken(c *call) (document, error) {
	var body struct {
		Token string `json:"access_token"`
	}
	if err := c.decode(&body); err != nil {
		return nil, err
	}
	if t := h.bearers[body.Token]; t == nil || t.User == "" {
		return nil, notFound()
	}
	delete(h.bearers, body.Token)
	return nil, nil
}

func (h *Hub) getViewer(c *call) (document, error) {
	return h.profileJSON(h.account(c.token.User)), nil
}

// viewerRepos returns those of an installation's repositories to which the person was given access.
func (h *Hub) viewerRepos(t *Token, in *installation) []*Repo {
	a := h.account(t.User)
	return filter(in.repos, func(r *Repo) bool { return t.covers(r) && (a == r.owner || cmp.Or(r.members[a], None) != None) })
}

func (h *Hub) listViewerInstallations(c *call) (document, error) {
	seen := filter(h.sortedInstallations(), func(in *installation) bool { return len(h.viewerRepos(c.token, in)) > 0 })
	return join(field("total_count", len(seen)), field("installations", list(page(c, seen), h.installationJSON))), nil
}

func (h *Hub) listViewerRepos(c *call) (document, error) {
	in, err := h.findInstallation(c)
	if err != nil {
		return nil, err
	}
	repos := h.viewerRepos(c.token, in)
	if len(repos) == 0 {
		return nil, notFound()
	}
	return join(field("total_count", len(repos)),
		field("repositories", list(page(c, repos), func(r *Repo) document { return r.jsonFor(c.token) }))), nil
}

// jsonFor adds, for a person's token, what that person may do in the repository.
func (r *Repo) jsonFor(t *Token) document {
	if t == nil || t.User == "" {
		return r.json()
	}
	rank := slices.Index([]Level{Read, Triage, Write, Maintain, Admin}, r.level(r.hub.account(t.User)))
	may := map[string]bool{}
	for i, name := range []string{"pull", "triage", "push", "maintain", "admin"} {
		may[name] = i <= rank
	}
	return join(r.json(), field("permissions", may))
}

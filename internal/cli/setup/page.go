package setup

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	_ "embed" // for the template
	"encoding/json"
	"html/template"
	"net/http"
	"net/url"
	"sync"

	"github.com/gorilla/mux"

	"github.com/paddock-app/paddock/internal/github"
	"github.com/paddock-app/paddock/internal/service/web/theme"
)

const browserCookie = "paddock-setup"

//go:embed page.html
var pageSource string

var pageTemplate = sync.OnceValue(func() *template.Template {
	return template.Must(theme.Templates().New("page").Parse(pageSource))
})

// page sends a browser to GitHub with the manifest, and receives it back with the code. Whoever could
// bring a code of their own would make their App this Paddock's, so three secrets guard it.
type page struct {
	plan      *plan
	registrar *github.Registrar
	console   *Console
	// key is in the printed link. The first browser to show it is given browser as a cookie, and only
	// that browser learns state, without which no code is taken.
	key, browser, state string
	// done is closed once the files are written.
	done chan struct{}

	mu     sync.Mutex
	opened bool
	// app is kept as soon as GitHub returns it, so that a failure to write it loses nothing.
	app     *github.NewApp
	written bool
}

func newPage(p *plan, registrar *github.Registrar, console *Console) *page {
	return &page{
		plan: p, registrar: registrar, console: console,
		key: rand.Text(), browser: rand.Text(), state: rand.Text(), done: make(chan struct{}),
	}
}

func (p *page) handler() http.Handler {
	router := mux.NewRouter()
	router.HandleFunc("/", p.offer).Methods(http.MethodGet)
	router.HandleFunc("/created", p.receive).Methods(http.MethodGet)
	router.Handle("/assets/{name}", theme.Assets()).Methods(http.MethodGet)
	// The policy covers redirects too, and GitHub may redirect to a single sign-on.
	return theme.Guard(router, p.plan.draft.gitHubURL+" https:")
}

// view is either a form that carries the manifest, or a problem.
type view struct {
	Title, Advice string
	// Resume offers the form again, to the browser that has had it.
	Resume bool

	App              github.Manifest
	Action, Manifest string
	// Submit sends the form at once. A second visit waits for the button, so that Back works.
	Submit bool
}

// Head has relative addresses, since --remote may put the page under a path.
func (v view) Head() theme.Head {
	head := theme.Head{Title: v.Title, Base: "."}
	if v.Submit {
		head.Script = "submit.js"
	}
	return head
}

func (v view) show(w http.ResponseWriter, status int) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_ = pageTemplate().Execute(w, v) // The browser has gone.
}

func same(a, b string) bool { return subtle.ConstantTimeCompare([]byte(a), []byte(b)) == 1 }

func (p *page) offer(w http.ResponseWriter, r *http.Request) {
	p.mu.Lock()
	defer p.mu.Unlock()
	cookie, err := r.Cookie(browserCookie)
	returning := err == nil && same(cookie.Value, p.browser)
	switch key := r.URL.Query().Get("key"); {
	case returning && key == "":
	case !same(key, p.key):
		view{Title: "This is not the set-up link", Advice: `Open the whole link that "paddock setup" printed.`}.show(w, http.StatusForbidden)
		return
	case p.opened:
		view{
			Title: "This link has been used", Resume: returning,
			Advice: `Only the browser that opened it can go on. For a new link, stop "paddock setup" and run it again.`,
		}.show(w, http.StatusForbidden)
		return
	}
	manifest := p.plan.manifest
	// The browser's own name for this page is the one that it can return to, through a tunnel too.
	manifest.RedirectURL = "http://" + r.Host + "/created"
	if p.plan.Remote {
		manifest.RedirectURL = p.plan.draft.publicURL + "/created"
	}
	encoded, err := json.Marshal(manifest)
	if err != nil {
		view{Title: "The manifest could not be written", Advice: err.Error()}.show(w, http.StatusInternalServerError)
		return
	}
	p.opened = true
	http.SetCookie(w, &http.Cookie{Name: browserCookie, Value: p.browser, HttpOnly: true, SameSite: http.SameSiteLaxMode})
	view{
		Title: "Create the App " + manifest.Name, App: manifest, Manifest: string(encoded), Submit: !returning,
		Action: p.plan.registrationURL() + "?" + url.Values{"state": {p.state}}.Encode(),
	}.show(w, http.StatusOK)
}

func (p *page) receive(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	if !same(query.Get("state"), p.state) || query.Get("code") == "" {
		view{Title: "This did not come from your set-up", Advice: `Nothing was written. Open the link that "paddock setup" printed.`}.show(w, http.StatusForbidden)
		return
	}
	// GitHub returns the key only once, so the request goes on even if the browser leaves.
	app, err := p.finish(context.WithoutCancel(r.Context()), query.Get("code"))
	if err != nil {
		remedy := "Leave setup running, put that right, and reload the page in your browser."
		if status := github.Status(err); status == http.StatusUnauthorized || status == http.StatusForbidden {
			remedy = "Reload the page in a minute. If this GitHub keeps refusing, stop setup: the App exists, so generate its key and secrets " +
				`on its settings page, and go on as in "By hand" in docs/operators/install.md.`
		}
		p.console.say("The App is not saved yet: %v\n%s", err, remedy)
		view{Title: "The App is not saved yet", Advice: err.Error() + ". " + remedy}.show(w, http.StatusInternalServerError)
		return
	}
	http.Redirect(w, r, installURL(app), http.StatusSeeOther)
}

// finish does whatever is left of fetching the App and writing its files.
func (p *page) finish(ctx context.Context, code string) (_ *github.NewApp, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.app == nil {
		if p.app, err = p.registrar.Convert(ctx, code); err != nil {
			return nil, err
		}
	}
	if !p.written {
		if err := p.plan.write(p.app); err != nil {
			return nil, err
		}
		p.written = true
		close(p.done)
	}
	return p.app, nil
}

package fakehub

import (
	"bytes"
	_ "embed" // for the template
	"html/template"
	"net/http"
	"net/url"
	"slices"
	"sync"

	"github.com/gorilla/mux"
)

//go:embed page.html
var pageSource string

var pageTemplate = sync.OnceValue(func() *template.Template { return template.Must(template.New("page").Parse(pageSource)) })

// view is a page of the web site, or a redirect if it has a Location.
type view struct {
	Location string
	Title    string
	Facts    []string
	Links    []link
	Posts    []post
	Diff     []diffLine
	Form     *form
}

type link struct{ Text, URL string }

// post is Markdown under a heading: a description, a comment, a review or a check run's output.
type post struct {
	ID, Heading string
	Body        template.HTML
}

type diffLine struct{ Class, Text string }

// form is posted to the address of its page.
type form struct {
	Hidden  url.Values
	Buttons []button
}

type button struct{ Name, Value, Text string }

// redirect adds to a valid address those of the name and value pairs that have a value.
func redirect(address string, pairs ...string) view {
	u, err := url.Parse(address)
	if err != nil {
		return view{Title: err.Error()}
	}
	query := u.Query()
	for pair := range slices.Chunk(pairs, 2) {
		if pair[1] != "" {
			query.Set(pair[0], pair[1])
		}
	}
	u.RawQuery = query.Encode()
	return view{Location: u.String()}
}

// Pages serves the pages and forms of [Hub.URL], so that a browser can use them without trusting the hub's
// certificate. Nobody is asked to sign in to read one, even for a private repository.
func (h *Hub) Pages() http.Handler {
	router := mux.NewRouter()
	h.routeForms(router)
	h.routePages(router)
	return router
}

func (h *Hub) routeForms(router *mux.Router) {
	router.Handle("/settings/apps/new", h.serveView(h.newApp)).Methods(http.MethodPost)
	router.Handle("/organizations/{org}/settings/apps/new", h.serveView(h.newApp)).Methods(http.MethodPost)
	router.Handle("/github-apps/"+AppSlug+"/installations/new", h.serveView(h.newInstallation))
	router.Handle("/login/oauth/authorize", h.serveView(h.authorize))
	router.HandleFunc("/login/oauth/access_token", h.serveAccessToken).Methods(http.MethodPost)
}

// serveView runs show with the hub locked.
func (h *Hub) serveView(show func(*http.Request) (view, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		_ = r.ParseForm() // before the lock, since the client may be slow
		v, err := func() (view, error) {
			defer h.change()()
			return show(r)
		}()
		status := http.StatusOK
		if err != nil {
			refused := h.asRefusal(err)
			status, v = refused.status, view{Title: refused.message}
		}
		if v.Location != "" {
			http.Redirect(w, r, v.Location, http.StatusFound)
			return
		}
		var page bytes.Buffer
		h.report("render "+r.URL.Path, pageTemplate().Execute(&page, v))
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'")
		w.WriteHeader(status)
		_, _ = page.WriteTo(w)
	}
}

// Package web serves the session pages.
//
// It keeps nothing that matters in memory: a viewer's sign-in is a sealed cookie, sessions come from
// the store, and GitHub says who may see them. So any number of processes can serve the same pages.
package web

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"path"
	"strings"

	"github.com/gorilla/mux"
	"github.com/rs/zerolog"
	"golang.org/x/oauth2"

	"github.com/paddock-app/paddock/internal/config"
	"github.com/paddock-app/paddock/internal/github"
	"github.com/paddock-app/paddock/internal/jobs/dispatch"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/service/web/theme"
	"github.com/paddock-app/paddock/internal/store"
	"github.com/paddock-app/paddock/internal/text/listing"
	"github.com/paddock-app/paddock/roles"
)

// CallbackPath is where, under the public URL, GitHub sends people back after they sign in.
const CallbackPath = "/auth/callback"

const (
	// maxFormBytes leaves room to read a message that is too long, and to give it back.
	maxFormBytes = 1 << 20
	// maxQueryBytes leaves room in a cookie for the address to which a sign-in returns.
	maxQueryBytes = 2 << 10
)

// Settings are the operator's settings that the pages need. No URL has a trailing slash.
type Settings struct {
	PublicURL string
	// GitHubURL is GitHub as the service reaches it, and BrowserURL as a browser does.
	GitHubURL, BrowserURL string
	// Without a ClientSecret the pages are off.
	ClientID     string
	ClientSecret config.Secret
	// Ceiling returns that of the repository "owner/name".
	Ceiling func(repo string) roles.Ceiling
}

// site is the pages of one Paddock.
type site struct {
	settings   Settings
	github     *github.Client
	store      *store.Store
	dispatcher *dispatch.Dispatcher

	// base is the path of the public URL, which a proxy takes off each request.
	base    string
	oauth   *oauth2.Config
	cookies *cookies
	recent  recentAccess
}

// New returns the pages. If the operator's file does not let people sign in, every page says so.
func New(settings Settings, client *github.Client, db *store.Store, dispatcher *dispatch.Dispatcher) (http.Handler, error) {
	public, err := url.Parse(settings.PublicURL)
	if err != nil {
		return nil, err
	}
	s := &site{settings: settings, github: client, store: db, dispatcher: dispatcher, base: public.EscapedPath(), oauth: &oauth2.Config{
		ClientID: settings.ClientID, ClientSecret: string(settings.ClientSecret), RedirectURL: settings.PublicURL + CallbackPath,
		Endpoint: oauth2.Endpoint{
			AuthURL:   settings.BrowserURL + "/login/oauth/authorize",
			TokenURL:  settings.GitHubURL + "/login/oauth/access_token",
			AuthStyle: oauth2.AuthStyleInParams,
		},
	}}
	if s.cookies, err = newCookies(settings.ClientSecret, public.Scheme == "https"); err != nil {
		return nil, err
	}
	sameOrigin := http.NewCrossOriginProtection()
	sameOrigin.SetDenyHandler(s.open(func(*request) error { return errForged }))
	if public.Host != "" {
		// A proxy may change the Host header.
		err = sameOrigin.AddTrustedOrigin(public.Scheme + "://" + public.Host)
	}
	return theme.Guard(sameOrigin.Handler(s.routes()), "'self'"), err
}

func (s *site) routes() http.Handler {
	const session = "/sessions/{id:[a-z0-9]{1,32}}"
	router := mux.NewRouter()
	get := func(path string, h http.Handler) { router.Handle(path, h).Methods(http.MethodGet, http.MethodHead) }
	post := func(path string, h http.Handler) { router.Handle(path, h).Methods(http.MethodPost) }
	get("/assets/{name}", theme.Assets())
	get("/auth/sign-in", s.open((*request).beginSignIn))
	get(CallbackPath, s.open((*request).finishSignIn))
	post("/auth/sign-out", s.open((*request).signOut))
	get("/", s.onRepos(list))
	get("/sessions", s.onRepos(list))
	get("/spend", s.onRepos(showSpend))
	get("/spend.csv", s.onRepos(exportSpend(listing.CSV)))
	get("/spend.json", s.onRepos(exportSpend(listing.JSON)))
	get(session, s.onSession((*sessionRequest).home))
	get(session+"/report", s.onSession(showReport))
	get(session+"/verification", s.onSession(showVerification))
	get(session+"/receipt", s.onSession(showReceipt))
	get(session+"/receipt.json", s.onSession(download(record.ReceiptStream)))
	get(session+"/changes", s.onLog(showChanges))
	get(session+"/changes.diff", s.onLog(download(record.DiffStream)))
	get(session+"/setup", s.onLog(showSetup))
	get(session+"/setup.txt", s.onLog(download(record.SetupStream)))
	get(session+"/transcript", s.onLog(showTranscript))
	get(session+"/transcript.txt", s.onLog(download(record.TranscriptStream)))
	get(session+"/decisions", s.onLog(showDecisions))
	get(session+"/decisions.jsonl", s.onLog(download(record.DecisionsStream)))
	for _, b := range buttons() {
		post(session+"/"+string(b.action), s.onSession(b.press))
		get(session+"/"+string(b.action), s.onSession((*sessionRequest).home)) // A refusal is shown at that address.
	}
	router.NotFoundHandler = s.open((*request).notFound)
	return router
}

// notFound forgives a trailing slash.
func (req *request) notFound() error {
	address := req.http.URL
	if clean := path.Clean(address.Path); clean != address.Path && req.http.Method != http.MethodPost {
		return req.redirect((&url.URL{Path: clean, RawQuery: address.RawQuery}).RequestURI())
	}
	return &problem{http.StatusNotFound, "There is no such page", "Check the address."}
}

// request is one HTTP request for a page or a form.
type request struct {
	*site
	w    http.ResponseWriter
	http *http.Request
	// viewer is nil until somebody is known to have signed in.
	viewer *viewer
}

func (req *request) ctx() context.Context { return req.http.Context() }

// param returns a parameter of the query as text that any database takes.
func (req *request) param(name string) string {
	return strings.TrimSpace(strings.ReplaceAll(strings.ToValidUTF8(req.http.URL.Query().Get(name), "?"), "\x00", "?"))
}

// polled reports whether an open page sent the request to look for updates.
func (req *request) polled() bool { return req.http.URL.Query().Has("poll") }

// watching reports whether an open page asks only whether the viewer may still see it.
func (req *request) watching() bool { return req.http.URL.Query().Has("watch") }

func (req *request) stillVisible() error {
	req.w.WriteHeader(http.StatusNoContent)
	return nil
}

func (req *request) redirect(path string) error {
	http.Redirect(req.w, req.http, req.base+path, http.StatusSeeOther)
	return nil
}

// open returns the handler of a page that needs no sign-in.
func (s *site) open(serve func(*request) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.Body = http.MaxBytesReader(w, r.Body, maxFormBytes)
		req := &request{site: s, w: w, http: r}
		switch {
		case len(r.URL.RawQuery) > maxQueryBytes:
			req.fail(&problem{http.StatusRequestURITooLong, "The address is too long", "Search for something shorter."})
		case s.oauth.ClientSecret == "":
			req.fail(&problem{
				http.StatusNotFound, "The session pages are off",
				"Whoever runs this Paddock can turn them on by setting public_url, github.client_id and github.client_secret.",
			})
		default:
			if err := serve(req); err != nil {
				req.fail(err)
			}
		}
	})
}

// problem is an error that the viewer may read.
type problem struct {
	status        int
	Title, Advice string
}

func (p *problem) Error() string { return p.Title }

// gitHubFailed reports a failed request to GitHub. Nothing is shown unless GitHub has confirmed access.
func gitHubFailed(err error) error {
	switch {
	case github.RateLimited(err):
		return errors.Join(err, &problem{http.StatusBadGateway, "GitHub refused", "Your account has reached one of GitHub's rate limits. Try again later."})
	case github.Permanent(err):
		return errors.Join(err, &problem{http.StatusBadGateway, "GitHub refused", "Paddock asks GitHub what you may see and do. " + github.Explanation(err)})
	}
	return errors.Join(err, &problem{
		http.StatusBadGateway, "GitHub did not answer", "Paddock asks GitHub what you may see and do, and could not. Try again shortly.",
	})
}

// fail shows the part of err that the viewer may read, and logs the rest.
func (req *request) fail(err error) {
	p, ok := errors.AsType[*problem](err)
	switch {
	case req.ctx().Err() != nil:
		return
	case errors.Is(err, github.ErrSignedOut):
		req.askToSignIn()
		return
	case !ok:
		p = &problem{http.StatusInternalServerError, "Something went wrong", "The service's log has the cause. Try again shortly."}
	}
	if p.status >= http.StatusInternalServerError {
		zerolog.Ctx(req.ctx()).Warn().Err(err).Str("path", req.http.URL.Path).Msg("a page could not be served")
	}
	render(req, p.status, "problem.html", frame[*problem]{Title: p.Title, Page: p})
}

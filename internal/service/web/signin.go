package web

import (
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/oauth2"

	"github.com/paddock-app/paddock/internal/github"
)

const (
	viewerCookie cookie[viewer] = "paddock-viewer"
	// attemptPrefix and an attempt's state name its cookie, so that each tab can have an attempt of its own.
	attemptPrefix = "paddock-sign-in-"
	// maxAttempts keeps their cookies within what a proxy takes.
	maxAttempts = 4

	// signInLifetime is that of GitHub's tokens, and holds even if the App's are set not to expire.
	signInLifetime  = 8 * time.Hour
	attemptLifetime = 10 * time.Minute
)

var errForged error = &problem{
	http.StatusForbidden, "That request did not come from these pages", "Nothing was done. Load the page again, and use its button.",
}

// viewer is somebody who has signed in. The cookie proves nothing but that it holds Token: what
// they may see, and who they are when they act, is asked of GitHub.
type viewer struct {
	Login string
	Token string
	// CSRF must come back with every form.
	CSRF string
}

// attempt is a sign-in that GitHub has yet to answer.
type attempt struct {
	Verifier string
	// Next is the path to return to.
	Next string
}

// private returns the handler of a page or a form that needs a sign-in.
func (s *site) private(serve func(*request) error) http.Handler {
	return s.open(func(req *request) error {
		if _, tooLarge := errors.AsType[*http.MaxBytesError](req.http.ParseForm()); tooLarge {
			return errLongMessage
		}
		if req.viewer = viewerCookie.get(req.http, s.cookies); req.viewer == nil {
			return github.ErrSignedOut
		}
		if req.http.Method == http.MethodPost && !same(req.http.PostFormValue("csrf"), req.viewer.CSRF) {
			return errForged
		}
		return serve(req)
	})
}

func same(a, b string) bool { return subtle.ConstantTimeCompare([]byte(a), []byte(b)) == 1 }

func (req *request) asViewer() *github.Viewer { return req.github.Viewer(req.viewer.Token) }

func (req *request) askToSignIn() {
	if req.viewer != nil {
		req.viewer = nil
		viewerCookie.clear(req.w, req.cookies)
	}
	next := req.http.URL.RequestURI()
	if req.http.Method == http.MethodPost {
		next = next[:strings.LastIndex(req.http.URL.EscapedPath(), "/")] // the page that has the form
	}
	req.offerSignIn(http.StatusUnauthorized, next, "Sign in", "You will see the sessions of the repositories that you can read on GitHub.")
}

type signInPage struct{ Advice, Link string }

func (req *request) offerSignIn(status int, next, title, advice string) {
	// The link is absolute, so that the attempt's cookie is set on the host to which GitHub returns.
	link := req.settings.PublicURL + "/auth/sign-in?" + url.Values{"next": {next}}.Encode()
	render(req, status, "signin.html", frame[signInPage]{Title: title, Page: signInPage{advice, link}})
}

func (req *request) beginSignIn() error {
	state, a := rand.Text(), attempt{Verifier: oauth2.GenerateVerifier(), Next: req.param("next")}
	if !slices.ContainsFunc([]string{"/sessions", "/spend", "/?"}, func(page string) bool { return strings.HasPrefix(a.Next, page) }) {
		a.Next = "/"
	}
	var earlier []cookie[attempt] // A browser sends the oldest first.
	for _, sent := range req.http.Cookies() {
		if name := strings.TrimPrefix(sent.Name, hostPrefix); strings.HasPrefix(name, attemptPrefix) {
			earlier = append(earlier, cookie[attempt](name))
		}
	}
	for ; len(earlier) >= maxAttempts; earlier = earlier[1:] {
		earlier[0].clear(req.w, req.cookies)
	}
	if err := cookie[attempt](attemptPrefix+state).set(req.w, req.cookies, a, attemptLifetime); err != nil {
		return err
	}
	http.Redirect(req.w, req.http, req.oauth.AuthCodeURL(state, oauth2.S256ChallengeOption(a.Verifier)), http.StatusSeeOther)
	return nil
}

// finishSignIn keeps an attempt until it succeeds, so that somebody who cancelled can go back and authorise.
func (req *request) finishSignIn() error {
	attemptCookie := cookie[attempt](attemptPrefix + req.param("state"))
	a := attemptCookie.get(req.http, req.cookies)
	switch {
	case a == nil:
		req.offerSignIn(http.StatusBadRequest, "/", "This sign-in did not start here, or is over",
			"It has been used already, or began in another browser, or more than ten minutes ago.")
		return nil
	case req.param("code") == "":
		req.offerSignIn(http.StatusForbidden, a.Next, "You were not signed in", "The sign-in was cancelled or refused on GitHub.")
		return nil
	}
	token, err := req.github.Exchange(req.ctx(), req.oauth, req.param("code"), a.Verifier)
	if refused, ok := errors.AsType[*oauth2.RetrieveError](err); ok && refused.ErrorCode != "" {
		req.offerSignIn(http.StatusForbidden, a.Next, "GitHub refused the sign-in",
			"It answered "+refused.ErrorCode+". If that happens again, the operator should check github.client_secret.")
		return nil
	} else if err != nil {
		return gitHubFailed(err)
	}
	login, err := req.github.Viewer(token.AccessToken).Login(req.ctx())
	if err != nil {
		return gitHubFailed(err)
	}
	signedIn := viewer{Login: login, Token: token.AccessToken, CSRF: rand.Text()}
	if before := viewerCookie.get(req.http, req.cookies); before != nil && before.Login == login {
		signedIn.CSRF = before.CSRF // which the forms in other tabs have
	}
	if err := viewerCookie.set(req.w, req.cookies, signedIn, signInLifetime); err != nil {
		return err
	}
	attemptCookie.clear(req.w, req.cookies)
	http.Redirect(req.w, req.http, req.settings.PublicURL+a.Next, http.StatusSeeOther)
	return nil
}

// signOut also revokes the token, which makes any copy of the cookie worthless. It asks for no form's token,
// since it must work from a tab of any age. A form on another site is still refused by its origin.
func (req *request) signOut() error {
	if req.viewer = viewerCookie.get(req.http, req.cookies); req.viewer == nil {
		return req.redirect("/")
	}
	viewerCookie.clear(req.w, req.cookies)
	if err := req.asViewer().Revoke(req.ctx(), req.oauth); err != nil {
		zerolog.Ctx(req.ctx()).Warn().Err(err).Str("viewer", req.viewer.Login).Msg("a viewer's token stays valid until it expires")
	}
	return req.redirect("/")
}

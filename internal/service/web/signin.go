package web

import (
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/oauth2"

	"github.com/paddock-app/paddock/internal/github"
)

const (
	viewerCookie  cookie[viewer]  = "paddock-viewer"
	attemptCookie cookie[attempt] = "paddock-sign-in"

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
	State, Verifier string
	// Next is the path to return to.
	Next string
}

// private returns the handler of a page or a form that needs a sign-in.
func (s *site) private(serve func(*request) error) http.Handler {
	return s.open(func(req *request) error {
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
	// The link is absolute, so that the attempt's cookie is set on the host to which GitHub returns.
	link := req.settings.PublicURL + "/auth/sign-in?" + url.Values{"next": {next}}.Encode()
	render(req, http.StatusUnauthorized, "signin.html", frame[string]{Title: "Sign in", Page: link})
}

func (req *request) beginSignIn() error {
	a := attempt{State: rand.Text(), Verifier: oauth2.GenerateVerifier(), Next: req.param("next")}
	if !strings.HasPrefix(a.Next, "/sessions") && !strings.HasPrefix(a.Next, "/?") {
		a.Next = "/"
	}
	if err := attemptCookie.set(req.w, req.cookies, a, attemptLifetime); err != nil {
		return err
	}
	http.Redirect(req.w, req.http, req.oauth.AuthCodeURL(a.State, oauth2.S256ChallengeOption(a.Verifier)), http.StatusSeeOther)
	return nil
}

func (req *request) finishSignIn() error {
	a := attemptCookie.get(req.http, req.cookies)
	if a == nil || !same(req.param("state"), a.State) {
		return &problem{http.StatusBadRequest, "This sign-in did not start here", "It began in another browser, or more than ten minutes ago. Sign in again."}
	}
	attemptCookie.clear(req.w, req.cookies)
	if req.param("code") == "" {
		return &problem{http.StatusForbidden, "You were not signed in", "The sign-in was cancelled or refused on GitHub."}
	}
	token, err := req.github.Exchange(req.ctx(), req.oauth, req.param("code"), a.Verifier)
	if refused, ok := errors.AsType[*oauth2.RetrieveError](err); ok && refused.ErrorCode != "" {
		return &problem{
			http.StatusForbidden, "GitHub refused the sign-in",
			"It answered " + refused.ErrorCode + ". If that happens again, the operator should check github.client_secret.",
		}
	} else if err != nil {
		return gitHubFailed(err)
	}
	login, err := req.github.Viewer(token.AccessToken).Login(req.ctx())
	if err != nil {
		return gitHubFailed(err)
	}
	if err := viewerCookie.set(req.w, req.cookies, viewer{Login: login, Token: token.AccessToken, CSRF: rand.Text()}, signInLifetime); err != nil {
		return err
	}
	http.Redirect(req.w, req.http, req.settings.PublicURL+a.Next, http.StatusSeeOther)
	return nil
}

// signOut also revokes the token, which makes any copy of the cookie worthless.
func (req *request) signOut() error {
	viewerCookie.clear(req.w, req.cookies)
	if err := req.asViewer().Revoke(req.ctx(), req.oauth); err != nil {
		zerolog.Ctx(req.ctx()).Warn().Err(err).Str("viewer", req.viewer.Login).Msg("a viewer's token stays valid until it expires")
	}
	return req.redirect("/")
}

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
func (s *site) private(serve func(*visit) error) http.Handler {
	return s.open(func(v *visit) error {
		if v.viewer = viewerCookie.get(v.r, s.cookies); v.viewer == nil {
			return github.ErrSignedOut
		}
		if v.r.Method == http.MethodPost && !same(v.r.PostFormValue("csrf"), v.viewer.CSRF) {
			return errForged
		}
		return serve(v)
	})
}

func same(a, b string) bool { return subtle.ConstantTimeCompare([]byte(a), []byte(b)) == 1 }

func (v *visit) asViewer() *github.Viewer { return v.github.Viewer(v.viewer.Token) }

func (v *visit) askToSignIn() {
	if v.viewer != nil {
		v.viewer = nil
		viewerCookie.clear(v.w, v.cookies)
	}
	next := v.r.URL.RequestURI()
	if v.r.Method == http.MethodPost {
		next = next[:strings.LastIndex(v.r.URL.EscapedPath(), "/")] // the page that has the form
	}
	// The link is absolute, so that the attempt's cookie is set on the host to which GitHub returns.
	link := v.settings.PublicURL + "/auth/sign-in?" + url.Values{"next": {next}}.Encode()
	render(v, http.StatusUnauthorized, "signin.html", frame[string]{Title: "Sign in", Page: link})
}

func (v *visit) beginSignIn() error {
	a := attempt{State: rand.Text(), Verifier: oauth2.GenerateVerifier(), Next: v.param("next")}
	if !strings.HasPrefix(a.Next, "/sessions") && !strings.HasPrefix(a.Next, "/?") {
		a.Next = "/"
	}
	if err := attemptCookie.set(v.w, v.cookies, a, attemptLifetime); err != nil {
		return err
	}
	http.Redirect(v.w, v.r, v.oauth.AuthCodeURL(a.State, oauth2.S256ChallengeOption(a.Verifier)), http.StatusSeeOther)
	return nil
}

func (v *visit) finishSignIn() error {
	a := attemptCookie.get(v.r, v.cookies)
	if a == nil || !same(v.param("state"), a.State) {
		return &problem{http.StatusBadRequest, "This sign-in did not start here", "It began in another browser, or more than ten minutes ago. Sign in again."}
	}
	attemptCookie.clear(v.w, v.cookies)
	if v.param("code") == "" {
		return &problem{http.StatusForbidden, "You were not signed in", "The sign-in was cancelled or refused on GitHub."}
	}
	token, err := v.github.Exchange(v.ctx(), v.oauth, v.param("code"), a.Verifier)
	if refused, ok := errors.AsType[*oauth2.RetrieveError](err); ok && refused.ErrorCode != "" {
		return &problem{
			http.StatusForbidden, "GitHub refused the sign-in",
			"It answered " + refused.ErrorCode + ". If that happens again, the operator should check github.client_secret.",
		}
	} else if err != nil {
		return unanswered(err)
	}
	login, err := v.github.Viewer(token.AccessToken).Login(v.ctx())
	if err != nil {
		return unanswered(err)
	}
	if err := viewerCookie.set(v.w, v.cookies, viewer{Login: login, Token: token.AccessToken, CSRF: rand.Text()}, signInLifetime); err != nil {
		return err
	}
	http.Redirect(v.w, v.r, v.settings.PublicURL+a.Next, http.StatusSeeOther)
	return nil
}

// signOut also revokes the token, which makes any copy of the cookie worthless.
func (v *visit) signOut() error {
	viewerCookie.clear(v.w, v.cookies)
	if err := v.asViewer().Revoke(v.ctx(), v.oauth); err != nil {
		zerolog.Ctx(v.ctx()).Warn().Err(err).Str("viewer", v.viewer.Login).Msg("a viewer's token stays valid until it expires")
	}
	return v.redirect("/")
}

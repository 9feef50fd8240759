package guard

import (
	"net/http"
	"strings"

	"github.com/paddock-app/paddock/internal/confine/gateway/internal/foreign"
)

// authScheme is how a token goes with a request.
type authScheme int

const (
	anonymous authScheme = iota
	bearer
	basic
)

// auth is the token that a request gets. The zero value is none.
type auth struct {
	scheme authScheme
	token  TokenFunc
}

// ownAuth returns the token for the session's own repository.
func (g *Guard) ownAuth(scheme authScheme) auth { return auth{scheme, g.cfg.Token} }

// authFor returns the token for reading a repository, if the session has one.
func (g *Guard) authFor(repo string, scheme authScheme) auth {
	if g.owns(repo) {
		return g.ownAuth(scheme)
	}
	for name, token := range g.cfg.ReadRepos {
		if equalFoldASCII(repo, name) {
			return auth{scheme, token}
		}
	}
	return auth{}
}

// checkCredentials refuses a request that could act as anyone but the session.
func checkCredentials(r *http.Request, placeholder string) error {
	query := r.URL.Query()
	// Other names in a query are GitHub's own, as in the addresses that it gives for files.
	others := r.Header.Clone()
	others.Del("Authorization")
	_, found := foreign.Placeholders{placeholder}.FindInHeader(others)
	found = found || query.Has("access_token") || query.Has("client_secret")
	if values := r.Header.Values("Authorization"); len(values) > 0 {
		_, token, _ := strings.Cut(values[0], " ")
		user, password, _ := r.BasicAuth()
		own := strings.TrimSpace(token) == placeholder || password == placeholder ||
			user == placeholder && (password == "" || password == "x-oauth-basic")
		found = found || len(values) > 1 || !own
	}
	if found {
		return deny(ruleForeign, "the request carries a credential that is not this session's; send $GH_TOKEN in the Authorization header, or nothing")
	}
	return nil
}

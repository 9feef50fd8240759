package guard

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/paddock-app/paddock/internal/confine/policy"
)

// Verdict is what the guard makes of one request.
type Verdict struct {
	// Request is for the policy to decide.
	Request policy.Request

	guard      *Guard
	controller *http.ResponseController
	out        *http.Request
	auth       auth
	token      TokenFunc
	push       *push  // if the request is one, and its commands could be read
	ungranted  string // the repository, if the request fetches one without a token
	cleanups   []func()
}

// auth is how the token goes with a request.
type auth int

const (
	anonymous auth = iota
	bearer
	basic
)

// Authorize adds the token to a request that has been allowed, if it is one that gets the token.
func (v *Verdict) Authorize(out *http.Request) error {
	if v.auth == anonymous {
		return nil
	}
	token, err := v.guard.token(out.Context(), v.token)
	if err != nil {
		return err
	}
	if v.auth == basic {
		out.SetBasicAuth("x-access-token", token)
	} else {
		out.Header.Set("Authorization", "Bearer "+token)
	}
	return nil
}

// Close releases what was held for forwarding the request.
func (v *Verdict) Close() {
	for _, cleanup := range slices.Backward(v.cleanups) {
		cleanup()
	}
}

func (v *Verdict) examine(tokenless bool) error {
	if v.out.URL.Scheme != "https" {
		return object(ruleProtocol, httpsOnly)
	}
	if err := checkSpelling(v.out); err != nil {
		return err
	}
	if isLFSDownload(v.out) {
		v.out.Header.Del("Upgrade")
		return v.read(anonymous)
	}
	if err := checkCredentials(v.out, v.guard.cfg.Placeholder); err != nil {
		return err
	}
	// Connection could have the proxy strip a header that the guard sets.
	for _, key := range []string{"Authorization", "Connection", "Upgrade"} {
		v.out.Header.Del(key)
	}
	if tokenless {
		return v.examineTokenless()
	}
	s, path := v.guard.site, v.out.URL.Path
	endpoint := s.Upstream(v.Request.Endpoint)
	if endpoint == s.api && (hasPrefixFold(path, s.graphQLPath) || hasPrefixFold(path, s.restRoot+"/graphql")) {
		return v.examineGraphQL()
	}
	if route, ok := strings.CutPrefix(path, s.restRoot+"/"); ok && endpoint == s.api {
		return v.examineREST(route)
	}
	repo, rest := cutRepo(strings.TrimPrefix(path, "/"))
	switch {
	case endpoint == s.web && isGit(rest):
		return v.examineGit(strings.TrimSuffix(repo, ".git"), rest)
	case endpoint == s.web && rest == lfsBatch && v.out.Method == http.MethodPost:
		return v.examineLFS(strings.TrimSuffix(repo, ".git"))
	case slices.Contains(s.files, endpoint.Host):
		return v.read(v.authFor(repo, bearer))
	default:
		return v.read(anonymous)
	}
}

// examineTokenless allows the reads and fetches that anybody could make.
func (v *Verdict) examineTokenless() error {
	_, rest := cutRepo(strings.TrimPrefix(v.out.URL.Path, "/"))
	switch {
	case v.out.Method == http.MethodPost && rest == uploadPack && v.guard.Upstream(v.Request.Endpoint) == v.guard.web:
		v.allowRead(anonymous)
		return nil
	case isRead(v.out) && v.out.URL.Query().Get("service") != receivePack:
		return v.read(anonymous)
	}
	return object(ruleTokenless, "this program can only read what is public; add GH_TOKEN to its credentials")
}

func (v *Verdict) examineREST(route string) error {
	if !isRead(v.out) {
		return v.examineRESTWrite(route)
	}
	switch collection, rest, _ := strings.Cut(route, "/"); strings.ToLower(collection) {
	case "repos":
		repo, _ := cutRepo(rest)
		return v.read(v.authFor(repo, bearer))
	case "repositories": // as in the links to further pages
		own, err := v.guard.ownRepository(v.context())
		if err != nil {
			return err
		}
		if id, _, _ := strings.Cut(rest, "/"); id != strconv.FormatInt(own.ID, 10) {
			return v.read(anonymous)
		}
	}
	return v.read(bearer)
}

// authFor chooses the token for reading a repository. It returns how, or anonymous if there is none.
func (v *Verdict) authFor(repo string, how auth) auth {
	if v.guard.owns(repo) {
		return how
	}
	for name, token := range v.guard.cfg.ReadRepos {
		if equalFoldASCII(repo, name) {
			v.token = token
			return how
		}
	}
	return anonymous
}

// read allows a GET or a HEAD, and nothing else.
func (v *Verdict) read(how auth) error {
	if !isRead(v.out) {
		return object(ruleUnlisted, unlistedWrite)
	}
	v.out.Body, v.out.ContentLength, v.out.TransferEncoding = http.NoBody, 0, nil
	v.allowRead(how)
	return nil
}

// allowRead allows a request that changes nothing, whatever its method.
func (v *Verdict) allowRead(how auth) {
	v.describe(policy.HTTPRequest, v.out.Method+" "+v.Request.Endpoint.String())
	if how == anonymous {
		v.allow(rulePublicRead, how)
	} else {
		v.allow(ruleRead, how)
	}
}

func (v *Verdict) allow(rule string, how auth) {
	v.auth = how
	if v.Request.Grant.Rule != "" { // a side door stays a matter for the allow list
		v.Request.Grant.Rule = rule
	}
}

func (v *Verdict) describe(action policy.Action, target string) {
	v.Request.Action, v.Request.Target = action, target
}

func (v *Verdict) context() context.Context {
	return v.out.Context()
}

// await takes a turn, which lasts until Close.
func (v *Verdict) await(t turns) error {
	select {
	case t <- struct{}{}:
		v.cleanups = append(v.cleanups, func() { <-t })
		return nil
	case <-v.context().Done():
		return v.context().Err()
	}
}

// readWithin keeps a slow client from holding a turn for longer than timeout, until lift is called.
func (v *Verdict) readWithin(timeout time.Duration) (lift func()) {
	_ = v.controller.SetReadDeadline(time.Now().Add(timeout))
	return func() { _ = v.controller.SetReadDeadline(time.Time{}) }
}

func (g *Guard) owns(repo string) bool {
	return equalFoldASCII(repo, g.cfg.Repo)
}

// checkSpelling refuses a request that GitHub might read as another than the guard does.
func checkSpelling(r *http.Request) error {
	path := r.URL.Path
	dotted := slices.ContainsFunc(strings.Split(path, "/"), func(segment string) bool { return segment == "." || segment == ".." })
	if dotted || strings.Contains(path, "//") || strings.Contains(path, `\`) || strings.ContainsFunc(path, unicode.IsControl) {
		return object(ruleUnreadable, `write the path without ".", "..", empty segments, backslashes or control characters`)
	}
	if !isRead(r) && (r.URL.RawPath != "" || r.URL.RawQuery != "") {
		return object(ruleUnreadable, "only GET and HEAD may have a query or escapes in the path; put parameters in the body")
	}
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return object(ruleUnreadable, "the query is malformed: %v", err)
	}
	overridden := query.Has("_method")
	for key := range r.Header {
		overridden = overridden || strings.Contains(strings.ToLower(key), "method")
	}
	if overridden {
		return object(ruleUnreadable, "use the real method instead of an override")
	}
	return nil
}

// checkCredentials refuses a request that could act as anyone but the session.
func checkCredentials(r *http.Request, placeholder string) error {
	query := r.URL.Query()
	foreign := len(r.Header["Cookie"]) > 0 || query.Has("access_token") || query.Has("client_secret")
	if values := r.Header.Values("Authorization"); len(values) > 0 {
		_, token, _ := strings.Cut(values[0], " ")
		user, password, _ := r.BasicAuth()
		own := strings.TrimSpace(token) == placeholder || password == placeholder ||
			user == placeholder && (password == "" || password == "x-oauth-basic")
		foreign = foreign || len(values) > 1 || !own
	}
	if foreign {
		return object(ruleForeign, "the request carries a credential that is not this session's; send $GH_TOKEN in the Authorization header, or nothing")
	}
	return nil
}

func isRead(r *http.Request) bool {
	return r.Method == http.MethodGet || r.Method == http.MethodHead
}

// cutRepo splits "owner/name/rest" after the name.
func cutRepo(path string) (repo, rest string) {
	owner, rest, _ := strings.Cut(path, "/")
	name, rest, _ := strings.Cut(rest, "/")
	return owner + "/" + name, rest
}

func hasPrefixFold(s, prefix string) bool {
	return len(s) >= len(prefix) && strings.EqualFold(s[:len(prefix)], prefix)
}

// equalFoldASCII compares with an ASCII name. Equal lengths rule out the likes of the Kelvin sign.
func equalFoldASCII(s, name string) bool {
	return len(s) == len(name) && strings.EqualFold(s, name)
}

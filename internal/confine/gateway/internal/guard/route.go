package guard

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode"
)

// router makes the checks that apply to every request, and passes it to the check for its protocol.
type router struct{ *examination }

func (r router) examine(tokenless bool) error {
	if r.out.URL.Scheme != "https" {
		return deny(ruleProtocol, httpsOnly)
	}
	if err := checkSpelling(r.out); err != nil {
		return err
	}
	if isLFSDownload(r.out) {
		r.out.Header.Del("Upgrade")
		return r.read(auth{})
	}
	if err := checkCredentials(r.out, r.guard.cfg.Placeholder); err != nil {
		return err
	}
	// Connection could have the proxy strip a header that the guard sets.
	for _, key := range []string{"Authorization", "Connection", "Upgrade"} {
		r.out.Header.Del(key)
	}
	if tokenless {
		return r.examineTokenless()
	}
	s, path := r.guard.site, r.out.URL.Path
	endpoint := s.Upstream(r.verdict.request.Endpoint)
	if endpoint == s.api && (hasPrefixFold(path, s.graphQLPath) || hasPrefixFold(path, s.restRoot+"/graphql")) {
		return apiCheck(r).examineGraphQL()
	}
	if route, ok := strings.CutPrefix(path, s.restRoot+"/"); ok && endpoint == s.api {
		return apiCheck(r).examineREST(route)
	}
	repo, rest := cutRepo(strings.TrimPrefix(path, "/"))
	switch {
	case endpoint == s.web && isGit(rest):
		return gitCheck(r).examineGit(strings.TrimSuffix(repo, ".git"), rest)
	case endpoint == s.web && rest == lfsBatch && r.out.Method == http.MethodPost:
		return gitCheck(r).examineLFS(strings.TrimSuffix(repo, ".git"))
	}
	if repo, ok := s.fileRepo(endpoint, path); ok {
		return r.read(r.guard.authFor(repo, bearer))
	}
	return r.read(auth{})
}

// examineTokenless allows the reads and fetches that anybody could make.
func (r router) examineTokenless() error {
	_, rest := cutRepo(strings.TrimPrefix(r.out.URL.Path, "/"))
	switch {
	case r.out.Method == http.MethodPost && rest == uploadPack && r.guard.Upstream(r.verdict.request.Endpoint) == r.guard.web:
		r.allowRead(auth{})
		return nil
	case isRead(r.out) && r.out.URL.Query().Get("service") != receivePack:
		return r.read(auth{})
	}
	return deny(ruleTokenless, "this program can only read what is public; add GH_TOKEN to its credentials")
}

func (g *Guard) owns(repo string) bool {
	return equalFoldASCII(repo, g.cfg.Repo)
}

// checkSpelling refuses a request that GitHub might read as another than the guard does.
func checkSpelling(r *http.Request) error {
	path := r.URL.Path
	dotted := slices.ContainsFunc(strings.Split(path, "/"), func(segment string) bool { return segment == "." || segment == ".." })
	if dotted || strings.Contains(path, "//") || strings.Contains(path, `\`) || strings.ContainsFunc(path, unicode.IsControl) {
		return deny(ruleUnreadable, `write the path without ".", "..", empty segments, backslashes or control characters`)
	}
	if !isRead(r) && (r.URL.RawPath != "" || r.URL.RawQuery != "") {
		return deny(ruleUnreadable, "only GET and HEAD may have a query or escapes in the path; put parameters in the body")
	}
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return deny(ruleUnreadable, "the query is malformed: %v", err)
	}
	overridden := query.Has("_method")
	for key := range r.Header {
		overridden = overridden || strings.Contains(strings.ToLower(key), "method")
	}
	if overridden {
		return deny(ruleUnreadable, "use the real method instead of an override")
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

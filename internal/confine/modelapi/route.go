package modelapi

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// format is the shape of a request's body and of its answer.
type format int

const (
	noBody format = iota
	messages
	responses
	chat
)

// Route is one of the operations that agents need.
type Route struct {
	// Path is what follows the API's base, such as "/messages".
	Path string
	// Metered says that the provider charges for it.
	Metered bool
	format  format
}

// HasBody reports whether the route takes a body, which [Route.Inspect] must then see.
func (r Route) HasBody() bool { return r.format != noBody }

func (a API) routes() []Route {
	if a == Anthropic {
		return []Route{
			{"/messages", true, messages}, {"/messages/count_tokens", false, messages}, {Path: "/models"},
			// Claude Code reads its organisation's settings.
			{Path: "/api/claude_code/policy_limits"}, {Path: "/api/claude_code/settings"}, {Path: "/api/hello"},
		}
	}
	return []Route{
		{"/responses", true, responses}, {"/responses/compact", true, responses}, {"/responses/input_tokens", false, responses},
		{"/chat/completions", true, chat}, {Path: "/models"},
	}
}

// Site is an API on some host.
type Site struct {
	API API
	// Bases are the paths of its base URLs, without a final slash. If there are none, it may be under any prefix.
	Bases []string
}

// Route returns the operation that a request asks for, or a [RefusedError].
func (s Site) Route(method string, u *url.URL) (Route, error) {
	path := u.EscapedPath()
	if dir, name, ok := strings.Cut(path, "/models/"); ok && !strings.Contains(name, "/") && plainPath("/"+name) {
		path = dir + "/models"
	}
	for _, route := range s.API.routes() {
		prefix, ok := strings.CutSuffix(path, route.Path)
		reads := method == http.MethodGet || method == http.MethodHead
		if ok && plainPath(path) && s.hasBase(prefix) && (route.HasBody() && method == http.MethodPost || !route.HasBody() && reads) {
			return route, checkQuery(u.RawQuery)
		}
	}
	return Route{}, RefusedError{RuleRoute, fmt.Sprintf(
		"%.20s %.200s is not something that an agent needs of its model; only requests for an answer, for a count of tokens and for the list of models pass",
		method, u.EscapedPath())}
}

// hasBase takes a prefix with or without the version, since base URLs are written both ways.
func (s Site) hasBase(prefix string) bool {
	unversioned := strings.TrimSuffix(prefix, "/v1")
	if len(s.Bases) == 0 {
		// After the version come the API's other resources, as in /v1/threads/ID/messages.
		return !strings.Contains(unversioned+"/", "/v1/")
	}
	return slices.Contains(s.Bases, prefix) || slices.Contains(s.Bases, unversioned)
}

// plainPath reports whether every server would read the path alike.
func plainPath(path string) bool {
	for _, segment := range strings.Split(path, "/")[1:] {
		if strings.Trim(segment, ".") == "" || strings.ContainsAny(segment, `%;\`) {
			return false
		}
	}
	return true
}

// checkQuery refuses what could stand in for a key or for a field of the body.
func checkQuery(raw string) error {
	query, err := url.ParseQuery(raw)
	if err != nil {
		return RefusedError{RuleRoute, "the query cannot be read: " + err.Error()}
	}
	for name := range query {
		if !oneOf(name, "beta", "api-version", "client_version", "limit", "after", "after_id", "before_id") {
			return RefusedError{RuleRoute, fmt.Sprintf("a request to a model may not have %.50q in its query", name)}
		}
	}
	return nil
}

package guard

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/paddock-app/paddock/internal/confine/policy"
)

// Verdict is the result of examining one request: what the policy must decide, and how to send the
// request and read its response if it is allowed.
type Verdict struct {
	guard     *Guard
	request   policy.Request
	body      *requestBody
	auth      auth
	push      *push  // if the request is one, and its commands could be read
	ungranted string // the repository, if the request fetches one without a token
}

// Request returns what the policy must decide.
func (v *Verdict) Request() policy.Request { return v.request }

// Authorize readies a request that has been allowed, and adds the token if it is one that gets the token.
func (v *Verdict) Authorize(out *http.Request) error {
	if tell := v.guard.cfg.BeforeDiscussion; tell != nil && v.readsDiscussion(out.URL.Path) {
		tell(out.Context())
	}
	if v.auth.scheme == anonymous {
		return nil
	}
	token, err := v.guard.token(out.Context(), v.auth.token)
	if err != nil {
		return err
	}
	if v.auth.scheme == basic {
		out.SetBasicAuth("x-access-token", token)
	} else {
		out.Header.Set("Authorization", "Bearer "+token)
	}
	return nil
}

// readsDiscussion errs towards yes: it does not ask what a GraphQL query selects, or where in the path a word stands.
func (v *Verdict) readsDiscussion(path string) bool {
	if host := v.guard.Upstream(v.request.Endpoint); v.request.Action == policy.GitHubWrite || host != v.guard.api && host != v.guard.web {
		return false
	}
	return slices.ContainsFunc(strings.Split(strings.ToLower(path), "/"), func(segment string) bool {
		return slices.Contains([]string{"issues", "pull", "pulls", "comments", "discussions", "events", "search", "logs", "graphql"}, segment)
	})
}

// ScrubsResponse says whether the authorized request carries a credential that GitHub could repeat.
func (*Verdict) ScrubsResponse(out *http.Request) bool { return out.Header.Get("Authorization") != "" }

// Close releases what was kept for forwarding the request.
func (v *Verdict) Close() { v.body.close() }

// metered says whether GitHub charges the request to the installation. Without a token it is
// charged to an address, whose limit must not stop the installation.
func (v *Verdict) metered() bool {
	return v.auth.scheme == bearer && v.guard.Upstream(v.request.Endpoint) == v.guard.api
}

// WriteRefusal answers a push in git's own protocol, so that git prints the reason beside each ref.
// It returns false, and writes nothing, if the request is not a push that expects such an answer.
func (v *Verdict) WriteRefusal(w http.ResponseWriter, reason string) bool {
	if v.push == nil || !v.push.wants("report-status") && !v.push.wants("report-status-v2") {
		return false
	}
	w.Header().Set("Content-Type", "application/x-git-receive-pack-result")
	_, _ = w.Write(v.push.rejection(reason))
	return true
}

// CheckResponse reports a rate limit to the pacer. If GitHub asks for a password that the session does
// not have, it returns a denied request to answer with instead: git's own message names no remedy.
func (v *Verdict) CheckResponse(answer *http.Response) (policy.Request, bool) {
	answer.Header.Del("Set-Cookie") // so that any cookie in a request is someone else's
	if v.auth.scheme != anonymous {
		v.guard.noteDownloads(answer)
	}
	if v.metered() {
		v.guard.cfg.Pacer.ObserveResponse(v.body.out.Context(), answer)
	}
	if v.ungranted == "" || answer.StatusCode != http.StatusUnauthorized {
		return policy.Request{}, false
	}
	repo := v.guard.cfg.Secrets.Redact(fmt.Sprintf("%.150s", v.ungranted))
	refusal := v.request
	refusal.Target = "fetch " + repo
	refusal.Denial = &policy.Denial{Rule: ruleUngranted, Reason: repo + " is private or does not exist; add it to the role's read_repos " +
		"(which opens repositories of the same account, none to a fork's code, and to a public repository only those in the operator's may_read_private)"}
	return refusal, true
}

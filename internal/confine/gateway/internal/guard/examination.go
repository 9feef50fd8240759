package guard

import (
	"net/http"

	"github.com/paddock-app/paddock/internal/confine/policy"
)

// examination is one request while it is checked, and the verdict so far. The checks themselves
// belong to [router], [gitCheck] and [apiCheck].
type examination struct {
	guard   *Guard
	out     *http.Request
	body    *requestBody
	verdict *Verdict
}

// read allows a GET or a HEAD, and nothing else.
func (e *examination) read(how auth) error {
	if !isRead(e.out) {
		return deny(ruleUnlisted, unlistedWrite)
	}
	e.out.Body, e.out.ContentLength, e.out.TransferEncoding = http.NoBody, 0, nil
	e.allowRead(how)
	return nil
}

// allowRead allows a request that changes nothing, whatever its method.
func (e *examination) allowRead(how auth) {
	e.describe(policy.HTTPRequest, e.out.Method+" "+e.verdict.request.Endpoint.String())
	if how.scheme == anonymous {
		e.allow(rulePublicRead, how)
	} else {
		e.allow(ruleRead, how)
	}
}

func (e *examination) allow(rule string, how auth) {
	e.verdict.auth = how
	if e.verdict.request.Grant.Rule != "" { // a host that is not granted still needs an allow entry
		e.verdict.request.Grant.Rule = rule
	}
}

func (e *examination) describe(action policy.Action, target string) {
	e.verdict.request.Action, e.verdict.request.Target = action, target
}

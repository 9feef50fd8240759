package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/paddock-app/paddock/internal/fake/fakehub"
	"github.com/paddock-app/paddock/roles"
)

// asking starts a session whose script can call ask, with a path under the API and options for curl.
// That prints the answer's status, the rule that refused, and "wait" if it names a time to wait.
func asking(t *testing.T, github, script string, limits fakehub.Limits, faults ...fakehub.Fault) *world {
	t.Parallel()
	w := newWorld(t, setup{})
	ask := `ask() { to=$1; shift; curl -sS -o /dev/null -w '%{http_code} %header{paddock-rule} %header{retry-after}\n' "$@" ` +
		w.hub.APIURL() + `$to | sed -E 's/ [0-9]+$/ wait/; s/ +/ /g; s/ $//'; }; `
	w.configure(setup{github: github, yaml: "roles:\n" + role("ask", ask+script, "permissions: {contents: read, issues: write}")})
	w.hub.Limit(limits)
	for _, fault := range faults {
		w.hub.Inject(fault)
	}
	w.serve()
	w.openLabelled("ask")
	w.waitRunEnded()
	return w
}

func (w *world) firstLog(flags ...string) string {
	return w.mustPaddock(append([]string{"sessions", "logs", w.sessions()[0].ID}, flags...)...)
}

func TestAgentsWritesCountTowardsTheInstallationsLimit(t *testing.T) {
	w := asking(t, "write_limits: [{writes: 8, per: 1h}]",
		`for i in $(seq 32); do ask /repos/acme/widgets/issues/1/comments -d '{"body": "b"}'; done | uniq; ask /repos/acme/widgets`, fakehub.Limits{})
	// The session's own cap of 30 is not reached by writes that were never sent.
	equal(t, "answers", strings.TrimSpace(w.firstLog()), "201\n429 github: rate limit wait\n200")
	equal(t, "writes", w.hub.Writes(), 8)
	contains(t, w.firstLog("--decisions"), "github: rate limit", "all sessions of this account share; try again in")
}

func TestAgentLeavesRequestsForItsSessionToBePublished(t *testing.T) {
	w := asking(t, "", `for i in $(seq 100); do ask /repos/acme/widgets; done | uniq`, fakehub.Limits{RequestsPerHour: 80})
	equal(t, "answers", strings.TrimSpace(w.firstLog()), "200\n429 github: rate limit wait")
	equal(t, "outcome", w.finished(1).Outcome, roles.Done)
	equal(t, "refusals by GitHub", w.hub.Limited(), 0)
}

func TestToolsLeaveRequestsForTheSessionToBePublished(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setup{yaml: "roles:\n" + role("look", withTools+`for i in $(seq 50); do tool issue_view; done`, "tools: [issue_view]")})
	w.hub.Limit(fakehub.Limits{RequestsPerHour: 80})
	w.serve()
	w.openLabelled("look")
	w.waitRunEnded()
	equal(t, "refusals by GitHub", w.hub.Limited(), 0)
	contains(t, w.transcript(1), "Please mend it.", "rate limit is reached until")
}

func TestLimitThatAnAgentMeetsPausesTheInstallation(t *testing.T) {
	w := asking(t, "", `ask /repos/acme/widgets; ask /repos/acme/widgets/milestones; ask /repos/acme/widgets; git fetch -q && echo fetched`, fakehub.Limits{},
		fakehub.Fault{Path: "/milestones$", Status: http.StatusForbidden, Header: http.Header{"Retry-After": {"3600"}}})
	equal(t, "answers", strings.TrimSpace(w.firstLog()), "200\n403 wait\n429 github: rate limit wait\nfetched")
	w.waitJobs(1, deferredJob)
}

func TestShortOrSeparateLimitDoesNotStopAnAgent(t *testing.T) {
	spent := func(resource string) http.Header {
		return http.Header{"X-Ratelimit-Resource": {resource}, "X-Ratelimit-Remaining": {"0"}, "X-Ratelimit-Reset": {"9999999999"}}
	}
	w := asking(t, "", `for path in /search/issues /repos/other/public /repos/acme/widgets/milestones /repos/acme/widgets; do ask $path; done`, fakehub.Limits{},
		fakehub.Fault{Path: "/search/", Status: http.StatusForbidden, Header: spent("search")},
		fakehub.Fault{Path: "/repos/other/", Status: http.StatusForbidden, Header: spent("core")},
		fakehub.Fault{Path: "/milestones$", Status: http.StatusTooManyRequests, Header: http.Header{"Retry-After": {"1"}}})
	equal(t, "answers", strings.TrimSpace(w.firstLog()), "403\n403\n429 wait\n200")
	equal(t, "outcome", w.finished(1).Outcome, roles.Done)
}

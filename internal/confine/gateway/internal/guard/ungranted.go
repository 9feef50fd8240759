package guard

import (
	"fmt"
	"net/http"

	"github.com/paddock-app/paddock/internal/confine/policy"
)

// authForFetch is authFor for git and Git LFS, and remembers a repository that has no token.
func (v *Verdict) authForFetch(repo string) auth {
	how := v.authFor(repo, basic)
	if how == anonymous {
		v.ungranted = repo
	}
	return how
}

// Ungranted returns the refusal to give in place of GitHub's answer, if that asks for a password
// which the session does not have. Git would only say that it cannot ask for one.
func (v *Verdict) Ungranted(answer *http.Response) (policy.Request, bool) {
	if v.ungranted == "" || answer.StatusCode != http.StatusUnauthorized {
		return policy.Request{}, false
	}
	repo := v.guard.cfg.Secrets.Redact(fmt.Sprintf("%.150s", v.ungranted))
	refusal := v.Request
	refusal.Target = "fetch " + repo
	refusal.Denial = &policy.Denial{Rule: ruleUngranted, Reason: repo + " is private or does not exist; add it to the role's read_repos " +
		"(which opens repositories of the same account, and none to a fork's code)"}
	return refusal, true
}

package demo

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/paddock-app/paddock/internal/fakehub"
	"github.com/paddock-app/paddock/internal/store"
	"github.com/paddock-app/paddock/roles"
)

// verify judges the session by what arrived on the local GitHub. It does not run the pull request's test, which
// would be to run an agent's code outside a sandbox; the script fails unless that test passes.
func verify(p plan, session store.Session, repo *fakehub.Repo) error {
	pulls := repo.Pulls()
	if session.Outcome != roles.PROpened || len(pulls) == 0 {
		return fmt.Errorf("the session ended as %s: %s", session.Outcome, cmp.Or(session.Run.Cause, "no pull request was opened"))
	}
	pull := pulls[0]
	check, checked := checkOn(repo, pull.HeadSHA)
	switch {
	case len(repo.Issue(session.Subject.Number).Comments) == 0 || len(pull.Comments) == 0:
		return errors.New("a comment is missing")
	case !checked || check.Conclusion != "success":
		return errors.New("the pull request has no successful check run")
	case p.Model == nil && p.Confined && !strings.Contains(check.Summary, refusedHost):
		return fmt.Errorf("the check run does not say that %s was refused", refusedHost)
	}
	return nil
}

func checkOn(repo *fakehub.Repo, sha string) (fakehub.Check, bool) {
	checks := repo.Checks()
	i := slices.IndexFunc(checks, func(c fakehub.Check) bool { return c.HeadSHA == sha && c.Name == "paddock / "+role })
	if i < 0 {
		return fakehub.Check{}, false
	}
	return checks[i], true
}

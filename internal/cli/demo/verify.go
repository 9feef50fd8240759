package demo

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/paddock-app/paddock/internal/fake/fakehub"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/roles"
)

// verify judges the sessions by what arrived on the local GitHub.
func verify(p plan, sessions []record.Session, repo *fakehub.Repo) error {
	session, pulls := sessions[0], repo.Pulls()
	if session.Outcome != roles.PROpened || len(pulls) == 0 {
		return fmt.Errorf("the session ended as %s: %s", session.Outcome, cmp.Or(session.Run.Cause, "no pull request was opened"))
	}
	pull := pulls[0]
	check, checked := checkOf(repo, session)
	switch {
	case len(repo.Issue(session.Subject.Number).Comments) == 0 || len(pull.Comments)+len(pull.Reviews) == 0:
		return errors.New("a comment is missing")
	case !checked || check.Conclusion != "success":
		return errors.New("the pull request has no successful check run")
	case p.Model == nil && len(session.Run.Verification.Earlier) != 1:
		return errors.New("the script's first try did not fail verification, as it was meant to")
	case p.Model == nil && p.Confined && !strings.Contains(check.Summary, refusedHost):
		return fmt.Errorf("the check run does not say that %s was refused", refusedHost)
	}
	if p.Model != nil {
		return nil // a real reviewer decides for itself
	}
	if !strings.Contains(repo.Git("show", session.Outputs.Push.Commit+":slug.sh"), "A-Z_") {
		return errors.New("the work was published without the maintainer's correction")
	}
	loop := []roles.Outcome{roles.PROpened, roles.ChangesRequested, roles.PRUpdated, roles.Approved}
	if !slices.EqualFunc(sessions, loop, func(s record.Session, want roles.Outcome) bool { return s.Outcome == want }) {
		last := sessions[len(sessions)-1]
		return fmt.Errorf("the review loop stopped when the %s ended as %s: %s", last.Role.Name, last.Outcome, last.Run.Cause)
	}
	return nil
}

// checkOf returns a session's check run on the commit that it pushed, or else on the one where it began.
func checkOf(repo *fakehub.Repo, session record.Session) (fakehub.Check, bool) {
	commit := cmp.Or(session.Outputs.HeadCheck.Commit, session.Outputs.Check.Commit)
	for _, check := range repo.Checks() {
		if check.ExternalID == session.ID && check.HeadSHA == commit {
			return check, true
		}
	}
	return fakehub.Check{}, false
}

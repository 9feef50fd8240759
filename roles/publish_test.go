package roles_test

import (
	"testing"

	"github.com/paddock-app/paddock/roles"
)

func TestARepositoryMayOnlyNarrowPublish(t *testing.T) {
	widestFirst := []string{"publish: automatic", "publish: unless-ci-has-secrets", "publish: on-approval"}
	for i, operator := range widestFirst {
		for j, repository := range widestFirst {
			if _, err := resolve(one(operator), one(repository)); j < i {
				wantProblem(t, err, "above the ceiling")
			} else if err != nil {
				t.Errorf("%s over %s: %v", repository, operator, err)
			}
		}
	}
	for _, operator := range []string{one(""), "roles: {}"} {
		_, err := resolve(operator, one("publish: automatic"))
		wantProblem(t, err, "above the ceiling")
	}
}

func TestAcceptingMoreInCIIsWider(t *testing.T) {
	before := mustResolve(t, one(""), one("accept_ci: [KEY, .travis.yml]"))
	for list, want := range map[string]roles.Relation{
		"[key, .travis.yml]": roles.Same, "[KEY]": roles.Narrower, "[KEY, permissions.contents]": roles.Wider, "[secrets.*]": roles.Wider,
	} {
		if _, got := roles.Diff(before, mustResolve(t, one(""), one("accept_ci: "+list))); got != want {
			t.Errorf("%s is %s, want %s", list, got, want)
		}
	}
	for _, list := range []string{`["*"]`, `["A, B"]`, `["contents: write"]`} {
		_, err := resolve(one(""), one("accept_ci: "+list))
		wantProblem(t, err, "copy it from the report")
	}
}

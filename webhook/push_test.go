package webhook

import (
	"strings"
	"testing"
)

func TestAPushSaysIfItMayHaveChangedTheRoles(t *testing.T) {
	const main, other = `"ref": "refs/heads/main", `, `{"modified": ["a.go"]}`
	for fields, may := range map[string]bool{
		main + `"commits": [` + other + `, {"added": [".github/paddock.yml"]}]`:      true,
		main + `"commits": [{"removed": [".github/paddock.yaml"]}]`:                  true,
		main + `"commits": [` + other + `], "forced": true`:                          true,
		main + `"commits": [` + strings.Repeat(other+",", maxCommits) + other + `]`:  true,
		main + `"commits": [` + other + `]`:                                          false,
		`"ref": "refs/heads/topic", "commits": [{"added": [".github/paddock.yml"]}]`: false,
	} {
		event, err := reduce("push", []byte(`{"after": "abc", "installation": {"id": 1}, "sender": {"login": "ann"},
			"repository": {"id": 2, "name": "a", "owner": {"login": "acme"}, "default_branch": "main"}, `+fields+`}`))
		if err != nil || (event.RolesAt == "abc") != may {
			t.Errorf("%s: got %+v and %v", fields, event, err)
		}
	}
}

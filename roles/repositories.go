package roles

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/paddock-app/paddock/internal/yamldoc"
)

// repositoryRule is what the operator's file says about the roles of some repositories.
type repositoryRule struct {
	pattern string
	// ceiling and only are nil where the rule leaves them as they are.
	ceiling *Ceiling
	only    []string
}

// MatchRepository reports whether "owner/name" matches a pattern, in any case. In a pattern, * stands
// for anything but a slash.
func MatchRepository(pattern, repository string) bool {
	matched, _ := path.Match(strings.ToLower(pattern), strings.ToLower(repository)) // A malformed pattern matches nothing.
	return matched
}

// readRepositories reads the keys of each rule that are about roles. A rule's ceiling starts from the general one.
func (l *layer) readRepositories(v yamldoc.Value, getenv func(string) string) {
	for _, entry := range v.Fields() {
		rule := repositoryRule{pattern: entry.Key}
		for _, v := range entry.Among([]string{"ceiling", "roles"}, func(yamldoc.Value) {}) {
			if v.Key == "ceiling" {
				rule.ceiling = new(readCeiling(v.Expanding(getenv), l.set.ceiling.clone()))
				continue
			}
			rule.only = append([]string{}, yamldoc.List(v, func(v yamldoc.Value) (string, bool) {
				name, ok := v.Word()
				if _, known := l.set.roles[strings.ToLower(name)]; ok && !known {
					v.Warn("names "+yamldoc.Quote(name)+", which only a repository could define", "check its spelling")
				}
				return strings.ToLower(name), ok
			})...)
		}
		l.set.rules = append(l.set.rules, rule)
	}
}

// For returns the operator's roles and ceiling as they apply to the repository "owner/name", with
// neither naming the withheld credentials. A later rule overrides an earlier one.
func (s *Set) For(repository string, withheld []string) *Set {
	narrowed := &Set{ceiling: s.ceiling, roles: maps.Clone(s.roles), only: s.only, final: s.final}
	for _, rule := range s.rules {
		if !MatchRepository(rule.pattern, repository) {
			continue
		}
		if rule.ceiling != nil {
			narrowed.ceiling = *rule.ceiling
		}
		if rule.only != nil {
			narrowed.only = rule.only
		}
	}
	isWithheld := func(name string) bool { return slices.Contains(withheld, name) }
	narrowed.ceiling.Credentials = slices.DeleteFunc(slices.Clone(narrowed.ceiling.Credentials), isWithheld)
	for name, role := range s.roles {
		if slices.ContainsFunc(role.Credentials, isWithheld) {
			role = role.clone()
			role.Credentials = slices.DeleteFunc(role.Credentials, isWithheld)
			narrowed.roles[name] = role
		}
	}
	narrowed.operator = narrowed.roles
	return narrowed
}

// runs reports whether the set hands the role out.
func (s *Set) runs(r Role) bool {
	return !r.Disabled && (s.only == nil || slices.Contains(s.only, r.Name))
}

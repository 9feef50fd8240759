package roles

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/paddock-app/paddock/internal/yamldoc"
	"github.com/paddock-app/paddock/sandbox"
)

// rulebook is what [Set.For] needs of the operator's file.
type rulebook struct {
	file  string
	rules []repositoryRule
	// roles are the operator's before the stock ones were given their agents' keys, since a rule may choose another agent.
	roles       map[string]Role
	credentials []yamldoc.Value
}

// repositoryRule is what the operator's file says about the roles of some repositories.
type repositoryRule struct {
	pattern string
	// ceiling, only and modes are nil where the rule leaves them as they are.
	ceiling *Ceiling
	only    []string
	modes   *requiredModes
	// ceilingKeys are those that the rule's ceiling has.
	ceilingKeys []ceilingKey
	// changes are its "stock" and its "overrides", in that order. They are read again for each repository.
	changes []yamldoc.Value
}

// readRule reads the keys of a rule that are about roles. Its ceiling starts from the general one.
func (l *layer) readRule(entry yamldoc.Value, getenv func(string) string) repositoryRule {
	rule := repositoryRule{pattern: entry.Key}
	for _, v := range entry.Among([]string{"ceiling", "roles", "modes", "stock", "overrides"}, func(yamldoc.Value) {}) {
		switch v.Key {
		case "ceiling":
			rule.ceiling, rule.ceilingKeys = new(readCeiling(v.Expanding(getenv), l.set.ceiling.clone())), l.ceilingKeys(v)
		case "roles":
			rule.only = append([]string{}, yamldoc.List(v, l.readListedRole)...)
		case "modes":
			rule.modes = &requiredModes{modes: yamldoc.List(v.Expanding(getenv), readMode), at: Origin{l.file, v.Line()}}
			slices.Sort(rule.modes.modes)
		case "stock":
			rule.changes = slices.Insert(rule.changes, 0, v)
		default:
			rule.changes = append(rule.changes, v)
		}
	}
	return rule
}

func (l *layer) readListedRole(v yamldoc.Value) (string, bool) {
	name, ok := v.Word()
	if _, known := l.set.roles[strings.ToLower(name)]; ok && !known {
		v.Warn("names "+yamldoc.Quote(name)+", which only a repository could define", "check its spelling")
	}
	return strings.ToLower(name), ok
}

// checkRules tries each rule, with the others that cover its whole pattern.
func (l *layer) checkRules() {
	for _, rule := range l.set.rulebook.rules {
		if rule.changes == nil && rule.modes == nil {
			continue
		}
		tried := l.set.ruled(func(other repositoryRule) bool {
			return other.pattern == rule.pattern || MatchRepository(other.pattern, rule.pattern)
		})
		l.problems = append(l.problems, tried.problems...)
		l.set.warnings, l.underRules = append(l.set.warnings, tried.set.warnings...), append(l.underRules, tried.set)
		if warning, found := tried.set.warnOfModes(rule.pattern); found {
			l.set.warnings = append(l.set.warnings, warning)
		}
	}
}

// ruled returns the layer that some of the operator's rules make.
func (s *Set) ruled(applies func(repositoryRule) bool) *layer {
	book := s.rulebook
	l := layerOver(s, book.file, true)
	l.set.roles, l.set.ceilingKeys, l.set.clashes = maps.Clone(book.roles), s.ceilingKeys, map[string]Problem{}
	for _, rule := range book.rules {
		if !applies(rule) {
			continue
		}
		if rule.ceiling != nil {
			l.set.ceiling, l.set.ceilingKeys = *rule.ceiling, overlaid(s.ceilingKeys, rule.ceilingKeys)
		}
		if rule.only != nil {
			l.set.only = rule.only
		}
		if rule.modes != nil {
			l.set.required = *rule.modes
		}
		for _, v := range rule.changes {
			if v = v.Reporting(l.into(&l.problems), l.into(&l.set.warnings)); v.Key == "stock" {
				l.readStock(v)
			} else {
				l.readOverrides(v)
			}
		}
	}
	l.checkHandOffs()
	l.giveKeys(book.credentials)
	for _, e := range l.edits {
		if len(e.problems) > 0 {
			l.set.clashes[e.role.Name] = e.problems[0]
		}
	}
	return l
}

func (l *layer) readOverrides(v yamldoc.Value) {
	known := slices.Sorted(maps.Keys(l.set.roles))
	for _, field := range v.Fields() {
		if !slices.Contains(known, strings.ToLower(field.Key)) {
			field.Fail("is not one of the operator's roles", yamldoc.Suggest(field.Key, known))
		}
	}
	l.readRoles(v)
}

// For returns the operator's roles and ceiling as they apply to the repository "owner/name", with
// neither naming the withheld credentials. A later rule overrides an earlier one.
func (s *Set) For(repository string, withheld []string) *Set {
	var own *Set
	if s.rulebook == nil {
		own = layerOver(s, "", true).set
	} else {
		own = s.ruled(func(rule repositoryRule) bool { return MatchRepository(rule.pattern, repository) }).set
	}
	isWithheld := func(name string) bool { return slices.Contains(withheld, name) }
	own.ceiling.Credentials = slices.DeleteFunc(slices.Clone(own.ceiling.Credentials), isWithheld)
	for name, role := range own.roles {
		if slices.ContainsFunc(role.Credentials, isWithheld) {
			role = role.clone()
			role.Credentials = slices.DeleteFunc(role.Credentials, isWithheld)
			own.roles[name] = role
		}
	}
	own.operator, own.final, own.warnings = own.roles, s.final, nil
	return own
}

// Same reports whether two sets have the same roles and the same bounds, whichever lines gave them.
func (s *Set) Same(other *Set) bool {
	bounds := func(s *Set) any {
		return struct {
			ceiling       Ceiling
			only, clashes []string
			anyMode       bool
			modes         []sandbox.Mode
		}{s.ceiling, s.only, slices.Sorted(maps.Keys(s.clashes)), s.required.isZero(), s.required.modes}
	}
	return reflect.DeepEqual(bounds(s), bounds(other)) &&
		maps.EqualFunc(s.roles, other.roles, func(a, b Role) bool { return len(diffRole(&a, &b).Changes) == 0 })
}

// offers reports whether somebody could expect the role to run.
func (s *Set) offers(r Role) bool {
	return !r.Disabled && (s.only == nil || slices.Contains(s.only, r.Name))
}

// whyNotOffered continues a sentence that starts with the name of a role that the set does not offer.
func (s *Set) whyNotOffered(r Role) (cause, remedy string) {
	if r.Disabled {
		return "is disabled at " + r.Origin(keyDisabled).String(), "remove that key, or ask whoever keeps that file"
	}
	return "is not among the roles that the operator's rules allow in this repository", "ask the operator to add it to the rule's roles"
}

// runs reports whether the set hands the role out.
func (s *Set) runs(r Role) bool {
	_, clashes := s.clashes[r.Name]
	return s.offers(r) && !clashes && s.AllowsMode(r.Sandbox.Mode)
}

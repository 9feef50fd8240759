package config

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/paddock-app/paddock/internal/yamldoc"
	"github.com/paddock-app/paddock/roles"
)

// Repository is what the operator's rules say about one repository. Its zero value restricts nothing.
type Repository struct {
	// Unenrolled says that Paddock does nothing there.
	Unenrolled bool
	// AdminsOnly says that a person needs more than write access to start a session.
	AdminsOnly bool
	// senders is nil if the rules name nobody.
	senders []string
	// Day and Month are budgets of the repository's own, beside the general ones.
	Day, Month Budget
	// readablePrivate holds patterns.
	readablePrivate []string
}

// MayReadPrivate reports whether sessions may fetch the private repository "owner/name" even if their
// own is public. It grants nothing.
func (r Repository) MayReadPrivate(other string) bool {
	return slices.ContainsFunc(r.readablePrivate, func(pattern string) bool { return roles.MatchRepository(pattern, other) })
}

// AllowsSender reports whether the rules let a person or a bot start sessions. It grants nothing.
func (r Repository) AllowsSender(login string) bool {
	return r.senders == nil || containsFold(r.senders, login)
}

// repositoryRule is one key under one pattern in "repositories".
type repositoryRule struct {
	pattern string
	apply   func(*Config)
}

// For returns the settings that apply in the repository "owner/name". Its credentials, roles and
// ceiling know nothing of a credential that is meant for other repositories.
func (c *Config) For(repository string) *Config {
	own := *c
	own.rules, own.rolePatterns, own.Credentials = nil, nil, maps.Clone(c.Credentials)
	for _, rule := range c.rules {
		if roles.MatchRepository(rule.pattern, repository) {
			rule.apply(&own)
		}
	}
	var withheld []string
	for name, credential := range c.Credentials {
		if !credential.meantFor(repository) {
			withheld = append(withheld, name)
			delete(own.Credentials, name)
		}
	}
	slices.Sort(withheld)
	own.Roles, own.withheld = c.Roles.For(repository, withheld), withheld
	return &own
}

// SameRules reports whether two names get the same settings, roles and credentials.
func (c *Config) SameRules(a, b string) bool {
	first, second := c.For(a), c.For(b)
	sameRoles := first.Roles.Same(second.Roles)
	first.Roles, second.Roles = nil, nil
	return sameRoles && reflect.DeepEqual(first, second)
}

// Lists reports whether a rule or a credential spells the name out, and does not just match it.
func (c *Config) Lists(repository string) bool {
	patterns := slices.Clone(c.patterns)
	for _, credential := range c.Credentials {
		patterns = append(patterns, credential.repositories...)
	}
	return containsFold(patterns, repository)
}

// PinnedID returns the id that a rule gives the name, or zero.
func (c *Config) PinnedID(repository string) int64 { return c.pins[strings.ToLower(repository)] }

// PinnedName returns the name to which a rule gives the id, or "".
func (c *Config) PinnedName(id int64) string {
	for name, pinned := range c.pins {
		if pinned == id {
			return name
		}
	}
	return ""
}

func (r *reader) readPin(name string, v yamldoc.Value) {
	switch id, ok := v.Count(); {
	case !ok:
	case strings.Contains(name, "*"):
		v.Fail("is under a pattern, which can match many repositories", "give the repository a rule under its own name")
	case r.config.PinnedName(id) != "":
		v.Fail("is that of "+r.config.PinnedName(id)+" too", "keep it under the repository's present name")
	default:
		r.config.pins[strings.ToLower(name)] = id
	}
}

// Views returns c, and then the settings under each pattern of "repositories" that changes a role or the ceiling.
func (c *Config) Views() []*Config {
	views := []*Config{c}
	for _, pattern := range c.rolePatterns {
		view := c.For(pattern)
		view.withheld = nil // A credential may be meant for some of the pattern's repositories.
		views = append(views, view)
	}
	return views
}

// Ceilings returns the ceiling of each of the [Config.Views].
func (c *Config) Ceilings() (ceilings []roles.Ceiling) {
	for _, view := range c.Views() {
		ceilings = append(ceilings, view.Roles.Ceiling())
	}
	return ceilings
}

// EveryRole returns the operator's roles in each of the [Config.Views], so a name can come more than once.
func (c *Config) EveryRole() (all []roles.Role) {
	for _, view := range c.Views() {
		all = append(all, view.Roles.All()...)
	}
	return all
}

func (r *reader) readRepositories(v yamldoc.Value) {
	for _, entry := range v.Fields() {
		entry.CheckRepositoryKey()
		r.config.patterns = append(r.config.patterns, entry.Key)
		add := func(apply func(*Config)) { r.config.rules = append(r.config.rules, repositoryRule{entry.Key, apply}) }
		shapesRoles := func(yamldoc.Value) { r.config.rolePatterns = slices.Compact(append(r.config.rolePatterns, entry.Key)) }
		entry.Read(yamldoc.Readers{
			"id": func(v yamldoc.Value) { r.readPin(entry.Key, v) },
			"enrolled": func(v yamldoc.Value) {
				enrolled, _ := v.Bool()
				add(func(c *Config) { c.Repository.Unenrolled = !enrolled })
			},
			"access": func(v yamldoc.Value) {
				level, _ := yamldoc.OneOf(v, "a level of access that may start sessions", "write", "admin")
				add(func(c *Config) { c.Repository.AdminsOnly = level == "admin" })
			},
			"senders": func(v yamldoc.Value) {
				logins := append([]string{}, yamldoc.List(v, yamldoc.Value.Word)...)
				add(func(c *Config) { c.Repository.senders = logins })
			},
			"may_read_private": func(v yamldoc.Value) {
				patterns := yamldoc.List(v, yamldoc.Value.RepositoryPattern)
				add(func(c *Config) { c.Repository.readablePrivate = patterns })
			},
			"budgets": func(v yamldoc.Value) {
				var budgets Budgets
				budgets.read(v)
				add(func(c *Config) {
					c.Budgets.Session = budgets.Session.over(c.Budgets.Session)
					c.Budgets.Issue = budgets.Issue.over(c.Budgets.Issue)
					c.Repository.Day = budgets.Day.over(c.Repository.Day)
					c.Repository.Month = budgets.Month.over(c.Repository.Month)
				})
			},
			// Package roles reads these.
			"ceiling": func(v yamldoc.Value) {
				r.ceilings = append(r.ceilings, v.Fields()...)
				shapesRoles(v)
			},
			"roles":     func(yamldoc.Value) {},
			"modes":     shapesRoles,
			"stock":     shapesRoles,
			"overrides": shapesRoles,
		})
	}
}

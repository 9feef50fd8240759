package config

import (
	"slices"

	"github.com/paddock-app/paddock/roles"
)

// Review returns all that is valid in the operator's file but may not be what was meant. The notes are
// what often is.
func (c *Config) Review() (warnings, notes []roles.Problem) {
	warnings = slices.Concat(c.warnings, c.Roles.Unstarted())
	add := func(list *[]roles.Problem, p roles.Problem) {
		if p.File = c.name; !slices.Contains(*list, p) {
			*list = append(*list, p)
		}
	}
	for _, view := range c.Views() {
		for _, p := range slices.Concat(view.unreachableModels(view.Roles), view.unworkableRoles(view.Roles)) {
			add(&warnings, p)
		}
		for _, exemption := range view.Roles.Exemptions() {
			if exemption.Usual {
				add(&notes, exemption.Problem)
			} else {
				add(&warnings, exemption.Problem)
			}
		}
	}
	return warnings, notes
}

// ReviewLayer returns the warnings for roles to which an organisation's or a repository's file has just
// been applied. They show none of the host's directories.
func (c *Config) ReviewLayer(set *roles.Set) []roles.Problem {
	warnings := slices.Concat(set.Warnings(), set.Unstarted(), c.unreachableModels(set), c.unworkableRoles(set))
	for _, forbidden := range set.Forbidden() {
		warnings = append(warnings, forbidden.Warning())
	}
	return warnings
}

package doctor

import (
	"reflect"
	"slices"
	"strings"

	"github.com/paddock-app/paddock/internal/config"
	"github.com/paddock-app/paddock/roles"
)

// usedRole is a role with the settings under which it runs.
type usedRole struct {
	roles.Role
	config *config.Config
}

func rolesInUse(cfg *config.Config) (used []usedRole) {
	for _, view := range cfg.Views() {
		for _, role := range view.Roles.All() {
			if !slices.ContainsFunc(used, func(u usedRole) bool { return reflect.DeepEqual(u.Role, role) }) {
				used = append(used, usedRole{role, view})
			}
		}
	}
	return used
}

// byRole gathers findings about roles, so that what several have in common is said once.
type byRole struct {
	findings []Finding
	names    map[Finding][]string
}

func (b *byRole) add(role string, findings ...Finding) {
	if b.names == nil {
		b.names = map[Finding][]string{}
	}
	for _, f := range findings {
		if b.names[f] == nil {
			b.findings = append(b.findings, f)
		}
		if !slices.Contains(b.names[f], role) {
			b.names[f] = append(b.names[f], role)
		}
	}
}

func (b *byRole) list() []Finding {
	var all []Finding
	for _, f := range b.findings {
		f.Detail = strings.Join(b.names[f], ", ") + ": " + f.Detail
		all = append(all, f)
	}
	return all
}

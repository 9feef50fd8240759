package record

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/paddock-app/paddock/roles"
)

// Drift is how a session differs from the previous one of its role in its repository.
type Drift struct {
	// Previous is that session's id, and URL that of its check run. Both are empty if there was none.
	Previous string `json:"previous,omitempty"`
	URL      string `json:"url,omitempty"`
	// Changes are the role's, and those of what its names stood for, such as an image's tag.
	Changes []roles.Change `json:"changes,omitempty"`
}

func (r Drift) apply(s *Session) { s.Run.Drift = r }

// DriftFrom compares the session with an earlier one.
func (s *Session) DriftFrom(previous *Session) Drift {
	changes := roles.DisclosedChanges(previous.Role, s.Role)
	before, after := previous.pins(), s.pins()
	for _, name := range slices.Sorted(maps.Keys(after)) {
		if was, had := before[name]; had && was != after[name] {
			changes = append(changes, roles.Change{Key: name, Before: was, After: after[name], Relation: roles.Same})
		}
	}
	return Drift{Previous: previous.ID, URL: cmp.Or(previous.Outputs.Check.URL, previous.Outputs.HeadCheck.URL), Changes: changes}
}

// pins returns what the session's images and skills resolved to.
func (s *Session) pins() map[string]string {
	pins := map[string]string{}
	for _, fact := range s.Run.Posture.Facts {
		if strings.HasSuffix(fact.Name, " digest") {
			pins[fact.Name] = fact.Value
		}
	}
	for _, skill := range s.Run.Skills {
		pins["skill "+skill.String()] = skill.Commit
	}
	return pins
}

package roles

import (
	"maps"
	"slices"

	"github.com/paddock-app/paddock/internal/yamldoc"
)

// Unstarted returns a warning for each role in the last file read that no trigger or hand-off can start, or that an
// earlier layer keeps from running. Such a role is still of use to "paddock exec", and to a later layer.
func (s *Set) Unstarted() []Problem { return slices.Clone(s.unstarted) }

// started returns the names of the roles that a trigger, a schedule or a hand-off can start.
func (s *Set) started() map[string]bool {
	started := map[string]bool{}
	var start func(name string)
	start = func(name string) {
		if role, exists := s.roles[name]; exists && !role.Disabled && !started[name] {
			started[name] = true
			for _, next := range role.Next {
				start(next)
			}
		}
	}
	for name, role := range s.roles {
		if len(role.Triggers) > 0 || role.Schedule.Cron != "" {
			start(name)
		}
	}
	return started
}

func (l *layer) findUnstarted() {
	started := l.set.started()
	for _, set := range l.underRules {
		maps.Copy(started, set.started())
	}
	for _, e := range l.edits {
		name := e.role.Name
		// An organisation's file is for other repositories too, where the role may run.
		if !l.trusted && !l.shared && !l.set.offers(e.role) && !e.wrote(keyDisabled) && e.at.Key != "stock" {
			cause, remedy := l.set.whyNotOffered(e.role)
			l.set.unstarted = append(l.set.unstarted, Problem{l.file, e.at.Line(), "roles." + name + " does not run: it " + cause, remedy})
			continue
		}
		if started[name] || l.set.roles[name].Disabled || e.at.Key == "stock" {
			continue
		}
		suggestion := "give it triggers"
		if len(started) > 0 {
			suggestion += "; or, to change another role, " + yamldoc.Suggest(name, slices.Sorted(maps.Keys(started)))
		}
		l.set.unstarted = append(l.set.unstarted, Problem{
			File: l.file, Line: e.at.Line(), Cause: "roles." + name + " has no trigger, and no role that can start hands off to it",
			Suggestion: suggestion,
		})
	}
}

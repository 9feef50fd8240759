package roles

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/paddock-app/paddock/sandbox"
)

// requiredModes is a rule's "modes". The zero value allows every mode.
type requiredModes struct {
	modes []sandbox.Mode
	at    Origin
}

func (r requiredModes) isZero() bool { return r.at == Origin{} }

// String returns a phrase such as "only mode box or container".
func (r requiredModes) String() string {
	if len(r.modes) == 0 {
		return "no mode"
	}
	names := make([]string, len(r.modes))
	for i, mode := range r.modes {
		names[i] = string(mode)
	}
	return "only mode " + strings.Join(names, " or ")
}

// AllowsMode reports whether the operator's rules let a session run in a mode.
func (s *Set) AllowsMode(mode sandbox.Mode) bool {
	return s.required.isZero() || slices.Contains(s.required.modes, mode)
}

// Forbidden is a role that would run, but for the operator's rules for the repository.
type Forbidden struct {
	// Role is for telling what would have started it. It must not be run.
	Role Role
	// Problem's cause continues a sentence that starts with the role's name.
	Problem Problem
}

// Reason says why the role does not run, and what to change.
func (f Forbidden) Reason() string {
	return fmt.Sprintf("the role %s %s; %s", f.Role.Name, f.Problem.Cause, f.Problem.Suggestion)
}

// Warning is the reason, at the line to change.
func (f Forbidden) Warning() Problem {
	f.Problem.Cause = "roles." + f.Role.Name + " does not run: it " + f.Problem.Cause
	return f.Problem
}

// Forbids reports whether that is why [Set.Get] does not find a role.
func (s *Set) Forbids(name string) (Forbidden, bool) {
	r, exists := s.roles[strings.ToLower(name)]
	if !exists || !s.offers(r) || s.runs(r) {
		return Forbidden{}, false
	}
	if clash, found := s.clashes[r.Name]; found {
		clash.Cause = fmt.Sprintf("gets keys from several of the operator's rules that cannot all hold (%s: %s)", Origin{clash.File, clash.Line}, clash.Cause)
		return Forbidden{r.clone(), clash}, true
	}
	at := r.Origin(keyMode)
	if at.Line == 0 {
		at = s.required.at
	}
	return Forbidden{r.clone(), Problem{
		File: at.File, Line: at.Line,
		Cause:      fmt.Sprintf("has mode %s, and the operator allows %s in this repository", r.Sandbox.Mode, s.required),
		Suggestion: s.remedy(r),
	}}, true
}

// remedy says how a role could get a mode that is allowed, and who can give it one.
func (s *Set) remedy(r Role) string {
	rule := "the rule at " + s.required.at.String()
	if len(s.required.modes) == 0 {
		return "ask the operator to change modes in " + rule
	}
	mode := s.required.modes[0]
	operators, isOperators := s.operator[r.Name]
	switch i := slices.IndexFunc(s.required.modes, func(m sandbox.Mode) bool { return slices.Contains(s.ceiling.Modes, m) }); {
	case isOperators && s.AllowsMode(operators.Sandbox.Mode):
		return fmt.Sprintf("set its sandbox.mode to %s in %s", operators.Sandbox.Mode, FilePaths()[0])
	case isOperators && operators.Sandbox.Mode == r.Sandbox.Mode:
		return fmt.Sprintf("ask the operator to add overrides: {%s: {sandbox: {mode: %s}}} to %s", r.Name, mode, rule)
	case i >= 0:
		return fmt.Sprintf("set its sandbox.mode to %s in %s", s.required.modes[i], FilePaths()[0])
	default:
		return fmt.Sprintf("ask the operator to add %s to ceiling.modes, and then set its sandbox.mode in %s", mode, FilePaths()[0])
	}
}

// Forbidden returns the roles that the set forbids, by name.
func (s *Set) Forbidden() (all []Forbidden) {
	for _, name := range slices.Sorted(maps.Keys(s.roles)) {
		if f, found := s.Forbids(name); found {
			all = append(all, f)
		}
	}
	return all
}

// warnOfModes names the operator's roles that have a forbidden mode under a pattern.
func (s *Set) warnOfModes(pattern string) (Problem, bool) {
	var names []string
	for _, f := range s.Forbidden() {
		if !s.AllowsMode(f.Role.Sandbox.Mode) {
			names = append(names, fmt.Sprintf("%s (%s)", f.Role.Name, f.Role.Sandbox.Mode))
		}
	}
	return Problem{
		File: s.required.at.File, Line: s.required.at.Line,
		Cause:      fmt.Sprintf("modes allows %s in %s, so these roles do not run there: %s", s.required, pattern, strings.Join(names, ", ")),
		Suggestion: "give them such a mode with the rule's stock or overrides, or leave them out of its roles",
	}, names != nil
}

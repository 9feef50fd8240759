package policy

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/cedar-policy/cedar-go/x/exp/ast"
)

// everywhere is the scope of a rule that could be about any file.
func everywhere() []string { return []string{"/", "."} }

// scope returns the paths at or below which lies every file that a rule can match. A relative one starts at the
// workspace. It errs towards more. listed is the scope to assume for context.input.listed.
func (r *rule) scope(listed []string) []string {
	scope := everywhere()
	for _, condition := range r.tree().Conditions {
		if condition.Condition == ast.ConditionWhen {
			scope = narrower(scope, scopeOfCondition(condition.Body, listed))
		}
	}
	return scope
}

// narrower picks one of two scopes that both hold.
func narrower(a, b []string) []string {
	if slices.Contains(a, "/") && !slices.Contains(b, "/") || slices.Contains(a, ".") && !slices.Contains(b, "/") {
		return b
	}
	return a
}

func scopeOfCondition(node ast.IsNode, listed []string) []string {
	switch n := node.(type) {
	case ast.NodeTypeAnd:
		return narrower(scopeOfCondition(n.Left, listed), scopeOfCondition(n.Right, listed))
	case ast.NodeTypeOr:
		return slices.Concat(scopeOfCondition(n.Left, listed), scopeOfCondition(n.Right, listed))
	}
	if fact(node) == "listed" {
		return listed
	}
	name, texts := comparison(node)
	if name != "path" && name != "relative" {
		return everywhere()
	}
	var scope []string
	for _, text := range texts {
		start, _, wild := strings.Cut(text, "*")
		if wild {
			start = path.Dir(start)
		}
		if name == "path" && !path.IsAbs(start) || strings.Trim(text, "*") == "" {
			return everywhere()
		}
		scope = append(scope, path.Clean(start))
	}
	return scope
}

// fact returns NAME for context.input.NAME.
func fact(node ast.IsNode) string {
	if path, _ := contextPath(node); len(path) == 2 && path[0] == "input" {
		return string(path[1])
	}
	return ""
}

// comparison returns the fact that an expression holds to some literals or to a pattern, and those. A pattern
// is cut short, with a "*", where it has an escape.
func comparison(node ast.IsNode) (name string, texts []string) {
	switch n := node.(type) {
	case ast.NodeTypeEquals:
		name, texts = cmp.Or(fact(n.Left), fact(n.Right)), slices.Concat(literals(n.Left), literals(n.Right))
	case ast.NodeTypeContains:
		if set, ok := n.Left.(ast.NodeTypeSet); ok && len(literals(set)) == len(set.Elements) {
			name, texts = fact(n.Right), literals(set)
		}
	case ast.NodeTypeLike:
		pattern, _, escaped := strings.Cut(strings.Trim(string(n.Value.MarshalCedar()), `"`), `\`)
		if escaped {
			pattern += "*"
		}
		name, texts = fact(n.Arg), []string{pattern}
	}
	if len(texts) == 0 {
		return "", nil
	}
	return name, texts
}

func (r *rule) changesFiles() bool {
	return slices.ContainsFunc(r.actions, func(a Action) bool { return a == FSWrite || a == FSDelete || a == FSMove })
}

// HostPaths are absolute paths, each standing for all that is below it.
type HostPaths struct{ Read, Write []string }

// PermittedPaths returns where a permit could reach beyond what the role lists. It errs towards more.
func (p *Policy) PermittedPaths() HostPaths {
	var paths HostPaths
	for _, set := range p.ruleSets {
		for _, r := range set.byID {
			if set.bounded || r.forbids() {
				continue
			}
			scope := slices.DeleteFunc(r.scope(nil), func(name string) bool { return !path.IsAbs(name) })
			if r.changesFiles() {
				paths.Write = append(paths.Write, scope...)
			} else if slices.Contains(r.actions, FSRead) {
				paths.Read = append(paths.Read, scope...)
			}
		}
	}
	return paths
}

// FileForbid is a forbid whose head names an action on files.
type FileForbid struct {
	// ID is the rule's id, or else its file and line.
	ID string
	// Reads and Changes say which actions it is about.
	Reads, Changes bool
	// Scope holds every file that it can match. A relative path starts at the workspace.
	Scope []string
}

// FileForbids returns those of a source that passes [Check].
func FileForbids(source Source) []FileForbid {
	rules, _ := parse(source.Text)
	var found []FileForbid
	for _, r := range rules {
		_, open := r.tree().Action.(ast.ScopeTypeAll)
		forbid := FileForbid{cmp.Or(r.id, source.position(r.line)), slices.Contains(r.actions, FSRead), r.changesFiles(), r.scope(everywhere())}
		if r.forbids() && (forbid.Reads || forbid.Changes) && (!open || r.asksAbout("path", "relative")) {
			found = append(found, forbid)
		}
	}
	return found
}

func (r *rule) asksAbout(facts ...string) (asks bool) {
	for _, condition := range r.tree().Conditions {
		ast.Inspect(ast.NewNode(condition.Body), func(node ast.IsNode) bool {
			asks = asks || slices.Contains(facts, fact(node))
			return true
		})
	}
	return asks
}

// GuardedCommands returns the commands that a text singles out by name for a shell:exec forbid or mark, or as
// the exceptions to a permit.
func GuardedCommands(text string) []string {
	rules, _ := parse(text)
	var names []string
	for _, r := range rules {
		if !slices.Contains(r.actions, ShellExec) {
			continue
		}
		for _, condition := range r.tree().Conditions {
			when := condition.Condition == ast.ConditionWhen
			// A permit guards the commands that it leaves out, unless it is there for its mark.
			names = append(names, namedCommands(condition.Body, when == (r.forbids() || r.mark != ""))...)
		}
	}
	return names
}

// namedCommands returns the commands whose name can give an expression the wanted value.
func namedCommands(node ast.IsNode, want bool) (names []string) {
	switch n := node.(type) {
	case ast.NodeTypeAnd:
		return append(namedCommands(n.Left, want), namedCommands(n.Right, want)...)
	case ast.NodeTypeOr:
		return append(namedCommands(n.Left, want), namedCommands(n.Right, want)...)
	case ast.NodeTypeNot:
		return namedCommands(n.Arg, !want)
	case ast.NodeTypeNotEquals:
		return namedCommands(ast.NodeTypeEquals(n), !want)
	case ast.NodeTypeIfThenElse:
		return slices.Concat(namedCommands(n.If, true), namedCommands(n.Then, want), namedCommands(n.Else, want))
	}
	if name, texts := comparison(node); want && (name == "program" || name == "command") {
		for _, text := range texts {
			first, _, _ := strings.Cut(text, " ")
			names = append(names, strings.Trim(first, "*"))
		}
	}
	return names
}

// ConcernsShell says whether a text has a rule for the shell's commands or files.
func ConcernsShell(text string) bool {
	rules, _ := parse(text)
	return slices.ContainsFunc(rules, func(r *rule) bool {
		return r.changesFiles() || slices.Contains(r.actions, FSRead) || slices.Contains(r.actions, ShellExec)
	})
}

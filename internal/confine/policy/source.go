package policy

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/cedar-policy/cedar-go"
	builder "github.com/cedar-policy/cedar-go/ast"
	"github.com/cedar-policy/cedar-go/x/exp/ast"
)

const (
	maxSourceBytes = 32 << 10
	maxRules       = 200
)

// parserPosition takes apart cedar-go's syntax errors, which have no type of their own.
var parserPosition = regexp.MustCompile(`(?s)^.*?<input>:(\d+):\d+:? ?(.*)$`)

// Source is one file's Cedar rules for a role.
type Source struct {
	// File and Line say where Text starts. They name a rule that has no @id.
	File string
	Line int
	Text string
	// Bounded is set for a repository's rules. Their permits reach only what the stock policy would
	// permit, and the hosts in Ceiling.
	Bounded bool
	Ceiling []string
}

// Problem is a mistake in a text of rules.
type Problem struct {
	// Line counts from 1 at the start of the text.
	Line              int
	Cause, Suggestion string
}

// Check returns the mistakes in a text of rules: syntax, unknown actions, fields that an action
// lacks, mismatched types, and marks that nothing sets.
func Check(text string) []Problem {
	_, problems := parse(text)
	return problems
}

// rule is one Cedar policy, and what is known of it before any request.
type rule struct {
	policy *cedar.Policy
	key    cedar.PolicyID
	// id, mark and reason are its annotations.
	id, mark, reason string
	line             int
	actions          []Action
	dependencies
}

func (r *rule) forbids() bool { return r.policy.Effect() == cedar.Forbid }

func (r *rule) tree() *ast.Policy { return (*ast.Policy)(r.policy.AST()) }

func parse(text string) ([]*rule, []Problem) {
	if len(text) > maxSourceBytes {
		return nil, []Problem{{1, fmt.Sprintf("is over %d KiB", maxSourceBytes>>10), "shorten it"}}
	}
	if problems := checkSize(text); problems != nil {
		return nil, problems
	}
	policies, err := cedar.NewPolicyListFromBytes("", []byte(text))
	if err != nil {
		return nil, []Problem{syntaxProblem(err, text)}
	}
	if len(policies) > maxRules {
		return nil, []Problem{{1, fmt.Sprintf("has more than %d rules", maxRules), "join some of them"}}
	}
	rules := make([]*rule, len(policies))
	for i, p := range policies {
		notes := p.Annotations()
		r := &rule{policy: p, id: string(notes["id"]), mark: string(notes["mark"]), reason: string(notes["reason"]), line: p.Position().Line}
		r.actions, r.dependencies = actionsOf(r.tree()), analyse(r.tree())
		rules[i] = r
	}
	return rules, checkRules(text, rules)
}

func syntaxProblem(err error, text string) Problem {
	line, cause := 1, err.Error()
	if m := parserPosition.FindStringSubmatch(cause); m != nil {
		line, _ = strconv.Atoi(m[1])
		cause = m[2]
	}
	last := strings.Count(strings.TrimRight(text, "\n"), "\n") + 1
	return Problem{
		Line:       max(1, min(line, last)),
		Cause:      fmt.Sprintf("is not valid Cedar: %.200s", cause),
		Suggestion: "write each rule like forbid(principal, action, resource) when { … }; with the semicolon",
	}
}

// actionsOf returns the actions that a rule's head admits.
func actionsOf(p *ast.Policy) []Action {
	var named []cedar.EntityUID
	switch scope := p.Action.(type) {
	case ast.ScopeTypeEq:
		named = append(named, scope.Entity)
	case ast.ScopeTypeIn:
		named = append(named, scope.Entity)
	case ast.ScopeTypeInSet:
		named = scope.Entities
	default:
		return cedarActions()
	}
	return slices.DeleteFunc(cedarActions(), func(a Action) bool { return !slices.Contains(named, a.entity()) })
}

// NamedActions returns the actions that the heads of a text's rules name.
func NamedActions(text string) []Action {
	rules, _ := parse(text)
	var named []Action
	for _, r := range rules {
		if _, open := r.tree().Action.(ast.ScopeTypeAll); !open {
			named = append(named, r.actions...)
		}
	}
	return named
}

// PermitsConnections says whether a text has a permit that could admit a host.
func PermitsConnections(text string) bool {
	rules, _ := parse(text)
	return slices.ContainsFunc(rules, func(r *rule) bool { return !r.forbids() && slices.Contains(r.actions, NetConnect) })
}

// Clauses are rules in a canonical spelling, so that two policies can be compared. A policy that
// gains a permit or loses a forbid may allow more.
type Clauses struct {
	Permits, Forbids []string
}

// ClausesOf returns the clauses of a text that passes [Check]. The rules that set or read marks
// depend on each other, so together they are one clause.
func ClausesOf(text string) Clauses {
	rules, _ := parse(text)
	var clauses, linked Clauses
	for _, r := range rules {
		into, bare := &clauses, *r.tree()
		bare.Annotations = nil
		spelling := string(cedar.NewPolicyFromAST((*builder.Policy)(&bare)).MarshalCedar())
		if r.mark != "" || r.readsMarks {
			into, spelling = &linked, fmt.Sprintf("@mark(%q) %s", r.mark, spelling)
		}
		if r.forbids() {
			into.Forbids = append(into.Forbids, spelling)
		} else {
			into.Permits = append(into.Permits, spelling)
		}
	}
	whole := strings.Join(slices.Sorted(slices.Values(slices.Concat(linked.Permits, linked.Forbids))), "\n")
	if linked.Permits != nil {
		clauses.Permits = append(clauses.Permits, whole)
	}
	if linked.Forbids != nil {
		clauses.Forbids = append(clauses.Forbids, whole)
	}
	return clauses
}

// position names a line of the source's text.
func (s Source) position(line int) string {
	return fmt.Sprintf("%s:%d", cmp.Or(s.File, "policy"), max(s.Line, 1)+line-1)
}

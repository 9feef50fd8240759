package policy

import (
	_ "embed"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/cedar-policy/cedar-go"
	"github.com/cedar-policy/cedar-go/x/exp/ast"
	"github.com/cedar-policy/cedar-go/x/exp/eval"
	"github.com/cedar-policy/cedar-go/x/exp/schema"
	"github.com/cedar-policy/cedar-go/x/exp/schema/validate"
)

const (
	maxRuleTokens      = 1000
	maxNesting         = 32
	maxAnnotationBytes = 200
)

//go:embed schema.cedarschema
var schemaText string

var validator = sync.OnceValue(func() *validate.Validator {
	var s schema.Schema
	if err := s.UnmarshalCedar([]byte(schemaText)); err != nil {
		panic(err)
	}
	resolved, err := s.Resolve()
	if err != nil {
		panic(err)
	}
	return validate.New(resolved)
})

var (
	// culprit finds the name that the validator complains of.
	culprit = regexp.MustCompile("`([^`]+)`")
	token   = regexp.MustCompile(`\w+|\S`)
	// inert is the strings and comments of a text.
	inert = regexp.MustCompile(`(?s)"(?:[^"\\]|\\.)*"|//[^\n]*`)
)

// checkSize bounds the work of the parser and the validator, which grows faster than a rule does.
func checkSize(text string) []Problem {
	// Blanks of the same length keep the offsets, and a string counts as one token.
	code := inert.ReplaceAllStringFunc(text, func(s string) string { return strings.Repeat(" ", len(s)-1) + s[:1] })
	var depth, dots, tokens int
	for _, at := range token.FindAllStringIndex(code, -1) {
		tokens++
		switch first := code[at[0]]; {
		case first == '/':
			tokens--
		case first == '.':
			dots++
		case first == ';':
			tokens = 0
		case strings.IndexByte("([{", first) >= 0:
			depth, dots = depth+1, 0
		case strings.IndexByte(")]}", first) >= 0:
			depth--
		case strings.IndexByte("&|=<>,", first) >= 0:
			dots = 0
		}
		if depth > maxNesting || dots > maxNesting || tokens > maxRuleTokens {
			cause := fmt.Sprintf("has a rule that nests more than %d deep, or has more than %d tokens", maxNesting, maxRuleTokens)
			return []Problem{{strings.Count(text[:at[0]], "\n") + 1, cause, "split the rule"}}
		}
	}
	return nil
}

func checkRules(text string, rules []*rule) []Problem {
	var problems []Problem
	for i, r := range rules {
		body := text[r.policy.Position().Offset:]
		if i+1 < len(rules) {
			body = text[r.policy.Position().Offset:rules[i+1].policy.Position().Offset]
		}
		found, ok := checkTypes(r)
		if ok {
			found, ok = checkNames(r, rules[:i], rules)
		}
		if !ok {
			at := max(0, strings.Index(body, found.near))
			problems = append(problems, Problem{r.line + strings.Count(body[:at], "\n"), found.cause, found.suggestion})
		}
	}
	return problems
}

// mistake is a problem in one rule, near some of its text.
type mistake struct {
	near, cause, suggestion string
}

func checkTypes(r *rule) (mistake, bool) {
	err := validator().Policy("", r.tree())
	if err == nil {
		return mistake{}, true
	}
	for message := range strings.SplitSeq(err.Error(), "\n") {
		if !strings.HasPrefix(message, "attribute ") {
			return explain(message, ""), false
		}
	}
	// The validator does not see that a condition such as action == … keeps other actions away from a fact.
	for _, action := range r.actions {
		q := cedarRequest(action, nil)
		env := eval.Env{Entities: cedar.EntityMap{}, Principal: q.Principal, Action: q.Action, Resource: q.Resource, Context: eval.Variable("context")}
		narrowed, applies := eval.PartialPolicy(env, r.tree())
		if !applies {
			continue
		}
		narrowed.Action = ast.ScopeTypeEq{Entity: q.Action}
		if err := validator().Policy("", narrowed); err != nil {
			message, _, _ := strings.Cut(err.Error(), "\n")
			return explain(message, action), false
		}
	}
	return mistake{}, true
}

// explain puts the validator's message in the terms of a role.
func explain(message string, action Action) mistake {
	var name string
	if m := culprit.FindStringSubmatch(message); m != nil {
		name = m[1]
	}
	switch {
	case strings.Contains(message, "unrecognized action"):
		return mistake{name, fmt.Sprintf("names the unknown action %.100s", name), "choose from " + join(cedarActions())}
	case action != "" && strings.HasSuffix(message, "not found"):
		facts := slices.Sorted(input(&Request{Action: action}, &Files{}, false).Keys())
		return mistake{
			name, fmt.Sprintf("reads %.100q, which %s does not have", name, action),
			"name the actions that the rule is for; under context.input this one has " + join(facts),
		}
	default:
		return mistake{name, fmt.Sprintf("has a rule that cannot be evaluated: %.200s", message), "docs/security/policy.md lists each action's facts and their types"}
	}
}

func checkNames(r *rule, earlier, all []*rule) (mistake, bool) {
	for _, note := range []string{r.id, r.mark, r.reason} {
		if len(note) > maxAnnotationBytes || strings.ContainsFunc(note, unicode.IsControl) {
			return mistake{"@", fmt.Sprintf("has an annotation that is not one line of up to %d bytes", maxAnnotationBytes), "shorten it"}, false
		}
	}
	if strings.Contains(r.id, ": ") {
		return mistake{"@id", fmt.Sprintf("has the id %q, which reads like a list's entry", r.id), `leave out ": "`}, false
	}
	if r.id != "" && slices.ContainsFunc(earlier, func(other *rule) bool { return other.id == r.id }) {
		return mistake{"@id", fmt.Sprintf("has two rules with the id %q", r.id), "rename one"}, false
	}
	if r.tree().Principal != (ast.ScopeTypeAll{}) || r.tree().Resource != (ast.ScopeTypeAll{}) {
		return mistake{"principal", "narrows a rule by its principal or resource, which never vary", "leave both bare, and test context.input in a when clause"}, false
	}
	for _, mark := range r.marks {
		if !slices.ContainsFunc(all, func(other *rule) bool { return other.mark == mark && mark != "" }) {
			return mistake{"marks", fmt.Sprintf("reads the mark %.100q, which none of its rules sets", mark), "put @mark with that name before the rule to watch"}, false
		}
	}
	for _, host := range r.hosts {
		if canonical, err := ParseEndpoint(pattern{host: host}.String(), 1); err != nil || canonical.Host != host {
			return mistake{
				`"` + host, fmt.Sprintf("compares the host with %.100q, which no host equals", host),
				"write it in lower case with no port or trailing dot, and use like for a wildcard",
			}, false
		}
	}
	return mistake{}, true
}

func join[S ~string](words []S) string {
	plain := make([]string, len(words))
	for i, word := range words {
		plain[i] = string(word)
	}
	return strings.Join(plain, ", ")
}

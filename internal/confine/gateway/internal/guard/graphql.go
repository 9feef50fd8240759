package guard

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/formatter"
	"github.com/vektah/gqlparser/v2/parser"

	"github.com/paddock-app/paddock/internal/confine/policy"
)

const maxGraphQLTokens = 10_000

var variableUse = regexp.MustCompile(`\$\w+`)

// mutation is a GraphQL write that is allowed.
type mutation struct {
	scope scope
	// target is the input field that holds the node id.
	target string
	fields []string
}

func mutations() map[string]mutation {
	return map[string]mutation{
		"addComment":                    {conversation, "subjectId", []string{"body"}},
		"addPullRequestReview":          {conversation, "pullRequestId", []string{"body", "event", "commitOID", "comments", "threads"}},
		"createPullRequest":             {newPull, "repositoryId", []string{"title", "body", "headRefName", "baseRefName", "draft", "maintainerCanModify"}},
		"updatePullRequest":             {ownPull, "pullRequestId", []string{"title", "body"}},
		"markPullRequestReadyForReview": {ownPull, "pullRequestId", nil},
	}
}

// graphQL is a parsed request.
type graphQL struct {
	doc       *ast.QueryDocument
	variables fields
	operation string
	// mutation is the one field that the request mutates, and is empty for a query.
	mutation string
	input    fields
}

func (c apiCheck) examineGraphQL() error {
	if c.out.Method != http.MethodPost || c.out.URL.Path != c.guard.graphQLPath {
		return deny(ruleUnreadable, "send GraphQL as a POST to %s", c.guard.graphQLPath)
	}
	_, envelope, err := c.body.readJSON()
	if err != nil {
		return err
	}
	request, err := parseGraphQL(envelope)
	if err != nil {
		return deny(ruleUnreadable, "%.300s", err)
	}
	if request.mutation == "" {
		body, err := request.encode()
		c.body.sendJSON(body)
		c.allowRead(c.guard.ownAuth(bearer)) // GitHub has no anonymous GraphQL
		return err
	}
	c.describe(policy.GitHubWrite, "mutation "+request.mutation)
	m, listed := mutations()[request.mutation]
	if !listed {
		return deny(ruleUnlisted, unlistedWrite)
	}
	nodeID := request.input.text(m.target)
	if nodeID == "" {
		return deny(ruleUnreadable, "%s needs a string in %s", request.mutation, m.target)
	}
	return c.examineWrite(write{
		scope:   m.scope,
		nodeID:  nodeID,
		head:    request.input.text("headRefName"),
		fields:  request.input,
		allowed: slices.Concat(m.fields, []string{m.target, "clientMutationId"}),
		encode:  request.encodeWithInput,
	})
}

func parseGraphQL(envelope fields) (request graphQL, err error) {
	doc, err := parser.ParseQueryWithTokenLimit(&ast.Source{Name: "query", Input: envelope.text("query")}, maxGraphQLTokens)
	if err != nil {
		return request, err
	}
	if len(doc.Operations) == 0 {
		return request, errors.New("the request has no query")
	}
	variables := fields{}
	if raw, given := envelope["variables"]; given && string(raw) != "null" {
		if variables, err = parseFields(raw); err != nil {
			return request, fmt.Errorf("variables must be one JSON object: %w", err)
		}
	}
	if slices.ContainsFunc(doc.Operations, func(op *ast.OperationDefinition) bool { return op.Operation != ast.Query }) {
		if request.mutation, request.input, err = soleMutation(doc, variables); err != nil {
			return request, err
		}
	}
	request.doc, request.variables, request.operation = doc, variables, envelope.text("operationName")
	return request, nil
}

// encode writes the request out again from what was parsed. With comments and block strings gone,
// GitHub's parser has nothing to read differently.
func (r graphQL) encode() ([]byte, error) {
	return json.Marshal(struct {
		Query         string `json:"query"`
		Variables     fields `json:"variables"`
		OperationName string `json:"operationName,omitempty"`
	}{r.query(), r.variables, r.operation})
}

func (r graphQL) query() string {
	var query strings.Builder
	formatter.NewFormatter(&query, formatter.WithIndent("")).FormatQueryDocument(r.doc)
	return query.String()
}

// encodeWithInput is encode for a mutation whose input is replaced. That becomes the variable $input, and
// the variables that only the old input used are dropped, since GitHub refuses an unused one.
func (r graphQL) encodeWithInput(input json.RawMessage) ([]byte, error) {
	const name = "input"
	op := r.doc.Operations[0]
	op.SelectionSet[0].(*ast.Field).Arguments[0].Value = &ast.Value{Kind: ast.Variable, Raw: name}
	declared, given := op.VariableDefinitions, r.variables
	op.VariableDefinitions, r.variables = nil, fields{name: input}
	used := variableUse.FindAllString(r.query(), -1)
	for _, definition := range declared {
		if other := definition.Variable; other != name && slices.Contains(used, "$"+other) {
			op.VariableDefinitions = append(op.VariableDefinitions, definition)
			if value, ok := given[other]; ok {
				r.variables[other] = value
			}
		}
	}
	inputType := ast.NonNullNamedType(strings.ToUpper(r.mutation[:1])+r.mutation[1:]+"Input", nil)
	op.VariableDefinitions = append(op.VariableDefinitions, &ast.VariableDefinition{Variable: name, Type: inputType})
	return r.encode()
}

// soleMutation insists on one operation with one field, so that a request is one write and no
// operationName, alias or fragment can make it another.
func soleMutation(doc *ast.QueryDocument, variables fields) (name string, input fields, err error) {
	op := doc.Operations[0]
	if len(doc.Operations) != 1 || op.Operation != ast.Mutation || len(op.SelectionSet) != 1 {
		return "", nil, errors.New("send queries, or else one mutation with one field and nothing beside it")
	}
	field, ok := op.SelectionSet[0].(*ast.Field)
	if !ok || len(field.Arguments) != 1 || field.Arguments[0].Name != "input" {
		return "", nil, errors.New("name the mutation outside any fragment, with input as its one argument")
	}
	e := expander{variables: variables, definitions: op.VariableDefinitions}
	if err := e.expand(field.Arguments[0].Value); err != nil {
		return "", nil, err
	}
	if input, err = parseFields(e.json.Bytes()); err != nil {
		return "", nil, fmt.Errorf("input must be one object: %w", err)
	}
	return field.Name, input, nil
}

// expander writes a GraphQL value as JSON, with its variables filled in.
type expander struct {
	variables   fields
	definitions ast.VariableDefinitionList
	json        bytes.Buffer
}

func (e *expander) expand(value *ast.Value) error {
	if e.json.Len() > maxBodyBytes {
		return fmt.Errorf("the input is over %d KiB with its variables filled in", maxBodyBytes>>10)
	}
	switch value.Kind {
	case ast.Variable:
		return e.expandVariable(value.Raw)
	case ast.ListValue:
		return e.expandChildren('[', value.Children, ']')
	case ast.ObjectValue:
		return e.expandChildren('{', value.Children, '}')
	case ast.StringValue, ast.BlockValue, ast.EnumValue:
		return json.NewEncoder(&e.json).Encode(value.Raw)
	default:
		e.json.WriteString(value.Raw)
		return nil
	}
}

func (e *expander) expandChildren(opening byte, children ast.ChildValueList, closing byte) error {
	e.json.WriteByte(opening)
	for i, child := range children {
		if i > 0 {
			e.json.WriteByte(',')
		}
		if child.Name != "" {
			fmt.Fprintf(&e.json, "%q:", child.Name)
		}
		if err := e.expand(child.Value); err != nil {
			return err
		}
	}
	e.json.WriteByte(closing)
	return nil
}

func (e *expander) expandVariable(name string) error {
	named := func(d *ast.VariableDefinition) bool { return d.Variable == name }
	i := slices.IndexFunc(e.definitions, named)
	if i < 0 || slices.ContainsFunc(e.definitions[i+1:], named) {
		return fmt.Errorf("declare $%s exactly once", name)
	}
	if given, ok := e.variables[name]; ok {
		e.json.Write(given)
		return nil
	}
	if fallback := e.definitions[i].DefaultValue; fallback != nil {
		return e.expand(fallback) // the parser allows no variable in a default
	}
	e.json.WriteString("null")
	return nil
}

package policy

import (
	"slices"

	"github.com/cedar-policy/cedar-go"
	"github.com/cedar-policy/cedar-go/x/exp/ast"
	"github.com/cedar-policy/cedar-go/x/exp/eval"
)

// dependencies is what a rule's conditions depend on.
type dependencies struct {
	readsMarks bool
	// counts are the actions whose counts it may read.
	counts []Action
	// marks, hosts and methods are the literals with which it compares context.marks, and the input's host and method.
	marks, hosts, methods []string
}

func analyse(p *ast.Policy) dependencies {
	var d dependencies
	for _, condition := range p.Conditions {
		ast.Inspect(ast.NewNode(condition.Body), d.visit)
	}
	return d
}

func (d *dependencies) visit(node ast.IsNode) (descend bool) {
	if path, ok := contextPath(node); ok {
		d.read(path)
		return false
	}
	switch n := node.(type) {
	case ast.NodeTypeHas:
		if path, ok := contextPath(n.Arg); ok {
			d.read(append(path, n.Value))
			return false
		}
	case ast.NodeTypeContains:
		d.compare(n.BinaryNode)
	case ast.NodeTypeContainsAny:
		d.compare(n.BinaryNode)
	case ast.NodeTypeContainsAll:
		d.compare(n.BinaryNode)
	case ast.NodeTypeEquals:
		d.compare(n.BinaryNode)
	case ast.NodeTypeNotEquals:
		d.compare(n.BinaryNode)
	}
	return true
}

// read notes a use of the context. A record that is used whole counts as a use of all that is in it.
func (d *dependencies) read(path []cedar.String) {
	whole := len(path) == 0
	d.readsMarks = d.readsMarks || whole || path[0] == "marks"
	switch {
	case whole || len(path) == 1 && path[0] == "permitted":
		d.counts = cedarActions()
	case path[0] == "permitted":
		d.counts = append(d.counts, Action(path[1]))
	}
}

func (d *dependencies) compare(n ast.BinaryNode) {
	for _, sides := range [][2]ast.IsNode{{n.Left, n.Right}, {n.Right, n.Left}} {
		switch path, _ := contextPath(sides[0]); join(path) {
		case "marks":
			d.marks = append(d.marks, literals(sides[1])...)
		case "input, host":
			d.hosts = append(d.hosts, literals(sides[1])...)
		case "input, method":
			d.methods = append(d.methods, literals(sides[1])...)
		}
	}
}

// literals returns a literal string, or those in a literal set.
func literals(node ast.IsNode) (found []string) {
	switch n := node.(type) {
	case ast.NodeValue:
		if s, ok := n.Value.(cedar.String); ok {
			found = append(found, string(s))
		}
	case ast.NodeTypeSet:
		for _, element := range n.Elements {
			found = append(found, literals(element)...)
		}
	}
	return found
}

// contextPath returns the names in an expression such as context.input.host.
func contextPath(node ast.IsNode) ([]cedar.String, bool) {
	switch n := node.(type) {
	case ast.NodeTypeVariable:
		return nil, n.Name == "context"
	case ast.NodeTypeAccess:
		if path, ok := contextPath(n.Arg); ok {
			return append(path, n.Value), true
		}
	}
	return nil, false
}

// concerns says whether some HTTP request to endpoint might match the rule. It errs towards yes.
func (r *rule) concerns(endpoint Endpoint) bool {
	q := cedarRequest(HTTPRequest, cedar.RecordMap{"input": input(&Request{Action: NetConnect, Endpoint: endpoint}, nil, false)})
	env := eval.Env{Entities: cedar.EntityMap{}, Principal: q.Principal, Action: q.Action, Resource: q.Resource, Context: q.Context}
	return !slices.ContainsFunc(r.tree().Conditions, func(c ast.ConditionType) bool {
		return settled(c.Body, c.Condition == ast.ConditionUnless, env)
	})
}

// settled says whether the endpoint alone gives an expression the wanted value.
func settled(node ast.IsNode, want bool, env eval.Env) bool {
	either := func(n ast.BinaryNode) bool { return settled(n.Left, want, env) || settled(n.Right, want, env) }
	both := func(n ast.BinaryNode) bool { return settled(n.Left, want, env) && settled(n.Right, want, env) }
	switch n := node.(type) {
	case ast.NodeTypeAnd:
		return want && both(n.BinaryNode) || !want && either(n.BinaryNode)
	case ast.NodeTypeOr:
		return want && either(n.BinaryNode) || !want && both(n.BinaryNode)
	case ast.NodeTypeNot:
		return settled(n.Arg, !want, env)
	}
	known := true
	ast.Inspect(ast.NewNode(node), func(part ast.IsNode) bool {
		path, ok := contextPath(part)
		known = known && (!ok || join(path) == "input, host" || join(path) == "input, port")
		return !ok
	})
	if !known {
		return false
	}
	value, err := eval.Eval(node, env)
	return err == nil && value.Equal(cedar.Boolean(want))
}

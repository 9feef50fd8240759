package yamldoc

import (
	"fmt"
	"slices"
	"strings"

	"github.com/goccy/go-yaml/ast"
)

// maxWeight bounds a document as it would be with every alias written out.
const (
	maxWeight  = 4 * MaxBytes
	nodeWeight = 32
)

type kind int

const (
	null kind = iota
	scalar
	list
	mapping
)

// node is a value with aliases and merge keys resolved. Aliases share their anchor's node.
type node struct {
	kind    kind
	line    int
	text    string
	items   []*node
	entries []entry
	weight  int
}

type entry struct {
	key   string
	line  int
	value *node
}

// builder turns a syntax tree into nodes, and keeps the first fault that it meets.
type builder struct {
	anchors map[string]*node
	weight  int
	fault   *fault
}

func (b *builder) fail(line int, cause, suggestion string) *node {
	if b.fault == nil {
		b.fault = &fault{line, cause, suggestion}
	}
	return &node{line: line}
}

func (b *builder) build(source ast.Node) *node {
	if source == nil || b.fault != nil {
		return &node{line: 1}
	}
	before := b.weight
	var n *node
	switch source := source.(type) {
	case *ast.AnchorNode:
		n = b.build(source.Value)
		b.anchors[source.Name.GetToken().Value] = n
		return n
	case *ast.AliasNode:
		return b.alias(source)
	default:
		n = b.literal(source)
	}
	b.weight += nodeWeight + len(n.text)
	n.weight = b.weight - before
	return n
}

func (b *builder) alias(source *ast.AliasNode) *node {
	line := lineOf(source)
	n, ok := b.anchors[source.Value.GetToken().Value]
	if !ok {
		return b.fail(line, "a value that starts with * is an alias, and this one has no anchor", `put quotes around it, as in "*.example.com"`)
	}
	if b.weight += n.weight; b.weight > maxWeight {
		return b.fail(line, fmt.Sprintf("aliases expand the file past %d KiB", maxWeight>>10), "use fewer aliases")
	}
	return n
}

func (b *builder) literal(source ast.Node) *node {
	line := lineOf(source)
	switch source := source.(type) {
	case *ast.NullNode:
		return &node{line: line}
	case *ast.StringNode:
		return &node{kind: scalar, line: line, text: source.Value}
	case *ast.LiteralNode:
		return &node{kind: scalar, line: line, text: source.Value.Value}
	case *ast.IntegerNode, *ast.FloatNode, *ast.BoolNode, *ast.InfinityNode, *ast.NanNode:
		// The text as written: 010 and 1.10 are not to become 8 and 1.1.
		return &node{kind: scalar, line: line, text: source.GetToken().Value}
	case *ast.SequenceNode:
		n := &node{kind: list, line: line}
		for _, item := range source.Values {
			n.items = append(n.items, b.build(item))
		}
		return n
	case *ast.MappingNode:
		return b.mapping(line, source.Values)
	case *ast.MappingValueNode:
		return b.mapping(line, []*ast.MappingValueNode{source})
	default:
		return b.fail(line, "YAML tags and complex keys are not supported", "put quotes around a value that starts with ! or ?")
	}
}

func (b *builder) mapping(line int, pairs []*ast.MappingValueNode) *node {
	n := &node{kind: mapping, line: line}
	seen := map[string]int{}
	var inherited []entry
	for _, pair := range pairs {
		line := lineOf(pair.Key)
		if pair.Key.IsMergeKey() {
			inherited = append(inherited, b.merged(line, b.build(pair.Value))...)
			continue
		}
		key := b.build(pair.Key)
		if key.kind != scalar {
			return b.fail(line, "a key is not text", "put quotes around it")
		}
		if strings.HasPrefix(key.text, "\u00a0") {
			return b.fail(line, "the line is indented with no-break spaces, as text copied from a web page can be", "indent with ordinary spaces")
		}
		if first, repeated := seen[key.text]; repeated {
			return b.fail(line, fmt.Sprintf("%s repeats the key on line %d", pathElement(key.text), first), "keep one of them")
		}
		seen[key.text] = line
		n.entries = append(n.entries, entry{key.text, line, b.build(pair.Value)})
	}
	for _, e := range inherited {
		if _, overridden := seen[e.key]; !overridden {
			seen[e.key] = e.line
			n.entries = append(n.entries, e)
		}
	}
	return n
}

// merged returns the entries that a merge key brings in, those that win first.
func (b *builder) merged(line int, n *node) []entry {
	sources := []*node{n}
	if n.kind == list {
		sources = n.items
	}
	if slices.ContainsFunc(sources, func(n *node) bool { return n.kind != mapping }) {
		b.fail(line, "<< merges something that is not a map", "give it the alias of a map")
	}
	var entries []entry
	for _, source := range sources {
		entries = append(entries, source.entries...)
	}
	return entries
}

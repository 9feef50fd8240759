package yamldoc

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// maxWeight bounds a document as it would be with every alias written out.
const (
	maxWeight  = 4 * MaxBytes
	nodeWeight = 32
)

// pastedPair matches a "key: value" that YAML takes for one word, because its space is not an ordinary one.
var pastedPair = regexp.MustCompile(`^[\w-]+:` + noBreakSpace)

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
	block   bool // written with |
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
	// anchors holds only finished nodes, so that no node can contain itself.
	anchors map[*yaml.Node]*node
	weight  int
	fault   *fault
}

func (b *builder) fail(f *fault) *node {
	if b.fault == nil {
		b.fault = f
	}
	return &node{line: f.line}
}

func (b *builder) build(source *yaml.Node, depth int) *node {
	switch {
	case b.fault != nil:
		return &node{line: source.Line}
	case depth > maxDepth:
		return b.fail(tooDeep(source.Line))
	case source.Kind == yaml.AliasNode:
		return b.alias(source)
	}
	before := b.weight
	n := b.literal(source, depth)
	if b.weight += nodeWeight + len(n.text); b.weight > maxWeight {
		return b.fail(tooManyValues(source.Line))
	}
	n.weight = b.weight - before
	if source.Anchor != "" {
		b.anchors[source] = n
	}
	return n
}

func (b *builder) alias(source *yaml.Node) *node {
	n, ok := b.anchors[source.Alias]
	if !ok {
		return b.fail(noAnchor(source.Line))
	}
	if b.weight += n.weight; b.weight > maxWeight {
		return b.fail(&fault{source.Line, fmt.Sprintf("aliases expand the file past %d KiB", maxWeight>>10), "use fewer aliases"})
	}
	return n
}

func (b *builder) literal(source *yaml.Node, depth int) *node {
	line := source.Line
	switch {
	case source.Style&yaml.TaggedStyle != 0 && source.Tag != "!!str":
		return b.fail(&fault{line, "YAML tags are not supported", "put quotes around a value that starts with !"})
	case source.Kind == yaml.MappingNode:
		return b.mapping(source, depth)
	case source.Kind == yaml.SequenceNode:
		n := &node{kind: list, line: line}
		for _, item := range source.Content {
			n.items = append(n.items, b.build(item, depth+1))
		}
		return n
	case source.Style == 0 && pastedPair.MatchString(source.Value):
		return b.fail(badColon(line))
	case source.ShortTag() == "!!null":
		return &node{line: line}
	default:
		// The text as written: 010 and 1.10 are not to become 8 and 1.1.
		return &node{kind: scalar, line: line, text: source.Value, block: source.Style&yaml.LiteralStyle != 0}
	}
}

func (b *builder) mapping(source *yaml.Node, depth int) *node {
	n := &node{kind: mapping, line: source.Line}
	seen := map[string]int{}
	var inherited []entry
	for pair := range slices.Chunk(source.Content, 2) {
		line := pair[0].Line
		if pair[0].Style == 0 && pair[0].Value == "<<" {
			inherited = append(inherited, b.merged(line, b.build(pair[1], depth+1))...)
			continue
		}
		key := b.build(pair[0], depth+1)
		if key.kind != scalar {
			return b.fail(&fault{line, "a key is not text", "put quotes around it"})
		}
		if strings.HasPrefix(key.text, noBreakSpace) {
			return b.fail(badIndent(line))
		}
		if first, repeated := seen[key.text]; repeated {
			return b.fail(&fault{line, fmt.Sprintf("%s repeats the key on line %d", pathElement(key.text), first), "keep one of them"})
		}
		seen[key.text] = line
		n.entries = append(n.entries, entry{key.text, line, b.build(pair[1], depth+1)})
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
		b.fail(&fault{line, "<< merges something that is not a map", "give it the alias of a map"})
	}
	var entries []entry
	for _, source := range sources {
		entries = append(entries, source.entries...)
	}
	return entries
}

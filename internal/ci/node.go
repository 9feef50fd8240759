package ci

import (
	"fmt"
	"slices"
	"strings"

	"github.com/paddock-app/paddock/internal/yamldoc"
)

// node is a YAML value. The zero node stands for one that is absent.
type node struct {
	// key is the name under which a map holds the node.
	key           string
	text          string
	items, fields []node
	isMap         bool
}

// parseYAML returns a file's document, or why it cannot be read.
func parseYAML(f file) (root node, problem string) {
	if f.problem != "" {
		return node{}, f.problem
	}
	report := func(line int, cause, _ string) { problem = fmt.Sprintf("line %d: %s", line, cause) }
	root = nodeOf(yamldoc.Parse(f.data, report, func(int, string, string) {}))
	return root, problem
}

func nodeOf(v yamldoc.Value) node {
	n := node{key: v.Key, isMap: v.IsMap()}
	switch {
	case v.IsMap():
		for _, field := range v.Fields() {
			n.fields = append(n.fields, nodeOf(field))
		}
	case v.IsList():
		for _, item := range v.Items() {
			n.items = append(n.items, nodeOf(item))
		}
	case !v.IsEmpty():
		n.text, _ = v.Text()
	}
	return n
}

func (n node) empty() bool { return n.text == "" && len(n.items) == 0 && !n.isMap }

// get returns the value of a key in any case, as GitHub does for inputs.
func (n node) get(key string) node {
	if i := slices.IndexFunc(n.fields, func(field node) bool { return strings.EqualFold(field.key, key) }); i >= 0 {
		return n.fields[i]
	}
	return node{}
}

// list returns a list's texts. A single value is a list of one.
func (n node) list() []string {
	if n.text != "" {
		return []string{n.text}
	}
	var texts []string
	for _, item := range n.items {
		texts = append(texts, item.text)
	}
	return texts
}

// walk calls visit with the node and each one below it.
func (n node) walk(visit func(node)) {
	visit(n)
	for _, child := range slices.Concat(n.items, n.fields) {
		child.walk(visit)
	}
}

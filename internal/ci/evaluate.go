package ci

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

type valueKind int

const (
	// anyValue may be anything at all.
	anyValue valueKind = iota
	nullValue
	booleanValue
	textValue
	// untypedValue is written as its text, but may be a boolean or a number.
	untypedValue
	// numberedValue is a text in which 1 stands for the pull request's number.
	numberedValue
	// baseValue is not known either, but names a commit or a branch that the agent has not written.
	baseValue
)

type value struct {
	kind valueKind
	text string
}

func text(s string) value  { return value{textValue, s} }
func boolean(b bool) value { return value{booleanValue, strconv.FormatBool(b)} }

func (v value) known() bool {
	return v.kind == nullValue || v.kind == booleanValue || v.kind == textValue
}

func (v value) hasText() bool { return v.known() || v.kind == untypedValue }

func (v value) mayBeTrue() bool { return !v.known() || v.text != "" && v != boolean(false) }

func (v value) mayBeFalse() bool { return !v.known() || !v.mayBeTrue() }

// values are all that an expression may come to.
type values []value

const maxValues = 256

func anything() values { return values{{}} }
func either() values   { return values{boolean(true), boolean(false)} }

func (vs values) with(more ...value) values {
	for _, v := range more {
		if len(vs) == maxValues {
			return anything()
		}
		if !slices.Contains(vs, v) {
			vs = append(slices.Clip(vs), v)
		}
	}
	return vs
}

// combine returns what f gives for each pair.
func combine(left, right values, f func(a, b value) values) (all values) {
	if len(left)*len(right) > maxValues {
		return anything()
	}
	for _, a := range left {
		for _, b := range right {
			all = all.with(f(a, b)...)
		}
	}
	return all
}

// contexts is what is known of the contexts that an expression can name.
type contexts struct {
	// github is keyed by a whole path, such as "github.ref", and inputs by a name in lower case.
	github, inputs map[string]values
	matrix         node
}

// mayHold reports whether the value of an "if" may be true.
func (c contexts) mayHold(condition node) bool {
	return condition.text == "" || slices.ContainsFunc(c.evaluate(parseCondition(condition.text)), value.mayBeTrue)
}

// expand returns what a text that may hold ${{ }} may come to.
func (c contexts) expand(template string) values {
	parts := parseTemplate(template)
	if len(parts) == 1 {
		return c.evaluate(parts[0])
	}
	all := values{text("")}
	for _, part := range parts {
		all = combine(all, c.evaluate(part), func(a, b value) values {
			if !a.hasText() || !b.hasText() {
				return anything()
			}
			return values{text(a.text + b.text)}
		})
	}
	return all
}

// untyped matches what YAML may take for a boolean or a number.
var untyped = regexp.MustCompile(`(?i)^(true|false|[-+]?[.\d][\w.+-]*)$`)

// scalar is expand for a value that keeps its YAML type, as an input or an entry of a matrix does.
func (c contexts) scalar(n node) values {
	if untyped.MatchString(n.text) {
		return values{{untypedValue, n.text}}
	}
	return c.expand(n.text)
}

func (c contexts) evaluate(e expression) values {
	operand := func(i int) values { return c.evaluate(e.operands[i]) }
	switch op := e.operator; {
	case e.path != nil:
		return c.lookUp(e.path)
	case op == "":
		return values{e.literal}
	case op == "!":
		return not(operand(0))
	case op == "&&" || op == "||":
		return shortCircuit(op, operand(0), operand(1))
	case op == "!=":
		return not(combine(operand(0), operand(1), equal))
	case op == "==":
		return combine(operand(0), operand(1), equal)
	case op == "contains" && len(e.operands) == 2:
		return combine(operand(0), operand(1), comparing(strings.Contains))
	case op == "startswith" && len(e.operands) == 2:
		return combine(operand(0), operand(1), comparing(strings.HasPrefix))
	case op == "endswith" && len(e.operands) == 2:
		return combine(operand(0), operand(1), comparing(strings.HasSuffix))
	case op == "format" && len(e.operands) == 2:
		return combine(operand(0), operand(1), format)
	default:
		return anything()
	}
}

func not(operand values) (all values) {
	for _, v := range operand {
		if v.mayBeTrue() {
			all = all.with(boolean(false))
		}
		if v.mayBeFalse() {
			all = all.with(boolean(true))
		}
	}
	return all
}

// shortCircuit gives the left operand if that decides the matter, and otherwise the right.
func shortCircuit(operator string, left, right values) (all values) {
	for _, v := range left {
		decides, defers := v.mayBeTrue(), v.mayBeFalse()
		if operator == "&&" {
			decides, defers = defers, decides
			if !v.known() {
				v = boolean(false)
			}
		}
		if decides {
			all = all.with(v)
		}
		if defers {
			all = all.with(right...)
		}
	}
	return all
}

// equal leaves open whatever GitHub would decide by converting to numbers.
func equal(a, b value) values {
	if a.kind == b.kind && (a.kind == booleanValue || a.kind == nullValue) {
		return values{boolean(a == b)}
	}
	return comparing(func(a, b string) bool { return a == b })(a, b)
}

var (
	// plainText matches what has the same lower case for GitHub as for Go.
	plainText = regexp.MustCompile(`^[[:ascii:]]*$`)
	digit     = regexp.MustCompile(`\d`)
)

// comparing lifts a test of two texts, in which case is ignored.
func comparing(test func(a, b string) bool) func(a, b value) values {
	return func(a, b value) values {
		decidable := b.kind == textValue && (a.kind == textValue || a.kind == numberedValue && !digit.MatchString(b.text))
		if !decidable || !plainText.MatchString(a.text+b.text) {
			return either()
		}
		return values{boolean(test(strings.ToLower(a.text), strings.ToLower(b.text)))}
	}
}

func format(layout, argument value) values {
	if layout.kind != textValue || !argument.hasText() || strings.Contains(layout.text, "{{") {
		return anything()
	}
	return values{text(strings.ReplaceAll(layout.text, "{0}", argument.text))}
}

func (c contexts) lookUp(path []string) values {
	found := c.github[strings.Join(path, ".")]
	switch {
	case len(path) == 1 || slices.Contains(path, "*"):
	case path[0] == "inputs" && len(path) == 2:
		found = c.inputs[path[1]]
	case path[0] == "matrix" && c.matrix.isMap && c.matrix.get("include").text == "":
		// Some combinations may lack the key.
		found = values{{kind: nullValue}}
		outside := contexts{github: c.github, inputs: c.inputs}
		found = found.with(outside.below(c.matrix, path[1:])...).with(outside.below(c.matrix.get("include"), path[1:])...)
	}
	if found == nil {
		return anything()
	}
	return found
}

// below returns the values at a path in a part of a matrix, through any lists on the way.
func (c contexts) below(n node, path []string) (all values) {
	switch {
	case n.empty():
	case n.items != nil:
		for _, item := range n.items {
			all = all.with(c.below(item, path)...)
		}
	case len(path) == 0 && !n.isMap:
		return c.scalar(n)
	case len(path) > 0 && n.isMap:
		return c.below(n.get(path[0]), path[1:])
	default:
		return anything()
	}
	return all
}

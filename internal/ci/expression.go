package ci

import (
	"regexp"
	"slices"
	"strings"
)

// expression is a parsed ${{ }}. One with neither an operator nor a path is a literal.
type expression struct {
	// operator is a sign such as "&&", or a function's name in lower case.
	operator string
	operands []expression
	// path names a context and its properties in lower case. A property that is computed is "*".
	path    []string
	literal value
}

// opaque is the operator of an expression about whose value nothing is known.
const opaque = "?"

// tokenPattern matches a string, a name, a number or a sign.
var tokenPattern = regexp.MustCompile(`'(?:[^']|'')*'|[A-Za-z_][\w-]*|-?\d[\w.+-]*|[=!<>]=|&&|\|\||\S`)

// parser reads the language of GitHub's expressions.
type parser struct {
	tokens []string
	failed bool
}

// parseExpression never fails. What it cannot read may have any value, and use any secret if it names them.
func parseExpression(text string) expression {
	const maxBytes = 21_000 // GitHub's limit
	if len(text) <= maxBytes {
		p := parser{tokens: tokenPattern.FindAllString(text, -1)}
		if e := p.binary(0); !p.failed && len(p.tokens) == 0 {
			return e
		}
	}
	if strings.Contains(strings.ToLower(text), "secrets") {
		return expression{path: []string{"secrets"}}
	}
	return expression{operator: opaque}
}

func (p *parser) next() (token string) {
	if len(p.tokens) == 0 {
		p.failed = true
		return " "
	}
	token, p.tokens = p.tokens[0], p.tokens[1:]
	return token
}

func (p *parser) at(tokens ...string) bool {
	return !p.failed && len(p.tokens) > 0 && slices.Contains(tokens, p.tokens[0])
}

func (p *parser) skip(token string) bool { return p.at(token) && p.next() == token }

func (p *parser) expect(token string) { p.failed = !p.skip(token) }

// binary reads operands that are joined by the operators of a level, of which 0 binds least.
func (p *parser) binary(level int) expression {
	levels := [][]string{{"||"}, {"&&"}, {"==", "!="}, {"<", "<=", ">", ">="}}
	if level == len(levels) {
		return p.unary()
	}
	left := p.binary(level + 1)
	for p.at(levels[level]...) {
		operator := p.next()
		left = expression{operator: operator, operands: []expression{left, p.binary(level + 1)}}
	}
	return left
}

func (p *parser) unary() expression {
	if p.skip("!") {
		return expression{operator: "!", operands: []expression{p.unary()}}
	}
	e := p.primary()
	for p.at(".", "[") {
		property, index := "*", expression{}
		if p.next() == "." {
			property = p.next()
		} else {
			index = p.binary(0)
			p.expect("]")
			if index.literal.kind == textValue {
				property = index.literal.text
			}
		}
		if e.path == nil {
			e = expression{operator: opaque, operands: []expression{e}}
		} else {
			e.path = append(e.path, strings.ToLower(property))
		}
		e.operands = append(e.operands, index)
	}
	return e
}

func (p *parser) primary() expression {
	token := p.next()
	name := strings.ToLower(token)
	switch first := name[0]; {
	case token == "(":
		e := p.binary(0)
		p.expect(")")
		return e
	case first == '\'' && len(token) > 1:
		return expression{literal: text(strings.ReplaceAll(token[1:len(token)-1], "''", "'"))}
	case token == "true" || token == "false":
		return expression{literal: boolean(token == "true")}
	case token == "null":
		return expression{literal: value{kind: nullValue}}
	case token == "*" || first == '-' || '0' <= first && first <= '9':
		return expression{operator: opaque}
	case first != '_' && (first < 'a' || first > 'z'):
		p.failed = true
		return expression{}
	case !p.skip("("):
		return expression{path: []string{name}}
	}
	call := expression{operator: name}
	for !p.failed && !p.skip(")") {
		if len(call.operands) > 0 {
			p.expect(",")
		}
		call.operands = append(call.operands, p.binary(0))
	}
	return call
}

// walk calls visit with the expression and each one inside it.
func (e expression) walk(visit func(expression)) {
	visit(e)
	for _, operand := range e.operands {
		operand.walk(visit)
	}
}

// parseTemplate returns the parts of a text that may hold ${{ }}, with what lies between them as literals.
func parseTemplate(template string) []expression {
	var parts []expression
	for template != "" {
		before, rest, found := strings.Cut(template, "${{")
		if before != "" {
			parts = append(parts, expression{literal: text(before)})
		}
		if !found {
			break
		}
		end, quoted := 0, false
		for ; end < len(rest) && (quoted || !strings.HasPrefix(rest[end:], "}}")); end++ {
			quoted = quoted != (rest[end] == '\'')
		}
		parts, template = append(parts, parseExpression(rest[:end])), strings.TrimPrefix(rest[end:], "}}")
	}
	return parts
}

// parseCondition reads the value of an "if", where ${{ }} may be left out.
func parseCondition(condition string) expression {
	if !strings.Contains(condition, "${{") {
		return parseExpression(condition)
	}
	parts := parseTemplate(condition)
	if len(parts) == 1 {
		return parts[0]
	}
	// GitHub joins the parts into a text, which is true whatever they say.
	return expression{operator: opaque, operands: parts}
}

// expressions calls visit with every expression in a node and below it.
func (n node) expressions(visit func(expression)) {
	n.walk(func(n node) {
		parts := slices.Concat(parseTemplate(n.key), parseTemplate(n.text))
		if n.key == "if" && n.text != "" {
			parts = append(parts, parseCondition(n.text))
		}
		for _, part := range parts {
			part.walk(visit)
		}
	})
}

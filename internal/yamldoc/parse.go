// Package yamldoc reads a YAML file that a person wrote, and that may be hostile, into values that
// know their line. Reading a value as the wrong type reports a problem and goes on, so that one
// pass finds every mistake.
package yamldoc

import (
	"errors"
	"fmt"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
)

// MaxBytes is the size of the largest file that Parse reads.
const MaxBytes = 256 << 10

const (
	maxTokens = 20_000
	maxDepth  = 32
)

// Report receives a problem or a warning. Lines count from 1.
type Report func(line int, cause, suggestion string)

// fault is a problem that ends parsing.
type fault struct {
	line              int
	cause, suggestion string
}

// Parse returns the file's one document. If the file cannot be read as YAML, Parse reports why and
// returns an empty value.
func Parse(data []byte, report, warn Report) Value {
	root, f := parse(data)
	if f != nil {
		report(f.line, f.cause, f.suggestion)
		root = &node{line: 1}
	}
	return Value{node: root, line: root.line, report: report, warn: warn}
}

func parse(data []byte) (*node, *fault) {
	if len(data) > MaxBytes {
		return nil, &fault{1, fmt.Sprintf("the file is larger than %d KiB", MaxBytes>>10), "shorten it"}
	}
	text, f := decode(data)
	if f != nil {
		return nil, f
	}
	file, f := parseSyntax(text)
	if f != nil {
		return nil, f
	}
	root := &node{line: 1}
	for _, doc := range file.Docs {
		if _, directive := doc.Body.(*ast.DirectiveNode); directive || doc.Body == nil {
			continue
		}
		if root.kind != null {
			return nil, &fault{lineOf(doc.Body), "the file holds a second YAML document", `remove the "---" before this line`}
		}
		b := builder{anchors: map[string]*node{}}
		if root = b.build(doc.Body); b.fault != nil {
			return nil, b.fault
		}
	}
	return root, nil
}

func parseSyntax(text string) (file *ast.File, f *fault) {
	// Any repository can supply the text, and a bug in the parser must not end the service.
	defer func() {
		if recover() != nil {
			f = &fault{1, "the file is not valid YAML", "check its quotes, brackets and indentation"}
		}
	}()
	tokens := lexer.Tokenize(text)
	if f := checkShape(tokens); f != nil {
		return nil, f
	}
	file, err := parser.Parse(tokens, 0, parser.AllowDuplicateMapKey())
	if err != nil {
		return nil, syntaxFault(err, text)
	}
	return file, nil
}

// checkShape refuses the inputs on which the parser's time or memory is quadratic.
func checkShape(tokens token.Tokens) *fault {
	if len(tokens) > maxTokens {
		return &fault{1, fmt.Sprintf("the file has more than %d YAML tokens", maxTokens), "shorten it"}
	}
	brackets, dashes := 0, 0
	for _, t := range tokens {
		if t.Prev != nil && t.Prev.Position.Line != t.Position.Line {
			dashes = 0
		}
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			brackets++
		case token.SequenceEndType, token.MappingEndType:
			brackets = max(brackets-1, 0)
		case token.SequenceEntryType, token.MappingKeyType:
			dashes++
		default:
		}
		if brackets+dashes > maxDepth {
			return &fault{t.Position.Line, fmt.Sprintf("values are nested more than %d deep", maxDepth), "flatten them"}
		}
	}
	return nil
}

// syntaxFault leaves out the parser's excerpt of the source, which may hold a secret.
func syntaxFault(err error, text string) *fault {
	f := &fault{1, "the file is not valid YAML", "check the indentation, and put quotes around a value that holds a colon or starts with punctuation"}
	syntax, ok := errors.AsType[yaml.Error](err)
	if !ok || syntax.GetToken() == nil {
		return f
	}
	lines := strings.Split(text, "\n")
	f.line = min(max(syntax.GetToken().Position.Line, 1), len(lines))
	if message := syntax.GetMessage(); !strings.ContainsAny(message, `":`) {
		f.cause += ": " + message
	}
	switch line := lines[f.line-1]; {
	case strings.HasPrefix(strings.TrimLeft(line, " "), "\t"):
		f.cause, f.suggestion = "the line is indented with a tab", "indent with spaces"
	case strings.Contains(line, "${"):
		f.suggestion = `inside { } or [ ], put quotes around a variable, as in "${NAME}"`
	case strings.Contains(line, "@"):
		f.suggestion = `put quotes around a value that starts with @, as in "@go"`
	}
	return f
}

func lineOf(n ast.Node) int {
	if t := n.GetToken(); t != nil {
		return max(t.Position.Line, 1)
	}
	return 1
}

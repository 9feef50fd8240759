// Package yamldoc reads a YAML file that a person wrote, and that may be hostile, into values that
// know their line. Reading a value as the wrong type reports a problem and goes on, so that one
// pass finds every mistake.
package yamldoc

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v4"
)

// MaxBytes is the size of the largest file that Parse reads.
const MaxBytes = 256 << 10

const (
	maxDepth     = 32
	noBreakSpace = "\u00a0"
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
	// The parser holds every token of a bracketed list at once, so a long one is refused unread.
	if strings.Count(text, ",") > maxWeight/nodeWeight {
		return nil, tooManyValues(1)
	}
	documents, f := parseSyntax(text)
	if f != nil {
		return nil, f
	}
	root := &node{line: 1}
	for _, document := range documents {
		b := builder{anchors: map[*yaml.Node]*node{}}
		switch n := b.build(document, 0); {
		case b.fault != nil:
			return nil, b.fault
		case n.kind == null:
		case root.kind != null:
			return nil, &fault{n.line, "the file holds a second YAML document", `remove the "---" before this line`}
		default:
			root = n
		}
	}
	return root, nil
}

// version12 is a directive that the parser refuses, though values are kept as text under either version.
var version12 = regexp.MustCompile(`(?m)^%YAML 1\.2`)

// parseSyntax returns the root of each document, with its aliases unexpanded.
func parseSyntax(text string) (documents []*yaml.Node, f *fault) {
	// Any repository can supply the text, and a bug in the parser must not end the service.
	defer func() {
		if recover() != nil {
			f = &fault{1, "the file is not valid YAML", "check its quotes, brackets and indentation"}
		}
	}()
	decoder := yaml.NewDecoder(strings.NewReader(version12.ReplaceAllString(text, "%YAML 1.1")))
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, syntaxFault(err, text)
		}
		documents = append(documents, document.Content...)
	}
}

// syntaxFault repeats nothing of the source, which may hold a secret.
func syntaxFault(err error, text string) *fault {
	f := &fault{1, "the file is not valid YAML", "check the indentation, and put quotes around a value that holds a colon or starts with punctuation"}
	syntax, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		return f
	}
	lines := strings.Split(strings.TrimRight(text, "\n"), "\n")
	f.line = syntax.Mark.Line
	// An unclosed quote or a key without a colon is noticed further down than where it starts.
	if strings.Contains(syntax.Message, "end of stream") || strings.Contains(syntax.Message, "expected ':'") {
		f.line = syntax.ContextMark.Line
	}
	f.line = min(max(f.line, 1), len(lines))
	switch line := lines[f.line-1]; {
	case strings.Contains(syntax.Message, "depth"):
		return tooDeep(f.line)
	case strings.Contains(syntax.Message, "anchor"), strings.Contains(syntax.ContextMsg, "alias"):
		return noAnchor(f.line)
	case strings.HasPrefix(strings.TrimLeft(line, " "), "\t"):
		return &fault{f.line, "the line is indented with a tab", "indent with spaces"}
	case strings.HasPrefix(strings.TrimLeft(line, " "), noBreakSpace):
		return badIndent(f.line)
	case strings.HasPrefix(line, "```"):
		return &fault{f.line, "the line is a Markdown code fence", "remove it, and keep only the YAML between the fences"}
	case strings.Contains(line, ":"+noBreakSpace):
		return badColon(f.line)
	case f.line > 1 && strings.Contains(lines[f.line-2], ":"+noBreakSpace):
		return badColon(f.line - 1)
	case strings.Contains(line, "${"):
		f.suggestion = `inside { } or [ ], put quotes around a variable, as in "${NAME}"`
	case strings.Contains(line, "@"):
		f.suggestion = `put quotes around a value that starts with @, as in "@go"`
	}
	f.cause += ": " + syntax.Message
	return f
}

func tooDeep(line int) *fault {
	return &fault{line, fmt.Sprintf("values are nested more than %d deep", maxDepth), "flatten them"}
}

func tooManyValues(line int) *fault {
	return &fault{line, "the file has too many values", "shorten it"}
}

func noAnchor(line int) *fault {
	return &fault{line, "a value that starts with * is an alias, and this one has no anchor", `put quotes around it, as in "*.example.com"`}
}

func badIndent(line int) *fault {
	return &fault{line, "the line is indented with no-break spaces, as text copied from a web page can be", "indent with ordinary spaces"}
}

func badColon(line int) *fault {
	return &fault{line, "a colon is followed by a no-break space, as in text copied from a web page", "write an ordinary space, or put quotes around the value"}
}

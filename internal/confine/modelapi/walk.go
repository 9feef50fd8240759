package modelapi

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// These bound the parts of a request that are inspected. Schemas and tools' inputs are only checked to be JSON.
const (
	maxDepth  = 32
	maxFields = 128
	maxName   = 256
)

// walker reads JSON in one pass and keeps none of it. It refuses what two parsers could read
// differently, and after its first error it reads no more.
type walker struct {
	in  *jsontext.Decoder
	err error
}

func (w *walker) refuse(rule, format string, args ...any) {
	if w.err == nil {
		w.err = RefusedError{rule, fmt.Sprintf(format, args...)}
	}
}

func (w *walker) check(err error) {
	if err != nil {
		w.refuse(RuleBody, "the body is not valid JSON: %.200s", err.Error())
	}
}

func (w *walker) peek() jsontext.Kind {
	if w.err != nil {
		return 0
	}
	return w.in.PeekKind()
}

// value returns the next value as it was written.
func (w *walker) value() jsontext.Value {
	if w.err != nil {
		return nil
	}
	value, err := w.in.ReadValue()
	w.check(err)
	return value
}

func (w *walker) skip() { w.value() }

func (w *walker) token() {
	if w.err == nil {
		_, err := w.in.ReadToken()
		w.check(err)
	}
}

// word returns a short string, or nothing for null.
func (w *walker) word(field string) string {
	value := w.value()
	if w.err != nil || value.Kind() == 'n' {
		return ""
	}
	if value.Kind() == '"' && len(value) <= maxName {
		var space [maxName]byte
		if word, err := jsontext.AppendUnquote(space[:0], value); err == nil {
			return string(word)
		}
	}
	w.refuse(RuleBody, "%s must be a string of at most %d bytes", field, maxName)
	return ""
}

// flag refuses the likes of "true" and 1, which some servers take for true.
func (w *walker) flag(field string) bool {
	kind := w.value().Kind()
	if kind != 't' && kind != 'f' && kind != 'n' {
		w.refuse(RuleBody, "%s must be true or false", field)
	}
	return kind == 't'
}

// count reads a number, which some servers take from a fraction or a string too. Anything else is zero.
func (w *walker) count() int64 {
	if n, _ := strconv.ParseFloat(strings.Trim(string(w.value()), `" `), 64); n > 0 {
		return int64(min(n, maxTokens))
	}
	return 0
}

// isSet reads a value, and reports whether it is anything but null or an empty list.
func (w *walker) isSet() bool {
	value := w.value()
	return w.err == nil && value.Kind() != 'n' && (value.Kind() != '[' || len(value) > maxName || strings.Trim(string(value), "[] \t\r\n") != "")
}

// object calls field to read each value of the next object.
func (w *walker) object(field func(name string)) {
	if w.peek() != '{' {
		w.skip()
		w.refuse(RuleBody, "the body has something else where an object belongs")
		return
	}
	names := make([]string, 0, 8)
	for w.token(); w.err == nil && w.peek() != '}'; {
		switch name := w.word("a field's name"); {
		case strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' || r > '~' || 'A' <= r && r <= 'Z' }):
			w.refuse(RuleBody, "the field %+q must be named in lower-case ASCII", name)
		case slices.Contains(names, name):
			w.refuse(RuleBody, "the field %q is given twice", name)
		case len(names) >= maxFields:
			w.refuse(RuleBody, "an object has more than %d fields", maxFields)
		default:
			names = append(names, name)
			field(name)
		}
	}
	w.token()
}

// each calls object or scalar to read the next value or, if that is a list, each value in it.
func (w *walker) each(object, scalar func()) {
	if w.in.StackDepth() > maxDepth {
		w.refuse(RuleBody, "the body is nested more than %d levels deep", maxDepth)
	}
	switch w.peek() {
	case '{':
		object()
	case '[':
		for w.token(); w.err == nil && w.peek() != ']'; {
			w.each(object, scalar)
		}
		w.token()
	default:
		scalar()
	}
}

// texts calls see for every string in the next value, with the name of the field if it is a field's value.
func (w *walker) texts(see func(field, text string)) {
	field := ""
	for depth := w.in.StackDepth(); w.err == nil; {
		token, err := w.in.ReadToken()
		if w.check(err); err != nil {
			return
		}
		if token.Kind() == '"' {
			text := token.String()
			if within, read := w.in.StackIndex(w.in.StackDepth()); within == '{' && read%2 == 1 {
				field = text
				continue
			}
			see(field, text)
		}
		if field = ""; w.in.StackDepth() == depth {
			return
		}
	}
}

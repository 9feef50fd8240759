package yamldoc

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Value is one place in a document.
type Value struct {
	// Key is the name under which a map holds the value.
	Key string

	node   *node
	path   string
	line   int
	report Report
	warn   Report
	getenv func(string) string
	// shape is set in place of a document by [Describe].
	shape *shape
}

// Line is the line of the value's key, or of the value itself in a list.
func (v Value) Line() int { return v.line }

// AtTextLine returns the value as if it stood on the nth line of its own text, counting from 1, so
// that a problem inside a block points into it. Only a block written with | keeps its lines.
func (v Value) AtTextLine(n int) Value {
	if v.node != nil && v.node.block {
		v.line = v.node.line + n
	}
	return v
}

// Path is the keys that lead to the value, joined by dots.
func (v Value) Path() string { return cmp.Or(v.path, "the file") }

// IsEmpty reports whether nothing was written.
func (v Value) IsEmpty() bool { return v.node.kind == null && v.shape == nil }

// IsList reports whether the value was written as a list.
func (v Value) IsList() bool { return v.node.kind == list }

// IsMap reports whether the value has keys.
func (v Value) IsMap() bool { return v.node.kind == mapping || v.shape != nil }

// Fail reports a problem with the value. The cause continues a sentence that starts with its path.
func (v Value) Fail(cause, suggestion string) {
	v.report(v.line, v.Path()+" "+cause, suggestion)
}

// Forbid is Fail for a key that may not be written here, whatever its value.
func (v Value) Forbid(cause, suggestion string) {
	v.note(func(s *shape) { s.forbidden = true })
	v.Fail(cause, suggestion)
}

// Warn is Fail for what is valid but probably not meant.
func (v Value) Warn(cause, suggestion string) {
	v.warn(v.line, v.Path()+" "+cause, suggestion)
}

// Reject reports that the value's text is not what was wanted. It quotes the text as written, so
// it shows no variable's value, but it must not be called on a secret.
func (v Value) Reject(wanted, suggestion string) {
	v.Fail(fmt.Sprintf("is %s, which is not %s", Quote(v.node.text), wanted), suggestion)
}

// Unknown reports that the value's key is not one of those known.
func (v Value) Unknown(known []string) {
	if _, near := nearest(v.Key, known); v.IsEmpty() && !near {
		// Inside { }, what follows a comma in an unquoted secret is read as a key with no value.
		v.report(v.line, "there is an unknown key with no value", `write "key: value", with a space after the colon, and `+Suggest("", known))
		return
	}
	v.Fail("is an unknown key", Suggest(v.Key, known))
}

// Fields returns a map's values in the order written.
func (v Value) Fields() []Value {
	if v.shape != nil {
		return []Value{v.describing(anyKey, &v.shape.others)}
	}
	if v.node.kind != mapping && v.node.kind != null {
		v.Fail("must be a map", `write "key: value" lines, with a space after each colon`)
	}
	fields := make([]Value, len(v.node.entries))
	for i, e := range v.node.entries {
		fields[i] = v
		fields[i].Key, fields[i].node, fields[i].line = e.key, e.value, e.line
		fields[i].path = strings.TrimPrefix(v.path+"."+pathElement(e.key), ".")
	}
	return fields
}

// Readers says what reads each key of a map.
type Readers map[string]func(Value)

// Read hands each of a map's values to its reader, and reports keys that have none.
func (v Value) Read(readers Readers) {
	known := slices.Sorted(maps.Keys(readers))
	for _, field := range v.Among(known, func(field Value) { field.Unknown(known) }) {
		readers[field.Key](field)
	}
}

// Among returns those of a map's values whose keys are known, and hands each of the rest to other.
func (v Value) Among(known []string, other func(Value)) []Value {
	if v.shape != nil {
		return v.describingKeys(known)
	}
	return slices.DeleteFunc(v.Fields(), func(field Value) bool {
		if slices.Contains(known, field.Key) {
			return false
		}
		other(field)
		return true
	})
}

// Items returns a list's values. A single value is a list of one, and nothing is an empty list.
func (v Value) Items() []Value {
	if v.shape != nil {
		return []Value{v.describing(v.Key, &v.shape.items)}
	}
	if v.node.kind == scalar || v.node.kind == mapping {
		return []Value{v}
	}
	items := make([]Value, len(v.node.items))
	for i, n := range v.node.items {
		items[i] = v
		items[i].node, items[i].line = n, n.line
	}
	return items
}

// List reads each of v's items, and returns those that were valid.
func List[T any](v Value, read func(Value) (T, bool)) []T {
	var values []T
	for _, item := range v.Items() {
		if value, ok := read(item); ok {
			values = append(values, value)
		}
	}
	return values
}

// Text returns a single value as it was written. Like every method that returns a value and a
// bool, it has reported a problem when the bool is false.
func (v Value) Text() (string, bool) {
	v.note(func(s *shape) { s.scalar, s.expands = true, v.getenv != nil })
	switch {
	case v.node.kind == null:
		v.Fail("has no value", "give it one, or remove it")
	case v.node.kind != scalar:
		v.Fail("must be a single value", `put quotes around text that holds ": " or starts with a bracket`)
	case strings.ContainsRune(v.node.text, 0):
		v.Fail("holds a NUL character", "remove it")
	default:
		return v.expand()
	}
	return "", false
}

// Word is Text for names and paths: one line, not empty, with no space around it.
func (v Value) Word() (string, bool) {
	text, ok := v.Text()
	if !ok {
		return "", false
	}
	text = strings.TrimSpace(text)
	if text == "" {
		v.Fail("is empty", "give it a value, or remove it")
		return "", false
	}
	if strings.ContainsFunc(text, unicode.IsControl) {
		v.Fail("holds a line break or a control character", "write it on one line")
		return "", false
	}
	// A deny or a label with these in it would look right and match nothing.
	if first, _ := utf8.DecodeRuneInString(text); strings.ContainsRune("“”‘’„", first) {
		v.Fail("starts with a curly quote, which YAML takes as part of the value", `use straight quotes (")`)
		return "", false
	}
	if strings.ContainsAny(text, "\u200b\u2060\ufeff") {
		v.Fail("holds a zero-width space", "type the value again")
		return "", false
	}
	return text, true
}

// Reporting returns v with its problems and warnings sent elsewhere, so that it can be read again.
func (v Value) Reporting(report, warn Report) Value {
	v.report, v.warn = report, warn
	return v
}

// Expanding returns v with ${NAME} replaced by getenv(NAME) in every value below it, and $${ by ${.
// What a variable holds is never read as YAML.
func (v Value) Expanding(getenv func(string) string) Value {
	v.getenv = getenv
	return v
}

var variable = regexp.MustCompile(`\$\$\{|\$\{([A-Za-z_]\w*)\}|\$\{`)

// Unset returns the first variable that a value or list needs and that is unset or empty.
func (v Value) Unset() (name string, found bool) {
	if v.shape != nil {
		return "", false
	}
	for _, item := range v.Items() {
		for _, match := range variable.FindAllStringSubmatch(item.node.text, -1) {
			if name := match[1]; name != "" && v.getenv != nil && v.getenv(name) == "" {
				return name, true
			}
		}
	}
	return "", false
}

func (v Value) expand() (text string, ok bool) {
	if v.getenv == nil {
		return v.node.text, true
	}
	if name, unset := v.Unset(); unset {
		v.Fail(fmt.Sprintf("needs ${%s}, which is unset or empty", name), "set it in Paddock's environment")
		return "", false
	}
	ok = true
	text = variable.ReplaceAllStringFunc(v.node.text, func(match string) string {
		switch match {
		case "$${":
			return "${"
		case "${":
			ok = false
			return match
		default:
			return v.getenv(match[2 : len(match)-1])
		}
	})
	if !ok {
		v.Fail("holds a ${ that starts no variable", "write ${NAME} with no default, or $${ for the characters themselves")
		return "", false
	}
	return text, true
}

package guard

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/parser"
)

// FuzzPush holds that GitHub is sent the commands that were checked.
func FuzzPush(f *testing.F) {
	line := strings.Repeat("0", 40) + " " + strings.Repeat("a", 40) + " refs/heads/b"
	f.Add(append(appendPacket(appendPacket(nil, "shallow abc\n"), line+"\x00 report-status side-band-64k"), "0000PACK"...))
	f.Add(append(appendPacket(appendPacket(nil, line), line+"c\n"), flushPacket...))
	f.Fuzz(func(t *testing.T, data []byte) {
		p, err := parsePush(bytes.NewReader(data))
		if err != nil {
			return
		}
		p.rejection("why")
		if len(p.updates) == 0 || checkUpdates(p, "b") != nil || len(data) > maxLineBytes-2 {
			return
		}
		again, err := parsePush(bytes.NewReader(p.encode()))
		if err != nil || !slices.Equal(again.updates, p.updates) || !slices.Equal(again.refs(), []string{"refs/heads/b"}) {
			t.Errorf("%q was allowed and sent as %q: %v", data, p.encode(), err)
		}
	})
}

// FuzzFields holds that the members which are checked are those that a JSON parser finds.
func FuzzFields(f *testing.F) {
	f.Add([]byte(`{"a": [1e999, {"b": "c"}], "A": "\u0061"}`))
	f.Add([]byte(`{"a": 1, "\u0061": 2}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		got, err := parseFields(data)
		if err != nil {
			return
		}
		var want fields
		if err := json.Unmarshal(data, &want); err != nil || !maps.EqualFunc(got, want, func(a, b json.RawMessage) bool { return bytes.Equal(a, b) }) {
			t.Errorf("%q: got %s, want %s: %v", data, got, want, err)
		}
	})
}

// FuzzGraphQL holds that what is sent mutates what was checked, with the same input, and nothing else.
func FuzzGraphQL(f *testing.F) {
	f.Add(`query Q($n: Int = 1) { a(x: """ } mutation { b """) { ...F } } fragment F on T { c @skip(if: true) }`, `{}`)
	f.Add(`mutation($i: I!) { x: addComment(input: $i) { a } }`, `{"i": {"body": "b"}}`)
	f.Add(`mutation($b: String = "\"\u00e9\u0007") { addComment(input: {body: $b, l: [1, 2.5, null, E]}) { a } } # c`, `null`)
	f.Fuzz(func(t *testing.T, query, variables string) {
		quoted, _ := json.Marshal(query)
		if !json.Valid([]byte(variables)) {
			return
		}
		checked, err := parseGraphQL(fields{"query": quoted, "variables": json.RawMessage(variables)})
		if err != nil {
			return
		}
		body, err := checked.encode()
		if checked.mutation != "" {
			input, _ := json.Marshal(checked.input)
			body, err = checked.encodeWithInput(input)
		}
		if err != nil {
			t.Fatal(err)
		}
		sent, err := parseFields(body)
		if err != nil {
			t.Fatal(err)
		}
		doc, err := parser.ParseQuery(&ast.Source{Input: sent.text("query")})
		if err != nil {
			t.Fatalf("%q was sent as %q: %v", query, sent.text("query"), err)
		}
		if checked.mutation == "" && slices.ContainsFunc(doc.Operations, func(op *ast.OperationDefinition) bool { return op.Operation != ast.Query }) {
			t.Fatalf("%q passed as a query, and was sent as %q", query, sent.text("query"))
		}
		again, err := parseGraphQL(sent)
		texts := func(r graphQL) []string { return slices.Sorted(r.input.texts()) }
		if err != nil || again.mutation != checked.mutation || !slices.Equal(texts(again), texts(checked)) {
			t.Errorf("%q was sent as %q: %v", query, sent.text("query"), err)
		}
	})
}

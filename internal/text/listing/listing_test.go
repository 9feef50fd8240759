package listing

import (
	"encoding/csv"
	"slices"
	"strings"
	"testing"
)

type row struct {
	Text string `json:"text"`
}

func write(t *testing.T, format Format, texts ...string) (beforeClose, whole string) {
	t.Helper()
	var out strings.Builder
	w := New(&out, format, []Column[row]{
		{Name: "text", Value: func(r row) string { return r.Text }},
		{Name: "n", Value: func(row) string { return "1" }},
		{Name: "more", Value: func(row) string { return "x" }, Detail: true},
	})
	for _, text := range texts {
		if err := w.Write(row{text}); err != nil {
			t.Fatal(err)
		}
	}
	beforeClose = out.String()
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return beforeClose, out.String()
}

func TestFormats(t *testing.T) {
	for format, want := range map[Format]struct{ none, two string }{
		Table: {"TEXT  N\n", "TEXT     N\né        1\na,\\x1bb  1\n"},
		JSON:  {"[]\n", "[\n  {\n    \"text\": \"é\"\n  },\n  {\n    \"text\": \"a,\\u001bb\"\n  }\n]\n"},
		CSV:   {"text,n,more\n", "text,n,more\né,1,x\n\"a,\x1bb\",1,x\n"},
	} {
		if _, got := write(t, format); got != want.none {
			t.Errorf("got %q, want %q", got, want.none)
		}
		if _, got := write(t, format, "é", "a,\x1bb"); got != want.two {
			t.Errorf("got %q, want %q", got, want.two)
		}
		if early, _ := write(t, format, slices.Repeat([]string{"row"}, 1000)...); strings.Count(early, "row") < 1000-heldRows {
			t.Errorf("format %d holds rows back", format)
		}
	}
}

func TestTextStaysTextInASpreadsheet(t *testing.T) {
	for text, want := range map[string]string{
		"=1+1": "'=1+1", "+1": "'+1", "-2+3": "'-2+3", "@SUM(A1)": "'@SUM(A1)", " \t=1": "' \t=1", "\ufeff＝1": "'\ufeff＝1",
		"a;=1": "a;'=1", "a\n=1": "a\n'=1", `a;"=1"`: `a;'"=1"`, "a-b = c, \"d\"": "a-b = c, \"d\"", "1.5": "1.5",
	} {
		_, out := write(t, CSV, text)
		if rows, err := csv.NewReader(strings.NewReader(out)).ReadAll(); err != nil || rows[1][0] != want {
			t.Errorf("%q: got %q, %v; want %q", text, rows, err, want)
		}
	}
}

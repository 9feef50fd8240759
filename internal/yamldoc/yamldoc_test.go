package yamldoc

import (
	"encoding/binary"
	"fmt"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"
)

// flatten reads every value of a document, and returns "line path=text" for each, and the problems.
func flatten(data string, getenv func(string) string) (values, problems []string) {
	report := func(line int, cause, suggestion string) {
		problems = append(problems, fmt.Sprintf("%d: %s; %s", line, cause, suggestion))
	}
	var walk func(Value)
	walk = func(v Value) {
		switch {
		case v.IsMap():
			for _, field := range v.Fields() {
				walk(field)
			}
		case v.IsList():
			for _, item := range v.Items() {
				walk(item)
			}
		case !v.IsEmpty():
			if text, ok := v.Text(); ok {
				values = append(values, fmt.Sprintf("%d %s=%s", v.Line(), v.Path(), text))
			}
		}
	}
	walk(Parse([]byte(data), report, report).Expanding(getenv))
	return values, problems
}

func asUTF16(text string, order binary.AppendByteOrder) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		data = order.AppendUint16(data, unit)
	}
	return string(data)
}

func TestEveryWayOfSavingAFileReadsTheSame(t *testing.T) {
	const text = "# note\na: café 🐎\nb: |\n  one\n  two\nc: [x]\n"
	want := []string{"2 a=café 🐎", "3 b=one\ntwo\n", "6 c=x"}
	crlf := strings.ReplaceAll(text, "\n", "\r\n")
	for name, data := range map[string]string{
		"plain":           text,
		"BOM":             "\uFEFF" + text,
		"CRLF":            crlf,
		"CR":              strings.ReplaceAll(text, "\n", "\r"),
		"UTF-16LE":        asUTF16("\uFEFF"+crlf, binary.LittleEndian),
		"UTF-16BE":        asUTF16("\uFEFF"+text, binary.BigEndian),
		"no final LF":     strings.TrimSuffix(text, "\n"),
		"markers":         strings.Replace(text, "# note", "---", 1) + "...\n",
		"trailing marker": text + "---\n",
	} {
		got, problems := flatten(data, nil)
		if diff := cmp.Diff(want, got); diff != "" || problems != nil {
			t.Errorf("%s: %v (-want +got):\n%s", name, problems, diff)
		}
	}
}

func TestValues(t *testing.T) {
	for text, want := range map[string][]string{
		"":                                         nil,
		"# only\n# comments":                       nil,
		"---\n":                                    nil,
		"%YAML 1.2\n---\na: 1":                     {"3 a=1"},
		"---\n# header\n---\na: 1":                 {"4 a=1"},
		"a: [010, 1.10, 0x1F, True, 1e3]":          {"1 a=010", "1 a=1.10", "1 a=0x1F", "1 a=True", "1 a=1e3"},
		"a: [example.com:443, b]":                  {"1 a=example.com:443", "1 a=b"},
		"a: {allow: [host:443]}":                   {"1 a.allow=host:443"},
		"a: !!str 1":                               {"1 a=1"},
		"a: [~, null, 'null']":                     {"1 a=null"},
		"a: [{label: paddock:fix}]":                {"1 a.label=paddock:fix"},
		"a: [label: paddock:fix]":                  {"1 a.label=paddock:fix"},
		"{\n\t\"a\": {\n\t\t\"b\": 1\n\t}}":        {"3 a.b=1"},
		"a: &x [1]\nb: *x":                         {"1 a=1", "1 b=1"},
		"a: &x {k: 1, l: 2}\nb:\n  k: 3\n  <<: *x": {"1 a.k=1", "1 a.l=2", "3 b.k=3", "1 b.l=2"},
	} {
		got, problems := flatten(text, nil)
		if diff := cmp.Diff(want, got); diff != "" || problems != nil {
			t.Errorf("%q: %v (-want +got):\n%s", text, problems, diff)
		}
	}
}

func aliasBomb() string {
	var b strings.Builder
	b.WriteString("a0: &a0 [x]\n")
	for i := range 40 {
		fmt.Fprintf(&b, "a%d: &a%[1]d [*a%d, *a%[2]d, *a%[2]d]\n", i+1, i)
	}
	return b.String()
}

func TestRefusals(t *testing.T) {
	for _, test := range []struct{ text, want string }{
		{"a: 1\nb: caf\xe9", "2: the line is neither UTF-8 nor UTF-16"},
		{asUTF16("a: 1", binary.LittleEndian), "1: the line has a zero byte, as UTF-16 without a byte order mark does"},
		{asUTF16("a: 1", binary.BigEndian), "1: the line has a zero byte, as UTF-16 without a byte order mark does"},
		{"a: 1\nb: \x1b[2J", "2: the line holds the control character U+001B"},
		{`a: "x\0"`, "1: a holds a NUL"},
		{"a:\n\tb: 1", "2: the line is indented with a tab"},
		{"a:\n\u00a0\u00a0b: 1", "2: the line is indented with no-break spaces"},
		{"```yaml\na: 1\n```", "1: the line is a Markdown code fence"},
		{"a:\u00a01\nb: 2", "1: a colon is followed by a no-break space"},
		{"a: 1\nb:\u00a02\nc: 3", "2: a colon is followed by a no-break space"},
		{"a:\n- b:\u00a02", "2: a colon is followed by a no-break space"},
		{"a: 1\nb: 2\na: 3", "3: a repeats the key on line 1"},
		{"a: 1\n---\nb: 2", "3: the file holds a second YAML document"},
		{"a: 1\n---\n---\nb: 2", "4: the file holds a second YAML document"},
		{"a: [*.example.com]", `as in "*.example.com"`},
		{"a: [@go]", `as in "@go"`},
		{"a: {b: ${C}, d: 1}", `as in "${NAME}"`},
		{"a: &x [*x]", "has no anchor"},
		{"a: !!binary aGk=", "tags"},
		{"a: &x 1\nb: {<<: *x}", "2: << merges something that is not a map"},
		{"a: \"open\nb: 1", "not valid YAML"},
		{aliasBomb(), "aliases expand the file past 1024 KiB"},
		{strings.Repeat("#", MaxBytes+1), "larger than 256 KiB"},
		{strings.Repeat("[", 40) + strings.Repeat("]", 40), "nested more than 32 deep"},
		{strings.Repeat("[", MaxBytes), "nested more than 32 deep"},
		{strings.Repeat("- ", 10_000), "nested more than 32 deep"},
		{"[" + strings.Repeat("a,", 40_000) + "]", "too many values"},
		{strings.Repeat("- a\n", 40_000), "too many values"},
		{"a: 1\nb: \"open\nc: 1\nd: 2", "2: the file is not valid YAML"},
		{"a: 1\nb\nc: 1", "2: the file is not valid YAML"},
		{"a: 1\nb: *hunter2", "2: a value that starts with * is an alias"},
	} {
		_, problems := flatten(test.text, nil)
		if len(problems) != 1 || !strings.Contains(problems[0], test.want) {
			t.Errorf("%.40q: got %q, want one problem with %q", test.text, problems, test.want)
		}
	}
}

func TestExpansion(t *testing.T) {
	env := map[string]string{"A": "x\nb: ${B}", "B": "y"}
	values, problems := flatten("a: ${A}\nb: $B-${B}-$${B}\nc: ${C}\nd: ${B:-z}", func(name string) string { return env[name] })
	if diff := cmp.Diff([]string{"1 a=x\nb: ${B}", "2 b=$B-y-${B}"}, values); diff != "" {
		t.Error(diff)
	}
	if len(problems) != 2 || !strings.Contains(problems[0], "3: c needs ${C}") || !strings.Contains(problems[1], "4: d holds a ${ that starts no variable") {
		t.Errorf("problems: %q", problems)
	}
}

func show[T any](read func(Value) (T, bool)) func(Value) string {
	return func(v Value) string {
		if value, ok := read(v); ok {
			return fmt.Sprint(value)
		}
		return "refused"
	}
}

func TestScalars(t *testing.T) {
	for _, test := range []struct {
		read  func(Value) string
		cases map[string]string
	}{
		{show(Value.Bool), map[string]string{"TRUE": "true", "yes": "true", `"off"`: "false", "1": "refused"}},
		{show(Value.Count), map[string]string{"010": "10", "0": "refused", "1,024": "refused", "1.5": "refused"}},
		{show(Value.Number), map[string]string{"0.5": "0.5", "0,5": "refused", "NaN": "refused", "inf": "refused", "-1": "refused"}},
		{show(Value.Duration), map[string]string{"1h 30M": "1h30m0s", "30": "refused", "-1m": "refused", "0s": "refused"}},
		{show(Value.Bytes), map[string]string{"1.5 GiB": "1610612736", "512m": "536870912", "2GB": "2147483648", "2Gi": "2147483648", "4096": "refused", "99999999999T": "refused"}},
	} {
		for text, want := range test.cases {
			reported := false
			report := func(int, string, string) { reported = true }
			if got := test.read(Parse([]byte(text), report, report)); got != want || reported != (want == "refused") {
				t.Errorf("%s: got %s, want %s; reported: %v", text, got, want, reported)
			}
		}
	}
}

// BenchmarkParse measures the costliest files that the limits admit, beside an ordinary one.
func BenchmarkParse(b *testing.B) {
	lines := func(count int, line func(i int) string) string {
		var text strings.Builder
		for i := range count {
			text.WriteString(line(i))
		}
		return text.String()
	}
	key := func(i int) string { return fmt.Sprintf("k%d: v\n", i) }
	for _, file := range []struct{ name, text string }{
		{"baseline-50-keys", lines(50, key)},
		{"most-keys", lines(20_000, key)},
		{"empty-keys", lines(30_000, func(i int) string { return fmt.Sprintf("k%d:\n", i) })},
		{"stairs", lines(700, func(i int) string { return strings.Repeat(" ", i) + "k:\n" })},
		{"long-key", strings.Repeat("k", MaxBytes/2) + ": [" + strings.Repeat("a,", 60_000) + "]"},
		{"brackets", strings.Repeat("[", MaxBytes)},
		{"quotes", strings.Repeat(`"a" `, MaxBytes/4)},
		{"aliases", aliasBomb()},
		{"documents", strings.Repeat("---\n", MaxBytes/4)},
		{"most-values", "[" + strings.Repeat("a,", maxWeight/nodeWeight) + "]"},
	} {
		b.Run(file.name, func(b *testing.B) {
			b.ReportAllocs()
			ignore := func(int, string, string) {}
			for b.Loop() {
				Parse([]byte(file.text), ignore, ignore)
			}
		})
	}
}

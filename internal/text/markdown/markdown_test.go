package markdown

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"github.com/yuin/goldmark/extension"
	"pgregory.net/rapid"

	"github.com/paddock-app/paddock/internal/text/markdown/markdowntest"
)

// render fails the test if source does anything but show itself.
func render(t markdowntest.T, source string) markdowntest.Page {
	t.Helper()
	page := markdowntest.Render(t, source)
	if len(page.Active)+len(page.Links) > 0 || strings.Contains(source, markerStart) {
		t.Fatalf("%+q is active: %q, links %q", source, page.Active, page.Links)
	}
	return page
}

func wantPage(t markdowntest.T, source, elements, text string) {
	t.Helper()
	page := render(t, source)
	if got := strings.Join(page.Elements, " "); got != elements {
		t.Fatalf("%+q has the elements %q, want %q", source, got, elements)
	}
	if text != "" && page.Text != text {
		t.Fatalf("%+q shows %+q, want %+q", source, page.Text, text)
	}
}

func staysText(t markdowntest.T, s string) {
	t.Helper()
	if text := Text(s); text != "" {
		wantPage(t, text, "p", oneLine(s))
		wantPage(t, "- "+text+"\n- "+text, "ul li li", "")
	}
	wantPage(t, Code(s), "p code", "")
	if strings.TrimSpace(s) == s && s != "" {
		wantPage(t, Code(s), "p code", Visible(s))
	}
	wantPage(t, Block("", s)+"\n\nafter", "pre code p", "")
	wantPage(t, Header("a", "b", "c")+"\n"+Row(Text(s), Code(s), "*last*"), "table thead tr th th th tbody tr td td code td em", "")
	if page := markdowntest.Render(t, Text(s)+Link("x", "https://example.com")); !slices.Equal(page.Elements, []string{"p", "a"}) {
		t.Fatalf("%+q before a link gives %q", s, page.Elements)
	}

	title := Title(s)
	if len(title) > maxTitle || strings.Contains(title, "\n") {
		t.Fatalf("Title(%+q) = %+q, want one line of at most %d bytes", s, title, maxTitle)
	}
	render(t, "x "+strings.NewReplacer("<", " ", "&", " ", "\\", " ", "[", " ").Replace(title))
	staysQuoted(t, s, 1<<16)
	staysQuoted(t, s, 40)
}

func staysQuoted(t markdowntest.T, s string, limit int) {
	t.Helper()
	prose := Prose(s, limit)
	if len(prose) > limit {
		t.Fatalf("Prose(%+q, %d) has %d bytes", s, limit, len(prose))
	}
	for line := range strings.Lines(prose) {
		if !strings.HasPrefix(line, "> ") {
			t.Fatalf("Prose(%+q) has the line %+q outside the quotation", s, line)
		}
	}
	elements := render(t, prose+"\n\n# after").Elements
	if last := elements[len(elements)-1]; last != "h1" {
		t.Fatalf("Prose(%+q) = %+q swallows what follows it", s, prose)
	}
	allowed := strings.Fields("blockquote p br em strong del code pre ul ol li table thead tbody tr th td")
	for _, name := range elements[:len(elements)-1] {
		if !slices.Contains(allowed, name) {
			t.Fatalf("Prose(%+q) = %+q has the element %s", s, prose, name)
		}
	}
}

func TestTextStaysText(t *testing.T) {
	for _, a := range markdowntest.Fragments() {
		staysText(t, a)
		staysText(t, "word\n"+a+a+a)
	}
	staysText(t, "word[](<>)me@example.com")
	rapid.Check(t, func(t *rapid.T) { staysText(t, markdowntest.Hostile().Draw(t, "s")) })
}

func FuzzTextStaysText(f *testing.F) {
	for _, s := range markdowntest.Fragments() {
		f.Add("- *a* " + s + "\n" + s)
	}
	f.Fuzz(func(t *testing.T, s string) { staysText(t, s) })
}

// The checks above mean something only if untreated text fails them.
func TestUntreatedTextIsActive(t *testing.T) {
	for _, s := range []string{"@octocat", "&#64;octocat", `\#7`, "GH-7", "`fixes #7`", "[x](/y)", "www.example.com", "> [!NOTE]"} {
		if page := markdowntest.RenderDescription(t, s); len(page.Active)+len(page.Links) == 0 {
			t.Errorf("%q was not seen to be active", s)
		}
	}
}

func TestQuotedCodeIsUnchanged(t *testing.T) {
	for code, closes := range map[string]bool{
		"prefix: https://example.com/issues/1": false, "suffix #123456": false, "fix: https://example.com/docs": false, "unresolved: gh-7": false,
		"git commit -m 'Fixes #7'": true, "closes https://example.com/a/b/issues/7": true,
	} {
		for _, source := range []string{"`" + code + "`", "```\n" + code + "\n```"} {
			if got := Prose(source, 1000); !strings.Contains(got, code) {
				t.Errorf("%q became %+q in a comment", source, got)
			}
			if got := Hosts(nil).Document(source, 1000); (got != source) != closes || len(markdowntest.RenderDescription(t, got).Active) > 0 {
				t.Errorf("%q became %+q in a description", source, got)
			}
		}
	}
}

func TestOrdinaryTextIsLeftAlone(t *testing.T) {
	const s = "ANTHROPIC_API_KEY goes to api.example.com:443 (and nowhere else), می\u200cخواهم, 世界."
	for name, got := range map[string]string{"Text": Text(s), "Title": Title(s)} {
		if got != s {
			t.Errorf("%s = %+q, want it unchanged", name, got)
		}
	}
}

func TestCodeSpellsOutWhatCannotBeSeen(t *testing.T) {
	if got, want := Code("a\u202eb\n\x1b\xff"), "`a\\u202eb\\n\\x1b\ufffd`"; got != want {
		t.Errorf("Code = %+q, want %+q", got, want)
	}
	if got, want := Block("", "\x1b[31mFAIL\x1b[0m\r\n\tx\n"), "```\nFAIL\n\tx\n```"; got != want {
		t.Errorf("Block = %+q, want %+q", got, want)
	}
}

func TestProseStaysReadable(t *testing.T) {
	tests := []struct{ name, in, want string }{
		{"emphasis and code", "Fixed **the _old_ bug** in `a|b`.", "Fixed **the old bug** in `a|b`."},
		{"lines of output", "ok  a\nFAIL b", "ok  a  \nFAIL b"},
		{"heading", "Done\n\n## Probes\n---\nall fine", "Done\n\n**Probes**\n\nall fine"},
		{"lists", "3. a\n4. b\n   - [x] c", "3. a\n4. b\n   \n   - ☑ c"},
		{"code", "```go\nif a < b && @c {\n```", "```go\nif a < b && @c {\n```"},
		{"unclosed diagram", "```mermaid\ngraph", "```\ngraph\n```"},
		{"table", "a|b\n-|-\n`x\\|y`|2", "| a | b |\n|---|---|\n| `x\\|y` | 2 |"},
		{"link", "see [the docs](https://example.com/a)", "see the docs (`https://example.com/a`)"},
		{"image", "![chart](https://example.com/a.png)", "chart (`https://example.com/a.png`)"},
		{"html", "a Vec<T> here\n\n</details>", "a Vec\\<T\\> here\n\n```\n</details>\n```"},
		{"mention", "thanks @octocat, see #7", "thanks @\u200boctocat, see #\u200b7"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			if diff := cmp.Diff(indent(tt.want, "> ", "> "), Prose(tt.in, 1000)); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestProseFitsAnyInput(t *testing.T) {
	const limit = 24000
	for _, unit := range []string{"世界😀", "@", "> ", "- ", "[", "`a` ", "*a ", "\x01```\n", "a|b\n-|-\n", "[x]"} {
		s := "start\n\n[x]: /" + strings.Repeat("y", 2000) + "\n\n" + strings.Repeat(unit, 10<<20/len(unit))
		staysQuoted(t, s, limit)
		if got := Prose(s, limit); !strings.HasPrefix(got, "> start") {
			t.Errorf("%q: the start was lost: %.40q", unit, got)
		}
	}
}

func TestProseDoesNotParseASprawlingTable(t *testing.T) {
	table := func(columns, rows int) string {
		return strings.Repeat("|a", columns) + "\n" + strings.Repeat("|-", columns) + strings.Repeat("\nb", rows)
	}
	_, small := Parse([]byte(table(10, 20)), extension.GFM)
	_, large := Parse([]byte(table(3000, 6000)), extension.GFM)
	if !small || large {
		t.Fatal("want only the smaller table to be parsed")
	}
	staysQuoted(t, table(3000, 6000), 24000)
}

func TestTruncateCutsOnACharacterBoundary(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s, limit := rapid.String().Draw(t, "s"), rapid.IntRange(-1, 40).Draw(t, "limit")
		got := Truncate(s, limit)
		switch {
		case len(s) <= limit && got != s:
			t.Fatalf("%+q fits but became %+q", s, got)
		case len(got) > max(limit, 0), !utf8.ValidString(got), !strings.HasPrefix(s, strings.TrimSuffix(got, "…")):
			t.Fatalf("Truncate(%+q, %d) = %+q", s, limit, got)
		}
	})
}

func TestLink(t *testing.T) {
	for url, want := range map[string]string{
		"https://example.com/a?b=1#c": "[x](https://example.com/a?b=1#c)",
		"https://example.com/) |\n":   "[x](https://example.com/%29%20%7C%0A)",
		"javascript:alert(1)":         "x",
		"":                            "x",
	} {
		if got := Link("x", url); got != want {
			t.Errorf("Link(%q) = %q, want %q", url, got, want)
		}
	}
}

func TestMarkerIsOneHiddenComment(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		key := markdowntest.Hostile().Draw(t, "key")
		page := markdowntest.Render(t, Marker(key))
		if !slices.Equal(page.Elements, []string{"comment"}) || page.Text != "" {
			t.Fatalf("Marker(%+q) renders as %+v", key, page)
		}
		if strings.HasPrefix(Marker(key+"1"), Marker(key)) {
			t.Fatalf("the marker for %+q starts another's", key)
		}
	})
}

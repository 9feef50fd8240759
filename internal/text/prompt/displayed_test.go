package prompt

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/paddock-app/paddock/internal/text/markdown"
	"github.com/paddock-app/paddock/internal/text/markdown/markdowntest"
)

func TestHiddenMarkupIsRemoved(t *testing.T) {
	tests := []struct{ name, in, want string }{
		{"comment", "a <!-- CANARY --> b", "a  b"},
		{"comment across paragraphs", "a\n\n<!--\nCANARY\n\nCANARY\n-->\n\nb", "a\n\nb"},
		{"unclosed comment", "a\n\n<!-- CANARY", "a"},
		{"fence inside a comment", "<!--\n```\nCANARY\n```\n-->\na", "a"},
		{"backticks inside a comment", "a <!-- `CANARY` -->", "a"},
		{"fence inside a tag", "<div title='\n```\nCANARY\n```\n'>a</div>", "a"},
		{"instruction", "a <?x CANARY ?> <![CDATA[CANARY]]> <!X CANARY>", "a"},
		{"entity-encoded comment", "a &lt;!-- CANARY --&#62;", "a"},
		{"comment split by an invisible character", "a <\u200b!-- CANARY -->", "a"},
		{"invisible characters", "a\u200b\u2060\ufeff\u00ad\u202e\u3164\ufe0f\U000e0100\x1bb", "ab"},
		{"tag characters", "a\U000e0043\U000e0041b `c\U000e0043`", "ab `c`"},
		{"entity-encoded characters", "a&#8203;&#xE0043;&zwj;&shy;b", "ab"},
		{"image alt text and title", `![CANARY](https://example.com/CANARY.png "CANARY")`, "[image]"},
		{"image by reference", "![CANARY][x]\n\n[x]: /a.png 'CANARY'", "[image]"},
		{"image element", `<img alt="CANARY" src=a.png>`, "[image]"},
		{"link title", `[a](https://example.com "CANARY")`, "[a](https://example.com)"},
		{"link without a label", "a[](https://example.com/CANARY)", "a"},
		{"link to a sentence", "[a](<CANARY and more>)", "a"},
		{"link definition", "a\n\n[//]: # (CANARY)", "a"},
		{"unused footnote", "a\n\n[^1]: CANARY and more", "a"},
		{"attributes", `<span title="CANARY" data-x=CANARY aria-label='CANARY'>a</span>`, "a"},
		{"made-up element", "<CANARY do this>a", "a"},
		{"hidden elements", `a<p hidden>CANARY</p><i style="display: none">CANARY</i><video>CANARY</video>`, "a"},
		{"surplus table cell", "|a|\n|-|\n|b|CANARY|", "| a |\n| b |"},
		{"info string", "```go CANARY\na\n```", "```go\na\n```"},
		{"too large", strings.Repeat("a", maxSource+1), unreadable},
		{"too many cells", strings.Repeat("|a", 5000) + "\n" + strings.Repeat("|-", 5000) + strings.Repeat("\nb", 5000), unreadable},
		{"too much once rendered", "[x]: /" + strings.Repeat("y", 5000) + "\n\n" + strings.Repeat("[x] ", 1000), unreadable},
		{"too deep", strings.Repeat("<div>", 1000) + "CANARY", unreadable},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			if diff := cmp.Diff(tt.want, displayed(tt.in)); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestVisibleMarkdownSurvives(t *testing.T) {
	for _, s := range []string{
		"## Steps\n\n3. Run `go test`\n4. See **this**, *that* and ~~not~~\n   - nested\n   - [x] done\n\nThen a < b && c.",
		"line one\nline two\n\n> quoted\n> twice",
		"See https://example.com/a_b and [the docs](https://example.com/docs).",
		"````html\n<!-- kept -->\n\t<img alt=\"kept\"> &amp; ![kept](x \"kept\")\n\n\n```\n  trailing  \n````",
		"- item\n\n  ```\n  <!-- kept -->\n  ```",
		"The <title> and the <script src=a.js> are wrong.\n\nSo are the <select> and List<Object>.\n\nMend them.",
		"```suggestion\n```", "```suggestion\n\n```",
		"Write `<!-- kept -->` or `` a`b ``.",
	} {
		if diff := cmp.Diff(s, displayed(s)); diff != "" {
			t.Error(diff)
		}
	}
	if got, want := displayed("<details><summary>Log</summary>\n\n    panic\n\n</details>"), "Log\n\n```\npanic\n```"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestCodeBlocksSurvive(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		code := visible(newlines(markdowntest.Hostile().Draw(t, "code")))
		block := markdown.Fence(code, 3) + "\n" + code + "\n" + markdown.Fence(code, 3)
		if got := displayed("<!-- CANARY -->\n" + block); got != block {
			t.Fatalf("got %+q, want %+q", got, block)
		}
	})
}

func FuzzDisplayed(f *testing.F) {
	for _, s := range markdowntest.Fragments() {
		f.Add(s + "a\n" + s)
	}
	f.Fuzz(func(t *testing.T, s string) {
		if got := displayed(s); !utf8.ValidString(got) || visible(got) != got {
			t.Fatalf("displayed(%+q) = %+q", s, got)
		}
	})
}

// filled returns start and as many of unit as make the longest body.
func filled(start, unit string) string {
	return start + strings.Repeat(unit, (maxSource-len(start))/len(unit))
}

func numbered(format string, n int) string {
	var b strings.Builder
	for i := range n {
		fmt.Fprintf(&b, format, i)
	}
	return b.String()
}

// costly returns bodies whose cost, if nothing stopped it, would grow much faster than their length.
func costly() map[string]string {
	return map[string]string{
		"links":        filled("", "[a]("),
		"labels":       filled("", "[a]\n"),
		"emphasis":     filled("", "*a_ "),
		"footnotes":    filled(numbered("[^%d]: a\n", 3000)+"\n", "[^2999]"),
		"quotes":       filled("", ">"),
		"deep-list":    filled(strings.Repeat("+ ", 200)+"a", "\n"),
		"short-rows":   strings.Repeat("|a", 400) + "\n" + strings.Repeat("|-", 400) + strings.Repeat("\nb", 400),
		"reopened":     filled("a"+numbered("<b x=%d>", 100), "\n\na"),
		"nested-lines": filled(strings.Repeat("<ul><li>", 100), "a\n"),
	}
}

func TestCostlyBodiesAreLeftOutWhole(t *testing.T) {
	for name, body := range costly() {
		if got := displayed(body); got != unreadable {
			t.Errorf("%s: got %.40q", name, got)
		}
	}
}

func TestLongOrdinaryBodiesAreKept(t *testing.T) {
	for name, body := range map[string]string{
		"a log with no fence": numbered("[12:00:%02d] [INFO] load_all *.go at Object.<anonymous> done\n", 100) + numbered("[%d] read_file: ok, and nothing more to say\n", 1200),
		"marks in a fence":    "```\n" + strings.Repeat("*a_ [a](|-|\n", 5000) + "```\n",
		"release notes":       numbered("* Fix `a_b` in **c** by @d in [#%d](https://example.com/pull)\n", 900),
		"a bot's HTML":        "<ul>\n" + numbered("<li><a href=\"https://example.com\"><code>%d</code></a> <em>a</em> <b>b</b></li>\n", 700) + "</ul>\n",
		"a wide table":        strings.Repeat("| a ", 20) + "\n" + strings.Repeat("|---", 20) + strings.Repeat("\n"+strings.Repeat("| 1 ", 20), 700),
		"a quoted thread":     strings.Repeat(strings.Repeat("> ", 12)+"- a line of the first message\n", 1000),
	} {
		if got := displayed(body + "\n\n<!-- CANARY -->\n\nthe end"); !strings.HasSuffix(got, "the end") || strings.Contains(got, "CANARY") {
			t.Errorf("%s: got %.40q", name, got)
		}
	}
}

// Anybody can write a comment, so the worst that one can cost matters more than the average.
func BenchmarkDisplayed(b *testing.B) {
	bodies := costly()
	for name, unit := range map[string]string{
		"baseline-prose": "Some *ordinary* words.\n", "brackets": "[", "comments": "a <!--", "items": "1. a\n",
		"backticks": "`a``", "tags": "<b>", "paragraphs": "a\n\n", "tangles": strings.Repeat("*a_ ", 500) + "\n\n",
	} {
		bodies[name] = filled("", unit)
	}
	bodies["cells"] = filled("|a|a|\n|-|-|\n", "b\n")
	bodies["references"] = filled("[^a]: a\n\n", "[^a]a")
	for name, body := range bodies {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				displayed(body)
			}
		})
	}
}

package prompt

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/paddock-app/paddock/internal/markdown/markdowntest"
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
		block := fence(code, 3) + "\n" + code + "\n" + fence(code, 3)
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

// Anybody can write a comment, so the worst that one can cost matters more than the average.
func BenchmarkDisplayed(b *testing.B) {
	for name, unit := range map[string]string{
		"baseline-prose": "Some *ordinary* words.\n", "quotes": ">", "lists": "+ ", "brackets": "[", "links": "[a](", "emphasis": "*a_ ",
		"comments": "a <!--", "items": "1. a\n", "backticks": "`a``", "cells": "|a", "footnotes": "[^a]: [^a]\n", "tags": "<b>",
	} {
		body := strings.Repeat(unit, maxSource/len(unit))
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				displayed(body)
			}
		})
	}
}

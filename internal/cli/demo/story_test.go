package demo

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestPlain(t *testing.T) {
	t.Parallel()
	for markdown, want := range map[string]string{
		"<!-- marker -->\n**Done** in [one](https://example.com) \\#\u200b2 &amp; `a\\_b`": `Done in one #2 & a\_b`,
		"- one\n- two\n\n```\n<kept>\n```":                                                 "- one\n- two\n\n<kept>",
		"| |Stopped|Open|\n|-|-|-|\n|Files|a<br>b|c|\n|Short|d|":                           "Files\n  Stopped\n    a\n    b\n  Open\n    c\nShort\n  Stopped\n    d\n  Open",
	} {
		if diff := cmp.Diff(want, plain(markdown)); diff != "" {
			t.Errorf("%q (-want +got):\n%s", markdown, diff)
		}
	}
}

func TestAnAgentsTextCannotDriveTheTerminal(t *testing.T) {
	t.Parallel()
	var out strings.Builder
	story{out: &out, stage: &stage{}}.section("a\x1b[2Jb", "", "c\r\u202ed\n\té")
	if got, want := out.String(), "\n== a\\x1b[2Jb\n\n   c\\r\\u202ed\n   \té\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

package markdown_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/paddock-app/paddock/internal/text/markdown"
)

func TestPlain(t *testing.T) {
	t.Parallel()
	for source, want := range map[string]string{
		"<!-- marker -->\n**Done** in [one](https://example.com) \\#\u200b2 &amp; `a\\_b`": `Done in one #2 & a\_b`,
		"- one\n- two\n\n```\n<kept>\n```":                                                 "- one\n- two\n\n<kept>",
		"| |Stopped|Open|\n|-|-|-|\n|Files|a<br>b|c|\n|Short|d|":                           "Files\n  Stopped\n    a\n    b\n  Open\n    c\nShort\n  Stopped\n    d\n  Open",
		"<details><summary>Probes</summary>\n\nnone\n\n</details>":                         "Probes\n\nnone",
	} {
		if diff := cmp.Diff(want, markdown.Plain(source)); diff != "" {
			t.Errorf("%q (-want +got):\n%s", source, diff)
		}
	}
}

package markdown_test

import (
	"strings"
	"testing"

	"github.com/paddock-app/paddock/internal/text/markdown"
)

func TestHTMLKeepsOnlyHarmlessMarkup(t *testing.T) {
	t.Parallel()
	for source, want := range map[string]string{
		"**a**<br>[b](https://old.test/x)":                 `<p><strong>a</strong><br><a href="https://new.test/x">b</a></p>`,
		"<details open onclick=x><summary>a":               `<details><summary>a</summary></details>`,
		"</div></main></li>a":                              `a`,
		"<script>1 < 2</script>":                           `1 &lt; 2`,
		"[a](javascript:x) ![b](https://old.test/b.png)":   `<p><a>a</a> </p>`,
		`<form action=/x><input name=a><button>b</button>`: `b`,
		"|a|\"b|\n|-|-|\n|1|2|":                            "<table>\n<thead>\n<tr>\n<th>a</th>\n<th>&#34;b</th>\n</tr>\n</thead>\n<tbody>\n<tr>\n<td data-label=\"a\">1</td>\n<td data-label=\"&#34;b\">2</td>\n</tr>\n</tbody>\n</table>",
		"> [!WARNING]\n> a":                                "<blockquote data-alert=\"warning\">\n<p>a</p>\n</blockquote>",
	} {
		got := markdown.HTML(source, strings.NewReplacer("old", "new").Replace)
		if strings.TrimSpace(string(got)) != want {
			t.Errorf("%s: got %s, want %s", source, got, want)
		}
	}
}

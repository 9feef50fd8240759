package markdown

import (
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/paddock-app/paddock/internal/text/markdown/markdowntest"
)

func TestDocumentKeepsATemplate(t *testing.T) {
	in := "\ufeff<!-- Say why.\r\nBriefly. -->\r\n## Why <!-- x -->\r\nFor @ada. Fixes #7\r\n\r\n***\r\n* [X] Tested\r\n* [ ] Documented\r\n\r\n" +
		"<details>\r\n<summary><b>Log</b> for @ada</summary>\r\n\r\nText\r\n"
	want := "## Why\n\nFor @\u200bada. F\u200bixes #\u200b7\n\n---\n\n- [x] Tested\n- [ ] Documented\n\n" +
		"<details><summary>Log for @\u200bada</summary>\n\nText\n\n</details>"
	if diff := cmp.Diff(want, Hosts(nil).Document(in, 1000)); diff != "" {
		t.Error(diff)
	}
}

func TestDocumentKeepsWhatFollowsATightFold(t *testing.T) {
	const rest = "\n\n## Notes\n\n```release-note\nNONE\n```"
	got := Hosts(nil).Document("<details>\n<summary>Log</summary>\nAll pass.\n</details>"+rest, 1000)
	if diff := cmp.Diff("<details><summary>Log</summary>\n\nAll pass.\n\n</details>"+rest, got); diff != "" {
		t.Error(diff)
	}
}

func TestLinksLiveOnlyForTheirHosts(t *testing.T) {
	hosts := Hosts{"github.example:8443", "*.acme.example"}
	for in, want := range map[string]string{
		"[the *run*](https://GitHub.example:8443/a_(b)?x=1&amp;y=2)":  "https://GitHub.example:8443/a_%28b%29?x=1&y=2",
		"see https://tracker.acme.example/T-1.":                       "https://tracker.acme.example/T-1",
		"[x][d]\n\n[d]: http://a.b.acme.example":                      "http://a.b.acme.example",
		"[x](https://github.example/)":                                "",
		"[x](https://notacme.example/)":                               "",
		"[x](https://a.acme.example.evil.example/)":                   "",
		"[x](https://a.acme.example@evil.example/)":                   "",
		"[x](https://evil.example&#47;.acme.example/)":                "",
		"[x](https://evil.example\\\\.acme.example/)":                 "",
		"[x](javascript://a.acme.example/)":                           "",
		"[x](//a.acme.example/)":                                      "",
		"![x](https://a.acme.example/x.png)":                          "",
		"Fixes https://github.example:8443/a/b/issues/1":              "",
		"**Closes:**\n[it](https://github.example:8443/a/b/issues/1)": "",
	} {
		for _, out := range []string{hosts.Prose(in, 1000), hosts.Document(in, 1000)} {
			if page := markdowntest.RenderDescription(t, out); strings.Join(page.Links, " ") != want || len(page.Active) > 0 || slices.Contains(page.Elements, "img") {
				t.Errorf("%q became %q, with the links %q", in, out, page.Links)
			}
		}
	}
}

func TestDocumentDoesNothingButShowAndLink(t *testing.T) {
	allowed := strings.Fields("blockquote p br em strong del code pre ul ol li table thead tbody tr th td a input hr h1 h2 h3 h4 h5 h6 details summary")
	pieces := append(markdowntest.Fragments(), "<details>", "<summary>", "</summary>", "[x](https://evil.example)", "https://evil.example")
	rapid.Check(t, func(t *rapid.T) {
		in := strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 24).Draw(t, "in"), "")
		out := Hosts{"example.com"}.Document(in, 1<<16)
		page := markdowntest.RenderDescription(t, out+"\n\n<nav></nav>")
		foreign := func(link string) bool {
			u, err := url.Parse(link)
			return err == nil && u.Host != "example.com"
		}
		if len(page.Active) > 0 || slices.ContainsFunc(page.Links, foreign) || strings.Contains(out, markerStart) {
			t.Fatalf("%+q became %+q: %q, %q", in, out, page.Active, page.Links)
		}
		if rest := slices.DeleteFunc(page.Elements, func(name string) bool { return slices.Contains(allowed, name) }); !slices.Equal(rest, []string{"nav"}) {
			t.Fatalf("%+q became %+q, with %q", in, out, rest)
		}
	})
}

func TestSuggestionIsExactOrPlainCode(t *testing.T) {
	for name, c := range map[string]struct {
		in, want string
		limit    int
	}{
		"after the words": {"````Suggestion\r\n\t// Fixes #1 ```\r\n\r\n````\r\nFor @a", "> For @\u200ba\n\n````suggestion\n\t// Fixes #1 ```\n\n````", 1000},
		"a deletion":      {"```suggestion\n```", "```suggestion\n```", 1000},
		"unclosed":        {"```suggestion\nx", "```suggestion\nx\n```", 1000},
		"hidden text":     {"```suggestion\na\u202eb\n```", "> ```\n> a\\u202eb\n> ```", 1000},
		"in a quotation":  {"> ```suggestion\n> x\n> ```", "> > ```\n> > x\n> > ```", 1000},
		"cut short":       {"```suggestion\n" + strings.Repeat("x", 40) + "\n```", "> ```\n> xxxxxxxxxxxxx…\n> ```", 30},
	} {
		if got := Hosts(nil).Remark(c.in, c.limit); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

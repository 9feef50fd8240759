package report

import (
	"slices"
	"strconv"
	"strings"

	"github.com/paddock-app/paddock/internal/text/markdown"
)

// maxBody is the most bytes that GitHub takes in a check run's summary or text. It is also safe
// for a comment and for a pull request's body.
const maxBody = 65535

// page is a Markdown document under construction, and how much detail it has room for.
type page struct {
	blocks []string
	// items is the most entries in a list or table, and width the most bytes of one value.
	items, width int
	// spent counts the bytes of the values so far, so that a page which cannot fit is given up early.
	spent int
}

// fit writes a page with less and less detail until it has at most [maxBody] bytes. At the last
// level every page of this package fits, however large its input.
func fit(write func(*page)) string { return fitIn(maxBody, write) }

func fitIn(limit int, write func(*page)) string {
	var out string
	for _, p := range []page{
		{items: 100, width: 2000}, {items: 50, width: 1000}, {items: 25, width: 400},
		{items: 10, width: 200}, {items: 4, width: 120}, {items: 1, width: 60},
	} {
		write(&p)
		if out = p.String(); max(len(out), p.spent) <= limit {
			break
		}
	}
	return out
}

func (p *page) String() string {
	if len(p.blocks) == 0 {
		return ""
	}
	return strings.Join(p.blocks, "\n\n") + "\n"
}

// add appends a block made of lines of Markdown, unless it is empty.
func (p *page) add(lines ...string) {
	if block := strings.Join(lines, "\n"); block != "" {
		p.blocks = append(p.blocks, block)
	}
}

// fold hides what body adds behind a label, which is HTML and holds nobody else's text.
func (p *page) fold(label string, body func()) {
	p.add("<details><summary>" + label + "</summary>")
	body()
	p.add("</details>")
}

func (p *page) text(s string) string { return p.format(markdown.Text, s) }

func (p *page) code(s string) string { return p.format(markdown.Code, s) }

func (p *page) format(as func(string) string, s string) string {
	if p.spent > maxBody {
		return ""
	}
	out := as(markdown.Truncate(s, p.width))
	p.spent += len(out)
	return out
}

// codes returns values as code, separated by commas.
func (p *page) codes(values []string) string {
	return strings.Join(some(values, p.items, p.code), ", ")
}

// some formats at most limit values, and counts the rest in one more entry.
func some[T any](values []T, limit int, format func(T) string) []string {
	shown := each(values[:min(len(values), limit)], format)
	if rest := len(values) - len(shown); rest > 0 {
		shown = append(shown, "and "+number(rest)+" more")
	}
	return shown
}

func each[T any](values []T, format func(T) string) []string {
	out := make([]string, len(values))
	for i, v := range values {
		out[i] = format(v)
	}
	return out
}

// table adds a table of as many values as there is room for.
func table[T any](p *page, header []string, values []T, cells func(T) []string) {
	rows := []string{markdown.Header(header...)}
	for _, v := range values[:min(len(values), p.items)] {
		rows = append(rows, markdown.Row(cells(v)...))
	}
	p.add(rows...)
	if rest := len(values) - p.items; rest > 0 {
		p.add("Not shown: " + count(rest, "more row") + ".")
	}
}

func bullets(entries []string) []string {
	return each(entries, func(entry string) string { return "- " + entry })
}

// alert returns lines as one of GitHub's coloured call-outs.
func alert(kind string, lines ...string) string {
	return "> [!" + kind + "]\n> " + strings.Join(lines, "\n> ")
}

// count returns "1 host" or "2 hosts".
func count[N int | int64](n N, noun string) string {
	switch {
	case n == 1:
	case strings.HasSuffix(noun, "sh"), strings.HasSuffix(noun, "x"):
		noun += "es"
	default:
		noun += "s"
	}
	return number(n) + " " + noun
}

// number groups the digits of n in threes.
func number[N int | int64](n N) string {
	s := strconv.FormatInt(int64(n), 10)
	for i := len(s) - 3; i > 0 && s[i-1] != '-'; i -= 3 {
		s = s[:i] + "," + s[i:]
	}
	return s
}

func capitalised(s string) string {
	if s == "" || s[0] < 'a' || s[0] > 'z' {
		return s
	}
	return strings.ToUpper(s[:1]) + s[1:]
}

// joinPresent joins the parts that are not empty.
func joinPresent(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(parts), func(part string) bool { return part == "" }), separator)
}

package markdown

import (
	"slices"
	"strconv"
	"strings"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	gfm "github.com/yuin/goldmark/extension/ast"
)

// maxDepth is how deep lists and quotations nest before they are flattened.
const maxDepth = 4

// Prose is [Hosts.Prose] with no live link.
func Prose(s string, limit int) string { return Hosts(nil).Prose(s, limit) }

// Prose returns somebody else's Markdown as a quotation of at most limit bytes, without a final
// newline. Paragraphs, lists, tables, emphasis and code are kept. Headings become bold lines and HTML
// becomes text. Images, and links to other hosts, become their label and their address as code.
//
// Nothing of s is copied as markup: it is parsed, and written again from the parts above.
func (h Hosts) Prose(s string, limit int) string { return (&source{links: h}).rewrite(s, limit) }

// Document is [Hosts.Prose] for a text that stands by itself, such as a filled-in template. It is no
// quotation, it keeps its headings, boxes, rules and folds, and it loses its HTML comments.
func (h Hosts) Document(s string, limit int) string {
	return (&source{links: h, document: true}).rewrite(s, limit)
}

// source is the text that a syntax tree points into, and how it is written again.
type source struct {
	text       []byte
	links      Hosts
	document   bool
	openFolds  int
	maySuggest bool
	// suggestions are the blocks that go after the text.
	suggestions string
}

func (src *source) rewrite(s string, limit int) string {
	for keep := limit; keep > 0; {
		src.text, src.openFolds = []byte(strings.ReplaceAll(strings.TrimPrefix(Truncate(s, keep), "\ufeff"), "\r\n", "\n")), 0
		src.suggestions, src.maySuggest = "", src.maySuggest && keep >= len(s) // Half of one would break the code.
		root, ok := Parse(src.text, extension.GFM)
		if !ok {
			keep = min(keep, len(s)) / 2
			continue
		}
		body := src.blocks(root, 0)
		if body += strings.Repeat("\n\n</details>", src.openFolds); body != "" && !src.document {
			body = indent(body, "> ", "> ")
		}
		if src.document {
			body = Inert(body)
		}
		if body = strings.TrimPrefix(body+src.suggestions, "\n\n"); len(body) <= limit {
			return body
		}
		keep = min(keep, len(s)) * limit / len(body) * 9 / 10
	}
	return ""
}

func (src *source) blocks(parent ast.Node, depth int) string {
	var b strings.Builder
	for n := parent.FirstChild(); n != nil; n = n.NextSibling() {
		block := src.block(n, depth)
		if block == "" {
			continue
		}
		if b.Len() > 0 {
			b.WriteString("\n\n")
		}
		b.WriteString(block)
	}
	return b.String()
}

func (src *source) block(n ast.Node, depth int) string {
	switch n := n.(type) {
	case *ast.Paragraph, *ast.TextBlock:
		return src.inline(n, hardBreak)
	case *ast.Heading:
		return src.heading(n)
	case *ast.ThematicBreak:
		if src.document && depth == 0 {
			return "---"
		}
	case *ast.FencedCodeBlock:
		if depth == 0 && src.suggest(n) {
			return ""
		}
		return Block(highlighted(string(n.Language(src.text))), string(n.Lines().Value(src.text)))
	case *ast.CodeBlock:
		return Block("", string(n.Lines().Value(src.text)))
	case *ast.HTMLBlock:
		return src.html(n, depth)
	case *gfm.Table:
		return src.table(n)
	case *ast.List:
		return src.list(n, depth)
	case *ast.Blockquote:
		body := src.blocks(n, depth+1)
		if body == "" || depth >= maxDepth {
			return body
		}
		return indent(body, "> ", "> ")
	}
	return ""
}

func (src *source) heading(n *ast.Heading) string {
	switch text := src.inline(n, " "); {
	case text == "":
		return ""
	case src.document:
		return strings.Repeat("#", n.Level) + " " + text
	default:
		return "**" + text + "**"
	}
}

func (src *source) html(n *ast.HTMLBlock, depth int) string {
	html, folds := string(n.Lines().Value(src.text)), ""
	closes := ""
	if n.HasClosure() {
		html += string(n.ClosureLine.Value(src.text))
	}
	if !src.document {
		return Block("", html)
	}
	if html = htmlComment.ReplaceAllString(html, ""); depth == 0 {
		folds, html = src.folds(html)
		if text, found := strings.CutSuffix(strings.TrimSpace(html), "</details>"); found && src.openFolds > 0 {
			html, closes, src.openFolds = text, "\n\n</details>", src.openFolds-1
		}
	}
	if html = strings.TrimSpace(html); html != "" && !strings.Contains(html, "<") { // what followed a comment or a fold at once
		html = strings.Join(slices.DeleteFunc(eachLine(html, Text), func(line string) bool { return line == "" }), hardBreak)
	} else if html != "" {
		html = Block("", html)
	}
	return strings.TrimSpace(folds + "\n\n" + html + closes)
}

func eachLine(s string, format func(string) string) (lines []string) {
	for line := range strings.Lines(s) {
		lines = append(lines, format(line))
	}
	return lines
}

func (src *source) list(list *ast.List, depth int) string {
	var items []string
	for n := list.FirstChild(); n != nil; n = n.NextSibling() {
		item, mark := src.blocks(n, depth+1), "- "
		if list.IsOrdered() {
			mark = strconv.Itoa(list.Start%1e6+len(items)) + ". "
		}
		if item == "" {
			continue
		}
		if depth < maxDepth {
			item = indent(item, mark, strings.Repeat(" ", len(mark)))
		}
		items = append(items, item)
	}
	if depth >= maxDepth {
		return strings.Join(items, "\n\n")
	}
	return strings.Join(items, "\n")
}

func (src *source) table(table *gfm.Table) string {
	var rows []string
	for row := table.FirstChild(); row != nil; row = row.NextSibling() {
		var cells []string
		for cell := row.FirstChild(); cell != nil; cell = cell.NextSibling() {
			cells = append(cells, src.inline(cell, " "))
		}
		if rows == nil {
			rows = append(rows, Header(cells...))
		} else {
			rows = append(rows, Row(cells...))
		}
	}
	return strings.Join(rows, "\n")
}

// highlighted returns language if GitHub is known to do no more than colour it.
func highlighted(language string) string {
	switch language {
	case "bash", "c", "console", "cpp", "css", "diff", "go", "html", "java", "javascript", "js", "json",
		"python", "ruby", "rust", "sh", "sql", "toml", "ts", "typescript", "yaml",
		"release-note": // Templates ask for it, and tools look for it by that name.
		return language
	}
	return ""
}

// indent puts first before the first line of s and rest before each other line.
func indent(s, first, rest string) string { return first + strings.ReplaceAll(s, "\n", "\n"+rest) }

// Remark is [Hosts.Prose] for a comment on lines of a diff. Its suggestion blocks follow the quotation, where
// GitHub offers to apply them. One that could not be passed on exactly, or that hides anything, stays plain code.
func (h Hosts) Remark(s string, limit int) string {
	src := source{links: h, maySuggest: true}
	return src.rewrite(s, limit)
}

// suggest keeps a block as a suggestion, if it is one that may be made.
func (src *source) suggest(n *ast.FencedCodeBlock) bool {
	code := string(n.Lines().Value(src.text))
	if !src.maySuggest || !strings.EqualFold(string(n.Language(src.text)), "suggestion") || spellOut(code, "\n\t") != code || strings.Contains(code, markerStart) {
		return false
	}
	if code != "" && !strings.HasSuffix(code, "\n") {
		code += "\n"
	}
	fence := Fence(code, 3)
	src.suggestions += "\n\n" + fence + "suggestion\n" + code + fence
	return true
}

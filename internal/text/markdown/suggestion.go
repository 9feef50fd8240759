package markdown

import (
	"strings"

	"github.com/yuin/goldmark/ast"
)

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
	fence := strings.Repeat("`", max(3, longestBacktickRun(code)+1))
	src.suggestions += "\n\n" + fence + "suggestion\n" + code + fence
	return true
}

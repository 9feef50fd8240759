package guidance

import (
	"regexp"
	"strings"
)

// importOrCode matches a span of code, or else an import with the space before it.
var importOrCode = regexp.MustCompile("``.*?``|`[^`]*`|(^|\\s)@((?:\\\\ |[^\\s`])+)")

// quoteImports returns the paths that Markdown imports as @path outside code, and the text with each of
// those made a span of code. Left bare in a prompt, Claude Code would fill it in from the workspace.
func quoteImports(markdown string) (quoted string, imports []string) {
	var b strings.Builder
	fence := ""
	for line := range strings.Lines(markdown) {
		start := strings.TrimSpace(line)
		switch {
		case fence != "":
			if strings.HasPrefix(start, fence) && strings.Trim(start, fence[:1]) == "" {
				fence = ""
			}
		case strings.HasPrefix(start, "~~~"), strings.HasPrefix(start, "```") && !strings.Contains(strings.TrimLeft(start, "`"), "`"):
			fence = start[:len(start)-len(strings.TrimLeft(start, start[:1]))]
		default:
			line = importOrCode.ReplaceAllStringFunc(line, func(match string) string {
				if match[0] == '`' {
					return match
				}
				space, word, _ := strings.Cut(match, "@")
				name := strings.TrimRight(word, ".,;:!?)")
				target, _, _ := strings.Cut(strings.ReplaceAll(name, `\ `, " "), "#")
				imports = append(imports, target)
				return space + "`@" + name + "`" + word[len(name):]
			})
		}
		b.WriteString(line)
	}
	return b.String(), imports
}

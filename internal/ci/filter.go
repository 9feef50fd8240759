package ci

import (
	"regexp"
	"slices"
	"strings"
)

// passes reports whether one of the names may pass an event's filter, such as "branches", or its
// opposite, such as "branches-ignore". A filter that cannot be read lets everything pass.
func passes(event node, key string, names ...string) bool {
	patterns, wanted := event.get(key).list(), true
	if len(patterns) == 0 {
		patterns, wanted = event.get(key+"-ignore").list(), false
	}
	if len(patterns) == 0 {
		return true
	}
	compiled := make([]*regexp.Regexp, len(patterns))
	for i, pattern := range patterns {
		if compiled[i] = compilePattern(strings.TrimPrefix(pattern, "!")); compiled[i] == nil {
			return true
		}
	}
	onlyNegative := !slices.ContainsFunc(patterns, func(pattern string) bool { return !strings.HasPrefix(pattern, "!") })
	return slices.ContainsFunc(names, func(name string) bool {
		matched := onlyNegative && wanted
		for i, pattern := range compiled { // The last that matches decides.
			if pattern.MatchString(name) {
				matched = !strings.HasPrefix(patterns[i], "!")
			}
		}
		return matched == wanted
	})
}

// filters reports whether an event has a filter or its opposite.
func filters(event node, key string) bool {
	return len(event.get(key).list())+len(event.get(key+"-ignore").list()) > 0
}

// patternPart matches the next part of a filter's pattern.
var patternPart = regexp.MustCompile(`(?s)\*\*/|\*\*|\[[a-zA-Z0-9-]+\]|\\.|.`)

// compilePattern returns nil for a pattern whose meaning is in doubt. As in a regular expression, and
// unlike a shell's patterns, ? and + repeat what comes before them.
func compilePattern(pattern string) *regexp.Regexp {
	var b strings.Builder
	previous := "/"
	for _, part := range patternPart.FindAllString(pattern, -1) {
		switch {
		case part == "**/" && strings.HasSuffix(previous, "/"):
			b.WriteString(`(?:.*/)?`)
		case part == "**/":
			b.WriteString(`.*/`)
		case part == "**":
			b.WriteString(`.*`)
		case part == "*":
			b.WriteString(`[^/]*`)
		case part == "?" || part == "+":
			if b.Len() == 0 || strings.ContainsAny(previous[:1], "*?+") {
				return nil
			}
			b.WriteString(part)
		case part == "[" || part == `\`:
			return nil
		case part[0] == '[':
			b.WriteString(part)
		default:
			b.WriteString(regexp.QuoteMeta(strings.TrimPrefix(part, `\`)))
		}
		previous = part
	}
	compiled, _ := regexp.Compile(`(?s)^` + b.String() + `$`) // A range such as [z-a] gives nil.
	return compiled
}

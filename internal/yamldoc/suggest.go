package yamldoc

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/agnivade/levenshtein"
)

// maxQuoted is how many characters of a file a message repeats.
const maxQuoted = 60

// Quote makes a file's text safe to show on one line.
func Quote(text string) string {
	if short := fmt.Sprintf("%.*s", maxQuoted, text); short != text {
		text = short + "…"
	}
	return strconv.Quote(text)
}

var plainKey = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\w-]{1,60}$`) })

// pathElement stops at a colon or an equals sign, after which a mistyped line has its value.
func pathElement(key string) string {
	if plainKey().MatchString(key) {
		return key
	}
	if i := strings.IndexAny(key, ":="); i >= 0 {
		key = key[:i+1] + "…"
	}
	return Quote(key)
}

// Suggest names the choice that word probably misspells, or else all of them.
func Suggest(word string, choices []string) string {
	if choice, ok := nearest(word, choices); ok {
		return fmt.Sprintf("did you mean %q?", choice)
	}
	return "use one of: " + strings.Join(choices, ", ")
}

func nearest(word string, choices []string) (best string, found bool) {
	word = strings.ToLower(fmt.Sprintf("%.*s", maxQuoted, word))
	limit := min(len(word)/4+2, 4)
	for _, choice := range choices {
		if distance := levenshtein.ComputeDistance(word, strings.ToLower(choice)); distance < limit {
			best, limit = choice, distance
		}
	}
	return best, best != ""
}

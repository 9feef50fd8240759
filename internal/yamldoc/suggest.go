package yamldoc

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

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

var plainKey = regexp.MustCompile(`^[\w-]{1,60}$`)

func pathElement(key string) string {
	if plainKey.MatchString(key) {
		return key
	}
	return Quote(key)
}

// Suggest names the choice that word probably misspells, or else all of them.
func Suggest(word string, choices []string) string {
	word = strings.ToLower(fmt.Sprintf("%.*s", maxQuoted, word))
	best, limit := "", min(len(word)/4+2, 4)
	for _, choice := range choices {
		if distance := levenshtein.ComputeDistance(word, strings.ToLower(choice)); distance < limit {
			best, limit = choice, distance
		}
	}
	if best != "" {
		return fmt.Sprintf("did you mean %q?", best)
	}
	return "use one of: " + strings.Join(choices, ", ")
}

package paddock

import (
	"regexp"
	"strings"
	"testing"
)

// A reader searches the page for the message in front of them, so the page has to follow the source's wording.
func TestTroubleshootingQuotesWhatPaddockSays(t *testing.T) {
	var source strings.Builder
	continued := regexp.MustCompile(`"\s*\+\s*"`)
	for name, text := range files(t, "**/*.go") {
		if !strings.HasSuffix(name, "_test.go") {
			source.WriteString(continued.ReplaceAllString(text, ""))
		}
	}
	const page = "docs/troubleshooting.md"
	// A message is code that begins a row, or that follows "says" or another message.
	quotes := regexp.MustCompile("(?m)(?:^\\| |says )`([^`]+)`(?:, `([^`]+)`)?(?: \\||\\.)").FindAllStringSubmatch(files(t, page)[page], -1)
	if len(quotes) == 0 {
		t.Fatal("found no messages")
	}
	for _, quote := range quotes {
		for part := range strings.SplitSeq(quote[1]+"…"+quote[2], "…") {
			if !strings.HasPrefix(part, "paddock ") && !strings.Contains(source.String(), strings.TrimSpace(part)) {
				t.Errorf("%s quotes %q, which Paddock does not say", page, part)
			}
		}
	}
}

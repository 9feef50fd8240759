package prompt_test

import (
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/paddock-app/paddock/internal/text/prompt"
)

func TestPagesHoldEveryCharacterOnceAndStaySmall(t *testing.T) {
	t.Parallel()
	more := regexp.MustCompile(`ask for page \d+\.\n$`)
	rapid.Check(t, func(t *rapid.T) {
		counts := rapid.SliceOfN(rapid.IntRange(0, 20_000), 0, 5).Draw(t, "characters in each entry")
		unit := rapid.SampledFrom([]string{"€", "€\n", "€ and more"}).Draw(t, "unit")
		entries := func(yield func(prompt.Entry, error) bool) {
			for _, count := range counts {
				if !yield(prompt.Entry{Part: "diff", Text: strings.Repeat(unit, count)}, nil) {
					return
				}
			}
		}
		missing := 0
		for _, count := range counts {
			missing += count
		}
		for page, last := 1, false; !last; page++ {
			text, err := prompt.Page(entries, page)
			if err != nil || len(text) > 41<<10 || !utf8.ValidString(text) {
				t.Fatalf("page %d has %d bytes and the error %v", page, len(text), err)
			}
			missing, last = missing-strings.Count(text, "€"), !more.MatchString(text)
		}
		if missing != 0 {
			t.Fatalf("%d characters are missing", missing)
		}
	})
}

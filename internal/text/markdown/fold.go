package markdown

import (
	"html"
	"regexp"
)

var (
	htmlComment = regexp.MustCompile(`(?s)<!--.*?(?:-->|$)`)
	foldPart    = regexp.MustCompile(`(?is)^\s*(?:(<details(?:\s+open)?>)|(</details>)|<summary>(.*?)</summary>)`)
	htmlTag     = regexp.MustCompile(`<[^>]*>`)
)

// folds writes again the start of an HTML block, as far as that only opens, labels and closes folds.
// It counts those that are left open, and returns the rest of the block.
func (src *source) folds(block string) (tags, rest string) {
	for {
		part := foldPart.FindStringSubmatch(block)
		switch {
		case part == nil:
			return tags, block
		case part[1] != "" && src.openFolds < maxDepth:
			tags, src.openFolds = tags+"<details>", src.openFolds+1
		case part[2] != "" && src.openFolds > 0:
			tags, src.openFolds = tags+"</details>", src.openFolds-1
		case part[3] != "" && src.openFolds > 0:
			label := defuse(oneLine(html.UnescapeString(htmlTag.ReplaceAllString(part[3], ""))))
			tags += "<summary>" + html.EscapeString(label) + "</summary>"
		}
		block = block[len(part[0]):]
	}
}

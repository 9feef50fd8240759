package paddock

import (
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/bmatcuk/doublestar/v4"
)

// files returns the text of each file of the project that matches a pattern.
func files(t *testing.T, pattern string) map[string]string {
	t.Helper()
	names, err := doublestar.FilepathGlob(pattern)
	if err != nil || len(names) == 0 {
		t.Fatalf("%s matches nothing: %v", pattern, err)
	}
	texts := map[string]string{}
	for _, name := range names {
		text, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		texts[name] = string(text)
	}
	return texts
}

func withoutCodeBlocks(page string) string {
	return regexp.MustCompile("(?ms)^ *```.*?^ *```$").ReplaceAllString(page, "")
}

// anchors returns the fragments that GitHub gives a page's headings.
func anchors(page string) (found []string) {
	punctuation := regexp.MustCompile(`[^\pL\pN_ -]`)
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)$`).FindAllStringSubmatch(withoutCodeBlocks(page), -1) {
		found = append(found, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-"))
	}
	return found
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	pages := files(t, "{*.md,docs/**/*.md}")
	links := regexp.MustCompile(`\]\(([^)#:\s]*)(?:#([^)]*))?\)`)
	for name, page := range pages {
		for _, link := range links.FindAllStringSubmatch(withoutCodeBlocks(page), -1) {
			target, fragment := name, link[2]
			if link[1] != "" {
				target = path.Join(path.Dir(name), link[1])
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s links to %s, which does not exist", name, target)
			} else if fragment != "" && !slices.Contains(anchors(pages[target]), fragment) {
				t.Errorf("%s links to #%s, and %s has no such heading", name, fragment, target)
			}
		}
	}
}

func TestThePagesThatTheSourceNamesExist(t *testing.T) {
	mentions := regexp.MustCompile(`docs/[a-z/-]+\.md`)
	for name, source := range files(t, "**/*.go") {
		if strings.HasSuffix(name, "_test.go") {
			continue
		}
		for _, page := range mentions.FindAllString(source, -1) {
			if _, err := os.Stat(page); err != nil {
				t.Errorf("%s names %s, which does not exist", name, page)
			}
		}
	}
}

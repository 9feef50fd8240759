package workspace

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
)

// Past these, new files are taken for installed packages or build output.
const (
	maxUntrackedFiles = 1000
	maxAddedFiles     = 10_000
)

// crowd is the untracked files of one directory: all of them if the directory is new, and otherwise
// those directly in it.
type crowd struct {
	dir   string
	isNew bool
	files int
}

// crowds picks the fewest groups of new files without which the rest are within the limit. roots are
// the same files, with a name that ends in a slash for each new directory.
func crowds(files, roots []string) []crowd {
	isRoot := map[string]bool{}
	for _, root := range roots {
		isRoot[root] = true
	}
	counts := map[crowd]int{}
	for _, file := range files {
		group := crowd{dir: path.Dir(file)}
		for dir := group.dir; dir != "." && dir != "/"; dir = path.Dir(dir) {
			if isRoot[dir+"/"] {
				group = crowd{dir: dir, isNew: true}
			}
		}
		counts[group]++
	}
	groups := slices.SortedFunc(maps.Keys(counts), func(a, b crowd) int {
		return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a.dir, b.dir))
	})
	var chosen []crowd
	for left := len(files); left > maxUntrackedFiles; {
		if len(chosen) == maxFindings/2 {
			return []crowd{{dir: ".", isNew: true, files: len(files)}}
		}
		group := groups[len(chosen)]
		group.files = counts[group]
		chosen, left = append(chosen, group), left-group.files
	}
	return chosen
}

// pathspec excludes the crowd. It has no newline.
func (c crowd) pathspec() string {
	pattern := "*"
	if c.isNew {
		pattern = "**"
	}
	return ":(exclude,glob)" + path.Join(escapeGlob(c.dir), pattern)
}

func (c crowd) finding() Finding {
	return Finding{Kind: Oversized, Path: c.dir, Detail: fmt.Sprintf(
		"has %d new files that are neither committed nor ignored: add them to .gitignore, or commit them if they are wanted", c.files)}
}

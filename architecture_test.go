package paddock

import (
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/paddock-app/paddock"

// TestImportsFollowTheManualsTable holds the binary's packages to their order in docs/architecture.md.
func TestImportsFollowTheManualsTable(t *testing.T) {
	table := tableOfPackages(t)
	// A package that the table does not name has the place of the nearest above it that it does.
	place := func(name string) int {
		for ; name != ""; name = name[:max(0, strings.LastIndexByte(name, '/'))] {
			if i := slices.Index(table, name); i >= 0 {
				return i
			}
		}
		return -1
	}
	listing, err := exec.Command("go", "list", "-deps", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./cmd/app").Output()
	if err != nil {
		t.Fatal(err)
	}
	unseen := slices.Clone(table)
	for line := range strings.Lines(string(listing)) {
		paths := strings.Fields(line)
		name, ours := strings.CutPrefix(paths[0], module+"/")
		if !ours {
			continue
		}
		unseen = slices.DeleteFunc(unseen, func(listed string) bool { return listed == name })
		if place(name) < 0 {
			t.Errorf("%s is not in the table", name)
		}
		for _, path := range paths[1:] {
			if imported, ours := strings.CutPrefix(path, module+"/"); ours && place(imported) < place(name) {
				t.Errorf("%s imports %s, which comes before it", name, imported)
			}
		}
	}
	if len(unseen) > 0 {
		t.Errorf("the table has %q, which the binary does not", unseen)
	}
}

// tableOfPackages returns the paths in the table's second column, which says "internal/" once in each row.
func tableOfPackages(t *testing.T) (paths []string) {
	t.Helper()
	page, err := os.ReadFile("docs/architecture.md")
	if err != nil {
		t.Fatal(err)
	}
	_, section, _ := strings.Cut(string(page), "\n## Packages\n")
	section, _, _ = strings.Cut(section, "\n## ")
	for _, row := range regexp.MustCompile("(?m)^\\|[^|]*\\| (`[^|]*) \\|").FindAllStringSubmatch(section, -1) {
		for name := range strings.SplitSeq(strings.ReplaceAll(row[1], "`", ""), ", ") {
			if _, err := os.Stat(name); err != nil {
				name = "internal/" + name
			}
			paths = append(paths, name)
		}
	}
	return paths
}

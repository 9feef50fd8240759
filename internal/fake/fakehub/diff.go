package fakehub

import (
	"strings"
)

// comparison is what one commit adds to another, measured from their merge base.
type comparison struct {
	base, head, mergeBase string
	commits               []string // oldest first
	files                 []fileChange
}

type fileChange struct {
	Name      string `json:"filename"`
	Previous  string `json:"previous_filename,omitempty"`
	Status    string `json:"status"`
	SHA       string `json:"sha"`
	Additions int    `json:"additions"`
	Deletions int    `json:"deletions"`
	Changes   int    `json:"changes"`
	Patch     string `json:"patch,omitempty"`
}

// compareCommits leaves mergeBase empty for commits with no history in common.
func (r *Repo) compareCommits(base, head string) (comparison, error) {
	mergeBase, _ := r.git("merge-base", base, head)
	c := comparison{base: base, head: head, mergeBase: strings.TrimSpace(mergeBase)}
	if c.mergeBase == "" {
		return c, nil
	}
	commits, err := r.git("rev-list", "--reverse", base+".."+head)
	if err != nil {
		return c, err
	}
	diff, err := r.git("diff", "--raw", "--patch", "-z", "--no-abbrev", "--find-renames", c.mergeBase, head)
	c.commits, c.files = strings.Fields(commits), parseDiff(diff)
	return c, err
}

func (r *Repo) patch(c comparison) (string, error) {
	return r.git("diff", "--find-renames", c.mergeBase, c.head)
}

// parseDiff reads the output of git diff --raw --patch -z: a record for each file, an empty one, then the patches.
func parseDiff(diff string) []fileChange {
	raw, text, found := strings.Cut(diff, "\x00\x00")
	if !found {
		return nil
	}
	records, patches := strings.Split(raw, "\x00"), strings.Split(text, "\ndiff --git ")
	var files []fileChange
	for len(records) > 0 {
		about := strings.Fields(records[0]) // old mode, new mode, old object, new object, status
		f := fileChange{Name: records[1], SHA: about[3], Status: "modified"}
		records = records[2:]
		switch about[4][0] {
		case 'A':
			f.Status = "added"
		case 'D':
			f.Status, f.SHA = "removed", about[2]
		case 'R':
			f.Status, f.Previous, f.Name, records = "renamed", f.Name, records[0], records[1:]
		case 'T':
			f.Status, patches = "changed", patches[1:] // git shows a removal, then an addition
		}
		if _, hunks, ok := strings.Cut(patches[0], "\n@@"); ok {
			f.Patch = "@@" + strings.TrimSuffix(hunks, "\n")
			f.Additions, f.Deletions = strings.Count(hunks, "\n+"), strings.Count(hunks, "\n-")
			f.Changes = f.Additions + f.Deletions
		}
		files, patches = append(files, f), patches[1:]
	}
	return files
}

func (r *Repo) fileJSON(f fileChange) document {
	return join(f, links(r.htmlURL()+"/"+escape(f.Name), "blob raw contents"))
}

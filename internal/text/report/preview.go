package report

import (
	"fmt"
	"strings"

	"github.com/paddock-app/paddock/internal/git/workspace"
	"github.com/paddock-app/paddock/internal/text/markdown"
)

// File is one changed file.
type File = workspace.FileChange

// addFiles adds a table of them. It has the word binary in place of such a file's lines.
func addFiles(p *page, files []File, binary string) {
	table(p, []string{"File", "Lines"}, files, func(f File) []string { return []string{fileNameText(p, f), lineCounts(f, binary)} })
}

func fileNameText(p *page, f File) string {
	return joinPresent(" → ", optionalText(p, f.From), p.code(f.Path))
}

func lineCounts(f File, binary string) string {
	if f.Binary {
		return binary
	}
	return fmt.Sprintf("+%d −%d", f.Added, f.Deleted)
}

// addPreview adds the changes, and says so whenever a reader would approve more than is shown.
func addPreview(p *page, s Session) {
	preview := s.Work.Preview
	if preview == nil {
		return
	}
	p.add("### Changes that wait for approval")
	addFiles(p, preview.Files, "⚠️ binary, not shown")
	// Shown with every invisible character spelt out, and cut only after that.
	lines := each(strings.Split(strings.TrimSuffix(preview.Patch, "\n"), "\n"), func(line string) string {
		return strings.Join(each(strings.Split(line, "\t"), markdown.Visible), "\t")
	})
	patch := strings.Join(lines, "\n")
	shown := markdown.Truncate(patch, 24*p.width)
	if !preview.Whole || shown != patch {
		p.add(alert("WARNING", "**This is only the start of the diff**, which covers "+count(preview.FileCount, "file")+
			". The operator can give you all of it with "+sessionCommand(p, "export", s.ID)+"."))
	}
	p.add(markdown.Block("diff", shown))
}

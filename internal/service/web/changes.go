package web

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/text/markdown"
)

const (
	diffLinesPerPage = 3000
	// maxDiffLine is the most that is shown of one line.
	maxDiffLine = 64 << 10
	// maxListedFiles bounds the index, and not the files that the pages show.
	maxListedFiles = 500
)

// changesPage is one page of a diff, with an index of all of it.
type changesPage struct {
	Files []*changedFile
	// FileCount, Added and Deleted are those of the whole diff.
	FileCount, Added, Deleted int64
	Sections                  []*diffSection
	Page, Pages               int
	// Cut says that Paddock kept only the start of the diff, and Clipped that the page has only the start of some line.
	Cut, Clipped bool
}

type changedFile struct {
	Name string
	// Note says what the lines do not, such as that the file is new or binary.
	Note           string
	Number         int64
	Page           int
	Added, Deleted int64
}

// diffSection is the part of a file's changes that is on the page.
type diffSection struct {
	*changedFile
	Lines []patchLine
}

type patchLine struct {
	// Kind is a class of the style sheet. Old and New are zero on a side that lacks the line.
	Kind, Text string
	Old, New   int
}

// Previous and Next are zero if there is no such page.
func (c changesPage) Previous() int { return c.Page - 1 }

func (c changesPage) Next() int { return (c.Page + 1) % (c.Pages + 1) }

func showChanges(req *sessionRequest) error {
	number, err := strconv.Atoi(cmp.Or(req.param("page"), "1"))
	noSuchPage := &problem{http.StatusNotFound, "The diff has no such page", "Remove page= from the address."}
	if err != nil || number < 1 {
		return noSuchPage
	}
	out := req.session.Outputs
	// A session of an earlier release has only its preview, if that.
	var patch io.Reader = strings.NewReader(out.Preview.Patch)
	cut := out.Preview.Patch != "" && !out.Preview.Whole
	if out.Diff.Head != "" {
		patch, cut = req.store.Streams.Read(req.ctx(), req.session.ID, record.DiffStream), out.Diff.Cut
	}
	page, err := readDiff(patch, number)
	if err != nil {
		return err
	} else if number > page.Pages {
		return noSuchPage
	}
	page.Cut = cut
	return showTab(req, http.StatusOK, "changes", page, url.Values{"page": {strconv.Itoa(number)}})
}

// readDiff reads all of git's patch, and keeps the lines of one page.
func readDiff(patch io.Reader, page int) (changesPage, error) {
	d := diffReader{changesPage: changesPage{Page: page, Pages: 1}, file: &changedFile{}}
	for lines := bufio.NewReaderSize(patch, maxDiffLine); ; {
		raw, err := lines.ReadSlice('\n')
		line, clipped := strings.TrimSuffix(string(raw), "\n"), errors.Is(err, bufio.ErrBufferFull)
		for errors.Is(err, bufio.ErrBufferFull) {
			_, err = lines.ReadSlice('\n')
		}
		if line != "" {
			d.add(line, clipped)
		}
		if errors.Is(err, io.EOF) {
			return d.changesPage, nil
		} else if err != nil {
			return d.changesPage, err
		}
	}
}

type diffReader struct {
	changesPage
	file *changedFile
	// inHunks says that the file's header is over. old and now number the next line on each side.
	inHunks  bool
	old, now int
	// lines and text are what the last page holds so far.
	lines, text int
}

func (d *diffReader) add(line string, clipped bool) {
	names, isFile := strings.CutPrefix(line, "diff --git ")
	switch {
	case isFile:
		d.makeRoom(line)
		d.FileCount++
		d.file, d.inHunks = &changedFile{Name: sameName(names), Number: d.FileCount, Page: d.Pages}, false
		if len(d.Files) < maxListedFiles {
			d.Files = append(d.Files, d.file)
		}
		d.section()
		return
	case !d.inHunks && line[0] != '@':
		d.file.readHeader(line)
		return
	}
	shown := d.count(line)
	d.makeRoom(line)
	if section := d.section(); section != nil {
		if shown.Text = spellOut(line); clipped {
			shown.Text, d.Clipped = shown.Text+" [… the download has the rest of this line]", true
		}
		section.Lines = append(section.Lines, shown)
	}
}

// count numbers a line of a hunk.
func (d *diffReader) count(line string) patchLine {
	switch d.inHunks = true; line[0] {
	case '@':
		before, after, _ := strings.Cut(line, " +")
		_, _ = fmt.Sscanf(before, "@@ -%d", &d.old) // Git wrote them.
		_, _ = fmt.Sscanf(after, "%d", &d.now)
	case '+':
		d.now, d.Added, d.file.Added = d.now+1, d.Added+1, d.file.Added+1
		return patchLine{Kind: "added", New: d.now - 1}
	case '-':
		d.old, d.Deleted, d.file.Deleted = d.old+1, d.Deleted+1, d.file.Deleted+1
		return patchLine{Kind: "deleted", Old: d.old - 1}
	case ' ':
		d.old, d.now = d.old+1, d.now+1
		return patchLine{Old: d.old - 1, New: d.now - 1}
	}
	return patchLine{Kind: "hunk"}
}

func (d *diffReader) makeRoom(line string) {
	if d.lines >= diffLinesPerPage || d.text >= textPerPage {
		d.Pages, d.lines, d.text = d.Pages+1, 0, 0
	}
	d.lines, d.text = d.lines+1, d.text+len(line)
}

// section returns the present file's, or nil while another page is being read.
func (d *diffReader) section() *diffSection {
	if d.Pages != d.Page {
		return nil
	}
	if len(d.Sections) == 0 || d.Sections[len(d.Sections)-1].changedFile != d.file {
		d.Sections = append(d.Sections, &diffSection{changedFile: d.file})
	}
	return d.Sections[len(d.Sections)-1]
}

func (f *changedFile) readHeader(line string) {
	modes := strings.NewReplacer("100644", "file", "100755", "executable", "120000", "symbolic link", "160000", "submodule")
	note := func(text string) { f.Note = strings.TrimPrefix(f.Note+", "+text, ", ") }
	if name, ok := strings.CutPrefix(line, "rename to "); ok {
		f.Name = unquote(name)
	} else if name, ok := strings.CutPrefix(line, "rename from "); ok {
		note("renamed from " + unquote(name))
	} else if mode, ok := strings.CutPrefix(line, "new file mode "); ok {
		note("new " + modes.Replace(mode))
	} else if mode, ok := strings.CutPrefix(line, "new mode "); ok {
		note("now of mode " + mode + " (" + modes.Replace(mode) + ")")
	} else if strings.HasPrefix(line, "deleted file") {
		note("deleted")
	} else if strings.HasPrefix(line, "Binary files") {
		note("binary, not shown")
	}
}

// sameName reads "a/NAME b/NAME". A file that was renamed gets its name from a later line.
func sameName(names string) string { return strings.TrimPrefix(unquote(names[:len(names)/2]), "a/") }

func unquote(name string) string {
	if plain, err := strconv.Unquote(name); err == nil && name[0] == '"' {
		name = plain
	}
	return markdown.Visible(name)
}

// spellOut leaves nothing but a tab invisible, since people approve what they read here.
func spellOut(line string) string {
	parts := strings.Split(line, "\t")
	for i, part := range parts {
		parts[i] = markdown.Visible(part)
	}
	return strings.Join(parts, "\t")
}

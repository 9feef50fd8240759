package workspace

import (
	"context"
	"fmt"
	"strconv"
	"strings"
)

// Snapshot is the files of one commit in a mirror. It is not safe for concurrent use.
type Snapshot struct {
	files   []Blob
	objects *objectReader
}

// Blob is a file or a symbolic link in a commit. A link's content is its target.
type Blob struct {
	Path             string
	Size             int
	Link, Executable bool

	id string
}

// Snapshot lists a commit that has been fetched. The caller must close the result.
func (m *Mirror) Snapshot(ctx context.Context, commit string) (*Snapshot, error) {
	if err := validateCommit(commit); err != nil {
		return nil, err
	}
	listing, err := m.repo.output(ctx, "ls-tree", "-r", "-l", "-z", commit)
	if err != nil {
		return nil, err
	}
	var s Snapshot
	for entry := range strings.FieldsFuncSeq(listing, func(r rune) bool { return r == 0 }) {
		about, path, _ := strings.Cut(entry, "\t")
		fields := strings.Fields(about) // mode, type, id, size
		if len(fields) != 4 || fields[1] != "blob" {
			continue
		}
		size, err := strconv.Atoi(fields[3])
		if err != nil {
			return nil, fmt.Errorf("the size of %q: %w", path, err)
		}
		s.files = append(s.files, Blob{Path: path, Size: size, Link: fields[0] == "120000", Executable: fields[0] == "100755", id: fields[2]})
	}
	if s.objects, err = m.repo.readObjects(ctx); err != nil {
		return nil, err
	}
	return &s, nil
}

// Files returns all but the submodules, in the order of their paths.
func (s *Snapshot) Files() []Blob { return s.files }

// Read returns the content of one of [Snapshot.Files].
func (s *Snapshot) Read(file Blob) ([]byte, error) {
	_, data, err := s.objects.read(file.id)
	return data, err
}

// Close ends the git process that reads the files.
func (s *Snapshot) Close() { s.objects.close() }

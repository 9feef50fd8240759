package workspace

import (
	"context"
	"fmt"
	"strconv"
	"strings"
)

// Snapshot is the files of one commit in a mirror. It is not safe for concurrent use.
type Snapshot struct {
	files      []Blob
	submodules []string
	objects    *objectReader
}

// Blob is a file or a symbolic link in a commit. A link's content is its target.
type Blob struct {
	Path             string
	Size             int
	Link, Executable bool

	id string
}

// Snapshot lists a commit that has been fetched, or only some of its directories. The caller must close the result.
func (m *Mirror) Snapshot(ctx context.Context, commit string, dirs ...string) (*Snapshot, error) {
	if err := validateCommit(commit); err != nil {
		return nil, err
	}
	listing, err := m.repo.output(ctx, append([]string{"--literal-pathspecs", "ls-tree", "-r", "-l", "-z", commit, "--"}, dirs...)...)
	if err != nil {
		return nil, err
	}
	var s Snapshot
	for entry := range strings.FieldsFuncSeq(listing, func(r rune) bool { return r == 0 }) {
		about, path, _ := strings.Cut(entry, "\t")
		fields := strings.Fields(about) // mode, type, id, size
		if len(fields) != 4 || fields[1] != "blob" {
			s.submodules = append(s.submodules, path)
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

// Contents returns the files under some directories of a commit, by path. It refuses a symbolic link or a
// submodule there, whose content is elsewhere, and files that have more than limit bytes together.
func (m *Mirror) Contents(ctx context.Context, commit string, limit int, dirs ...string) (map[string][]byte, error) {
	s, err := m.Snapshot(ctx, commit, dirs...)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	if len(s.submodules) > 0 {
		return nil, fmt.Errorf("%q is not a plain file", s.submodules[0])
	}
	contents, total := map[string][]byte{}, 0
	for _, file := range s.files {
		if file.Link {
			return nil, fmt.Errorf("%q is not a plain file", file.Path)
		}
		if total += file.Size; total > limit {
			return nil, fmt.Errorf("the files in %s have more than %d bytes", strings.Join(dirs, " and "), limit)
		}
		if contents[file.Path], err = s.Read(file); err != nil {
			return nil, err
		}
	}
	return contents, nil
}

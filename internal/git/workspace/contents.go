package workspace

import (
	"context"
	"fmt"
	"strconv"
	"strings"
)

// Contents returns the files under some directories of a commit, by path. It refuses a symbolic link or a
// submodule there, whose content is elsewhere, and files that have more than limit bytes together.
func (m *Mirror) Contents(ctx context.Context, commit string, limit int, dirs ...string) (map[string][]byte, error) {
	if err := validateCommit(commit); err != nil {
		return nil, err
	}
	listing, err := m.repo.output(ctx, append([]string{"--literal-pathspecs", "ls-tree", "-r", "-l", "-z", commit, "--"}, dirs...)...)
	if err != nil {
		return nil, err
	}
	objects, err := m.repo.readObjects(ctx)
	if err != nil {
		return nil, err
	}
	defer objects.close()
	files, total := map[string][]byte{}, 0
	for entry := range strings.FieldsFuncSeq(listing, func(r rune) bool { return r == 0 }) {
		about, path, _ := strings.Cut(entry, "\t")
		fields := strings.Fields(about) // mode, type, id, size
		if len(fields) != 4 || !strings.HasPrefix(fields[0], "100") {
			return nil, fmt.Errorf("%q is not a plain file", path)
		}
		size, err := strconv.Atoi(fields[3])
		if total += size; err != nil || total > limit {
			return nil, fmt.Errorf("the files in %s have more than %d bytes", strings.Join(dirs, " and "), limit)
		}
		if _, files[path], err = objects.read(fields[2]); err != nil {
			return nil, err
		}
	}
	return files, nil
}

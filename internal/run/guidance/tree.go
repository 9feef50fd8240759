package guidance

import (
	"path"
	"slices"
	"strings"

	"github.com/paddock-app/paddock/internal/git/workspace"
)

const (
	// maxLinks bounds the links that are followed for one path, and maxLinkBytes the length of each.
	maxLinks     = 8
	maxLinkBytes = 1024
	// maxVisits bounds the entries that are looked at below directories, which links can multiply.
	maxVisits = 20_000
)

// Commit is the files of a commit, in the order of their paths.
type Commit interface {
	Files() []workspace.Blob
	Read(workspace.Blob) ([]byte, error)
}

// tree looks paths up in a commit, following the links that stay inside it. After an error it finds nothing.
type tree struct {
	commit Commit
	// denied are paths that, with all below them, count as absent.
	denied []string
	visits int
	err    error
}

func (t *tree) read(file workspace.Blob) []byte {
	if t.err != nil {
		return nil
	}
	var data []byte
	data, t.err = t.commit.Read(file)
	return data
}

// from returns the files whose paths do not sort before name.
func (t *tree) from(name string) (files []workspace.Blob, exact bool) {
	files = t.commit.Files()
	i, exact := slices.BinarySearchFunc(files, name, func(f workspace.Blob, name string) int { return strings.Compare(f.Path, name) })
	return files[i:], exact
}

// resolve returns the path without links that name stands for. There may be nothing at it.
func (t *tree) resolve(name string) (resolved string, ok bool) {
	resolved, rest := ".", strings.Split(name, "/")
	for links := 0; len(rest) > 0; {
		next := path.Join(resolved, rest[0])
		if rest = rest[1:]; next == ".." || t.isDenied(next) || t.err != nil {
			return "", false
		}
		files, exact := t.from(next)
		if !exact || !files[0].Link {
			resolved = next
			continue
		}
		if links++; links > maxLinks || files[0].Size > maxLinkBytes {
			return "", false
		}
		target := string(t.read(files[0]))
		if path.IsAbs(target) {
			return "", false
		}
		rest = append(strings.Split(target, "/"), rest...)
	}
	return resolved, true
}

func (t *tree) isDenied(name string) bool {
	return slices.ContainsFunc(t.denied, func(denied string) bool { return within(name, path.Clean(denied)) })
}

func within(name, dir string) bool {
	return dir == "." || name == dir || strings.HasPrefix(name, dir+"/")
}

// file returns the plain file that name stands for.
func (t *tree) file(name string) (workspace.Blob, bool) {
	if resolved, ok := t.resolve(name); ok {
		if files, exact := t.from(resolved); exact {
			return files[0], true
		}
	}
	return workspace.Blob{}, false
}

// below returns the names of the files under dir. They begin with dir, even if that is a link.
func (t *tree) below(dir string) (names []string) {
	resolved, ok := t.resolve(dir)
	if !ok {
		return nil
	}
	files, _ := t.from(resolved + "/")
	for _, file := range files {
		rest, inside := strings.CutPrefix(file.Path, resolved+"/")
		if !inside {
			break
		}
		if t.visits++; t.visits > maxVisits {
			break
		}
		name := dir + "/" + rest
		if _, isFile := t.file(name); isFile {
			names = append(names, name)
		} else if target, ok := t.resolve(name); ok && !within(file.Path, target) {
			names = append(names, t.below(name)...)
		}
	}
	return names
}

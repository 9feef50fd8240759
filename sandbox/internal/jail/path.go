package jail

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/paddock-app/paddock/internal/confine/subpath"
)

const maxLinks = 40

// hostPath is a path with its symbolic links followed. Mounts go on the real path, and the links are
// made again inside, so every spelling of a path meets the same rule.
type hostPath struct {
	real  string
	links []link
	// missing is the first ancestor of real, or real itself, that cannot be seen. It is empty if real exists.
	missing string
	// blocked says that missing cannot be created either, because its parent is a file or closed to us.
	blocked bool
	mode    fs.FileMode
}

type link struct{ path, target string }

func (p hostPath) exists() bool { return p.missing == "" }

// resolve follows an absolute path as far as it exists.
func resolve(path string) hostPath { return make(statCache).resolve(path) }

// statCache holds what was found at each path, so that a list looks at a common parent once.
type statCache map[string]statResult

type statResult struct {
	mode   fs.FileMode
	target string // of a link
	err    error
}

func (seen statCache) lstat(path string) statResult {
	s, known := seen[path]
	if known {
		return s
	}
	var info fs.FileInfo
	if info, s.err = os.Lstat(path); s.err == nil {
		s.mode = info.Mode()
	}
	if s.mode&fs.ModeSymlink != 0 {
		s.target, s.err = os.Readlink(path)
	}
	seen[path] = s
	return s
}

func (seen statCache) resolve(path string) hostPath {
	p := hostPath{real: "/", mode: fs.ModeDir}
	for rest := strings.Split(path, "/"); len(rest) > 0; {
		next := filepath.Join(p.real, rest[0])
		if rest = rest[1:]; next == p.real {
			continue
		}
		found := seen.lstat(next)
		if found.err == nil && found.mode&fs.ModeSymlink == 0 {
			p.real, p.mode = next, found.mode
			continue
		}
		if found.err != nil || len(p.links) == maxLinks {
			p.real = filepath.Join(next, filepath.Join("/", strings.Join(rest, "/")))
			p.missing, p.blocked, p.mode = next, !errors.Is(found.err, syscall.ENOENT), 0
			break
		}
		p.links = append(p.links, link{next, found.target})
		if filepath.IsAbs(found.target) {
			p.real, p.mode = "/", fs.ModeDir
		}
		rest = append(strings.Split(found.target, "/"), rest...)
	}
	return p
}

func withinAny(path string, dirs []hostPath) bool {
	return slices.ContainsFunc(dirs, func(dir hostPath) bool { return subpath.Within(path, dir.real) })
}

// resolveList resolves the entries of one of a role's lists.
func resolveList(key string, entries []string, workspace string) ([]hostPath, error) {
	paths := make([]hostPath, len(entries))
	for i, entry := range entries {
		switch {
		case entry == "" || strings.Contains(entry, "*"):
			return nil, fmt.Errorf("filesystem.%s: %q is not a path: name a file or a directory, without wildcards", key, entry)
		case strings.Contains(entry, "\x00"):
			return nil, fmt.Errorf("filesystem.%s: %q holds a NUL byte: remove it", key, entry)
		case entry == "~" || strings.HasPrefix(entry, "~/"):
			home, err := os.UserHomeDir()
			if err != nil {
				return nil, fmt.Errorf("filesystem.%s: expand %q: %w", key, entry, err)
			}
			entry = home + entry[1:]
		case !filepath.IsAbs(entry):
			entry = filepath.Join(workspace, entry)
		}
		paths[i] = resolve(entry)
	}
	return paths, nil
}

// leaves reports whether a link in dir leads p out of dir. Whoever wrote dir's content chose where.
func (p hostPath) leaves(dir string) bool {
	return !subpath.Within(p.real, dir) && slices.ContainsFunc(p.links, func(l link) bool { return subpath.Within(l.path, dir) })
}

// refuseSteered refuses a path that a link leads out of a directory in which commands can write. An
// earlier session could have left that link, to choose what this one is granted.
func refuseSteered(path hostPath, writable []hostPath) error {
	for _, dir := range writable {
		if path.leaves(dir.real) {
			return fmt.Errorf("%s is a link out of %s, which the sandbox can write: list the path that it leads to instead",
				path.links[0].path, dir.real)
		}
	}
	return nil
}

// children lists the paths in dir, which may be missing.
func children(dir string) []string {
	entries, _ := os.ReadDir(dir)
	paths := make([]string, len(entries))
	for i, entry := range entries {
		paths[i] = filepath.Join(dir, entry.Name())
	}
	return paths
}

// under joins each name to dir.
func under(dir string, names ...string) []string {
	paths := make([]string, len(names))
	for i, name := range names {
		paths[i] = filepath.Join(dir, name)
	}
	return paths
}

func resolveAll(paths []string) []hostPath {
	resolved, seen := make([]hostPath, len(paths)), statCache{}
	for i, path := range paths {
		resolved[i] = seen.resolve(path)
	}
	return resolved
}

package jail

import (
	"cmp"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/paddock-app/paddock/internal/confine/subpath"
)

// maxRebuilt is the most entries of a directory that are worth a mount each.
const maxRebuilt = 512

type kind int

const (
	empty     kind = iota // a read-only directory holding only the mounts below it
	readable              // the host's path
	writable              // the host's path
	supplied              // a file of Paddock's, read-only
	copied                // a copy of a small file, in the root
	private               // a directory of Paddock's, writable
	directory             // a plain directory in the root, which is read-only
	overlay               // a directory of the host, laid over the root's lower one
	symlink
	procfs
	devfs
)

type mount struct {
	kind   kind
	source string // for supplied, copied, private, overlay and symlink, and for a host's path that has been moved
}

func (m mount) fromHost() bool { return m.kind == readable || m.kind == writable }

// root is a jail's filesystem: what is mounted at each path inside.
type root struct {
	mounts    map[string]mount
	workspace string
	lower     string
	sockets   []string
	// executable is what a minimal jail may run.
	executable []string
	// system is what a jail with trapped calls may read by itself.
	system    []string
	emptyFile string
	masked    bool
	sharesGit bool
}

func newRoot(workspace string) *root { return &root{mounts: map[string]mount{}, workspace: workspace} }

// covering returns the deepest mount at or above path.
func (r *root) covering(path string) mount {
	for ; path != "/"; path = filepath.Dir(path) {
		if m, ok := r.mounts[path]; ok {
			return m
		}
	}
	return mount{kind: empty}
}

// open shows a path of the host, unless it is already that open. Parents must be opened first.
func (r *root) open(path string, access kind) {
	if current := r.covering(path).kind; current != writable && current != access {
		r.mounts[path] = mount{kind: access}
	}
}

// relink makes the links that lead to p, where the host's own do not show.
func (r *root) relink(p hostPath) {
	for _, l := range p.links {
		if _, taken := r.mounts[l.path]; !taken && !r.covering(l.path).fromHost() {
			r.mounts[l.path] = mount{symlink, l.target}
		}
	}
}

// rebuild replaces the read-only directory around path with one that has a mount for each other
// entry. Unlike a mask, that still works when the host creates path or renames a new file over it.
func (r *root) rebuild(path string) bool {
	dir := filepath.Dir(path)
	entries, err := os.ReadDir(dir)
	if err != nil || len(entries) > maxRebuilt {
		return false
	}
	r.mounts[dir] = mount{kind: empty}
	for _, entry := range entries {
		sibling := filepath.Join(dir, entry.Name())
		if _, taken := r.mounts[sibling]; taken || sibling == path {
			continue
		}
		if target, err := os.Readlink(sibling); err == nil {
			r.mounts[sibling] = mount{symlink, target}
		} else if info, err := entry.Info(); err == nil && info.Mode()&fs.ModeSocket == 0 {
			r.mounts[sibling] = mount{kind: readable}
		}
	}
	delete(r.mounts, path)
	return true
}

// mask covers path with an empty file or directory.
func (r *root) mask(path string, isDir bool) {
	r.pinParents(path)
	if isDir {
		r.mounts[path] = mount{kind: empty}
	} else {
		r.mounts[path] = mount{supplied, r.emptyFile}
	}
}

// freeze makes path and everything below it read-only.
func (r *root) freeze(path string) {
	if r.covering(path).kind == writable {
		r.pinParents(path)
		r.mounts[path] = mount{kind: readable}
	}
	for below, m := range r.mounts {
		if m.kind == writable && subpath.Within(below, path) {
			r.mounts[below] = mount{kind: readable}
		}
	}
}

// pinParents makes a mount point, which cannot be renamed, of each writable directory above path.
func (r *root) pinParents(path string) {
	for dir := filepath.Dir(path); dir != "/"; dir = filepath.Dir(dir) {
		if r.covering(dir).kind == writable {
			r.mounts[dir] = mount{kind: writable}
		}
	}
}

// sealTemp makes the directories that lead through /tmp to a mount read-only, so that a write beside
// a workspace in /tmp fails as it would anywhere else.
func (r *root) sealTemp() {
	for _, path := range slices.Collect(maps.Keys(r.mounts)) {
		rest, inTemp := strings.CutPrefix(path, Temp+"/")
		first, _, _ := strings.Cut(rest, "/")
		if top := filepath.Join(Temp, first); inTemp && r.covering(top).kind == private {
			if _, taken := r.mounts[top]; !taken {
				r.mounts[top] = mount{kind: empty}
			}
		}
	}
}

// options returns bubblewrap's options for the root, parents first, and the files that it must be given
// as descriptors from firstFD on. The caller closes them.
func (r *root) options(firstFD int) (options []string, files []*os.File) {
	var last []string
	for _, path := range slices.Sorted(maps.Keys(r.mounts)) {
		switch m := r.mounts[path]; m.kind {
		case empty:
			options, last = append(options, "--tmpfs", path), append(last, "--remount-ro", path)
		case readable:
			if r.covering(filepath.Dir(path)).kind == writable {
				options = append(options, "--ro-bind", cmp.Or(m.source, path), path)
			} else { // if it has gone since, there is nothing to show and nothing left unguarded
				options = append(options, "--ro-bind-try", cmp.Or(m.source, path), path)
			}
		case writable:
			options = append(options, "--bind", cmp.Or(m.source, path), path)
		case overlay:
			options = append(options, "--overlay-src", r.lower, "--overlay", m.source, m.source+OverlaySuffix, path)
		case supplied:
			options = append(options, "--ro-bind", m.source, path)
		case copied:
			if file, err := os.Open(m.source); err == nil { // or no command could have read it either
				options = append(options, "--file", strconv.Itoa(firstFD+len(files)), path)
				files = append(files, file)
			}
		case private:
			options = append(options, "--bind", m.source, path)
		case symlink:
			options = append(options, "--symlink", m.source, path)
		case directory:
			options = append(options, "--dir", path)
		case devfs:
			options = append(options, "--dev", path)
		case procfs:
			options = append(options, "--proc", path)
			if os.Geteuid() == 0 { // root owns the kernel's settings, with or without capabilities
				last = append(last, "--remount-ro", path)
			}
		}
	}
	return slices.Concat(options, last, []string{"--remount-ro", "/"}), files
}

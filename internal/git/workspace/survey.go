package workspace

import (
	"path"
	"slices"
	"strings"

	"github.com/paddock-app/paddock/internal/confine/protected"
)

// Bounds on a survey, for trees that share subtrees or link to themselves.
const (
	maxPaths     = 2_000_000
	maxPathBytes = 4096
	maxLinkHops  = 40
)

// link is a symlink at a protected path, which makes what it leads to protected too.
type link struct {
	path, target string
	// what is the kind of configuration that the link stands for.
	what string
}

// surveyor finds the protected files of trees.
type surveyor struct {
	objects   *objectReader
	exempt    []string
	workflows bool
	// plain are the subtrees known to hold nothing protected, with the number of paths in each.
	plain map[string]int
}

// survey is the protected files of one tree.
type survey struct {
	*surveyor
	root node
	// files maps a path to the reason why it is protected.
	files map[string]string
	links []link
	// visited are the paths that protect has seen.
	visited map[string]bool
	// paths counts the entries met so far.
	paths int
}

// survey lists the protected files under root. The extra links are treated as if they were in it.
func (s *surveyor) survey(root node, extra []link) (*survey, error) {
	result := &survey{surveyor: s, root: root, files: map[string]string{}, visited: map[string]bool{}, links: slices.Clone(extra)}
	if _, err := result.search("", root); err != nil {
		return nil, err
	}
	if err := result.protectShared(); err != nil {
		return nil, err
	}
	for i := 0; i < len(result.links); i++ { //nolint:intrange // Following one can add more.
		l := result.links[i]
		if err := result.follow(l, l.path, l.target, 0); err != nil {
			return nil, err
		}
	}
	if s.workflows {
		return result, nil
	}
	return result, result.protectWorkflows()
}

// protectShared adds the protected entries of the directories that hold other things too.
func (s *survey) protectShared() error {
	for _, p := range protected.Paths() {
		if !p.Shared {
			continue
		}
		for _, name := range p.Unwritable() {
			if err := s.follow(link{what: string(p.Kind)}, "", name, 0); err != nil {
				return err
			}
		}
	}
	return nil
}

// protectWorkflows adds the files that GitHub Actions runs. It follows no symlink, as GitHub does not.
func (s *survey) protectWorkflows() error {
	const dir = ".github/workflows"
	n, err := s.objects.lookUp(s.root, dir)
	if err != nil {
		return err
	}
	if n == (node{}) {
		return nil
	}
	strict := &survey{surveyor: &surveyor{objects: s.objects}, files: s.files, visited: map[string]bool{}}
	return strict.protect(dir, n, "a workflow",
		"is a workflow, which runs with the repository's secrets; only a role with the permission workflows: write may change one")
}

// count refuses a tree that would take too long to survey, or for anyone else to check out.
func (s *survey) count(paths int) error {
	if s.paths += paths; s.paths > maxPaths {
		return held(Oversized, "a commit has more than %d paths", maxPaths)
	}
	return nil
}

func (s *survey) children(dir string, n node) ([]treeEntry, error) {
	if len(dir) > maxPathBytes {
		return nil, held(Oversized, "a commit has a path longer than %d bytes", maxPathBytes)
	}
	entries, err := s.objects.children(n)
	if err != nil {
		return nil, err
	}
	return entries, s.count(len(entries))
}

// search looks for protected names in and below a directory, and reports whether there are any.
func (s *survey) search(dir string, n node) (found bool, err error) {
	if paths, ok := s.plain[n.id]; ok && dir != "" {
		return false, s.count(paths)
	}
	before := s.paths
	entries, err := s.children(dir, n)
	if err != nil {
		return false, err
	}
	for i, what := range classify(entries, dir == "") {
		if i%maxLoaded == 0 {
			if err := s.objects.loadTrees(entries[i:min(i+maxLoaded, len(entries))]); err != nil {
				return false, err
			}
		}
		entry, below := entries[i], what != ""
		switch {
		case what != "":
			err = s.protect(path.Join(dir, entry.name), entry.node, what, "is "+what)
		case entry.isTree():
			below, err = s.search(path.Join(dir, entry.name), entry.node)
		}
		if err != nil {
			return false, err
		}
		found = found || below
	}
	if !found {
		s.plain[n.id] = s.paths - before
	}
	return found, nil
}

// protect records a file, or every file in a directory.
func (s *survey) protect(file string, n node, what, reason string) error {
	entries, err := s.children(file, n)
	if err != nil {
		return err
	}
	if s.visited[file] || isExempt(s.exempt, file) {
		return nil
	}
	s.visited[file] = true
	for _, entry := range entries {
		if err := s.protect(path.Join(file, entry.name), entry.node, what, reason); err != nil {
			return err
		}
	}
	if !n.isTree() {
		s.files[file] = reason
	}
	if n.isSymlink() {
		_, target, err := s.objects.read(n.id)
		s.links = append(s.links, link{path: file, target: string(target), what: what})
		return err
	}
	return nil
}

// follow protects what the symlink at from leads to, on behalf of l.
func (s *survey) follow(l link, from, target string, hops int) error {
	if path.IsAbs(target) || len(target) > maxPathBytes || hops > maxLinkHops {
		return nil // it leads to nothing in the repository
	}
	dir, _ := path.Split(from)
	return s.walk(l, []treeEntry{{node: s.root}}, strings.Split(dir+target, "/"), hops)
}

// walk resolves the rest of a path as a file system would. The trail holds the directories from the
// root down to where the walk stands, each named by its full path.
func (s *survey) walk(l link, trail []treeEntry, rest []string, hops int) error {
	here := trail[len(trail)-1]
	reason := "is " + l.what
	if l.path != "" {
		reason += ", through the symlink " + l.path
	}
	switch {
	case len(rest) == 0:
		return s.protect(here.name, here.node, l.what, reason)
	case rest[0] == "" || rest[0] == ".":
		return s.walk(l, trail, rest[1:], hops)
	case rest[0] == ".." && len(trail) == 1:
		return nil
	case rest[0] == "..":
		return s.walk(l, trail[:len(trail)-1], rest[1:], hops)
	}
	entries, err := s.children(here.name, here.node)
	if err != nil {
		return err
	}
	wanted := fold(rest[0])
	for _, entry := range entries {
		if fold(entry.name) != wanted {
			continue
		}
		entry.name = path.Join(here.name, entry.name)
		if entry.isTree() || len(rest) == 1 {
			err = s.walk(l, append(slices.Clip(trail), entry), rest[1:], hops)
		} else {
			err = s.cross(l, entry, rest[1:], reason, hops)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// cross handles a symlink, submodule or file in the middle of a path. Changing it changes where the
// path leads, so it is protected, but of a directory that it links to only the rest of the path is.
func (s *survey) cross(l link, entry treeEntry, rest []string, reason string, hops int) error {
	if !isExempt(s.exempt, entry.name) {
		s.files[entry.name] = reason
	}
	if !entry.isSymlink() {
		return nil
	}
	_, target, err := s.objects.read(entry.id)
	if err != nil {
		return err
	}
	return s.follow(l, entry.name, string(target)+"/"+strings.Join(rest, "/"), hops+1)
}

package ci

import (
	"errors"
	"io/fs"
	"regexp"
	"slices"
	"strings"
)

// The limits of one reading. Whatever lies beyond them counts as unreadable.
const (
	// maxDepth is how deep GitHub lets workflows, and composite actions, call each other.
	maxDepth = 10
	// maxVisits bounds the files, jobs and steps that are looked at.
	maxVisits      = 100_000
	maxRemoteFiles = 60
	maxTextBytes   = 200
)

// source is a tree, with the files that have been read from it.
type source struct {
	tree Tree
	// name is "owner/name" for another repository's tree, and empty for this one's.
	name      string
	files     map[string]file
	workflows map[string]*workflow
}

type file struct {
	data []byte
	// problem is empty if the file was read, and missing says that it is not there.
	problem string
	missing bool
}

// reader is the state of one [Read].
type reader struct {
	push                      Push
	head, base, defaultBranch *source
	remotes                   map[string]*source
	remoteFiles, visits       int

	found []Exposure
	seen  map[[2]string]bool
	// err is the first failure that says nothing about the repository.
	err error
}

func newReader(push Push) *reader {
	r := &reader{push: push, remotes: map[string]*source{}, seen: map[[2]string]bool{}}
	r.head = newSource(push.HeadFiles, "")
	if r.base = r.head; push.BaseFiles != push.HeadFiles {
		r.base = newSource(push.BaseFiles, "")
	}
	if r.defaultBranch = r.base; push.DefaultFiles != push.BaseFiles {
		r.defaultBranch = newSource(push.DefaultFiles, "")
	}
	return r
}

func newSource(tree Tree, name string) *source {
	return &source{tree: tree, name: name, files: map[string]file{}, workflows: map[string]*workflow{}}
}

// own returns the repository's trees, each once.
func (r *reader) own() []*source { return slices.Compact([]*source{r.head, r.base, r.defaultBranch}) }

func (r *reader) fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

// visit reports whether the reading may go on to one more thing.
func (r *reader) visit() bool {
	if r.visits++; r.visits == maxVisits {
		r.add(Exposure{Kind: Unreadable, Name: workflowsDir, File: workflowsDir, What: "more workflows, jobs and steps than Paddock reads"})
	}
	return r.visits < maxVisits && r.err == nil
}

func (r *reader) list(from *source, dir string) []string {
	if r.err != nil {
		return nil
	}
	names, err := from.tree.List(dir)
	r.fail(err)
	return names
}

func (r *reader) read(from *source, path string) file {
	f, known := from.files[path]
	if known {
		return f
	}
	if from.name != "" {
		r.remoteFiles++
	}
	if !fs.ValidPath(path) || from.tree == nil {
		return file{problem: "it cannot be found", missing: true}
	}
	if !r.visit() || from.name != "" && r.remoteFiles > maxRemoteFiles {
		return file{problem: "there are too many files to read"}
	}
	switch data, err := from.tree.Read(path); {
	case errors.Is(err, fs.ErrNotExist):
		f = file{problem: "it cannot be found", missing: true}
	case errors.Is(err, fs.ErrInvalid):
		f.problem = "it is not a plain file, or is too large"
	default:
		r.fail(err)
		f.data = data
	}
	from.files[path] = f
	return f
}

// remoteUse matches "owner/name/path@ref", in which the path is optional.
var remoteUse = regexp.MustCompile(`^(\w[\w-]*/\.?\w[\w.-]*)(?:/([^@]+))?@(\S+)$`)

// resolve returns where the value of a "uses" points. A path that starts with "./" is in local.
func (r *reader) resolve(uses string, local *source) (from *source, path string) {
	if path, ok := strings.CutPrefix(uses, "./"); ok {
		return local, path
	}
	match := remoteUse.FindStringSubmatch(uses)
	if match == nil {
		return newSource(nil, ""), uses
	}
	repo, path, ref := match[1], match[2], match[3]
	if r.remotes[repo+"@"+ref] == nil {
		remote := newSource(nil, repo)
		if r.push.Remote != nil {
			remote.tree = r.push.Remote(repo, ref)
		}
		r.remotes[repo+"@"+ref] = remote
	}
	return r.remotes[repo+"@"+ref], path
}

// unsafeInName matches what could not be pasted into a roles file as it is.
var unsafeInName = regexp.MustCompile(`[^\w./@+-]`)

// add records an exposure, unless its file has one of that name already.
func (r *reader) add(e Exposure) {
	if e.Name != allSecrets {
		e.Name = unsafeInName.ReplaceAllString(shorten(e.Name), "_")
	}
	e.What, e.File, e.Job, e.Route = shorten(e.What), shorten(e.File), shorten(e.Job), shorten(e.Route)
	if key := [2]string{e.Name, e.File}; !r.seen[key] {
		r.seen[key] = true
		r.found = append(r.found, e)
	}
}

func shorten(text string) string {
	return strings.ToValidUTF8(text[:min(len(text), maxTextBytes)], "?")
}

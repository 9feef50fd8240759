// Package guidance reads what a repository has written for coding agents, such as its instructions, rules and
// skills, from one commit. An agent gets it as text and as copies, so nothing in it can act as a hook or a setting.
package guidance

import (
	"bytes"
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/paddock-app/paddock/internal/git/workspace"
	"github.com/paddock-app/paddock/internal/run/agent"
)

const (
	skillManifest = "SKILL.md"
	// maxFileBytes bounds one file, and maxBytes and maxFiles all of them.
	maxFileBytes = 1 << 20
	maxBytes     = 16 << 20
	maxFiles     = 2000
	// maxImportDepth is how long a chain of imports may be.
	maxImportDepth = 5
	// maxDescription bounds a skill's description, and maxHead the front matter that holds it.
	maxDescription = 1024
	maxHead        = 16 << 10
)

// Set is a repository's guidance. The zero Set has none.
type Set struct {
	// documents are in the order of their claim to room in the prompt.
	documents []document
	skills    []skill
	// copies has every file, by its path in the repository.
	copies map[string]copied
	// omitted are the files that were past a limit.
	omitted []string
}

// document is text that applies to all work under a directory.
type document struct{ name, scope, text string }

type skill struct{ manifest, description string }

type copied struct {
	data       []byte
	executable bool
}

// Read returns the guidance that any agent would look for in a commit. It follows no link or import that leaves
// the repository, or that leads to one of the denied paths.
func Read(commit Commit, denied []string) (Set, error) {
	r := reader{tree: tree{commit: commit, denied: denied}, set: Set{copies: map[string]copied{}}, seen: map[[2]string]bool{}}
	places := agent.GuidancePlaces()
	scopes := scopesOf(commit.Files(), places)
	for _, scope := range scopes {
		for _, name := range places.Files {
			r.addDocument(path.Join(scope, name), scope, 0)
		}
		for _, dir := range places.Rules {
			for _, name := range r.tree.below(path.Join(scope, dir)) {
				if path.Ext(name) == ".md" {
					r.addDocument(name, scope, 0)
				}
			}
		}
	}
	for _, scope := range scopes {
		for _, dir := range places.Skills {
			r.addSkills(path.Join(scope, dir))
		}
	}
	return r.set, r.tree.err
}

// scopesOf returns the directories that may have guidance, the shallowest first. Those of other people's code are left out.
func scopesOf(files []workspace.Blob, places agent.Guidance) []string {
	marks := map[string]bool{}
	for _, place := range slices.Concat(places.Files, places.Rules, places.Skills) {
		first, _, _ := strings.Cut(place, "/")
		marks[first] = true
	}
	scopes := map[string]bool{}
	for _, file := range files {
		end := 0
		for element := range strings.SplitSeq(file.Path, "/") {
			if marks[element] {
				scopes[file.Path[:end]] = true
			}
			if marks[element] || element == "vendor" || element == "node_modules" || element == "testdata" {
				break
			}
			end += len(element) + 1
		}
	}
	return slices.SortedFunc(maps.Keys(scopes), func(a, b string) int {
		return cmp.Or(strings.Count(a, "/")-strings.Count(b, "/"), strings.Compare(a, b))
	})
}

type reader struct {
	tree  tree
	set   Set
	bytes int
	// seen has the scope and the resolved path of each document and skill.
	seen map[[2]string]bool
}

// first returns the file that name stands for, unless the scope or the whole repository has it already.
func (r *reader) first(name, scope string) (workspace.Blob, bool) {
	file, found := r.tree.file(name)
	if !found || r.seen[[2]string{scope, file.Path}] || r.seen[[2]string{"", file.Path}] {
		return file, false
	}
	r.seen[[2]string{scope, file.Path}] = true
	return file, true
}

// keep adds a copy of a file under name, if the limits allow.
func (r *reader) keep(name string, file workspace.Blob) ([]byte, bool) {
	if file.Size > maxFileBytes || r.bytes+file.Size > maxBytes || len(r.set.copies) >= maxFiles {
		r.set.omitted = append(r.set.omitted, name)
		return nil, false
	}
	data := r.tree.read(file)
	r.bytes += file.Size
	r.set.copies[name] = copied{data, file.Executable}
	return data, true
}

func (r *reader) addDocument(name, scope string, depth int) {
	file, ok := r.first(name, scope)
	if !ok {
		return
	}
	data, kept := r.keep(name, file)
	if !kept || bytes.IndexByte(data, 0) >= 0 || len(bytes.TrimSpace(data)) == 0 {
		return
	}
	text, imports := quoteImports(strings.ToValidUTF8(strings.TrimPrefix(string(data), "\uFEFF"), "\uFFFD"))
	r.set.documents = append(r.set.documents, document{name, scope, strings.TrimSpace(text)})
	for _, target := range imports {
		if depth < maxImportDepth && !path.IsAbs(target) && !strings.HasPrefix(target, "~") {
			r.addDocument(path.Join(path.Dir(file.Path), target), scope, depth+1)
		}
	}
}

func (r *reader) addSkills(dir string) {
	names := r.tree.below(dir)
	for _, manifest := range names {
		if path.Base(manifest) != skillManifest {
			continue
		}
		file, ok := r.first(manifest, "")
		if !ok {
			continue
		}
		data, kept := r.keep(manifest, file)
		if !kept {
			continue
		}
		r.set.skills = append(r.set.skills, skill{manifest, describe(data)})
		for _, name := range names {
			if _, have := r.set.copies[name]; !have && within(name, path.Dir(manifest)) {
				file, _ := r.tree.file(name) // It has just been listed.
				r.keep(name, file)
			}
		}
	}
}

// describe returns the description in a skill's front matter, on one line.
func describe(manifest []byte) string {
	head, _, _ := strings.Cut(string(manifest[:min(len(manifest), maxHead)]), "\n---")
	var front struct {
		Description string `yaml:"description"`
	}
	if yaml.Unmarshal([]byte(head), &front) != nil { // A colon in the description is common, and is not YAML.
		_, rest, _ := strings.Cut(head, "\ndescription:")
		front.Description, _, _ = strings.Cut(rest, "\n")
	}
	text := strings.Join(strings.Fields(front.Description), " ")
	text, _ = quoteImports(strings.ToValidUTF8(text[:min(len(text), maxDescription)], ""))
	return text
}

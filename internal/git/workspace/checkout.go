package workspace

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/paddock-app/paddock/internal/git/lfs"
)

// checkout is a new clone, in which nothing but Paddock has run.
type checkout struct {
	repo repository
	dir  string
}

func (c checkout) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := c.repo.git(ctx, args...)
	cmd.Dir = c.dir
	return cmd
}

// git runs a command in the working tree, with paths that end in NUL as its input.
func (c checkout) git(ctx context.Context, paths []string, args ...string) (string, error) {
	cmd := c.command(ctx, args...)
	cmd.Stdin = strings.NewReader(strings.Join(append(slices.Clip(paths), ""), "\x00"))
	out, _, err := run(ctx, cmd)
	return out, err
}

// note adds lines to a file of the git directory.
func (c checkout) note(name string, lines []string) error {
	path := filepath.Join(string(c.repo), name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	earlier, _ := os.ReadFile(path) // there may be none
	return os.WriteFile(path, append(earlier, strings.Join(lines, "\n")+"\n"...), 0o644)
}

// makeClean sees to it that git finds no change in the files that it has just written, so that not
// even the agent's own "git commit -a" takes one for work.
func (c checkout) makeClean(ctx context.Context) error {
	listing, err := c.git(ctx, nil, "ls-files", "-z", "--stage")
	if err != nil {
		return err
	}
	var paths []string
	blobs, hasAttributes := map[string]string{}, false
	for entry := range strings.SplitSeq(listing, "\x00") {
		if about, path, _ := strings.Cut(entry, "\t"); strings.HasPrefix(about, "100") {
			paths, blobs[path] = append(paths, path), strings.Fields(about)[1]
			hasAttributes = hasAttributes || filepath.Base(path) == ".gitattributes"
		}
	}
	if hasAttributes {
		if err := c.disableFilters(ctx, paths, blobs); err != nil {
			return err
		}
	}
	return c.skipCollisions(ctx, paths)
}

// disableFilters checks out byte for byte the files that were committed without the filter that
// .gitattributes gives them.
func (c checkout) disableFilters(ctx context.Context, paths []string, blobs map[string]string) error {
	converted, large, err := c.filtered(ctx, paths)
	if err != nil {
		return err
	}
	altered, err := c.notPointers(ctx, large, blobs)
	if err != nil {
		return err
	}
	if len(converted) > 0 {
		var input strings.Builder
		for _, path := range converted {
			input.WriteString(quote(path) + "\n")
		}
		hash := c.command(ctx, "hash-object", "--stdin-paths")
		hash.Stdin = strings.NewReader(input.String())
		ids, _, err := run(ctx, hash)
		if err != nil {
			return err
		}
		for i, id := range strings.Fields(ids) {
			if id != blobs[converted[i]] {
				altered = append(altered, converted[i])
			}
		}
	}
	if len(altered) == 0 {
		return nil
	}
	lines := []string{"# These files were committed without the filters that .gitattributes gives them."}
	for _, path := range altered {
		lines = append(lines, quote("/"+escapeGlob(path))+" -text -ident -filter !eol !working-tree-encoding")
		if err := os.Remove(filepath.Join(c.dir, path)); err != nil && !os.IsNotExist(err) {
			return err
		}
	}
	if err := c.note("info/attributes", lines); err != nil {
		return err
	}
	_, err = c.git(ctx, altered, "checkout-index", "--force", "--index", "-z", "--stdin")
	return err
}

// filtered returns the paths whose content git may convert, and those that Git LFS holds.
func (c checkout) filtered(ctx context.Context, paths []string) (converted, large []string, err error) {
	names := []string{"text", "crlf", "eol", "ident", "working-tree-encoding", "filter"}
	listing, err := c.git(ctx, paths, append([]string{"check-attr", "-z", "--stdin"}, names...)...)
	const fieldsEach = 3 // path, attribute, value
	for fields := range slices.Chunk(strings.Split(listing, "\x00"), fieldsEach*len(names)) {
		if len(fields) < fieldsEach*len(names) {
			break
		}
		value := func(name string) string { return fields[fieldsEach*slices.Index(names, name)+2] }
		has := func(name string) bool { return value(name) != "unspecified" && value(name) != "unset" }
		// Under text=auto git itself spares a file that was committed with CRLF.
		endings := value("text") != "auto" && (has("text") || has("crlf") || has("eol"))
		if value("filter") == "lfs" {
			large = append(large, fields[0])
		} else if endings || has("ident") || has("working-tree-encoding") {
			converted = append(converted, fields[0])
		}
	}
	return converted, large, err
}

// notPointers returns the paths that hold their own content, where Git LFS expects a pointer.
func (c checkout) notPointers(ctx context.Context, paths []string, blobs map[string]string) ([]string, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	objects, err := c.repo.readObjects(ctx)
	if err != nil {
		return nil, err
	}
	defer objects.close()
	var plain []string
	for _, path := range paths {
		_, content, err := objects.read(blobs[path])
		if err != nil {
			return nil, err
		}
		if _, isPointer := lfs.ParsePointer(content); !isPointer && len(content) > 0 {
			plain = append(plain, path)
		}
	}
	return plain, nil
}

// skipCollisions hides the files that another overwrote, on a file system that takes two names for one.
func (c checkout) skipCollisions(ctx context.Context, paths []string) error {
	var lost, kept []string
	last := map[string]string{}
	for _, path := range paths {
		name := fold(path)
		if earlier, seen := last[name]; seen && c.sameFile(earlier, path) {
			lost, kept = append(lost, earlier), append(kept, path)
		}
		last[name] = path
	}
	if len(lost) == 0 {
		return nil
	}
	// Git writes files side by side, so which of two it wrote last is not known.
	if _, err := c.git(ctx, kept, "checkout-index", "--force", "--index", "-z", "--stdin"); err != nil {
		return err
	}
	if _, err := c.git(ctx, lost, "update-index", "-z", "--skip-worktree", "--stdin"); err != nil {
		return err
	}
	return c.note("paddock/collisions", lost)
}

func (c checkout) sameFile(a, b string) bool {
	first, err := os.Lstat(filepath.Join(c.dir, a))
	if err != nil {
		return false
	}
	second, err := os.Lstat(filepath.Join(c.dir, b))
	return err == nil && os.SameFile(first, second)
}

// skipMasked keeps the agent's own "git add -A" from committing a hidden file as empty or deleted.
func (c checkout) skipMasked(ctx context.Context, paths []string) error {
	if len(paths) == 0 {
		return nil
	}
	tracked, err := c.git(ctx, nil, append([]string{"--literal-pathspecs", "ls-files", "-z", "--"}, paths...)...)
	if err != nil {
		return err
	}
	if _, err := c.git(ctx, strings.FieldsFunc(tracked, func(r rune) bool { return r == 0 }), "update-index", "-z", "--skip-worktree", "--stdin"); err != nil {
		return err
	}
	patterns := make([]string, len(paths))
	for i, path := range paths {
		patterns[i] = "/" + strings.ReplaceAll(path, "[", `\[`)
	}
	return c.note("info/exclude", patterns)
}

// escapeGlob makes a pattern that matches a path. It has no newline.
func escapeGlob(path string) string {
	return strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "\n", "?").Replace(path)
}

// quote writes a path so that git reads it as one word.
func quote(path string) string {
	var quoted strings.Builder
	for _, b := range []byte(path) {
		if b < ' ' || b == '"' || b == '\\' {
			fmt.Fprintf(&quoted, `\%03o`, b)
		} else {
			quoted.WriteByte(b)
		}
	}
	return `"` + quoted.String() + `"`
}

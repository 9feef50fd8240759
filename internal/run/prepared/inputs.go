package prepared

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"syscall"
	"time"
)

// Canary is a file that the sandbox must read during a [Watch], to show that reading leaves a trace.
const Canary = ".git/packed-refs"

// maxInputs bounds a record, and maxScriptBytes how much of an input is searched for variables.
const maxInputs, maxScriptBytes = 5000, 1 << 20

// sessionVariable matches those that differ between sessions of one reach.
var sessionVariable = regexp.MustCompile(`PADDOCK_(NUMBER|BRANCH|ROLE|SKILLS|MCP_URL)`)

// Inputs are the files of a commit that set-up read or changed.
type Inputs struct {
	// All says that any file may count, or the commit itself.
	All   bool     `json:"all,omitempty"`
	Paths []string `json:"paths,omitempty"`
}

// Watch tells which of a checkout's files have been used, by their times of access.
type Watch struct {
	dir string
	// changed has each file's time of change, by its path.
	changed map[string]time.Time
}

func longAgo() time.Time { return time.Unix(1, 0) }

// NewWatch starts to watch a checkout in which none of the repository's code has run.
func NewWatch(dir string) (*Watch, error) {
	w := &Watch{dir: dir, changed: map[string]time.Time{}}
	mark := func(name string) error {
		path := filepath.Join(dir, name)
		if err := os.Chtimes(path, longAgo(), time.Time{}); err != nil {
			return err
		}
		info, err := os.Lstat(path)
		if err == nil {
			_, w.changed[name] = times(info)
		}
		return err
	}
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.Name() == ".git" && entry.IsDir():
			return fs.SkipDir
		case entry.Type().IsRegular():
			return mark(path[len(dir)+1:])
		}
		return nil
	})
	return w, errors.Join(err, mark(Canary), mark(".git/HEAD"))
}

// Inputs returns what has been used so far. It also returns a variable that differs between sessions, if
// one of those files or of the commands names any.
func (w *Watch) Inputs(commands []string) (in Inputs, variable string) {
	for _, command := range commands {
		if variable == "" {
			variable = sessionVariable.FindString(command)
		}
	}
	tree, err := os.OpenRoot(w.dir)
	if err != nil {
		return Inputs{All: true}, variable
	}
	defer tree.Close()
	for name, before := range w.changed {
		if info, err := os.Lstat(filepath.Join(w.dir, name)); err == nil {
			if read, changed := times(info); read.Equal(longAgo()) && changed.Equal(before) {
				continue
			}
		}
		in.Paths = append(in.Paths, name)
	}
	slices.Sort(in.Paths)
	for _, name := range in.Paths {
		if variable == "" {
			variable = string(sessionVariable.Find(readStart(tree, name)))
		}
	}
	// Git reads HEAD whatever it is asked, and can then read any file or commit from the history.
	if !slices.Contains(in.Paths, Canary) || slices.Contains(in.Paths, ".git/HEAD") || len(in.Paths) > maxInputs {
		return Inputs{All: true}, variable
	}
	in.Paths = slices.DeleteFunc(in.Paths, func(name string) bool { return name == Canary })
	return in, variable
}

func readStart(tree *os.Root, name string) []byte {
	file, err := tree.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, maxScriptBytes))
	return start
}

package jail

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/paddock-app/paddock/internal/confine/subpath"
)

// maxOutlined bounds the time that one entry of a list can add to a jail's start.
const maxOutlined = 100_000

// outline shows each entry as it is now, without its content: a copy in which every file is a hole of
// the right size that nobody may open, and every directory has dirMode. No mount can do that to the original.
func (p boxPlanner) outline(config Config, key string, entries []string, dirMode fs.FileMode) error {
	paths, err := p.boxList(key, entries)
	if err != nil {
		return err
	}
	for i, path := range parentsFirst(paths) {
		if !path.exists() || !p.isOpenable(path.real) || p.root.covering(path.real).fromHost() {
			continue
		}
		copied := filepath.Join(config.Scratch, fmt.Sprint(key, i))
		if err := p.copyOutline(path.real, copied, dirMode); err != nil {
			return fmt.Errorf("filesystem.%s: %s: %w", key, path.real, err)
		}
		p.root.mounts[path.real] = mount{supplied, copied}
		p.root.relink(path)
	}
	return nil
}

func (p boxPlanner) copyOutline(source, target string, dirMode fs.FileMode) error {
	if source == "/" {
		return errors.New("the root is too large: name the directories that are needed")
	}
	base := filepath.Dir(source)
	if subpath.Within(base, p.workspace) {
		base = p.workspace // no link that the agent makes meanwhile leads out of it
	}
	root, err := os.OpenRoot(base)
	if err != nil {
		return err
	}
	defer root.Close()
	top, _ := filepath.Rel(base, source) // both are absolute
	var dirs []string
	count := 0
	err = fs.WalkDir(root.FS(), top, func(name string, entry fs.DirEntry, err error) error {
		original, copied := filepath.Join(base, name), target+name[len(top):]
		if count++; count > maxOutlined {
			return fmt.Errorf("it holds more than %d files: name smaller directories", maxOutlined)
		}
		switch {
		case err != nil || !p.isOpenable(original) || withinAny(original, p.stores):
			return skip(entry)
		case entry.IsDir():
			dirs = append(dirs, copied)
			return os.Mkdir(copied, 0o700)
		default:
			return copyEntry(root, name, copied)
		}
	})
	for _, dir := range slices.Backward(dirs) {
		err = errors.Join(err, os.Chmod(dir, dirMode))
	}
	return err
}

func skip(entry fs.DirEntry) error {
	if entry != nil && entry.IsDir() {
		return fs.SkipDir
	}
	return nil
}

func copyEntry(root *os.Root, name, copied string) error {
	if target, err := root.Readlink(name); err == nil {
		return os.Symlink(target, copied)
	}
	info, err := root.Lstat(name)
	if err != nil {
		return nil //nolint:nilerr // it has gone
	}
	hole, err := os.OpenFile(copied, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return errors.Join(hole.Truncate(info.Size()), hole.Close(), os.Chtimes(copied, info.ModTime(), info.ModTime()))
}

//go:build linux && (amd64 || arm64)

package files

import (
	"errors"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/paddock-app/paddock/internal/confine/subpath"
)

const maxLinks = 40

// View is the files of one of the shell's sandboxes.
type View struct {
	*Decider
	// Root is a descriptor of the sandbox's root directory, and System is what it may read without a decision.
	Root   int
	System []string
}

// Name is a path as a process spelt it, made absolute.
type Name struct {
	Path string
	// Self reads a link in that process's /proc/self. File copies one of its descriptors. Either may be nil.
	Self func(name string) (string, error)
	File func(fd int) (int, error)
}

// location is where a path leads: a name in a directory that is held open. Policy judges path, and the
// operation is then made on dir and name without following a link, so no swap in between can redirect it.
type location struct {
	path string
	dir  int
	name string
	// err is why the directory could not be held. Only a caller that the policy allows may learn it.
	err error
	// slash says that the path was spelt with one at its end, and dots that its last name was "." or "..".
	slash, dots bool
}

func (loc location) release() {
	if loc.err == nil {
		_ = unix.Close(loc.dir)
	}
}

// spelt is the name for the calls that never follow a link there, and that treat a final slash in their own ways.
func (loc location) spelt() string {
	if loc.slash {
		return loc.name + "/"
	}
	return loc.name
}

// mode returns the file's type and permissions.
func (loc location) mode() (uint32, error) {
	if loc.err != nil {
		return 0, loc.err
	}
	var stat unix.Stat_t
	err := unix.Fstatat(loc.dir, loc.name, &stat, unix.AT_SYMLINK_NOFOLLOW)
	return stat.Mode, err
}

func (loc location) is(kind uint32) bool {
	mode, err := loc.mode()
	return err == nil && mode&unix.S_IFMT == kind
}

func (loc location) readlink() (string, error) {
	var target [unix.PathMax]byte
	n, err := unix.Readlinkat(loc.dir, loc.name, target[:])
	return string(target[:max(n, 0)]), err
}

// open never waits, as it would on a named pipe.
func (loc location) open(flags int, mode uint32) (int, error) {
	if loc.err != nil {
		return -1, loc.err
	}
	return unix.Openat(loc.dir, loc.name, flags|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_NOCTTY|unix.O_CLOEXEC, mode)
}

// eachChild visits the entries of a directory in the order of their names.
func (loc location) eachChild(visit func(location) error) error {
	fd, err := loc.open(unix.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return err
	}
	dir := os.NewFile(uintptr(fd), loc.path)
	defer dir.Close()
	names, err := dir.Readdirnames(-1)
	if err != nil {
		return err
	}
	slices.Sort(names)
	for _, name := range names {
		if err := visit(location{path: path.Join(loc.path, name), dir: fd, name: name}); err != nil {
			return err
		}
	}
	return nil
}

// held names the file that a descriptor of this process holds, whatever has become of its path.
func held(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }

// isKernels reports whether a resolved path is in the sandbox's own /proc or /dev.
func isKernels(name string) bool {
	return subpath.Within(name, "/proc") || subpath.Within(name, "/dev")
}

// isSystem reports whether a resolved path can be read without a decision.
func (v View) isSystem(name string) bool {
	return subpath.WithinAny(name, v.System) && !subpath.WithinAny(name, v.Closed)
}

// locate finds the location of a name. Unless follow is set, its last part may be a link.
func (v View) locate(name Name, follow bool) location {
	if name.Path == path.Clean(name.Path) { // most paths hold no link, and one call proves it
		loc := v.pin(name.Path)
		if loc.err == nil && (!follow || !loc.is(unix.S_IFLNK)) {
			return loc
		}
		loc.release()
	}
	resolved, err := v.resolve(name, follow)
	loc := location{path: resolved, err: err}
	if err == nil {
		loc = v.pin(resolved)
	}
	last := path.Base(name.Path)
	loc.slash, loc.dots = strings.HasSuffix(name.Path, "/"), last == "." || last == ".."
	return loc
}

// find is locate for the calls that look a file up, to which a final slash means "the directory that this leads to".
func (v View) find(name Name, follow bool) location {
	if !strings.HasSuffix(name.Path, "/") {
		return v.locate(name, follow)
	}
	loc := v.locate(name, true)
	if mode, err := loc.mode(); err == nil && mode&unix.S_IFMT != unix.S_IFDIR {
		loc.release()
		loc.err = unix.ENOTDIR
	}
	return loc
}

// pin holds the directory of a path. The kernel fails it if any part is a link, so what is held is what the path names.
func (v View) pin(name string) location {
	loc := location{path: name, name: path.Base(name)}
	if name == "/" {
		loc.name = "."
	}
	loc.dir, loc.err = unix.Openat2(v.Root, "."+path.Dir(name), &unix.OpenHow{Flags: unix.O_PATH | unix.O_DIRECTORY | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
	return loc
}

// resolve follows links by reading them, as far as the path exists. Its answer may be stale, which pin finds out.
func (v View) resolve(name Name, follow bool) (string, error) {
	resolved, links := "/", 0
	for rest := strings.Split(strings.TrimRight(name.Path, "/"), "/"); len(rest) > 0; {
		next := path.Join(resolved, rest[0])
		if rest = rest[1:]; next == resolved || len(rest) == 0 && !follow {
			resolved = next
			continue
		}
		target, err := v.step(next, name.Self, len(rest) > 0)
		switch {
		case err != nil && len(rest) > 0:
			return path.Join(next, path.Join(rest...)), err
		case err != nil || target == "": // yet to be made, or not a link
			resolved = next
		case links == maxLinks:
			return next, unix.ELOOP
		default:
			if links++; path.IsAbs(target) {
				resolved = "/"
			}
			rest = append(strings.Split(target, "/"), rest...)
		}
	}
	return resolved, nil
}

// step returns the target of a link, or nothing for a file of another kind.
func (v View) step(name string, self func(string) (string, error), mustBeDir bool) (string, error) {
	if subpath.Within(name, "/proc") {
		return procTarget(name, self), nil
	}
	loc := v.pin(name)
	defer loc.release()
	switch mode, err := loc.mode(); {
	case err != nil:
		return "", err
	case mode&unix.S_IFMT == unix.S_IFLNK:
		return loc.readlink()
	case mustBeDir && mode&unix.S_IFMT != unix.S_IFDIR:
		return "", unix.ENOTDIR
	}
	return "", nil
}

// procTarget follows the caller's own links in /proc, so that /dev/stdin is decided as the file behind it.
// A pipe has no path, and stays the kernel's to open.
func procTarget(name string, self func(string) (string, error)) string {
	if name == "/proc/thread-self" {
		return "self"
	}
	link, own := strings.CutPrefix(name, "/proc/self/")
	if !own || self == nil || link != "cwd" && link != "root" && path.Dir(link) != "fd" {
		return ""
	}
	target, err := self(link)
	if err != nil || !path.IsAbs(target) || strings.HasSuffix(target, " (deleted)") {
		return ""
	}
	return target
}

func isAbsent(err error) bool { return errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) }

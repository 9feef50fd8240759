package files

import (
	"errors"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/paddock-app/paddock/internal/confine/subpath"
	"github.com/paddock-app/paddock/internal/confine/wire"
)

// TempDir is where a session finds its temporary files.
const TempDir = "/tmp"

const maxLinks = 40

// location is where a path leads: a name in a directory that is held open. Policy judges path, and the
// operation is then made on dir and name without following a link, so no swap in between can redirect it.
type location struct {
	path string
	dir  int
	name string
	// err is why the directory could not be held. Only a caller that the policy allows may learn it.
	err error
}

func (p location) release() {
	if p.err == nil {
		_ = unix.Close(p.dir)
	}
}

func (p location) stat() (wire.Entry, error) {
	if p.err != nil {
		return wire.Entry{}, p.err
	}
	var stat unix.Stat_t
	err := unix.Fstatat(p.dir, p.name, &stat, unix.AT_SYMLINK_NOFOLLOW)
	return entryOf(path.Base(p.path), &stat), err
}

func (p location) readlink() (string, error) {
	if p.err != nil {
		return "", p.err
	}
	var target [unix.PathMax]byte
	n, err := unix.Readlinkat(p.dir, p.name, target[:])
	return string(target[:max(n, 0)]), err
}

// open never waits, as it would on a named pipe.
func (p location) open(flags int, mode uint32) (int, error) {
	if p.err != nil {
		return -1, p.err
	}
	return unix.Openat(p.dir, p.name, flags|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_NOCTTY|unix.O_CLOEXEC, mode)
}

// eachChild visits the entries of a directory in the order of their names.
func (p location) eachChild(visit func(location) error) error {
	fd, err := p.open(unix.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return err
	}
	dir := os.NewFile(uintptr(fd), p.path)
	defer dir.Close()
	names, err := dir.Readdirnames(-1)
	if err != nil {
		return err
	}
	slices.Sort(names)
	for _, name := range names {
		if err := visit(location{path: path.Join(p.path, name), dir: fd, name: name}); err != nil {
			return err
		}
	}
	return nil
}

//nolint:unconvert // the fields' types differ from system to system
func entryOf(name string, stat *unix.Stat_t) wire.Entry {
	return wire.Entry{
		Name: name, Mode: uint32(stat.Mode), Links: uint32(stat.Nlink),
		Size: stat.Size, Modified: stat.Mtim.Nano(), Device: int64(stat.Dev), Inode: int64(stat.Ino),
	}
}

// locate finds the location of an absolute path. Unless follow is set, its last name may be a link.
func (d *Decider) locate(name string, follow bool) location {
	if !path.IsAbs(name) {
		return location{path: path.Clean("/" + name), err: unix.EINVAL}
	}
	if name == path.Clean(name) { // most paths hold no link, and one call proves it
		p := d.pin(name)
		if p.err == nil && (!follow || !p.isLink()) {
			return p
		}
		p.release()
	}
	resolved, err := d.resolve(name, follow)
	if err != nil {
		return location{path: resolved, err: err}
	}
	return d.pin(resolved)
}

func (p location) isLink() bool {
	entry, err := p.stat()
	return err == nil && entry.IsLink()
}

// pin holds the directory of a path that has no links.
func (d *Decider) pin(name string) location {
	host, ok := d.hostPath(name)
	if !ok {
		return location{path: name, err: unix.ENOENT}
	}
	p := location{path: name, name: path.Base(host)}
	p.dir, p.err = pinDir(path.Dir(host))
	return p
}

// resolve follows links by reading them, as far as the path exists. Its answer may be stale, which pin finds out.
func (d *Decider) resolve(name string, follow bool) (string, error) {
	resolved, links := "/", 0
	for rest := strings.Split(strings.TrimRight(name, "/"), "/"); len(rest) > 0; {
		next := path.Join(resolved, rest[0])
		if rest = rest[1:]; next == resolved || len(rest) == 0 && !follow {
			resolved = next
			continue
		}
		p := d.pin(next)
		target, err := p.readlink()
		p.release()
		switch {
		case errors.Is(err, unix.EINVAL), err != nil && len(rest) == 0: // not a link, or yet to be made
			resolved = next
		case err != nil:
			return path.Join(next, path.Join(rest...)), err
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

// hostPath says where the host keeps what the agent knows as name. That is the same path, except that
// /tmp is the session's own, and that the kernel's file systems, which would show the service, are left out.
func (d *Decider) hostPath(name string) (string, bool) {
	if subpath.Within(name, "/proc") || subpath.Within(name, "/sys") || subpath.Within(name, "/dev") {
		return "", false
	}
	if !subpath.Within(name, TempDir) {
		return name, true
	}
	if subpath.WithinAny(name, d.Shared) || d.isOnTheWay(name) {
		return name, true
	}
	if first, _, _ := strings.Cut(strings.TrimPrefix(name, TempDir+"/"), "/"); name != TempDir && d.isOnTheWay(path.Join(TempDir, first)) {
		return "", false // beside a workspace that lies in the host's /tmp
	}
	return d.Temp + strings.TrimPrefix(name, TempDir), true
}

// isOnTheWay reports whether name is a directory in the host's /tmp that the session only passes through.
func (d *Decider) isOnTheWay(name string) bool {
	return name != TempDir && subpath.Within(name, TempDir) && leadsTo(name, d.Shared) && !subpath.WithinAny(name, d.Shared)
}

// leadsTo reports whether one of paths lies below dir.
func leadsTo(dir string, paths []string) bool {
	return slices.ContainsFunc(paths, func(p string) bool { return p != dir && subpath.Within(p, dir) })
}

//go:build linux && (amd64 || arm64)

package files

import (
	"cmp"
	"path"

	"golang.org/x/sys/unix"

	"github.com/paddock-app/paddock/internal/confine/policy"
)

// at runs do on the location of a name that is the session's.
func (v View) at(locate func(Name, bool) location, name Name, follow bool, do func(location) error) error {
	v.moving.RLock()
	defer v.moving.RUnlock()
	loc := locate(name, follow)
	defer loc.release()
	if isKernels(loc.path) {
		return ErrNotDecided
	}
	return do(loc)
}

// create decides a new name, and then has do make it.
func (v View) create(name Name, isLink bool, do func(location) error) error {
	return v.at(v.locate, name, false, func(loc location) error {
		if _, err := loc.mode(); (err == nil || isAbsent(loc.err)) && (v.visible(loc.path) || v.isSystem(loc.path)) {
			return cmp.Or(loc.err, error(unix.EEXIST)) // so that "mkdir -loc" needs no permit for what is there
		}
		if err := cmp.Or(v.decideChange(policy.FSWrite, loc.path, isLink), loc.err); err != nil {
			return err
		}
		return do(loc)
	})
}

// Mkdir is mkdir(2). The calling thread's umask applies.
func (v View) Mkdir(name Name, mode uint32) error {
	return v.create(name, false, func(loc location) error { return unix.Mkdirat(loc.dir, loc.name, mode&permissionBits) })
}

// Mknod is mknod(2) for an empty file or a named pipe. The calling thread's umask applies.
func (v View) Mknod(name Name, mode uint32) error {
	kind := mode & unix.S_IFMT
	if kind != 0 && kind != unix.S_IFREG && kind != unix.S_IFIFO {
		return unix.EPERM
	}
	return v.create(name, kind != unix.S_IFIFO, func(loc location) error { return unix.Mknodat(loc.dir, loc.spelt(), kind|mode&permissionBits, 0) })
}

// Symlink is symlink(2).
func (v View) Symlink(target string, name Name) error {
	return v.create(name, true, func(loc location) error { return unix.Symlinkat(target, loc.dir, loc.spelt()) })
}

// Remove is unlinkat(2).
func (v View) Remove(name Name, flags int) error {
	return v.at(v.locate, name, false, func(loc location) error {
		mode, err := loc.mode()
		isDir := mode&unix.S_IFMT == unix.S_IFDIR
		switch { // None of these counts as a delete.
		case !v.visible(loc.path):
		case err != nil:
			return err
		case isDir && flags&unix.AT_REMOVEDIR == 0:
			return unix.EISDIR
		case !isDir && flags&unix.AT_REMOVEDIR != 0:
			return unix.ENOTDIR
		}
		if loc.dots {
			return unix.EINVAL
		}
		if err := cmp.Or(v.decideChange(policy.FSDelete, loc.path, true), loc.err); err != nil {
			return err
		}
		return unix.Unlinkat(loc.dir, loc.spelt(), flags)
	})
}

// Alter decides a change to a file's mode or times. It has do make that through a path which cannot be redirected.
func (v View) Alter(name Name, follow bool, do func(path string) error) error {
	return v.at(v.find, name, follow, func(loc location) error {
		if _, err := loc.mode(); err != nil && v.visible(loc.path) {
			return err
		}
		if err := v.decideChange(policy.FSWrite, loc.path, false); err != nil {
			return err
		}
		fd, err := loc.open(unix.O_PATH, 0)
		if err != nil {
			return err
		}
		defer unix.Close(fd)
		return do(held(fd))
	})
}

// AlterOpen is [View.Alter] for a descriptor. One that is open for writing has had its decision.
func (v View) AlterOpen(fd int, do func(path string) error) error {
	var stat unix.Stat_t
	flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0)
	if err := cmp.Or(err, unix.Fstat(fd, &stat)); err != nil {
		return err
	}
	if stat.Mode&unix.S_IFMT == unix.S_IFREG && flags&unix.O_ACCMODE != unix.O_RDONLY {
		return do(held(fd))
	}
	name, err := location{dir: unix.AT_FDCWD, name: held(fd)}.readlink()
	if err != nil || !path.IsAbs(name) {
		return cmp.Or(err, ErrNotDecided)
	}
	return v.Alter(Name{Path: name}, false, do)
}

// Exists returns why a name leads to no file, if it does not.
func (v View) Exists(name Name, follow bool) error {
	return v.at(v.find, name, follow, func(loc location) error {
		_, err := loc.mode()
		return err
	})
}

// Link is link(2). It needs the right to read and to write the original, since the new name gives both.
func (v View) Link(original, name Name, follow bool) error {
	if err := v.Exists(original, follow); isAbsent(err) { // which the kernel reports before any fault of the new name
		return err
	}
	return v.create(name, true, func(to location) error {
		from := v.find(original, follow)
		defer from.release()
		if err := v.decide(policy.FSRead, from.path); err != nil {
			return err
		}
		if err := cmp.Or(v.decideContent(from.path), from.err); err != nil {
			return err
		}
		return unix.Linkat(from.dir, from.name, to.dir, to.spelt(), 0)
	})
}

// Rename is renameat2(2).
func (v View) Rename(source, target Name, flags uint) error {
	if flags&^(unix.RENAME_NOREPLACE|unix.RENAME_EXCHANGE) != 0 {
		return unix.EINVAL
	}
	v.moving.Lock()
	defer v.moving.Unlock()
	from, to := v.locate(source, false), v.locate(target, false)
	defer from.release()
	defer to.release()
	_, missing := from.mode()
	_, free := to.mode()
	switch {
	case isKernels(from.path) || isKernels(to.path):
		return ErrNotDecided
	case missing != nil && v.visible(from.path):
		return missing
	case free == nil && flags&unix.RENAME_NOREPLACE != 0 && v.visible(to.path): // how mv finds out that it has a directory
		return unix.EEXIST
	case from.dots || to.dots:
		return cmp.Or(from.err, to.err, error(unix.EBUSY))
	}
	denial := cmp.Or(v.denial(from.path, true), v.denial(to.path, true))
	if err := cmp.Or(v.decideMove(from, to.path, denial), to.err); err != nil {
		return err
	}
	if flags&unix.RENAME_EXCHANGE != 0 {
		if err := v.decideMove(to, from.path, nil); err != nil {
			return err
		}
	}
	return unix.Renameat2(from.dir, from.spelt(), to.dir, to.spelt(), flags)
}

// decideMove decides the move of a file, or of a directory and each file below it. A new name must not
// shed the rules of the old, so a move also reads its source, writes its destination, and is a delete
// where only the new name could be deleted.
func (d *Decider) decideMove(from location, to string, denial *policy.Denial) error {
	move := policy.Request{Action: policy.FSMove, File: policy.File{Path: from.path, To: to}, Denial: denial}
	if err := d.Policy.Decide(move).Err(); err != nil {
		return err
	}
	if err := d.decide(policy.FSRead, from.path); err != nil {
		return err
	}
	if err := d.decide(policy.FSWrite, to); err != nil {
		return err
	}
	if !d.admits(policy.FSDelete, from.path) && d.admits(policy.FSDelete, to) {
		if err := d.decide(policy.FSDelete, from.path); err != nil {
			return err
		}
	}
	if mode, err := from.mode(); err != nil || mode&unix.S_IFMT != unix.S_IFDIR {
		return err
	}
	return from.eachChild(func(child location) error { return d.decideMove(child, path.Join(to, child.name), nil) })
}

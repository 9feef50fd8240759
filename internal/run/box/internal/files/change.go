package files

import (
	"cmp"
	"path"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/paddock-app/paddock/internal/confine/policy"
	"github.com/paddock-app/paddock/internal/confine/subpath"
	"github.com/paddock-app/paddock/internal/confine/wire"
)

// change decides and performs an operation that alters one name.
func (d *Decider) change(p location, req wire.Request) error {
	action, replaces := policy.FSWrite, req.Op == wire.Symlink
	var do func() error
	switch req.Op {
	case wire.Mkdir:
		if _, err := p.stat(); err == nil && d.Visible(p.path) {
			return unix.EEXIST // so that "mkdir -p" needs no permit for what is there
		}
		do = func() error { return unix.Mkdirat(p.dir, p.name, req.Mode&permissionBits) }
	case wire.Symlink:
		do = func() error { return unix.Symlinkat(req.Other, p.dir, p.name) }
	case wire.Chmod:
		do = func() error { return chmodAt(p.dir, p.name, req.Mode&permissionBits) }
	case wire.Touch:
		when := unix.NsecToTimespec(req.Time)
		do = func() error {
			return unix.UtimesNanoAt(p.dir, p.name, []unix.Timespec{when, when}, unix.AT_SYMLINK_NOFOLLOW)
		}
	case wire.Unlink, wire.Rmdir:
		if _, err := p.stat(); err != nil && d.Visible(p.path) {
			return err // so that it does not count as a delete
		}
		flags := 0
		if action, replaces = policy.FSDelete, true; req.Op == wire.Rmdir {
			flags = unix.AT_REMOVEDIR
		}
		do = func() error { return unix.Unlinkat(p.dir, p.name, flags) }
	default:
		return unix.ENOSYS
	}
	request := policy.Request{Action: action, File: policy.File{Path: p.path}, Denial: d.denial(p.path, replaces)}
	if err := cmp.Or(d.Policy.Decide(request).Err(), p.err); err != nil {
		return err
	}
	return do()
}

// denial refuses to change what lies on the way to the session's directories, and to replace a root
// or what leads to a fixed path: under another name, a hard limit would no longer hold it.
func (d *Decider) denial(name string, replaces bool) *policy.Denial {
	isRoot := name == TempDir || slices.Contains(d.Roots, name) || leadsTo(name, d.Roots)
	onTheWay := !subpath.WithinAny(name, d.Shared) && leadsTo(name, d.Shared)
	if onTheWay || replaces && (isRoot || leadsTo(name, d.Fixed)) {
		return &policy.Denial{Rule: policy.ProtectedPath, Reason: name + " is or holds a path that must stay in place; work on what is inside it"}
	}
	return nil
}

// link needs the right to read and to write the original, since the new name gives both.
func (d *Decider) link(from, to location) error {
	if err := d.decide(policy.FSRead, from.path); err != nil {
		return err
	}
	if err := d.decideContent(from.path); err != nil {
		return err
	}
	request := policy.Request{Action: policy.FSWrite, File: policy.File{Path: to.path}, Denial: d.denial(to.path, true)}
	if err := cmp.Or(d.Policy.Decide(request).Err(), from.err, to.err); err != nil {
		return err
	}
	return unix.Linkat(from.dir, from.name, to.dir, to.name, 0)
}

func (d *Decider) rename(from, to location) error {
	denial := cmp.Or(d.denial(from.path, true), d.denial(to.path, true))
	if err := cmp.Or(d.decideMove(from, to.path, denial), to.err); err != nil {
		return err
	}
	return unix.Renameat(from.dir, from.name, to.dir, to.name)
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
	entry, err := from.stat()
	if err != nil {
		return err
	}
	if !entry.IsDir() {
		return nil
	}
	return from.eachChild(func(child location) error { return d.decideMove(child, path.Join(to, child.name), nil) })
}

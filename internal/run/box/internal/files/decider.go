// Package files does the interpreters' file operations for them, each after a decision on its resolved
// path. It hands out descriptors for regular files only: with a directory's, a client could go anywhere.
package files

import (
	"errors"
	"os"
	"path"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/paddock-app/paddock/internal/confine/policy"
	"github.com/paddock-app/paddock/internal/confine/subpath"
	"github.com/paddock-app/paddock/internal/confine/wire"
)

// permissionBits leaves out setuid and setgid, which would give the service's identity to any user of the host.
const permissionBits = 0o1777

// Policy is the part of [policy.Policy] that a Decider needs.
type Policy interface {
	Decide(policy.Request) policy.Decision
	Admits(policy.Request) bool
}

// Decider answers requests about files. It is safe for concurrent use.
type Decider struct {
	Policy Policy
	// Temp is the host directory that the session knows as /tmp.
	Temp string
	// Own are the session's directories, such as its workspace, where a name can be seen without a permit.
	Own []string
	// Shared are the paths that are the host's even below /tmp: Own, and those that a list names there.
	Shared []string
	// Closed are paths whose content cannot be seen even there.
	Closed []string
	// Fixed are the paths that hard limits name. What leads to one cannot be removed, or made a link.
	Fixed []string
	// Roots are Own and what the lists name outside it. Each stays in place, as a mount would: the next
	// sandbox would be granted whatever a link there led to.
	Roots []string

	// moving is locked exclusively by a rename, which decides on a whole tree and changes the path of all that is in it.
	moving sync.RWMutex
}

// Answer does what a request asks. The file, which only [wire.Open] has, is the caller's to close.
func (d *Decider) Answer(req wire.Request) (wire.Reply, *os.File) {
	turn := d.moving.RLocker()
	if req.Op == wire.Rename {
		turn = &d.moving
	}
	turn.Lock()
	defer turn.Unlock()
	p := d.locate(req.Path, follows(req))
	defer p.release()
	var reply wire.Reply
	var file *os.File
	var err error
	switch req.Op {
	case wire.Open:
		file, err = d.open(p, int(req.Flags), req.Mode)
	case wire.Stat, wire.Readlink, wire.Realpath:
		reply, err = d.describe(p, req)
	case wire.ReadDir:
		reply.Entries, err = d.readDir(p)
	case wire.Rename, wire.Link:
		to := d.locate(req.Other, false)
		defer to.release()
		if req.Op == wire.Rename {
			err = d.rename(p, to)
		} else {
			err = d.link(p, to)
		}
	default:
		err = d.change(p, req)
	}
	if err != nil {
		return Failure(err), nil
	}
	return reply, file
}

// Failure returns the reply for an error.
func Failure(err error) wire.Reply {
	if errno, ok := errors.AsType[unix.Errno](err); ok {
		return wire.Reply{Errno: errno}
	}
	return wire.Reply{Errno: unix.EACCES, Complaint: err.Error()}
}

// follows says whether a request is about the target of a link rather than the link.
func follows(req wire.Request) bool {
	switch req.Op {
	case wire.Open:
		return req.Flags&(unix.O_NOFOLLOW|unix.O_EXCL) == 0
	case wire.Stat, wire.Touch:
		return req.Flags&wire.NoFollow == 0
	case wire.ReadDir, wire.Realpath, wire.Chmod:
		return true
	default:
		return false
	}
}

// Peek returns the resolved path, the entry and the first bytes of a regular file, without a decision.
// They are for the broker's own use.
func (d *Decider) Peek(name string) (resolved string, entry wire.Entry, start []byte) {
	p := d.locate(name, true)
	defer p.release()
	entry, err := p.stat()
	if err != nil || !entry.IsRegular() {
		return p.path, wire.Entry{}, nil
	}
	if fd, err := p.open(unix.O_RDONLY, 0); err == nil {
		defer unix.Close(fd)
		start = make([]byte, 4)
		n, _ := unix.Read(fd, start)
		start = start[:max(n, 0)]
	}
	return p.path, entry, start
}

// Visible reports whether the session may know that a resolved path exists.
func (d *Decider) Visible(name string) bool {
	if name == "/" || name == TempDir || leadsTo(name, d.Own) {
		return true
	}
	if subpath.WithinAny(name, d.Own) && !subpath.WithinAny(path.Dir(name), d.Closed) {
		return true
	}
	return d.admits(policy.FSRead, name) || d.admits(policy.FSWrite, name)
}

func (d *Decider) admits(action policy.Action, name string) bool {
	return d.Policy.Admits(policy.Request{Action: action, File: policy.File{Path: name}})
}

func (d *Decider) decide(action policy.Action, name string) error {
	return d.Policy.Decide(policy.Request{Action: action, File: policy.File{Path: name}}).Err()
}

// decideContent decides a write to a file's content. A file on the way to a fixed path stands in for a
// directory, as a .git that names another does, and is as fixed.
func (d *Decider) decideContent(name string) error {
	request := policy.Request{Action: policy.FSWrite, File: policy.File{Path: name}}
	if leadsTo(name, d.Fixed) {
		request.Denial = &policy.Denial{Rule: policy.ProtectedPath, Reason: name + " leads to a path that the session cannot change"}
	}
	return d.Policy.Decide(request).Err()
}

func (d *Decider) open(p location, flags int, mode uint32) (*os.File, error) {
	flags &= unix.O_ACCMODE | unix.O_APPEND | unix.O_CREAT | unix.O_EXCL | unix.O_TRUNC
	if flags&unix.O_ACCMODE != unix.O_WRONLY {
		if err := d.decide(policy.FSRead, p.path); err != nil {
			return nil, err
		}
	}
	if flags&(unix.O_ACCMODE|unix.O_CREAT|unix.O_TRUNC) != unix.O_RDONLY {
		if err := d.decideContent(p.path); err != nil {
			return nil, err
		}
	}
	fd, err := p.open(flags, mode&permissionBits)
	if err != nil {
		return nil, err
	}
	var stat unix.Stat_t
	switch err = unix.Fstat(fd, &stat); {
	case err != nil:
	case stat.Mode&unix.S_IFMT == unix.S_IFDIR:
		err = unix.EISDIR
	case stat.Mode&unix.S_IFMT != unix.S_IFREG:
		err = unix.ENXIO
	default:
		_, err = unix.FcntlInt(uintptr(fd), unix.F_SETFL, flags&unix.O_APPEND) // drops O_NONBLOCK
	}
	if err != nil {
		_ = unix.Close(fd)
		return nil, err
	}
	return os.NewFile(uintptr(fd), p.path), nil
}

func (d *Decider) describe(p location, req wire.Request) (wire.Reply, error) {
	if !d.Visible(p.path) {
		if req.Flags&wire.Quiet != 0 {
			return wire.Reply{}, unix.ENOENT
		}
		if err := d.decide(policy.FSRead, p.path); err != nil {
			return wire.Reply{}, err
		}
	}
	if req.Op == wire.Readlink {
		target, err := p.readlink()
		return wire.Reply{Text: target}, err
	}
	entry, err := p.stat()
	return wire.Reply{Text: p.path, Entries: []wire.Entry{entry}}, err
}

func (d *Decider) readDir(p location) (entries []wire.Entry, err error) {
	if err := d.decide(policy.FSRead, p.path); err != nil {
		return nil, err
	}
	if d.isOnTheWay(p.path) {
		return nil, unix.EACCES
	}
	err = p.eachChild(func(child location) error {
		if entry, err := child.stat(); err == nil { // An entry that was just removed is skipped.
			entries = append(entries, entry)
		}
		return nil
	})
	return entries, err
}

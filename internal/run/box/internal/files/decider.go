// Package files does the shell's file operations for it, each after a decision on its resolved path.
// It works inside the shell's own root, so no descriptor that it hands out leads to more of the host.
package files

import (
	"errors"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/paddock-app/paddock/internal/confine/policy"
	"github.com/paddock-app/paddock/internal/confine/subpath"
)

// TempDir is where a session finds its temporary files.
const TempDir = "/tmp"

// ErrNotDecided answers a request about a path that is the kernel's to judge, such as a library or a device.
var ErrNotDecided = errors.New("this is not one of the session's files")

// Policy is the part of [policy.Policy] that a Decider needs.
type Policy interface {
	Decide(policy.Request) policy.Decision
	Admits(policy.Request) bool
}

// Decider holds the rules for one session's files. It is safe for concurrent use.
type Decider struct {
	Policy Policy
	// Own are the session's directories, such as its workspace, where a name can be seen without a permit.
	Own []string
	// Shared are the paths that are the host's even below /tmp: Own, and those that a list names there.
	Shared []string
	// Closed are paths whose content cannot be seen even there, and Hidden those of the host's secrets.
	Closed, Hidden []string
	// Fixed are the paths that hard limits name. What leads to one cannot be removed, or made a link.
	Fixed []string
	// Roots are Own and what the lists name outside it. Each stays in place, as a mount would: the next
	// sandbox would be granted whatever a link there led to.
	Roots []string

	// moving is locked exclusively by a rename, which decides on a whole tree and changes the path of all that is in it.
	moving sync.RWMutex
}

// visible reports whether the session may know that a resolved path exists.
func (d *Decider) visible(name string) bool {
	if name == "/" || name == TempDir || leadsTo(name, d.Own) {
		return true
	}
	if subpath.WithinAny(name, d.Own) && !subpath.WithinAny(path.Dir(name), d.Closed) {
		return true
	}
	return d.admits(policy.FSRead, name) || d.admits(policy.FSWrite, name)
}

// isSetting reports whether programs look for a file unasked: the host's settings, or a dot file in a directory above
// the session's. To refuse these on the record would bury what the agent tried, so they seem absent instead.
func (d *Decider) isSetting(name string) bool {
	isSecret := func(hidden string) bool { return subpath.Within(name, hidden) && !leadsTo(hidden, d.Own) }
	switch {
	case subpath.WithinAny(name, d.Own):
		return false
	case subpath.Within(name, "/sys"):
		return true
	case slices.ContainsFunc(d.Hidden, isSecret):
		return false
	case subpath.Within(name, "/etc") && !subpath.WithinAny(name, d.Hidden):
		return true
	}
	for name != "/" && !leadsTo(path.Dir(name), d.Own) {
		name = path.Dir(name)
	}
	return strings.HasPrefix(path.Base(name), ".") && path.Dir(name) != TempDir && !leadsTo(name, d.Own)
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

func (d *Decider) decideChange(action policy.Action, name string, replaces bool) error {
	return d.Policy.Decide(policy.Request{Action: action, File: policy.File{Path: name}, Denial: d.denial(name, replaces)}).Err()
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

// leadsTo reports whether one of paths lies below dir.
func leadsTo(dir string, paths []string) bool {
	return slices.ContainsFunc(paths, func(p string) bool { return p != dir && subpath.Within(p, dir) })
}

// Program is a file that can be executed.
type Program struct {
	// Path is resolved, and Head is the first bytes.
	Path, Head string
	// System says that it is the host's, and can be read without a decision.
	System bool
}

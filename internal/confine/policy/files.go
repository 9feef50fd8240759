package policy

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/paddock-app/paddock/internal/confine/subpath"
)

// Files are the paths that fs:* requests are limited to. Every path is absolute and clean, has its
// symbolic links resolved, and stands for all that is under it.
type Files struct {
	// Workspace and Temp are the session's own, even if they lie under a hidden path.
	Workspace string
	Temp      []string
	// Read and Write are what the role lists besides. Write includes reading.
	Read, Write []string
	// Hidden, Deny and DenyWrite are hard limits: no rule reaches past them.
	Hidden, Deny, DenyWrite []string
	// Protected, if set, says whether a path may not be changed. It is a hard limit too.
	Protected func(path string) bool
}

// limit returns the refusal of a request that no rule can permit.
func (f *Files) limit(req *Request) (Decision, bool) {
	if d, refused := f.limitPath(req.Action, req.File.Path); refused || req.Action != FSMove {
		return d, refused
	}
	return f.limitPath(FSMove, req.File.To)
}

func (f *Files) limitPath(action Action, name string) (Decision, bool) {
	if !path.IsAbs(name) || path.Clean(name) != name {
		return refuse(Malformed, "%q is not a resolved path", name), true
	}
	// To move a directory is to move all that it holds.
	touches := func(root string) bool {
		return subpath.Within(name, root) || action == FSMove && subpath.Within(root, name)
	}
	for _, root := range f.Hidden {
		if touches(root) && !f.ownUnder(root, name) {
			return refuse(HiddenPath, "%s is hidden from every sandbox", name), true
		}
	}
	if i := slices.IndexFunc(f.Deny, touches); i >= 0 {
		return refuse("filesystem.deny: "+f.display(f.Deny[i]), "%s is denied by the role's sandbox.filesystem.deny", name), true
	}
	if action == FSRead {
		return Decision{}, false
	}
	if i := slices.IndexFunc(f.DenyWrite, touches); i >= 0 {
		return refuse("filesystem.deny_write: "+f.display(f.DenyWrite[i]), "%s is read-only by the role's sandbox.filesystem.deny_write", name), true
	}
	if f.Protected != nil && f.Protected(name) {
		return refuse(ProtectedPath, "%s configures programs that run outside the sandbox, so it cannot be changed", name), true
	}
	return Decision{}, false
}

// ownUnder says whether name is in one of the session's own directories that lies under hidden.
func (f *Files) ownUnder(hidden, name string) bool {
	contains := func(own string) bool {
		return own != hidden && subpath.Within(own, hidden) && subpath.Within(name, own)
	}
	return contains(f.Workspace) || slices.ContainsFunc(f.Temp, contains)
}

// listing returns the rule under which the stock policy permits a request, if it does.
func (f *Files) listing(req *Request) string {
	if req.Action == FSMove && f.listingOf(FSMove, req.File.To) == "" {
		return ""
	}
	return f.listingOf(req.Action, req.File.Path)
}

func (f *Files) listingOf(action Action, name string) string {
	switch {
	case subpath.Within(name, f.Workspace):
		return "stock: workspace"
	case subpath.WithinAny(name, f.Temp):
		return "stock: temp"
	case subpath.WithinAny(name, f.Write):
		return "filesystem.write"
	case action == FSRead && subpath.WithinAny(name, f.Read):
		return "filesystem.read"
	default:
		return ""
	}
}

// relative returns a path from the workspace's root, or nothing for one outside it.
func (f *Files) relative(name string) string {
	switch {
	case !subpath.Within(name, f.Workspace):
		return ""
	case name == f.Workspace:
		return "."
	default:
		return strings.TrimPrefix(name[len(f.Workspace):], "/")
	}
}

func (f *Files) display(name string) string {
	if relative := f.relative(name); relative != "" {
		return relative
	}
	return name
}

// group returns what the log counts a request under. One search reads thousands of files, so those
// that are allowed are counted by their directory at the top of the workspace, or by their parent.
func (f *Files) group(req *Request, allowed bool) string {
	name := f.display(req.File.Path)
	top, _, nested := strings.Cut(name, "/")
	switch {
	case !allowed && req.Action == FSMove:
		return name + " to " + f.display(req.File.To)
	case !allowed || !nested:
		return name
	case top != "":
		return name[:len(top)+1]
	}
	if i := slices.IndexFunc(f.Temp, func(root string) bool { return subpath.Within(name, root) }); i >= 0 {
		return f.Temp[i] + "/"
	}
	return name[:strings.LastIndexByte(name, '/')+1]
}

func refuse(rule, format string, args ...any) Decision {
	return Decision{Rule: rule, Reason: fmt.Sprintf(format, args...)}
}

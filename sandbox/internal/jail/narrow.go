package jail

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/paddock-app/paddock/internal/confine/subpath"
)

// narrower hides and freezes paths in a root whose grants have been mounted.
type narrower struct {
	*pathLists
	root  *root
	guard *guard
}

// narrow takes back from the grants what must stay unseen or unwritable. Hiding comes first, since
// freezing a path mounts it, and that mount would show through a parent hidden later.
func (n narrower) narrow(config Config) error {
	for _, path := range parentsFirst(n.hidden()) {
		if err := n.hide(path); err != nil {
			return err
		}
	}
	frozen := n.denyWrite
	if config.ProtectHome {
		frozen = append(frozen, resolveAll(agentConfiguration())...)
	}
	if config.Protect {
		protected, swept, err := protectedPaths(n.workspace)
		if err != nil {
			return err
		}
		frozen = append(frozen, resolveAll(protected)...)
		for _, path := range swept {
			n.sweep(resolve(path))
		}
	}
	for _, path := range parentsFirst(frozen) {
		if err := n.protect(path); err != nil {
			return err
		}
	}
	if !config.FenceSockets {
		n.maskSockets()
	}
	return nil
}

func parentsFirst(paths []hostPath) []hostPath {
	return slices.SortedStableFunc(slices.Values(paths), func(a, b hostPath) int { return cmp.Compare(a.real, b.real) })
}

// hidden returns the closed paths and the unnamed credential stores. A store that is missing from a
// writable directory needs no placeholder, and is left out.
func (n narrower) hidden() []hostPath {
	return slices.Concat(n.closed, slices.DeleteFunc(n.unnamedStores(), func(store hostPath) bool {
		return !store.exists() && n.root.covering(store.missing).kind == writable
	}))
}

// protect makes path unwritable, whether or not it exists.
func (n narrower) protect(path hostPath) error {
	for _, l := range path.links {
		if n.root.covering(l.path).kind == writable {
			n.root.pinParents(l.path)
			n.guard.links = append(n.guard.links, l)
		}
	}
	target, err := n.mountPoint(path)
	if target != "" {
		n.root.freeze(target)
	}
	return err
}

// mountPoint returns the path to mount over in order to protect path, making a placeholder if need be. It
// is empty if path is missing and no command could create it.
func (n narrower) mountPoint(path hostPath) (string, error) {
	first := cmp.Or(path.missing, path.real)
	if n.root.covering(first).kind != writable {
		if path.exists() {
			return path.real, nil
		}
		return "", nil
	}
	if parent := filepath.Dir(first); path.blocked || isPlaceholder(parent) {
		return n.mountPoint(resolve(parent))
	}
	if path.exists() && !isPlaceholder(first) {
		return first, nil
	}
	if err := n.guard.addPlaceholder(first); isRefusal(err) {
		return n.mountPoint(resolve(filepath.Dir(first))) // a command might lift the refusal with chmod
	} else if err != nil {
		return "", err
	}
	return first, nil
}

// hide makes path invisible.
func (n narrower) hide(path hostPath) error {
	first := cmp.Or(path.missing, path.real)
	if !n.root.covering(first).fromHost() {
		return nil
	}
	switch n.root.covering(filepath.Dir(first)).kind {
	case writable:
		if !path.exists() || isPlaceholder(first) {
			n.root.masked = true
			return n.protect(path)
		}
	case readable:
		changing := n.boxed && subpath.Within(first, n.workspace) // a rebuilt directory would not show new files
		if !changing && n.root.rebuild(first) {
			return nil
		}
		if !path.exists() {
			n.root.masked = n.root.masked || !path.blocked
			return nil
		}
	default:
		delete(n.root.mounts, first)
		return nil
	}
	n.root.masked = true
	n.root.mask(first, path.mode.IsDir())
	return nil
}

// sweep arranges to remove path after each command, for files that a placeholder would be taken for.
// One that exists already is frozen instead.
func (n narrower) sweep(path hostPath) {
	if path.exists() || path.blocked || len(path.links) > 0 {
		return
	}
	if path.missing == path.real && n.root.covering(path.real).kind == writable {
		n.root.pinParents(path.real)
		n.guard.swept = append(n.guard.swept, path.real)
	}
}

// maskSockets covers the sockets that are being served now, since a read-only mount does not stop a connection.
func (n narrower) maskSockets() {
	table, _ := os.ReadFile("/proc/net/unix") // absent on a kernel without Unix sockets
	seen := map[string]bool{}
	for line := range strings.Lines(string(table)) {
		_, name, ok := strings.Cut(strings.TrimSuffix(line, "\n"), " /")
		if !ok || seen[name] {
			continue
		}
		seen[name] = true
		socket := resolve("/" + name)
		if socket.mode&fs.ModeSocket != 0 && n.root.covering(socket.real).fromHost() && !slices.Contains(n.root.sockets, socket.real) {
			n.root.mask(socket.real, false)
		}
	}
}

package jail

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// narrow takes back from the grants what must stay unseen or unwritable. Hiding comes first, since
// freezing a path mounts it, and that mount would show through a parent hidden later.
func (p *planner) narrow(config Config) error {
	for _, path := range parentsFirst(slices.Concat(p.closed, p.unnamedStores())) {
		if err := p.hide(path); err != nil {
			return err
		}
	}
	frozen := p.denyWrite
	if config.ProtectHome {
		frozen = append(frozen, resolveAll(agentConfiguration())...)
	}
	if config.Protect {
		protected, swept := protectedPaths(p.workspace)
		frozen = append(frozen, resolveAll(protected)...)
		for _, path := range swept {
			p.sweep(resolve(path))
		}
	}
	for _, path := range parentsFirst(frozen) {
		if err := p.protect(path); err != nil {
			return err
		}
	}
	if !config.FenceSockets {
		p.maskSockets()
	}
	return nil
}

func parentsFirst(paths []hostPath) []hostPath {
	return slices.SortedStableFunc(slices.Values(paths), func(a, b hostPath) int { return cmp.Compare(a.real, b.real) })
}

// unnamedStores leaves out those missing from a writable directory, which need no placeholder.
func (p *planner) unnamedStores() []hostPath {
	named := slices.Concat(p.read, p.write, []hostPath{{real: p.workspace}})
	return slices.DeleteFunc(p.stores, func(store hostPath) bool {
		return slices.ContainsFunc(named, func(n hostPath) bool { return n.real == store.real }) ||
			!store.exists() && p.covering(store.missing).kind == writable
	})
}

// protect makes path unwritable, whether or not it exists.
func (p *planner) protect(path hostPath) error {
	for _, l := range path.links {
		if p.covering(l.path).kind == writable {
			p.pinParents(l.path)
			p.guard.links = append(p.guard.links, l)
		}
	}
	target, err := p.mountPoint(path)
	if target != "" {
		p.freeze(target)
	}
	return err
}

// mountPoint returns the path to mount over in order to hold path, making a placeholder if need be. It
// is empty if path is missing and no command could create it.
func (p *planner) mountPoint(path hostPath) (string, error) {
	first := cmp.Or(path.missing, path.real)
	if p.covering(first).kind != writable {
		if path.exists() {
			return path.real, nil
		}
		return "", nil
	}
	if parent := filepath.Dir(first); path.blocked || isPlaceholder(parent) {
		return p.mountPoint(resolve(parent))
	}
	if path.exists() && !isPlaceholder(first) {
		return first, nil
	}
	if err := p.guard.hold(first); isRefusal(err) {
		return p.mountPoint(resolve(filepath.Dir(first))) // a command might lift the refusal with chmod
	} else if err != nil {
		return "", err
	}
	return first, nil
}

// hide takes path out of sight.
func (p *planner) hide(path hostPath) error {
	first := cmp.Or(path.missing, path.real)
	if !p.covering(first).fromHost() {
		return nil
	}
	switch p.covering(filepath.Dir(first)).kind {
	case writable:
		if !path.exists() || isPlaceholder(first) {
			p.masked = true
			return p.protect(path)
		}
	case readable:
		changing := p.boxed && within(first, p.workspace) // a rebuilt directory would not show new files
		if !changing && p.rebuild(first) {
			return nil
		}
		if !path.exists() {
			p.masked = p.masked || !path.blocked
			return nil
		}
	default:
		delete(p.mounts, first)
		return nil
	}
	p.masked = true
	p.mask(first, path.mode.IsDir())
	return nil
}

// sweep arranges to remove path after each command, for files that a placeholder would be taken for.
// One that exists already is frozen instead.
func (p *planner) sweep(path hostPath) {
	if path.exists() || path.blocked || len(path.links) > 0 {
		return
	}
	if path.missing == path.real && p.covering(path.real).kind == writable {
		p.pinParents(path.real)
		p.guard.swept = append(p.guard.swept, path.real)
	}
}

// maskSockets covers the sockets that are being served now, since a read-only mount does not stop a connection.
func (p *planner) maskSockets() {
	table, _ := os.ReadFile("/proc/net/unix") // absent on a kernel without Unix sockets
	seen := map[string]bool{}
	for line := range strings.Lines(string(table)) {
		_, name, ok := strings.Cut(strings.TrimSuffix(line, "\n"), " /")
		if !ok || seen[name] {
			continue
		}
		seen[name] = true
		socket := resolve("/" + name)
		if socket.mode&fs.ModeSocket != 0 && p.covering(socket.real).fromHost() && !slices.Contains(p.sockets, socket.real) {
			p.mask(socket.real, false)
		}
	}
}

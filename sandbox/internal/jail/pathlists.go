package jail

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/paddock-app/paddock/internal/confine/subpath"
)

// pathLists are a Config's lists, resolved on the host. Every kind of sandbox is planned from them.
type pathLists struct {
	workspace                                   string
	read, write, deny, denyWrite, listedSockets []hostPath
	// closed are the hidden and denied paths, below which no list opens anything.
	closed []hostPath
	// stores contain the credentials of the host's users, and open only when named.
	stores []hostPath
	// boxed says that the jail is one of box mode's, whose workspace other jails change meanwhile.
	boxed bool
}

func resolveLists(config Config, workspace hostPath) (*pathLists, error) {
	var errs []error
	list := func(key string, entries []string) []hostPath {
		paths, err := resolveList(key, entries, workspace.real)
		errs = append(errs, err)
		return paths
	}
	p := &pathLists{workspace: workspace.real, boxed: config.Box != nil}
	p.read, p.write = list("read", config.Read), list("write", config.Write)
	p.deny, p.denyWrite = list("deny", config.Deny), list("deny_write", config.DenyWrite)
	p.listedSockets = list("sockets", config.Sockets)
	p.closed = slices.Concat(p.deny, resolveAll(config.Hidden), []hostPath{resolve(config.Scratch)})
	p.stores = resolveAll(credentialStores())
	return p, errors.Join(errs...)
}

// unnamedStores returns the credential stores that no list names.
func (p *pathLists) unnamedStores() []hostPath {
	named := slices.Concat(p.read, p.write, []hostPath{{real: p.workspace}})
	return slices.DeleteFunc(slices.Clone(p.stores), func(store hostPath) bool {
		return slices.ContainsFunc(named, func(n hostPath) bool { return n.real == store.real })
	})
}

// boxList refuses a link in the workspace, by which the agent could choose what another jail is granted.
func (p *pathLists) boxList(key string, entries []string) ([]hostPath, error) {
	paths, err := resolveList(key, entries, p.workspace)
	for i, path := range paths {
		switch {
		case p.linkedInWorkspace(path):
			return nil, fmt.Errorf("filesystem.%s: %s goes through a symbolic link: list the path that it leads to instead", key, entries[i])
		case isReserved(path.real):
			return nil, fmt.Errorf("filesystem.%s: %s cannot be listed, since the sandbox has its own", key, path.real)
		}
		if err := refuseSteered(path, p.write); err != nil {
			return nil, fmt.Errorf("filesystem.%s: %w", key, err)
		}
	}
	return paths, err
}

func (p *pathLists) linkedInWorkspace(path hostPath) bool {
	return slices.ContainsFunc(path.links, func(l link) bool { return subpath.Within(l.path, p.workspace) })
}

// isOpenable reports whether a list may show a path.
func (p *pathLists) isOpenable(path string) bool {
	return !slices.ContainsFunc(p.closed, func(c hostPath) bool {
		aboveWorkspace := subpath.Within(p.workspace, c.real) && subpath.Within(path, p.workspace)
		return subpath.Within(path, c.real) && !aboveWorkspace
	})
}

// find resolves a program's name. A bare one is looked up on the service's PATH, which no role can set.
func (p *pathLists) find(name string) hostPath {
	if !strings.Contains(name, "/") {
		name, _ = exec.LookPath(name)
		if !filepath.IsAbs(name) {
			return hostPath{missing: "/", mode: os.ModeIrregular}
		}
	}
	if !filepath.IsAbs(name) {
		name = filepath.Join(p.workspace, name)
	}
	path := resolve(name)
	if !path.exists() {
		path.mode = os.ModeIrregular
	}
	return path
}

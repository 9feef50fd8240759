package jail

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// planner turns a Config into a root. It opens paths, then closes and freezes some, so that what
// narrows always has the last word.
type planner struct {
	*root
	guard *guard

	read, write, deny, denyWrite, listedSockets []hostPath
	// closed are the hidden and denied paths, below which no list opens anything.
	closed []hostPath
	// stores hold the credentials of the host's users, and open only when named.
	stores []hostPath
	grants []grant
	// boxed says that the jail is one of box mode's, whose workspace other jails change meanwhile.
	boxed bool
}

type grant struct {
	hostPath
	access kind
}

func plan(config Config, guard *guard) (*root, error) {
	workspace := resolve(config.Workspace)
	p := &planner{root: &root{mounts: map[string]mount{}, workspace: workspace.real}, guard: guard, boxed: config.Box != nil}
	if err := p.resolveLists(config); err != nil {
		return nil, err
	}
	if err := p.grantOwn(config, workspace); err != nil {
		return nil, err
	}
	if err := p.grantListed(config); err != nil {
		return nil, err
	}
	p.openGrants()
	if err := p.supply(config); err != nil {
		return nil, err
	}
	if err := p.narrow(config); err != nil {
		return nil, err
	}
	for _, g := range p.grants {
		p.relink(g.hostPath)
	}
	p.relink(workspace)
	p.sealTemp()
	p.copyEtc()
	return p.root, nil
}

func (p *planner) resolveLists(config Config) error {
	var errs []error
	list := func(key string, entries []string) []hostPath {
		paths, err := resolveList(key, entries, p.workspace)
		errs = append(errs, err)
		return paths
	}
	p.read, p.write = list("read", config.Read), list("write", config.Write)
	p.deny, p.denyWrite = list("deny", config.Deny), list("deny_write", config.DenyWrite)
	p.listedSockets = list("sockets", config.Sockets)
	p.closed = slices.Concat(p.deny, resolveAll(config.Hidden), []hostPath{resolve(config.Scratch)})
	p.stores = resolveAll(credentialStores())
	return errors.Join(errs...)
}

// grantOwn grants what belongs to this sandbox, even where it lies below a closed path.
func (p *planner) grantOwn(config Config, workspace hostPath) error {
	if workspace.real == "/" || isReserved(workspace.real) {
		return fmt.Errorf("%s cannot be a workspace: use a directory of the project's own", workspace.real)
	}
	if slices.ContainsFunc(p.closed, func(c hostPath) bool { return c.real == workspace.real }) {
		return errors.New("the workspace itself is denied or is Paddock's data directory: use another directory")
	}
	if config.Box == nil {
		p.grants = append(p.grants, grant{workspace, writable})
	} else if err := p.grantBox(config); err != nil {
		return err
	}
	for _, borrowed := range resolveAll(config.ReadOnlyMounts) {
		if !borrowed.exists() {
			return fmt.Errorf("%s, which the sandbox borrows, does not exist", borrowed.real)
		}
		p.grants = append(p.grants, grant{borrowed, readable})
		p.denyWrite = append(p.denyWrite, borrowed)
	}
	return nil
}

func (p *planner) grantListed(config Config) error {
	for _, path := range slices.Concat(p.read, p.write, p.listedSockets) {
		switch {
		case path.leaves(p.workspace):
			return fmt.Errorf("%s is a link out of the workspace: list the path that it leads to instead", path.links[0].path)
		case isReserved(path.real):
			return fmt.Errorf("%s cannot be listed, since the sandbox has its own: list another directory", path.real)
		}
		if err := refuseSteered(path, p.write); err != nil {
			return err
		}
	}
	for _, path := range p.write {
		if !path.exists() && !within(path.real, p.workspace) {
			return fmt.Errorf("filesystem.write: %s does not exist: create it or remove it from the list", path.real)
		}
		p.grant(path, writable)
	}
	for _, path := range slices.Concat(p.read, p.runtime(config)) {
		p.grant(path, readable)
	}
	if config.Protect && (config.Box == nil || withinAny(filepath.Join(p.workspace, ".git"), p.write)) {
		if shared := sharedGitDir(p.workspace); shared != "" {
			p.sharesGit = p.grant(resolve(shared), writable)
		}
	}
	for _, socket := range p.listedSockets {
		if socket.mode&fs.ModeSocket == 0 {
			return fmt.Errorf("filesystem.sockets: %s is not a socket: start its server or remove it from the list", socket.real)
		}
		if p.grant(socket, readable) {
			p.sockets = append(p.sockets, socket.real)
		}
	}
	return nil
}

// runtime returns what programs need in order to run.
func (p *planner) runtime(config Config) []hostPath {
	if config.Box != nil && config.Box.Minimal {
		return p.runtimeMinimum(config)
	}
	return slices.Concat(resolveAll(systemPaths()), p.installations(config.Programs))
}

// grant reports whether path may be opened.
func (p *planner) grant(path hostPath, access kind) bool {
	if !path.exists() || withinAny(path.real, p.closed) || isReserved(path.real) {
		return false
	}
	if within(path.real, "/sys") {
		access = readable // or a command could leave its control group
	}
	if path.real != "/" {
		p.grants = append(p.grants, grant{path, access})
		return true
	}
	// The root stays Paddock's own, and so do /run and /tmp, where sockets and other sandboxes are.
	for _, top := range resolveAll(children("/")) {
		if !within(top.real, "/run") && top.real != "/" && !withinAny(top.real, p.stores) {
			p.grant(top, access)
		}
	}
	return true
}

func isReserved(path string) bool {
	return path == Temp || within(path, "/proc") || path == "/dev" || within(path, filepath.Dir(initPath))
}

func (p *planner) openGrants() {
	slices.SortStableFunc(p.grants, func(a, b grant) int { return cmp.Compare(a.real, b.real) })
	for _, g := range p.grants {
		// A path below a closed one needs a mount of its own, since its parent's is about to go.
		belowWorkspace := p.boxed && g.real != p.workspace && within(g.real, p.workspace)
		if !belowWorkspace && (withinAny(g.real, p.closed) || withinAny(g.real, p.stores)) {
			if m, ok := p.mounts[g.real]; !ok || m.kind != writable {
				p.mounts[g.real] = mount{kind: g.access}
			}
			continue
		}
		p.open(g.real, g.access)
	}
}

// supply adds what the jail has of its own.
func (p *planner) supply(config Config) error {
	self, err := os.Executable()
	if err != nil {
		return fmt.Errorf("find Paddock's own binary: %w", err)
	}
	p.denyWrite = append(p.denyWrite, resolve(self))
	temp, home := filepath.Join(config.Scratch, "tmp"), resolve(config.Home)
	p.emptyFile = filepath.Join(config.Scratch, "empty")
	if err := errors.Join(os.MkdirAll(temp, 0o700), os.WriteFile(p.emptyFile, nil, 0o600)); err != nil {
		return err
	}
	p.mounts["/proc"], p.mounts["/dev"] = mount{kind: procfs}, mount{kind: devfs}
	p.mounts[Temp], p.mounts[home.real] = mount{private, temp}, mount{private, home.real}
	p.mounts[initPath] = mount{supplied, self}
	p.grants = append(p.grants, grant{home, private})
	if config.Socket != "" {
		p.mounts[socketPath] = mount{supplied, config.Socket}
	}
	for _, dir := range []string{"/home", "/root", "/run", "/var"} {
		if _, taken := p.mounts[dir]; !taken && len(resolve(dir).links) == 0 {
			p.mounts[dir] = mount{kind: directory}
		}
	}
	if p.boxed {
		if err := p.supplyBox(config, self); err != nil {
			return err
		}
	}
	return p.supplyEtc(config)
}

package jail

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/paddock-app/paddock/internal/confine/subpath"
)

// grantSet collects the host paths that a sandbox may see, and then mounts them.
type grantSet struct {
	*pathLists
	granted []grant
	// sharesGit says that the main git directory of a linked worktree has been granted.
	sharesGit bool
}

type grant struct {
	hostPath
	access kind
}

// newGrantSet resolves the lists, and refuses a workspace that no sandbox can have.
func newGrantSet(config Config, workspace hostPath) (*grantSet, error) {
	lists, err := resolveLists(config, workspace)
	if err != nil {
		return nil, err
	}
	if workspace.real == "/" || isReserved(workspace.real) {
		return nil, fmt.Errorf("%s cannot be a workspace: use a directory of the project's own", workspace.real)
	}
	if slices.ContainsFunc(lists.closed, func(c hostPath) bool { return c.real == workspace.real }) {
		return nil, errors.New("the workspace itself is denied or is Paddock's data directory: use another directory")
	}
	return &grantSet{pathLists: lists}, nil
}

// grantOwn grants what belongs to this sandbox, even where it lies below a closed path.
func (s *grantSet) grantOwn(path hostPath, access kind) {
	s.granted = append(s.granted, grant{path, access})
}

// grantReadOnly grants [Config.ReadOnlyMounts], which no list can make writable.
func (s *grantSet) grantReadOnly(paths []string) error {
	for _, path := range resolveAll(paths) {
		if !path.exists() {
			return fmt.Errorf("%s, which the sandbox borrows, does not exist", path.real)
		}
		s.grantOwn(path, readable)
		s.denyWrite = append(s.denyWrite, path)
	}
	return nil
}

// grantSharedGit lets a linked worktree commit to its main repository.
func (s *grantSet) grantSharedGit() {
	if shared := sharedGitDir(s.workspace); shared != "" {
		s.sharesGit = s.grant(resolve(shared), writable)
	}
}

// grantListed grants what the lists name, and the runtime that programs need. It notes the sockets in r.
func (s *grantSet) grantListed(config Config, runtime []hostPath, r *root) error {
	for _, path := range slices.Concat(s.read, s.write, s.listedSockets) {
		switch {
		case path.leaves(s.workspace):
			return fmt.Errorf("%s is a link out of the workspace: list the path that it leads to instead", path.links[0].path)
		case isReserved(path.real):
			return fmt.Errorf("%s cannot be listed, since the sandbox has its own: list another directory", path.real)
		}
		if err := refuseSteered(path, s.write); err != nil {
			return err
		}
	}
	for _, path := range s.write {
		if !path.exists() && !subpath.Within(path.real, s.workspace) {
			return fmt.Errorf("filesystem.write: %s does not exist: create it or remove it from the list", path.real)
		}
		s.grant(path, writable)
	}
	for _, path := range slices.Concat(s.read, runtime) {
		s.grant(path, readable)
	}
	if config.Protect && (config.Box == nil || withinAny(filepath.Join(s.workspace, ".git"), s.write)) {
		s.grantSharedGit()
	}
	for _, socket := range s.listedSockets {
		if socket.mode&fs.ModeSocket == 0 {
			return fmt.Errorf("filesystem.sockets: %s is not a socket: start its server or remove it from the list", socket.real)
		}
		if s.grant(socket, readable) {
			r.sockets = append(r.sockets, socket.real)
		}
	}
	return nil
}

// grant grants path unless it is missing, closed or reserved, and reports whether it did.
func (s *grantSet) grant(path hostPath, access kind) bool {
	if !path.exists() || withinAny(path.real, s.closed) || isReserved(path.real) {
		return false
	}
	if subpath.Within(path.real, "/sys") {
		access = readable // or a command could leave its control group
	}
	if path.real != "/" {
		s.granted = append(s.granted, grant{path, access})
		return true
	}
	// The root stays Paddock's own, and so do /run and /tmp, where sockets and other sandboxes are.
	for _, top := range resolveAll(children("/")) {
		if !subpath.Within(top.real, "/run") && top.real != "/" && !withinAny(top.real, s.stores) {
			s.grant(top, access)
		}
	}
	return true
}

func isReserved(path string) bool {
	return path == Temp || subpath.Within(path, "/proc") || path == "/dev" || subpath.Within(path, filepath.Dir(initPath))
}

// mountOn mounts what has been granted.
func (s *grantSet) mountOn(r *root) {
	slices.SortStableFunc(s.granted, func(a, b grant) int { return cmp.Compare(a.real, b.real) })
	for _, g := range s.granted {
		// A path below a closed one needs a mount of its own, since its parent's is about to go.
		belowWorkspace := s.boxed && g.real != s.workspace && subpath.Within(g.real, s.workspace)
		if !belowWorkspace && (withinAny(g.real, s.closed) || withinAny(g.real, s.stores)) {
			if m, ok := r.mounts[g.real]; !ok || m.kind != writable {
				r.mounts[g.real] = mount{kind: g.access}
			}
			continue
		}
		r.open(g.real, g.access)
	}
}

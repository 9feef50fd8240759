package jail

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/paddock-app/paddock/internal/confine/subpath"
	"github.com/paddock-app/paddock/sandbox/internal/control"

	"github.com/paddock-app/paddock/internal/confine/wire"
)

// Box makes a jail one of box mode's, in which the workspace can be entered but holds only what a list grants.
type Box struct {
	// Minimal leaves out the system directories. The jail gets what Programs and Exec need in order to
	// start, and can execute nothing else.
	Minimal bool
	// Trapped, if set, are the system calls that the service answers. The jail can then open only the system's
	// files and Readable by itself. Each process gets MaxData bytes, and is the first to go when memory runs out.
	Trapped  []wire.Trap
	Readable []string
	MaxData  uint64
	// Direct keeps the host's network.
	Direct bool

	ReadFile, WriteFile, List, Metadata, Exec []string

	// Temp is the host directory that is /tmp inside, and Dir is where commands start.
	Temp, Dir string
	// Aliases are the paths at which Paddock's own binary stands in for another program.
	Aliases []string
	// Links are symbolic links in the root, by their paths.
	Links map[string]string
	// Sockets are the host's sockets by their paths inside.
	Sockets map[string]string
}

// boxPlanner adds what only a jail of box mode has to a plan.
type boxPlanner struct {
	*grantSet
	root *root
}

// grantBox grants what the lists name inside the workspace, which is open to them even below a hidden path.
func (p boxPlanner) grantBox(config Config) error {
	box := config.Box
	if !withinAny(p.workspace, slices.Concat(p.read, p.write)) || withinAny(p.workspace, p.closed) {
		p.root.mounts[p.workspace] = mount{kind: empty}
	}
	var errs []error
	for _, l := range []struct {
		key     string
		entries []string
		access  kind
		isFile  bool
	}{
		{"write", config.Write, writable, false}, {"write_file", box.WriteFile, writable, true},
		{"read", config.Read, readable, false}, {"read_file", box.ReadFile, readable, true}, {"exec", box.Exec, readable, false},
	} {
		paths, err := p.boxList(l.key, l.entries)
		errs = append(errs, err)
		for _, path := range paths {
			errs = append(errs, p.grantEntry(l.key, path, l.access, l.isFile))
		}
	}
	if slices.ContainsFunc(slices.Concat(p.read, p.write), p.linkedInWorkspace) && errors.Join(errs...) == nil {
		return errors.New("a listed path was a symbolic link while the sandbox was being built")
	}
	for _, name := range config.Programs {
		if program := p.find(name); program.mode.IsRegular() && subpath.Within(program.real, p.workspace) && !p.linkedInWorkspace(program) {
			p.grantInBox(program, readable)
		}
	}
	if box.Direct {
		for _, path := range resolveAll(under("/etc", "resolv.conf", "hosts", "nsswitch.conf")) {
			p.grant(path, readable)
		}
	}
	return errors.Join(errs...)
}

func (p boxPlanner) grantEntry(key string, path hostPath, access kind, isFile bool) error {
	if !path.exists() && access == writable && !withinAny(path.real, slices.Concat(p.deny, p.denyWrite)) {
		if err := p.create(path.real, isFile); err != nil {
			return fmt.Errorf("filesystem.%s: %w: create it or remove it from the list", key, err)
		}
		path = resolve(path.real)
	}
	if isFile && path.exists() && path.mode.IsDir() {
		return fmt.Errorf("filesystem.%s: %s is a directory: move it to the list without _file", key, path.real)
	}
	p.grantInBox(path, access)
	return nil
}

// create makes a missing path in the workspace, so that there is something to mount.
func (p boxPlanner) create(path string, isFile bool) error {
	name, err := filepath.Rel(p.workspace, path)
	if err != nil || !filepath.IsLocal(name) {
		return fmt.Errorf("%s does not exist", path)
	}
	root, err := os.OpenRoot(p.workspace)
	if err != nil {
		return err
	}
	defer root.Close()
	if !isFile {
		return root.MkdirAll(name, 0o755)
	}
	if err := root.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return err
	}
	file, err := root.OpenFile(name, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o644)
	if err != nil {
		return err
	}
	return file.Close()
}

func (p boxPlanner) grantInBox(path hostPath, access kind) {
	if !subpath.Within(path.real, p.workspace) {
		p.grant(path, access)
	} else if path.exists() && p.isOpenable(path.real) && !p.linkedInWorkspace(path) {
		p.grantOwn(path, access)
	}
}

// supplyBox adds the aliases, the links, the sockets and the outlines.
func (p boxPlanner) supplyBox(config Config, self string) error {
	box := config.Box
	if box.Temp != "" {
		p.root.mounts[Temp] = mount{private, box.Temp}
	}
	for path, target := range box.Links {
		p.root.mounts[path] = mount{symlink, target}
	}
	for inside, socket := range box.Sockets {
		p.root.mounts[inside] = mount{supplied, socket}
		p.root.sockets = append(p.root.sockets, inside)
	}
	for _, alias := range box.Aliases {
		dir := resolve(filepath.Dir(alias))
		p.root.relink(dir)
		if at := filepath.Join(dir.real, filepath.Base(alias)); !p.root.covering(at).fromHost() {
			p.root.mounts[at] = mount{symlink, initPath}
		} else if program := resolve(at); program.mode.IsRegular() && p.root.covering(program.real).fromHost() {
			p.root.mounts[program.real] = mount{supplied, self}
		}
	}
	return errors.Join(p.outline(config, "metadata", box.Metadata, 0o111), p.outline(config, "list", box.List, 0o555))
}

// systemFiles returns what a jail with trapped calls may read by itself, given what programs need in order to run.
func (p boxPlanner) systemFiles(config Config, runtime []hostPath) []string {
	paths := slices.Concat(realPaths(runtime), under("/etc", "passwd", "group", "hosts"), []string{filepath.Dir(initPath)})
	slices.Sort(paths)
	decided := realPaths(resolveAll(slices.Concat([]string{p.workspace, config.Home}, config.ReadOnlyMounts)))
	return append(without(slices.Compact(paths), decided), realPaths(resolveAll(config.Box.Readable))...)
}

// without covers all that paths do but for the closed directories. Landlock has no exceptions, so a directory
// above a closed one gives way to its other entries.
func without(paths, closed []string) (rest []string) {
	for _, path := range paths {
		switch {
		case subpath.WithinAny(path, closed):
		case slices.ContainsFunc(closed, func(dir string) bool { return subpath.Within(dir, path) }):
			entries := slices.DeleteFunc(children(path), func(entry string) bool { return len(resolve(entry).links) > 0 })
			rest = append(rest, without(entries, closed)...)
		default:
			rest = append(rest, path)
		}
	}
	return rest
}

// expectedMounts lists the mounts in the workspace and in /tmp. A running agent could swap a name on the way to
// one for a link, between this plan and bubblewrap's use of it, so the init checks what it was given.
func (r *root) expectedMounts() ([]control.Mount, error) {
	workspace, err := os.OpenRoot(r.workspace)
	if err != nil {
		return nil, err
	}
	defer workspace.Close()
	var mounts []control.Mount
	for path, m := range r.mounts {
		if filepath.Dir(path) == Temp && m.kind != symlink {
			mounts = append(mounts, control.Mount{Path: path})
		}
		if path == r.workspace || !subpath.Within(path, r.workspace) || m.kind == symlink {
			continue
		}
		expected := control.Mount{Path: path}
		if m.fromHost() {
			info, err := lstatWithoutLinks(workspace, path[len(r.workspace)+1:])
			if err != nil {
				return nil, fmt.Errorf("%s changed while the sandbox was being built: %w", path, err)
			}
			expected.File = control.Identify(info)
		}
		mounts = append(mounts, expected)
	}
	return mounts, nil
}

// lstatWithoutLinks fails if a directory on the way is, or has just been swapped for, a link.
func lstatWithoutLinks(root *os.Root, name string) (fs.FileInfo, error) {
	dir, base := filepath.Split(name)
	if dir == "" {
		return root.Lstat(base)
	}
	named, err := lstatWithoutLinks(root, filepath.Clean(dir))
	if err != nil {
		return nil, err
	}
	parent, err := root.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer parent.Close()
	if opened, err := parent.Stat("."); err != nil || !os.SameFile(named, opened) {
		return nil, errors.New("a directory on the way is a link")
	}
	return parent.Lstat(base)
}

// setUp adds box mode's settings to what the init is sent.
func (box *Box) setUp(setup *control.Setup, root *root) (err error) {
	if box.Dir != "" {
		setup.Dir = box.Dir
	}
	if box.Minimal {
		setup.Executable = append([]string{initPath}, root.executable...)
	}
	setup.Trapped, setup.Readable, setup.MaxData = box.Trapped, root.system, box.MaxData
	setup.Mounts, err = root.expectedMounts()
	return err
}

package jail

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

// jailPlanner builds the root of a bubblewrap jail from its grants and from files of Paddock's own.
type jailPlanner struct {
	*grantSet
	root *root
}

// plan turns a Config into a root. It opens paths first and hides or freezes some afterwards, so a
// denial always overrides a grant.
func plan(config Config, guard *guard) (*root, error) {
	workspace := resolve(config.Workspace)
	grants, err := newGrantSet(config, workspace)
	if err != nil {
		return nil, err
	}
	r := newRoot(workspace.real)
	p := jailPlanner{grants, r}
	if err := p.grantAll(config, workspace); err != nil {
		return nil, err
	}
	grants.mountOn(r)
	if err := p.supply(config); err != nil {
		return nil, err
	}
	if err := (narrower{grants.pathLists, r, guard}).narrow(config); err != nil {
		return nil, err
	}
	for _, g := range grants.granted {
		r.relink(g.hostPath)
	}
	r.relink(workspace)
	if err := r.place(config); err != nil {
		return nil, err
	}
	r.sealTemp()
	p.copyEtc()
	r.sharesGit = grants.sharesGit
	return r, nil
}

func (p jailPlanner) grantAll(config Config, workspace hostPath) error {
	if !p.boxed {
		p.grantOwn(workspace, writable)
	} else if err := boxPlanner(p).grantBox(config); err != nil {
		return err
	}
	if err := p.grantReadOnly(config.ReadOnlyMounts); err != nil {
		return err
	}
	runtime := p.runtime(config)
	if p.boxed && config.Box.Trapped != nil {
		p.root.system = boxPlanner(p).systemFiles(config, runtime)
	}
	return p.grantListed(config, runtime, p.root)
}

// runtime returns what programs need in order to run.
func (p jailPlanner) runtime(config Config) []hostPath {
	if !p.boxed {
		return slices.Concat(resolveAll(systemPaths()), p.installations(config.Programs), p.toolchains())
	}
	if !config.Box.Minimal {
		return slices.Concat(resolveAll(systemPaths()), p.installations(config.Programs))
	}
	m := findMinimum(p.pathLists, config)
	p.root.executable = m.executable
	return m.paths
}

// supply adds what the jail has of its own.
func (p jailPlanner) supply(config Config) error {
	self, err := os.Executable()
	if err != nil {
		return fmt.Errorf("find Paddock's own binary: %w", err)
	}
	p.denyWrite = append(p.denyWrite, resolve(self))
	temp, home := filepath.Join(config.Scratch, "tmp"), resolve(config.Home)
	p.root.emptyFile = filepath.Join(config.Scratch, "empty")
	if err := errors.Join(os.MkdirAll(temp, 0o700), os.WriteFile(p.root.emptyFile, nil, 0o600)); err != nil {
		return err
	}
	p.root.mounts["/proc"], p.root.mounts["/dev"] = mount{kind: procfs}, mount{kind: devfs}
	p.root.mounts[Temp], p.root.mounts[home.real] = mount{private, temp}, mount{private, home.real}
	p.root.mounts[initPath] = mount{supplied, self}
	p.grantOwn(home, private)
	if config.Socket != "" {
		p.root.mounts[socketPath] = mount{supplied, config.Socket}
	}
	for _, dir := range []string{"/home", "/root", "/run", "/var"} {
		if _, taken := p.root.mounts[dir]; !taken && len(resolve(dir).links) == 0 {
			p.root.mounts[dir] = mount{kind: directory}
		}
	}
	if p.boxed {
		if err := boxPlanner(p).supplyBox(config, self); err != nil {
			return err
		}
	}
	return p.supplyEtc(config)
}

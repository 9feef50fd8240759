package jail

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Mount shows a path of the host at Target. Without a Source it is an empty read-only directory.
type Mount struct {
	Source, Target string
	Writable       bool
}

// View is what a jail would see of its workspace and its borrowed paths, for a sandbox that gets
// the rest of its filesystem from an image.
type View struct {
	// Workspace is the workspace's real path.
	Workspace string
	// Mounts are in order, parents first.
	Mounts []Mount
	// Writable are the directories that commands can change, and Closed the paths that they cannot read.
	Writable, Closed []string
	// Masked, Relinked and SharesGit are those of [Jail].
	Masked, Relinked, SharesGit bool

	guard *guard
}

// NewView plans the mounts for config's Workspace, ReadOnlyMounts, Hidden, Deny, DenyWrite and Protect.
func NewView(config Config) (*View, error) {
	v := &View{guard: &guard{}}
	if err := v.plan(config); err != nil {
		return nil, errors.Join(err, v.guard.release())
	}
	return v, nil
}

func (v *View) plan(config Config) error {
	workspace := resolve(config.Workspace)
	p := &planner{root: &root{mounts: map[string]mount{}, workspace: workspace.real}, guard: v.guard}
	if err := p.resolveLists(config); err != nil {
		return err
	}
	if err := p.grantOwn(config, workspace); err != nil {
		return err
	}
	if config.Protect {
		if shared := sharedGitDir(p.workspace); shared != "" {
			v.SharesGit = p.grant(resolve(shared), writable)
		}
	}
	p.openGrants()
	self, err := os.Executable()
	if err != nil {
		return err
	}
	p.denyWrite = append(p.denyWrite, resolve(self))
	p.emptyFile = filepath.Join(config.Scratch, "empty")
	if err := errors.Join(os.WriteFile(p.emptyFile, nil, 0o600), os.Chmod(p.emptyFile, 0o644)); err != nil {
		return err
	}
	if err := p.narrow(config); err != nil {
		return err
	}

	v.Workspace, v.Masked, v.Relinked = p.workspace, p.masked, len(v.guard.links) > 0
	for _, g := range p.grants {
		if g.access == writable {
			v.Writable = append(v.Writable, g.real)
		}
	}
	for _, closed := range slices.Concat(p.closed, p.unnamedStores()) {
		v.Closed = append(v.Closed, closed.real)
	}
	v.Mounts = p.plainMounts(slices.Concat([]string{config.Workspace}, config.ReadOnlyMounts))
	return nil
}

// plainMounts lists r's mounts. An image's root cannot be given symbolic links, so a path that is
// spelled through one has its mounts repeated under that spelling.
func (r *root) plainMounts(spellings []string) []Mount {
	byTarget := map[string]Mount{}
	for path, m := range r.mounts {
		switch m.kind {
		case readable, writable:
			byTarget[path] = Mount{Source: path, Writable: m.kind == writable}
		case supplied:
			byTarget[path] = Mount{Source: m.source}
		case empty:
			byTarget[path] = Mount{}
		default:
		}
	}
	atRealPaths := maps.Clone(byTarget)
	for _, spelling := range spellings {
		spelling = filepath.Clean(spelling)
		resolved := resolve(spelling).real
		if r.covering(spelling).fromHost() {
			continue // it is the real path, or its link is in sight
		}
		for path, m := range atRealPaths {
			if within(path, resolved) {
				byTarget[spelling+strings.TrimPrefix(path, resolved)] = m
			}
		}
	}
	var mounts []Mount
	for _, target := range slices.Sorted(maps.Keys(byTarget)) {
		m := byTarget[target]
		m.Target = target
		mounts = append(mounts, m)
	}
	return mounts
}

// Tidy is [Jail.Tidy].
func (v *View) Tidy() error { return v.guard.tidy() }

// Close removes what the view put in the host's directories. No process may be using it.
func (v *View) Close() error { return errors.Join(v.guard.tidy(), v.guard.release()) }

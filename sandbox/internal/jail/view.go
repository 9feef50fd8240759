package jail

import (
	"cmp"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/paddock-app/paddock/internal/confine/subpath"
)

// Mount shows a path of the host at Target. Without a Source it is an empty read-only directory.
type Mount struct {
	Source, Target string
	Writable       bool
}

// View is what a jail would see of its workspace and its read-only mounts, for a sandbox that gets
// the rest of its filesystem from an image.
type View struct {
	// Workspace is the workspace's real path, or the one that it was moved to.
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
	grants, err := newGrantSet(config, workspace)
	if err != nil {
		return err
	}
	grants.grantOwn(workspace, writable)
	if err := grants.grantReadOnly(config.ReadOnlyMounts); err != nil {
		return err
	}
	if config.Protect {
		grants.grantSharedGit()
	}
	r := newRoot(workspace.real)
	grants.mountOn(r)
	self, err := os.Executable()
	if err != nil {
		return err
	}
	grants.denyWrite = append(grants.denyWrite, resolve(self))
	r.emptyFile = filepath.Join(config.Scratch, "empty")
	if err := errors.Join(os.WriteFile(r.emptyFile, nil, 0o600), os.Chmod(r.emptyFile, 0o644)); err != nil {
		return err
	}
	n := narrower{grants.pathLists, r, v.guard}
	if err := n.narrow(config); err != nil {
		return err
	}

	if err := r.place(config); err != nil {
		return err
	}
	v.Workspace, v.Masked, v.Relinked, v.SharesGit = r.workspace, r.masked, len(v.guard.links) > 0, grants.sharesGit
	for _, g := range grants.granted {
		if g.access == writable {
			v.Writable = append(v.Writable, g.real)
		}
	}
	for _, closed := range n.hidden() {
		v.Closed = append(v.Closed, closed.real)
	}
	v.Mounts = r.plainMounts(slices.Concat([]string{config.Workspace}, config.ReadOnlyMounts))
	return nil
}

// plainMounts lists r's mounts. An image's root cannot be given symbolic links, so a path that is
// spelled through one has its mounts repeated under that spelling.
func (r *root) plainMounts(spellings []string) []Mount {
	byTarget := map[string]Mount{}
	for path, m := range r.mounts {
		switch m.kind {
		case readable, writable:
			byTarget[path] = Mount{Source: cmp.Or(m.source, path), Writable: m.kind == writable}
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
			if subpath.Within(path, resolved) {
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

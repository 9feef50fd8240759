package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/paddock-app/paddock/sandbox/internal/jail"
)

// OverlaySuffix is added to [Spec.Workspace] to name the directory that the kernel needs beside an overlay.
const OverlaySuffix = jail.OverlaySuffix

// Inside returns the path at which commands see the workspace.
func (s Spec) Inside() string {
	if s.WorkspaceAt == "" {
		return s.Workspace
	}
	return s.WorkspaceAt
}

// TakesWorkspaceAt reports whether the workspace can have another path inside than on the host.
func (s Spec) TakesWorkspaceAt() bool { return s.TakesServices() }

// TakesOverlay reports whether [Spec.Lower] can be used, given a host that passes [TryOverlay]. Paths in
// the workspace that the lists name are looked up on the host, which does not see the overlay.
func (s Spec) TakesOverlay() bool {
	files := s.Filesystem
	inWorkspace := func(path string) bool { return !filepath.IsAbs(path) && !strings.HasPrefix(path, "~") }
	return s.Mode == Claude && s.Enforcer == "" &&
		!slices.ContainsFunc(slices.Concat(files.Read, files.Write, files.Deny, files.DenyWrite, files.Sockets), inWorkspace)
}

func (s Spec) checkView() error {
	switch {
	case s.WorkspaceAt != "" && !s.TakesWorkspaceAt():
		return errors.New("this sandbox cannot show its workspace at another path")
	case s.Lower != "" && (!s.TakesOverlay() || !s.Throwaway):
		return errors.New("this sandbox cannot lay its workspace over another directory")
	}
	return nil
}

// HasOverlay is the quick part of [TryOverlay]: it says whether the installed bubblewrap has the options.
func HasOverlay(ctx context.Context) error { return jail.HasOverlay(ctx) }

// TryOverlay says why a workspace under dir cannot be an overlay, or returns nil.
func TryOverlay(ctx context.Context, dir string) error {
	if err := HasOverlay(ctx); err != nil {
		return err
	}
	return tryJail(ctx, dir, func(spec *Spec) error {
		spec.Lower, spec.Env = filepath.Join(spec.Scratch, "lower"), []string{"PATH=" + hostPath()}
		return os.MkdirAll(filepath.Join(spec.Lower, "a", "b"), 0o700)
	}, func(box *Sandbox) error {
		// Some file systems mount, and then cannot record that a directory was replaced.
		var said strings.Builder
		exit, err := box.Run(ctx, Cmd{Args: []string{"sh", "-ec", "mv a c; mkdir a; test ! -e a/b; test -d c/b"}, Stderr: &said})
		if err == nil && exit.Code != 0 {
			err = fmt.Errorf("an overlay does not work on this file system: %s", strings.TrimSpace(said.String()))
		}
		return err
	})
}

// Toolchain returns a text that changes when the programs that a sandbox would have do. It is empty if that
// cannot be told, as [Open] then says too.
func (s Spec) Toolchain(ctx context.Context) string {
	if !s.Mode.TakesImage() {
		var stamp strings.Builder
		for _, dir := range filepath.SplitList(hostPath()) {
			if info, err := os.Stat(dir); err == nil { // Installing a program replaces a file there.
				fmt.Fprintln(&stamp, dir, info.ModTime().UnixNano())
			}
		}
		return stamp.String()
	}
	engine, err := s.Engine.connect(ctx)
	if err != nil {
		return ""
	}
	defer engine.Close()
	name := s.Image
	if s.Build != nil {
		name = s.Build.BaseImage
	}
	image, _ := engine.Find(ctx, name, s.Engine.pulls())
	return image.ID
}

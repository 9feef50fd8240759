package jail

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"os"
	"os/exec"
	"strings"

	"github.com/paddock-app/paddock/internal/confine/subpath"
)

// OverlaySuffix names an overlay's working directory after its workspace.
const OverlaySuffix = "-overlay"

// HasOverlay says whether bubblewrap has the options for [Config.Lower].
func HasOverlay(ctx context.Context) error {
	bwrap, err := findBubblewrap()
	if err != nil {
		return err
	}
	if usage, _ := exec.CommandContext(ctx, bwrap, "--help").Output(); !bytes.Contains(usage, []byte("--overlay-src")) {
		return errors.New("this bubblewrap is older than 0.11, and has no overlays")
	}
	return nil
}

// place puts the workspace, and all that is mounted in it, where config wants it. It comes after every rule
// has been applied, since those know the host's paths.
func (r *root) place(config Config) error {
	onHost := r.workspace
	if config.Lower != "" {
		if err := os.MkdirAll(onHost+OverlaySuffix, 0o700); err != nil {
			return err
		}
		r.lower, r.mounts[onHost] = config.Lower, mount{overlay, onHost}
	}
	if config.WorkspaceAt == "" {
		return nil
	}
	r.workspace = config.WorkspaceAt
	for path, m := range maps.Clone(r.mounts) {
		if subpath.Within(path, onHost) {
			if m.fromHost() {
				m.source = path
			}
			delete(r.mounts, path)
			r.mounts[r.workspace+strings.TrimPrefix(path, onHost)] = m
		}
	}
	return nil
}

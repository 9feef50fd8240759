package doctor

import (
	"context"
	"os"

	"github.com/paddock-app/paddock/internal/config"
	"github.com/paddock-app/paddock/internal/run/runner"
	"github.com/paddock-app/paddock/sandbox"
)

// tryOverlay tries the file system that sessions use or, before that has a data directory, the temporary one.
func tryOverlay(ctx context.Context, cfg *config.Config) error {
	dir, err := os.MkdirTemp(cfg.DataDir, "doctor-")
	if err != nil {
		if dir, err = os.MkdirTemp("", "paddock-doctor-"); err != nil {
			return err
		}
	}
	defer os.RemoveAll(dir)
	return sandbox.TryOverlay(ctx, dir)
}

// checkOverlay says how a role's sessions get their prepared workspaces. The results are the same, so none is a fault.
func checkOverlay(role usedRole, noOverlay func() error) []Finding {
	const check, slower = "prepared workspaces", "sessions get the slower plain copy, not an overlay: "
	if why := runner.PerSession(role.Role); why != "" {
		return []Finding{good(check, "sessions get a checkout and a plain copy of the cache, not an overlay, and set-up runs in each: %s", why)}
	}
	if role.Sandbox.Mode.TakesImage() {
		return []Finding{good(check, slower+"a container cannot have one")}
	}
	if !runner.TakesOverlay(role.Role) {
		return []Finding{good(check, slower+"the role has an MCP server that is a command, or names a path in the workspace")}
	}
	if err := noOverlay(); err != nil {
		return []Finding{good(check, slower+"%v", err)}
	}
	return []Finding{good(check, "a session gets an overlay on a large one")}
}

package runner

import (
	"context"
	_ "embed" // for the script
	"encoding/pem"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/paddock-app/paddock/internal/run/prepared"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/sandbox"
)

//go:embed outside.sh
var outsideScript string

// Saver keeps a workspace for later sessions, once it has been set up and before any agent has run there.
type Saver interface {
	// SetupRan is called straight after the role's last command, with the first path outside the workspace
	// that those were seen to leave, if any.
	SetupRan(outside string)
	// Save is called last. It must fill in the names and the time of traces.
	Save(ctx context.Context, setup Prepared, traces prepared.Traces)
}

// PerSession says why a role's set-up must run in every session whatever it does, or returns "".
func PerSession(role roles.Role) string {
	spec := role.Sandbox.Spec()
	files := spec.Filesystem
	outside := slices.ContainsFunc(files.Write, func(path string) bool { return !filepath.IsLocal(path) || path[0] == '~' })
	switch {
	case !spec.TakesWorkspaceAt():
		return "this sandbox has another path for each session's workspace"
	case len(role.Services) > 0:
		return "the role has services, which start empty"
	case len(role.Setup) > 0 && (outside || files.Unrestricted || len(files.Sockets) > 0):
		return "the role can change the host outside its workspace"
	}
	return ""
}

// TakesOverlay reports whether a role's workspace can be an overlay. Only one sandbox at a time can have
// that, and the host must not need to read a program there.
func TakesOverlay(role roles.Role) bool {
	programs := append(slices.Clone(role.Agent.Command[:min(1, len(role.Agent.Command))]), role.Shell)
	inWorkspace := func(program string) bool { return strings.Contains(program, "/") && !filepath.IsAbs(program) }
	return role.Sandbox.Spec().TakesOverlay() && len(role.Servers()) == 0 && !slices.ContainsFunc(programs, inWorkspace)
}

// Toolchain is [sandbox.Spec.Toolchain] for a role.
func (r *Runner) Toolchain(ctx context.Context, role roles.Role, build *sandbox.Build) string {
	spec := r.spec(Job{Role: role})
	spec.Build = build
	return spec.Toolchain(ctx)
}

// listOutside returns what there is in the child's home and temporary directories.
func (c *openChild) listOutside(ctx context.Context, layout sandbox.Layout) ([]string, error) {
	var listing strings.Builder
	code, err := c.runStep(ctx, []string{"sh", "-c", outsideScript, "outside", prepared.Canary, strconv.FormatBool(layout.Confined)}, &listing, io.Discard)
	if err == nil && code != 0 {
		err = fmt.Errorf("list the home directory: exit status %d", code)
	}
	return strings.Split(listing.String(), "\n"), err
}

// traces returns what the child was given that is the job's alone.
func (c *openChild) traces() prepared.Traces {
	secrets := c.secrets.Clone()
	env := variables{}
	env.parse(c.spec.Env)
	secrets.Add(env[mcpTokenVariable])
	if gateway := c.network.gateway; gateway != nil {
		for _, entry := range gateway.Placeholders() {
			_, placeholder, _ := strings.Cut(entry, "=")
			secrets.Add(placeholder)
		}
		// The end of a certificate is its signature, which is found in PEM as well as in Java's stores.
		const signatureBytes = 24
		if block, _ := pem.Decode(gateway.CACertificate()); block != nil {
			secrets.Add(string(block.Bytes[len(block.Bytes)-signatureBytes:]))
		}
	}
	return prepared.Traces{Secrets: secrets}
}

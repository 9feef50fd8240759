package sandbox

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	"github.com/paddock-app/paddock/sandbox/internal/control"
)

// noneBackend runs the init directly on the host.
type noneBackend struct{}

func (noneBackend) layout(spec Spec) Layout {
	return Layout{Path: hostPath(), Home: spec.home(), Temp: filepath.Join(spec.Scratch, "tmp")}
}

func (noneBackend) enforces(key string) bool { return key == "limits.disk" }

func (noneBackend) describe(Spec) Posture {
	processes := Row{Process: agentProcess, Area: AreaProcesses, NotEnforced: []string{
		"seeing or signalling the processes of Paddock's user, its own supervisor included",
		"using any amount of memory, processor time or processes",
	}}
	processes.claim(runtime.GOOS == "linux", "leaving a descendant running, while its supervisor lives")
	return Posture{
		Mode: None,
		Rows: []Row{
			{Process: agentProcess, Area: AreaFilesystem, NotEnforced: []string{
				"reading or writing anything that Paddock's user can, other sessions' files included",
			}},
			{Process: agentProcess, Area: AreaNetwork, NotEnforced: []string{"reaching any host, with no record of it"}},
			{Process: agentProcess, Area: AreaCredentials, NotEnforced: []string{
				"seeing the real values of its credentials",
				"reading the App's private key and any other credential on the machine",
			}},
			processes,
		},
		Widenings: []string{"mode none confines nothing: the agent has all the access of Paddock's own user, the App's key included"},
	}
}

func (b noneBackend) start(ctx context.Context, spec Spec) (*instance, error) {
	if err := os.MkdirAll(b.layout(spec).Temp, 0o700); err != nil {
		return nil, err
	}
	self, err := os.Executable()
	if err != nil {
		return nil, fmt.Errorf("find Paddock's own binary: %w", err)
	}
	process, err := control.Spawn(exec.Command(self, control.InitFlag), (*exec.Cmd).Start) //nolint:noctx // Close ends it
	if err != nil {
		return nil, fmt.Errorf("start the supervisor: %w", err)
	}
	if err := process.Setup(ctx, control.Setup{Dir: spec.Workspace, Env: spec.Env}); err != nil {
		if stderr := process.Stderr(); stderr != "" {
			err = fmt.Errorf("%w (%s)", err, stderr)
		}
		return nil, fmt.Errorf("start the supervisor: %w", err)
	}
	return &instance{init: process.Client, posture: b.describe(spec), stop: process.Stop}, nil
}

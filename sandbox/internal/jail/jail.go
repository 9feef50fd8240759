// Package jail starts a sandbox's init inside bubblewrap. It turns lists of paths into a root
// filesystem that is built from nothing, and guards the files in it that run later on the host.
//
// Overlays apart, it uses no flag newer than bubblewrap 0.4. What later versions added, the init does itself.
package jail

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"github.com/paddock-app/paddock/internal/confine/wire"
	"github.com/paddock-app/paddock/sandbox/internal/cgroup"
	"github.com/paddock-app/paddock/sandbox/internal/control"
)

// Where things are inside every jail.
const (
	Temp       = "/tmp"
	initPath   = wire.InitPath
	socketPath = "/.paddock/gateway.sock"
	userID     = "1000"
)

// optionsFD is where bubblewrap reads its options.
const optionsFD = control.InheritedFD + 1

// Config describes a jail. In its lists a relative path starts at Workspace and "~/" at the service's home.
type Config struct {
	Workspace string
	// WorkspaceAt, if set, is its path inside. Lower, if set, is a directory over which it is laid.
	WorkspaceAt, Lower string
	// Home is the private home directory, which has the same path inside.
	Home string
	// Scratch is a private directory for the jail's own files. It is hidden.
	Scratch string
	// Socket, if set, is reached through ProxyAddress on the jail's loopback interface.
	Socket, ProxyAddress string
	Env                  []string
	// Programs have their installations made readable.
	Programs []string

	Read, Write, Deny, DenyWrite, Sockets []string
	// Hidden is like Deny, but leaves ReadOnlyMounts paths below it readable.
	Hidden, ReadOnlyMounts []string
	// Protect guards agent, shell, editor and git configuration in the workspace and above it.
	Protect bool
	// ProtectHome guards the agent's configuration in the service's home, should a list open it.
	ProtectHome bool
	// FenceSockets has the kernel refuse the host's sockets. Without it, those that exist now are masked.
	FenceSockets bool
	// Box, if set, makes the jail one of box mode's.
	Box *Box
}

// Jail is a running bubblewrap with an init inside.
type Jail struct {
	*control.Process
	// OwnsDevices says that commands can change the mode of the host's /dev/null and its like.
	OwnsDevices bool
	// Masked says that a closed path is covered by a mount, which lasts until the host replaces the path.
	Masked bool
	// Relinked says that a protected path is a symbolic link, which is restored after each command but cannot be made read-only.
	Relinked bool
	// SharesGit says that the workspace is a linked worktree, whose main git directory is writable.
	SharesGit bool
	// System is what a jail with trapped calls may read by itself.
	System []string

	guard *guard
}

// Start builds the jail inside group and waits until its init is ready.
func Start(ctx context.Context, config Config, group *cgroup.Group) (*Jail, error) {
	bwrap, err := findBubblewrap()
	if err != nil {
		return nil, err
	}
	j := &Jail{guard: &guard{}}
	root, err := plan(config, j.guard)
	if err == nil {
		j.Masked, j.Relinked, j.SharesGit = root.masked, len(j.guard.links) > 0, root.sharesGit
		j.System = root.system
		err = j.launch(ctx, bwrap, root, config, group)
	}
	if err != nil {
		return nil, errors.Join(err, j.guard.release())
	}
	return j, nil
}

func (j *Jail) launch(ctx context.Context, bwrap string, root *root, config Config, group *cgroup.Group) error {
	setup := control.Setup{Dir: root.workspace, Env: config.Env, Filter: true, FenceSockets: config.FenceSockets, Sockets: root.sockets}
	setup.Overlay = config.Lower != ""
	if config.Socket != "" {
		setup.Relay = &control.Relay{Address: config.ProxyAddress, Socket: socketPath}
		setup.Sockets = append(setup.Sockets, socketPath)
	}
	box := cmp.Or(config.Box, &Box{})
	if config.Box != nil {
		if err := box.setUp(&setup, root); err != nil {
			return err
		}
	}
	mounts, copies := root.options(optionsFD + 1)
	defer control.CloseAll(copies)
	options, err := joinOptions(append(isolation(box.Direct), mounts...))
	if err != nil {
		return err
	}
	// The options go through a pipe, which keeps the host's paths out of process lists. Bubblewrap
	// starts nothing before it has read them.
	theirs, ours, err := os.Pipe()
	if err != nil {
		return err
	}
	defer ours.Close()
	cmd := exec.Command(bwrap, "--args", fmt.Sprint(optionsFD), initPath, control.InitFlag) //nolint:noctx // Close ends it
	cmd.ExtraFiles = append([]*os.File{theirs}, copies...)
	j.Process, err = control.Spawn(cmd, func(cmd *exec.Cmd) error { return j.start(cmd, group) })
	_ = theirs.Close()
	if err != nil {
		return fmt.Errorf("start bubblewrap: %w", err)
	}
	if box.Trapped != nil { // a preference, which a setuid bubblewrap refuses
		_ = os.WriteFile(fmt.Sprintf("/proc/%d/oom_score_adj", cmd.Process.Pid), []byte("1000"), 0)
	}
	_, _ = ours.WriteString(options) // if bubblewrap has gone, Setup says why
	_ = ours.Close()
	if err := j.Setup(ctx, setup); err != nil {
		if stderr := j.Stderr(); errors.Is(err, control.ErrLost) && stderr != "" {
			return fmt.Errorf("bubblewrap could not build the sandbox (%s): %s", stderr, remedy(stderr, readSetting))
		}
		return err
	}
	return nil
}

// isolation has no --die-with-parent, which would fire with the thread that forked. The init exits when
// its connection closes, and it is the first process, so the kernel then ends the rest.
func isolation(keepNetwork bool) []string {
	options := []string{
		"--unshare-user", "--unshare-pid", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try",
		"--uid", userID, "--gid", userID, "--cap-drop", "ALL", "--hostname", Hostname,
		"--as-pid-1", "--chdir", "/",
	}
	if !keepNetwork {
		options = append(options, "--unshare-net")
	}
	return options
}

func joinOptions(options []string) (string, error) {
	joined := strings.Join(options, "\x00") + "\x00"
	if strings.Count(joined, "\x00") != len(options) {
		return "", errors.New("a path holds a NUL byte")
	}
	return joined, nil
}

// Tidy undoes what a command did to protected paths that no mount could cover. No command may be running.
func (j *Jail) Tidy() error { return j.guard.tidy() }

// Close ends every process and removes what the jail put in the host's directories.
func (j *Jail) Close() error {
	return errors.Join(j.Stop(), j.guard.tidy(), j.guard.release())
}

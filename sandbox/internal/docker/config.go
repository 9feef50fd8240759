package docker

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/mount"
	"github.com/docker/docker/api/types/network"

	"github.com/paddock-app/paddock/sandbox/internal/control"
	"github.com/paddock-app/paddock/sandbox/internal/jail"
)

// Where things are inside every container.
const (
	Home        = "/.paddock/home"
	Temp        = jail.Temp
	initPath    = "/.paddock/init"
	controlPath = "/.paddock/control.sock"
	gatewayPath = "/.paddock/gateway.sock"
)

const privateTmpfs = "rw,exec,nosuid,nodev,mode=700"

// cpuPeriod is in microseconds.
const cpuPeriod = 100_000

// Config describes a container.
type Config struct {
	Image Image
	User  User
	// Mounts are all that the container sees of the host's directories. Dir is among them.
	Mounts []jail.Mount
	Dir    string
	// Scratch is a private directory for the container's own files.
	Scratch string
	// Socket, if set, is reached through ProxyAddress on the container's loopback interface.
	Socket, ProxyAddress string
	// Network is one of the engine's to join. Without one there is only loopback.
	Network string
	// Unlabelled turns SELinux's separation off, under which a container cannot connect to Paddock's sockets.
	Unlabelled bool
	// Env reaches the init through its socket, so the engine never sees it.
	Env    []string
	Limits Limits

	// builds says that it runs as root, with the engine's usual capabilities, and can change the image's files.
	builds bool
	// joins names the container whose network a service's shares.
	joins string
}

// Limits bounds a container. Memory includes swap and the files in Home and Temp.
type Limits struct {
	MemoryBytes int64
	CPUs        float64
	PIDs        int64
}

func (l Limits) cpuQuota() int64 {
	const least = 1000 // the kernel's
	return max(least, int64(l.CPUs*cpuPeriod))
}

func (c Config) controlSocket() string { return filepath.Join(c.Scratch, "control.sock") }

// process overrides everything by which an image could start something of its own.
func (c Config) process(installation string) *container.Config {
	process := &container.Config{
		Image:       c.Image.ID,
		Entrypoint:  []string{initPath, control.InitFlag, controlPath},
		Env:         []string{control.InitGoRuntime},
		User:        c.User.String(),
		WorkingDir:  "/",
		Hostname:    jail.Hostname,
		Healthcheck: &container.HealthConfig{Test: []string{"NONE"}},
		Labels:      map[string]string{installationLabel: installation, leaseLabel: c.Scratch},
		// Beyond network "none", this keeps the host's resolver settings out, and starts sooner.
		NetworkDisabled: c.Network == "",
	}
	if c.joins != "" { // The host's name goes with the network.
		process.Hostname, process.NetworkDisabled = "", false
	}
	if c.builds { // The image would inherit the variable.
		process.Env, process.WorkingDir = nil, c.Dir
	}
	return process
}

func (c Config) host() (*container.HostConfig, error) {
	mounts, err := c.mounts()
	if err != nil {
		return nil, err
	}
	// The user owns them, since a tmpfs takes the mode of the image's directory beneath it.
	private := fmt.Sprintf("%s,uid=%d,gid=%d", privateTmpfs, c.User.UID, c.User.GID)
	host := &container.HostConfig{
		// The init exits when its connection closes, so the container goes even if Paddock is killed.
		AutoRemove:     true,
		ReadonlyRootfs: true,
		CapDrop:        []string{"ALL"},
		SecurityOpt:    []string{"no-new-privileges"},
		NetworkMode:    network.NetworkNone,
		IpcMode:        container.IPCModePrivate,
		ShmSize:        c.Limits.MemoryBytes, // It counts as memory. Browsers and databases outgrow the engine's 64 MiB.
		UsernsMode:     "host",               // remapped ids could not write to the workspace
		Init:           new(false),
		LogConfig:      container.LogConfig{Type: "none"},
		Mounts:         mounts,
		Tmpfs:          c.tmpfs(private),
		Resources: container.Resources{
			Memory: c.Limits.MemoryBytes, MemorySwap: c.Limits.MemoryBytes,
			CPUPeriod: cpuPeriod, CPUQuota: c.Limits.cpuQuota(), PidsLimit: &c.Limits.PIDs,
		},
	}
	if c.Network != "" {
		host.NetworkMode = container.NetworkMode(c.Network)
	}
	if c.joins != "" {
		host.NetworkMode = container.NetworkMode("container:" + c.joins)
	}
	if c.builds {
		host.ReadonlyRootfs, host.CapDrop, host.SecurityOpt, host.Tmpfs = false, nil, nil, nil
	}
	if c.Unlabelled {
		host.SecurityOpt = append(host.SecurityOpt, "label=disable")
	}
	return host, nil
}

// tmpfs gives options to each directory in memory that the user can write. A service also has those
// where servers keep their data and sockets.
func (c Config) tmpfs(options string) map[string]string {
	dirs := map[string]string{Temp: options, Home: options}
	if c.joins != "" {
		for _, dir := range append([]string{"/run"}, c.Image.volumes...) {
			dirs[filepath.Join("/", dir)] = options
		}
	}
	return dirs
}

// podmanTmpfs stands in for a tmpfs's uid and gid, which Podman refuses. U gives it to the container's user.
const podmanTmpfs = privateTmpfs + ",U"

func refusesTmpfsOwner(err error) bool {
	return err != nil && strings.Contains(err.Error(), `unknown mount option "uid=`)
}

// mounts are structured, so a path may hold commas and colons.
func (c Config) mounts() ([]mount.Mount, error) {
	own, err := c.ownFiles()
	if err != nil {
		return nil, err
	}
	all := slices.Concat(c.Mounts, own)
	// The engine would give each of the image's volumes a writable directory on the host's disk.
	for _, volume := range c.Image.volumes {
		volume = filepath.Join("/", volume)
		_, inMemory := c.tmpfs("")[volume]
		if (c.builds || !inMemory) && !slices.ContainsFunc(all, func(m jail.Mount) bool { return m.Target == volume }) {
			all = append(all, jail.Mount{Target: volume, Writable: c.builds})
		}
	}
	mounts := make([]mount.Mount, len(all))
	for i, m := range all {
		mounts[i] = mount.Mount{Type: mount.TypeBind, Source: m.Source, Target: m.Target, ReadOnly: !m.Writable}
		if m.Source == "" {
			mounts[i].Type, mounts[i].TmpfsOptions = mount.TypeTmpfs, &mount.TmpfsOptions{Mode: 0o755}
		}
	}
	return mounts, nil
}

// ownFiles are the init, its sockets, and the names of the container's user and host.
func (c Config) ownFiles() ([]jail.Mount, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, fmt.Errorf("find Paddock's own binary: %w", err)
	}
	files := []jail.Mount{{Source: self, Target: initPath}, {Source: c.controlSocket(), Target: controlPath}}
	if c.Socket != "" {
		files = append(files, jail.Mount{Source: c.Socket, Target: gatewayPath})
	}
	for _, file := range [][2]string{
		{"passwd", c.passwd(jail.LoginShell(c.Env))},
		{"group", fmt.Sprintf("root:x:0:\nagent:x:%d:\n", c.User.GID)},
		{"hosts", "127.0.0.1 localhost " + jail.Hostname + "\n::1 localhost\n"},
	} {
		if c.builds && file[0] != "hosts" {
			continue // A build may add users.
		}
		path := filepath.Join(c.Scratch, file[0])
		if err := errors.Join(os.WriteFile(path, []byte(file[1]), 0o600), os.Chmod(path, 0o644)); err != nil {
			return nil, err
		}
		files = append(files, jail.Mount{Source: path, Target: "/etc/" + file[0]})
	}
	return files, nil
}

func (c Config) passwd(shell string) string {
	return fmt.Sprintf("root:x:0:0::/root:/bin/false\nagent:x:%s::%s:%s\n", c.User, Home, shell)
}

func (c Config) setup() control.Setup {
	setup := control.Setup{Dir: c.Dir, Env: c.Env, Filter: !c.builds}
	if c.Socket != "" {
		setup.Relay = &control.Relay{Address: c.ProxyAddress, Socket: gatewayPath}
	}
	return setup
}

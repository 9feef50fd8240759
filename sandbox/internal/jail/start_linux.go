package jail

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"

	"golang.org/x/sys/unix"

	"github.com/paddock-app/paddock/sandbox/internal/cgroup"
)

// start starts bubblewrap inside group, from a thread that is thrown away afterwards.
func (j *Jail) start(cmd *exec.Cmd, group *cgroup.Group) error {
	result := make(chan error, 1)
	onDisposableThread(func() {
		j.OwnsDevices = os.Geteuid() == 0 && freezeDevices() != nil
		result <- group.Start(cmd)
	})
	return <-result
}

// onDisposableThread runs f on a thread that ends with it. The main thread never ends, so it is held
// aside until another has been found.
func onDisposableThread(f func()) {
	taken := make(chan struct{})
	go func() {
		runtime.LockOSThread()
		if unix.Gettid() == os.Getpid() {
			onDisposableThread(f)
			runtime.UnlockOSThread()
			close(taken)
			return
		}
		close(taken)
		f()
	}()
	<-taken
}

// freezeDevices gives this thread a view in which /dev is a read-only mount. Devices still work, but
// a jail started by root, which owns the host's /dev/null, can no longer change its mode.
func freezeDevices() error {
	if err := unix.Unshare(unix.CLONE_NEWNS); err != nil {
		return fmt.Errorf("unshare mounts: %w", err)
	}
	return unix.Mount("", "/dev", "", unix.MS_REMOUNT|unix.MS_BIND|unix.MS_RDONLY|unix.MS_NOSUID, "")
}

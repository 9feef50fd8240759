package supervisor

import (
	"errors"
	"fmt"
	"syscall"

	"github.com/paddock-app/paddock/sandbox/internal/confine"
	"github.com/paddock-app/paddock/sandbox/internal/control"
)

// narrow applies what only box mode's jails ask for.
func narrow(setup control.Setup) error {
	for _, mount := range setup.Mounts {
		device, inode, err := confine.CheckMount(mount.Path)
		if err == nil && mount.File != (control.FileID{}) && mount.File != (control.FileID{Device: device, Inode: inode}) {
			err = errors.New("another file is mounted there")
		}
		if err != nil {
			return fmt.Errorf("%s changed while the sandbox was being built: %w", mount.Path, err)
		}
	}
	if setup.MaxData > 0 {
		if err := syscall.Setrlimit(syscall.RLIMIT_DATA, &syscall.Rlimit{Cur: setup.MaxData, Max: setup.MaxData}); err != nil {
			return fmt.Errorf("limit memory: %w", err)
		}
	}
	if len(setup.Executable) > 0 {
		return confine.FenceExec(setup.Executable)
	}
	return nil
}

//go:build !linux

package jail

import (
	"os/exec"

	"github.com/paddock-app/paddock/sandbox/internal/cgroup"
)

func (*Jail) start(*exec.Cmd, *cgroup.Group) error { return errNotLinux }

package supervisor

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"

	"github.com/paddock-app/paddock/sandbox/internal/control"
)

// rlimits remembers the soft limits that the init was started with, by resource, once it has lowered them.
type rlimits map[int]uint64

// apply sets the limits that the next command inherits. They are soft, since a later command may get more.
func (r rlimits) apply(limits control.Rlimits) error {
	return errors.Join(r.set(unix.RLIMIT_FSIZE, limits.FileBytes), r.set(unix.RLIMIT_NPROC, limits.Processes))
}

func (r rlimits) set(resource int, most int64) error {
	original, lowered := r[resource]
	if most == 0 && !lowered {
		return nil
	}
	var limit unix.Rlimit
	if err := unix.Getrlimit(resource, &limit); err != nil {
		return os.NewSyscallError("getrlimit", err)
	}
	if !lowered {
		original, r[resource] = limit.Cur, limit.Cur
	}
	if limit.Cur = original; most != 0 {
		limit.Cur = min(original, uint64(most))
	}
	return os.NewSyscallError("setrlimit", unix.Setrlimit(resource, &limit))
}

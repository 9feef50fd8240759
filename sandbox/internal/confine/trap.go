//go:build linux && (amd64 || arm64)

package confine

import (
	"errors"
	"io/fs"
	"os"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"

	"github.com/paddock-app/paddock/internal/confine/wire"
)

const (
	// everyAccess is all that Landlock governed in its second version. Truncating is trapped instead.
	everyAccess = unix.LANDLOCK_ACCESS_FS_REFER<<1 - 1
	readFile    = unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_EXECUTE

	// newestCall is the last one whose effect on files has been considered.
	newestCall = unix.SYS_FILE_SETATTR

	// An ioctl's second byte names its family. Those of file systems can alter a file that is open only for reading.
	ioctlFamily    = 0xff00
	terminalIoctls = 0x5400
	socketIoctls   = 0x8900
)

// CheckTrap says what the kernel lacks for [Trap]. Version 5.19 brought both the second version of Landlock
// and trapped calls that a signal does not interrupt.
func CheckTrap() error {
	if hasLandlock(referABI) {
		return nil
	}
	return errors.New("mode box needs Linux 5.19 or later with Landlock: upgrade the kernel, add landlock to its lsm= " +
		"boot parameter, or choose mode claude or container")
}

// Trap closes every file but the readable ones, /proc and /dev, and has each of the calls wait for an answer
// from outside. It returns the listener for those calls, and the root directory in which their paths lie.
func Trap(calls []wire.Trap, readable []string) ([]*os.File, error) {
	root, err := os.OpenFile("/", unix.O_PATH, 0)
	if err != nil {
		return nil, err
	}
	if err := closeFiles(readable); err != nil {
		return nil, errors.Join(err, root.Close())
	}
	listener, err := install(trapProgram(calls), unix.SECCOMP_FILTER_FLAG_NEW_LISTENER|unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV)
	if err != nil {
		return nil, errors.Join(err, root.Close())
	}
	return []*os.File{os.NewFile(listener, "calls"), root}, nil
}

func closeFiles(readable []string) error {
	ruleset, err := newRuleset(everyAccess)
	if err != nil {
		return err
	}
	defer unix.Close(int(ruleset))
	for _, path := range readable {
		err := grant(ruleset, path, readFile|unix.LANDLOCK_ACCESS_FS_READ_DIR)
		if errors.Is(err, unix.EINVAL) { // not a directory
			err = grant(ruleset, path, readFile)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) && !errors.Is(err, unix.ENOTDIR) {
			return err
		}
	}
	return errors.Join(
		grant(ruleset, "/proc", unix.LANDLOCK_ACCESS_FS_READ_FILE|unix.LANDLOCK_ACCESS_FS_READ_DIR),
		grant(ruleset, "/dev", everyAccess&^unix.LANDLOCK_ACCESS_FS_EXECUTE),
		enforce(ruleset),
	)
}

// untrappable are the calls that neither Landlock nor the broker could hold to a decision.
func untrappable() []refusal {
	refused := []refusal{
		// A descriptor passed to a sandbox without Landlock would open all that lies below it.
		forbidden(unix.SYS_SENDMSG),
		forbidden(unix.SYS_SENDMMSG),
		// Changing a command after it was decided.
		forbidden(unix.SYS_PTRACE),
		forbidden(unix.SYS_PROCESS_VM_WRITEV),
		forbidden(unix.SYS_PIDFD_GETFD),
		// Answering one's own calls.
		withBits(unix.SYS_SECCOMP, 1, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER),
		absent(unix.SYS_FILE_SETATTR),
	}
	// Programs take this error to mean a file system without handles or extended attributes, and go on.
	for _, call := range []uint32{
		unix.SYS_NAME_TO_HANDLE_AT, unix.SYS_OPEN_BY_HANDLE_AT,
		unix.SYS_SETXATTR, unix.SYS_LSETXATTR, unix.SYS_FSETXATTR, unix.SYS_SETXATTRAT,
		unix.SYS_GETXATTR, unix.SYS_LGETXATTR, unix.SYS_FGETXATTR, unix.SYS_GETXATTRAT,
		unix.SYS_LISTXATTR, unix.SYS_LLISTXATTR, unix.SYS_FLISTXATTR, unix.SYS_LISTXATTRAT,
		unix.SYS_REMOVEXATTR, unix.SYS_LREMOVEXATTR, unix.SYS_FREMOVEXATTR, unix.SYS_REMOVEXATTRAT,
	} {
		refused = append(refused, refusal{call: call, errno: unix.EOPNOTSUPP})
	}
	return refused
}

func trapProgram(calls []wire.Trap) []bpf.Instruction {
	instructions := append(program(untrappable()), bpf.JumpIf{Cond: bpf.JumpGreaterThan, Val: newestCall, SkipFalse: 1}, fail(unix.ENOSYS))
	for _, trap := range calls {
		body := []bpf.Instruction{bpf.RetConstant{Val: unix.SECCOMP_RET_USER_NOTIF}}
		if trap.Bits != 0 {
			body = []bpf.Instruction{load(offsetArgs + 8*trap.Arg), bpf.JumpIf{Cond: bpf.JumpBitsSet, Val: trap.Bits, SkipFalse: 1}, body[0], allow()}
		}
		instructions = append(append(instructions, bpf.JumpIf{Cond: bpf.JumpEqual, Val: trap.Call, SkipFalse: uint8(len(body))}), body...)
	}
	return append(instructions,
		bpf.JumpIf{Cond: bpf.JumpEqual, Val: unix.SYS_IOCTL, SkipFalse: 5},
		load(offsetArgs+8), bpf.ALUOpConstant{Op: bpf.ALUOpAnd, Val: ioctlFamily},
		bpf.JumpIf{Cond: bpf.JumpEqual, Val: terminalIoctls, SkipTrue: 2},
		bpf.JumpIf{Cond: bpf.JumpEqual, Val: socketIoctls, SkipTrue: 1},
		fail(unix.ENOTTY),
		allow(),
	)
}

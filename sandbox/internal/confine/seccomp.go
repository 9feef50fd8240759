//go:build linux && (amd64 || arm64)

package confine

import (
	"fmt"
	"unsafe"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// Offsets into struct seccomp_data. An argument's low half comes first on both architectures.
const (
	offsetCall = 0
	offsetArch = 4
	offsetArgs = 16
)

// firstX32Call starts a second numbering of amd64's calls, which would slip past every rule.
const firstX32Call = 0x40000000

// refusal fails a system call with errno: always, or when its argument meets a condition.
type refusal struct {
	call  uint32
	errno unix.Errno
	when  *condition
}

type condition struct {
	arg   uint32
	test  bpf.JumpTest
	value uint32
}

func forbidden(call uint32) refusal { return refusal{call: call, errno: unix.EPERM} }

// absent is for calls whose arguments a filter cannot see. Libraries fall back to older ones.
func absent(call uint32) refusal { return refusal{call: call, errno: unix.ENOSYS} }

func withBits(call, arg, bits uint32) refusal {
	return refusal{call, unix.EPERM, &condition{arg, bpf.JumpBitsSet, bits}}
}

func withValue(call, arg, value uint32) refusal {
	return refusal{call, unix.EPERM, &condition{arg, bpf.JumpEqual, value}}
}

func refusals() []refusal {
	return append(legacyRefusals(),
		// Nested user namespaces.
		withBits(unix.SYS_UNSHARE, 0, unix.CLONE_NEWUSER),
		withBits(unix.SYS_CLONE, 0, unix.CLONE_NEWUSER),
		absent(unix.SYS_CLONE3),
		// Typing into a terminal.
		withValue(unix.SYS_IOCTL, 1, unix.TIOCSTI),
		withValue(unix.SYS_IOCTL, 1, unix.TIOCLINUX),
		// What namespaces do not separate: keyrings, the kernel's log and the hypervisor.
		forbidden(unix.SYS_KEYCTL),
		forbidden(unix.SYS_ADD_KEY),
		forbidden(unix.SYS_REQUEST_KEY),
		forbidden(unix.SYS_SYSLOG),
		withValue(unix.SYS_SOCKET, 0, unix.AF_VSOCK),
		// Setuid files, which would lend the service's identity to any user of the host.
		withBits(unix.SYS_FCHMOD, 1, unix.S_ISUID),
		withBits(unix.SYS_FCHMODAT, 2, unix.S_ISUID),
		withBits(unix.SYS_FCHMODAT2, 2, unix.S_ISUID),
		withBits(unix.SYS_OPENAT, 3, unix.S_ISUID),
		withBits(unix.SYS_MKNODAT, 2, unix.S_ISUID),
		absent(unix.SYS_OPENAT2),
		// A ring makes calls that no filter sees.
		absent(unix.SYS_IO_URING_SETUP),
		forbidden(unix.SYS_BPF),
		forbidden(unix.SYS_PERF_EVENT_OPEN),
		forbidden(unix.SYS_USERFAULTFD),
	)
}

// FilterCalls refuses the system calls that reach around a jail, and kills a process that uses
// another architecture's calls.
func FilterCalls() error {
	_, err := install(append(program(refusals()), allow()), 0)
	return err
}

// install returns a listener's descriptor if the flags ask for one.
func install(instructions []bpf.Instruction, flags uintptr) (uintptr, error) {
	raw, err := bpf.Assemble(instructions)
	if err != nil {
		return 0, err
	}
	filter := make([]unix.SockFilter, len(raw))
	for i, instruction := range raw {
		filter[i] = unix.SockFilter{Code: instruction.Op, Jt: instruction.Jt, Jf: instruction.Jf, K: instruction.K}
	}
	if err := forbidNewPrivileges(); err != nil {
		return 0, err
	}
	prog := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	listener, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&prog)))
	if errno != 0 {
		return 0, fmt.Errorf("install the system call filter, which needs a kernel with seccomp: %w", errno)
	}
	return listener, nil
}

// program leaves the number of a call that it has not refused in the accumulator.
func program(refusals []refusal) []bpf.Instruction {
	kill := bpf.RetConstant{Val: unix.SECCOMP_RET_KILL_PROCESS}
	instructions := []bpf.Instruction{
		load(offsetArch), bpf.JumpIf{Cond: bpf.JumpEqual, Val: nativeArch, SkipTrue: 1}, kill,
		load(offsetCall), bpf.JumpIf{Cond: bpf.JumpLessThan, Val: firstX32Call, SkipTrue: 1}, fail(unix.ENOSYS),
	}
	for _, r := range refusals {
		body := []bpf.Instruction{fail(r.errno)}
		if c := r.when; c != nil {
			body = []bpf.Instruction{
				load(offsetArgs + 8*c.arg), bpf.JumpIf{Cond: c.test, Val: c.value, SkipFalse: 1}, fail(r.errno),
				load(offsetCall),
			}
		}
		instructions = append(instructions, bpf.JumpIf{Cond: bpf.JumpEqual, Val: r.call, SkipFalse: uint8(len(body))})
		instructions = append(instructions, body...)
	}
	return instructions
}

func allow() bpf.Instruction { return bpf.RetConstant{Val: unix.SECCOMP_RET_ALLOW} }

func load(offset uint32) bpf.Instruction { return bpf.LoadAbsolute{Off: offset, Size: 4} }

func fail(errno unix.Errno) bpf.Instruction {
	return bpf.RetConstant{Val: unix.SECCOMP_RET_ERRNO | uint32(errno)}
}

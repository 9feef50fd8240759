package trap

import "golang.org/x/sys/unix"

func stackPointer(r *unix.PtraceRegs) uint64 { return r.Rsp }

// repeatAsExec steps back over the instruction that made a system call, and has it make an execve. The stack
// then ends at args, so that a signal's frame goes below them.
func repeatAsExec(r *unix.PtraceRegs, path, args, env uint64) {
	r.Rip, r.Rsp = r.Rip-2, args
	r.Rax, r.Rdi, r.Rsi, r.Rdx = unix.SYS_EXECVE, path, args, env
}

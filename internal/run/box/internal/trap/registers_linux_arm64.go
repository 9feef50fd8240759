package trap

import "golang.org/x/sys/unix"

func stackPointer(r *unix.PtraceRegs) uint64 { return r.Sp }

// repeatAsExec steps back over the instruction that made a system call, and has it make an execve. The stack
// then ends at args, so that a signal's frame goes below them.
func repeatAsExec(r *unix.PtraceRegs, path, args, env uint64) {
	r.Pc, r.Sp = r.Pc-4, args
	r.Regs[8], r.Regs[0], r.Regs[1], r.Regs[2] = unix.SYS_EXECVE, path, args, env
}

//go:build linux && (amd64 || arm64)

package trap

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"

	"golang.org/x/sys/unix"
)

// redZone is the part of the stack below its pointer that a function may be using.
const redZone = 128

// Image is a process as it starts.
type Image struct {
	// File and Dir are resolved paths.
	File, Dir string
	Args, Env []string
}

// ContinueExec lets an execve go ahead, and kills the process before its first instruction unless it has become
// exactly what was decided. The kernel reads the arguments anew, and another thread could have changed them.
func (c *Call) ContinueExec(want Image) error {
	return c.trace(response{flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}, func(thread int, executed bool) bool {
		return !executed || want.matches(thread)
	})
}

func (want Image) matches(thread int) bool {
	link := func(name, want string) bool {
		got, err := os.Readlink(procPath(thread, name))
		return err == nil && got == want
	}
	list := func(name string, want []string) bool {
		got, err := os.ReadFile(procPath(thread, name))
		return err == nil && string(got) == strings.Join(append(want[:len(want):len(want)], ""), "\x00")
	}
	return link("exe", want.File) && link("cwd", want.Dir) && list("cmdline", want.Args) && list("environ", want.Env)
}

// RedirectExec has the caller of an execve make that call again, for path with args and no environment.
// The new call is trapped like any other.
func (c *Call) RedirectExec(path string, args ...string) error {
	return c.trace(response{errno: -int32(unix.ENOSYS)}, func(thread int, _ bool) bool {
		var registers unix.PtraceRegs
		if unix.PtraceGetRegs(thread, &registers) != nil {
			return false
		}
		// The stack gets the pointers to the arguments, a null one, the arguments and then the path.
		pointers := pointerSize * (len(args) + 1)
		text := strings.Join(args, "\x00") + "\x00" + path + "\x00"
		start := (stackPointer(&registers) - redZone - uint64(pointers+len(text))) &^ 15
		next, block := start+uint64(pointers), []byte{}
		for _, arg := range args {
			block = binary.NativeEndian.AppendUint64(block, next)
			next += uint64(len(arg) + 1)
		}
		block = append(binary.NativeEndian.AppendUint64(block, 0), text...)
		repeatAsExec(&registers, next, start, start+uint64(pointers-pointerSize))
		_, err := unix.PtracePokeData(thread, uintptr(start), block)
		return err == nil && unix.PtraceSetRegs(thread, &registers) == nil
	})
}

// trace answers the call, and holds the caller when it has executed a program or is about to return.
// It is let go if inspect approves, and killed if not. An error means that the call has not been answered.
func (c *Call) trace(answer response, inspect func(thread int, executed bool) bool) error {
	runtime.LockOSThread() // the tracer is a thread
	defer runtime.UnlockOSThread()
	const options = unix.PTRACE_O_TRACEEXEC | unix.PTRACE_O_EXITKILL
	if !c.Waiting() {
		return unix.ESRCH
	}
	if err := ptrace(unix.PTRACE_SEIZE, c.Thread, options); err != nil {
		return fmt.Errorf("paddock cannot trace the command (%s); allow its service ptrace, and set kernel.yama.ptrace_scope below 3", err.Error())
	}
	_ = unix.PtraceInterrupt(c.Thread) // fails only if it has died, which the wait reports
	answered := c.respond(answer) == nil
	for {
		// A thread that executes a program takes its leader's id, so wait for any. The flags leave out all but this thread's tracee.
		var status unix.WaitStatus
		thread, err := unix.Wait4(-1, &status, unix.WCLONE|unix.WNOTHREAD, nil)
		if errors.Is(err, unix.EINTR) {
			continue
		}
		if err != nil || !status.Stopped() {
			return nil // it has gone
		}
		event, signal := int(status)>>16, unix.Signal(0)
		if event == 0 { // it stopped for a signal, which must still be delivered
			signal = status.StopSignal()
		}
		if answered && !inspect(thread, event == unix.PTRACE_EVENT_EXEC) {
			_ = unix.Kill(thread, unix.SIGKILL)
		} else if ptrace(unix.PTRACE_DETACH, thread, uintptr(signal)) == nil {
			return nil
		}
	}
}

func ptrace(request uintptr, thread int, data uintptr) error {
	if _, _, errno := unix.Syscall6(unix.SYS_PTRACE, request, uintptr(thread), 0, data, 0, 0); errno != 0 {
		return errno
	}
	return nil
}

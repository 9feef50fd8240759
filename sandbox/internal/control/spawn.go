package control

import (
	"errors"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

const (
	exitTimeout = 5 * time.Second
	maxStderr   = 4 << 10
)

// InitGoRuntime is an init's environment. One processor keeps its heap small and its threads few, which
// count against the sandbox's limit.
const InitGoRuntime = "GOMAXPROCS=1"

// Process is a child of this process that is, or that starts, an init.
type Process struct {
	*Client
	cmd    *exec.Cmd
	stderr stderrHead
	exited chan struct{}
}

// Spawn has start, which is [exec.Cmd.Start] or wraps it, run cmd in a session of its own, with none
// of the service's environment and with a control connection as [InheritedFD].
func Spawn(cmd *exec.Cmd, start func(*exec.Cmd) error) (*Process, error) {
	ours, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	conn, err := FileConn(ours)
	if err != nil {
		return nil, err
	}
	p := &Process{Client: NewClient(conn), cmd: cmd, exited: make(chan struct{})}
	cmd.Dir, cmd.Env = "/", []string{InitGoRuntime}
	cmd.ExtraFiles = append([]*os.File{theirs}, cmd.ExtraFiles...)
	cmd.Stderr, cmd.WaitDelay = &p.stderr, time.Second
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := start(cmd); err != nil {
		p.Close()
		return nil, err
	}
	p.PID = cmd.Process.Pid
	go func() {
		defer close(p.exited)
		_ = cmd.Wait() // the control connection tells what matters
	}()
	return p, nil
}

// Stop closes the connection and waits for the process to exit. It may be called again.
func (p *Process) Stop() error {
	p.Close()
	select {
	case <-p.exited:
		return nil
	case <-time.After(exitTimeout):
		err := p.cmd.Process.Kill()
		<-p.exited
		return errors.Join(errors.New("the sandbox's init did not exit and was killed"), err)
	}
}

// Stderr stops the process and returns the start of what it wrote to standard error.
func (p *Process) Stderr() string {
	_ = p.Stop() // the caller is already reporting a failure
	return strings.TrimSpace(string(p.stderr))
}

type stderrHead []byte

func (w *stderrHead) Write(p []byte) (int, error) {
	*w = append(*w, p[:min(len(p), maxStderr-len(*w))]...)
	return len(p), nil
}

func socketPair() (a, b *os.File, err error) {
	// macOS cannot set close-on-exec at creation, so keep forks out until it is set.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	syscall.CloseOnExec(fds[0])
	syscall.CloseOnExec(fds[1])
	return os.NewFile(uintptr(fds[0]), "control"), os.NewFile(uintptr(fds[1]), "control"), nil
}

package shell

import (
	"context"
	"io"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"github.com/ewhauser/gbash/commands"
	"golang.org/x/sys/unix"

	"github.com/paddock-app/paddock/internal/confine/wire"
)

// signalled is the cause of a context that a signal ended.
type signalled syscall.Signal

func (s signalled) Error() string { return syscall.Signal(s).String() }
func (s signalled) exitCode() int { return wire.ExitSignal + int(s) }

// signals treats a script as a process group: each running command gets a signal, and then the
// script runs its trap or ends.
type signals struct {
	// kill is the library's command, the only way to its traps.
	kill commands.Command
	end  context.CancelCauseFunc
	pid  int

	mu       sync.Mutex
	running  map[*func(syscall.Signal)]bool
	trapped  map[syscall.Signal]bool
	inScript context.Context // that of the last command, in which kill finds the script
}

func newSignals(kill commands.Command, end context.CancelCauseFunc) *signals {
	const firstPID, lastPID = 1000, 1 << 22
	return &signals{
		kill: kill, end: end, pid: firstPID + rand.N(lastPID-firstPID),
		running: map[*func(syscall.Signal)]bool{}, trapped: map[syscall.Signal]bool{},
	}
}

func (s *signals) note(ctx context.Context) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.inScript = ctx
}

// noteTrap reads the arguments of "trap".
func (s *signals) noteTrap(args []string) {
	if len(args) > 0 && args[0] == "--" {
		args = args[1:]
	}
	if len(args) < 2 || args[0] == "-p" {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, name := range args[1:] {
		signal := unix.SignalNum("SIG" + strings.TrimPrefix(strings.ToUpper(name), "SIG"))
		if number, err := strconv.Atoi(name); err == nil {
			signal = syscall.Signal(number)
		}
		s.trapped[signal] = args[0] != "-"
	}
}

// listen has signals go to receive until done is called.
func (s *signals) listen(receive func(syscall.Signal)) (done func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.running[&receive] = true
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.running, &receive)
	}
}

// interruptible returns a context that ends with parent or at the next signal, until done is called. After
// that it never ends: the library closes a command's input when it does, and the script may yet read that.
func (s *signals) interruptible(parent context.Context) (_ context.Context, done func()) {
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(parent))
	unlink := context.AfterFunc(parent, func() { cancel(context.Cause(parent)) })
	stop := s.listen(func(signal syscall.Signal) { cancel(signalled(signal)) })
	return ctx, func() {
		stop()
		unlink()
	}
}

func (s *signals) deliver(signal syscall.Signal) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.trapped[signal] || s.inScript == nil || s.runTrap(signal) != nil {
		s.end(signalled(signal))
	}
	for receive := range s.running {
		(*receive)(signal)
	}
}

func (s *signals) runTrap(signal syscall.Signal) error {
	args := []string{"-" + strconv.Itoa(int(signal)), strconv.Itoa(s.pid)}
	inv := commands.NewInvocation(&commands.InvocationOptions{Args: args, Stdout: io.Discard, Stderr: io.Discard})
	return commands.RunCommand(context.WithoutCancel(s.inScript), s.kill, inv)
}

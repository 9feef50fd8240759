// Package sandbox runs commands in confinement and says what that confinement stops.
//
// A [Spec] goes in; a running [Sandbox] and its [Posture] come out. Every sandbox is one long-lived
// init, which is the calling program's own binary: importing this package makes it act as one when it
// is started for that, before main.
package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"sync"

	"github.com/paddock-app/paddock/sandbox/internal/cgroup"
	"github.com/paddock-app/paddock/sandbox/internal/control"
	_ "github.com/paddock-app/paddock/sandbox/internal/supervisor" // takes over a process that was started as an init
)

// killed is the exit code of a process that SIGKILL ended.
const killed = 137

// ClaimLimits prepares the control groups that enforce [Limits]. A program that starts other
// processes before its first sandbox should call it before any of them: version 2 lets a process
// divide its group only while it is alone there.
func ClaimLimits() { cgroup.Find().Claim() }

// Listen listens on the Unix socket for [Spec.Socket]. On Linux, path may be longer than a socket
// address allows. Closing the listener leaves the file.
func Listen(path string) (net.Listener, error) {
	listener, err := control.Listen(path)
	if err != nil {
		return nil, fmt.Errorf("listen on the session's socket: %w", err)
	}
	return listener, nil
}

// Sandbox is an open sandbox. It is safe for concurrent use, and runs one command at a time.
type Sandbox struct {
	spec     Spec
	instance *instance
	watcher  *watcher
	// turn is held by whoever is talking to the init.
	turn  chan struct{}
	close func() error
}

// Cmd is a command to run. It starts in the workspace with [Spec.Env].
type Cmd struct {
	// Args is the command line. A program without a slash is looked up on the PATH inside.
	Args []string
	// A nil stream is empty or discarded. A terminal is passed as it is; anything else is copied.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Signals are sent on to the command's process group.
	Signals <-chan os.Signal
	// Path holds directories, relative to the workspace, that lead the command's PATH. Neither the
	// program nor its interpreter is looked up there. It needs [Spec.TakesPath].
	Path []string
}

// Exit is how a command ended.
type Exit struct {
	// Code is the exit code, or 128 plus the number of the signal that ended the command.
	Code int
	// OutOfMemory says that the command failed after the memory limit had ended one of its processes.
	OutOfMemory bool
}

// Open starts a sandbox exactly as spec describes it, or fails. The context bounds only the start.
func Open(ctx context.Context, spec Spec) (*Sandbox, error) {
	mode, err := spec.backend()
	if err != nil {
		return nil, err
	}
	return open(ctx, spec, mode.start)
}

func open(ctx context.Context, spec Spec, start func(context.Context, Spec) (*instance, error)) (*Sandbox, error) {
	if err := spec.check(); err != nil {
		return nil, err
	}
	if err := errors.Join(os.MkdirAll(spec.home(), 0o700), plantCanaries(spec.Scratch)); err != nil {
		return nil, fmt.Errorf("prepare the sandbox's scratch directory: %w", err)
	}
	instance, err := start(ctx, spec)
	if err != nil {
		return nil, err
	}
	s := &Sandbox{spec: spec, instance: instance, watcher: watch(ctx, spec, instance.watched), turn: make(chan struct{}, 1)}
	s.watcher.processes.Add(instance.init.PID)
	if instance.family != nil {
		instance.family.limitBy(s.watcher)
	}
	s.close = sync.OnceValue(func() error {
		s.watcher.close()
		instance.init.Close() // which ends a running command, so that the turn comes
		s.turn <- struct{}{}
		defer s.endTurn()
		return instance.stop()
	})
	return s, nil
}

// Posture says what this sandbox stops, as built on this host.
func (s *Sandbox) Posture() Posture { return s.instance.posture.withDiskLimit(s.spec) }

// Run runs cmd and returns once it and every descendant have ended. A command that fails is not an
// error; one that does not exist is [os/exec.ErrNotFound]. When ctx ends, the command gets SIGTERM and
// two seconds, and the error is the context's. When a limit ends the sandbox, the error is a [*LimitError].
func (s *Sandbox) Run(ctx context.Context, cmd Cmd) (Exit, error) {
	if len(cmd.Args) == 0 {
		return Exit{}, errors.New("no command to run")
	}
	if len(cmd.Path) > 0 && !s.spec.TakesPath() {
		return Exit{}, errors.New("this sandbox cannot have the workspace's directories on its PATH")
	}
	if confine := s.instance.commandLine; confine != nil {
		var err error
		if cmd.Args, err = confine(cmd.Args); err != nil {
			return Exit{}, err
		}
	}
	if err := s.takeTurn(ctx); err != nil {
		return Exit{}, err
	}
	defer s.endTurn()
	code, err := s.watcher.run(ctx, s.instance.init, cmd)
	exit := Exit{Code: code}
	if s.instance.afterRun == nil {
		return exit, err
	}
	outOfMemory, tidyErr := s.instance.afterRun()
	if outOfMemory && errors.Is(err, control.ErrLost) { // the kernel chose the init
		exit.Code, err = killed, nil
	}
	exit.OutOfMemory = outOfMemory && exit.Code != 0
	if tidyErr != nil {
		err = errors.Join(err, tidyErr)
	}
	return exit, err
}

// Close ends every process in the sandbox and waits for that. It may be called more than once.
func (s *Sandbox) Close() error { return s.close() }

func (s *Sandbox) takeTurn(ctx context.Context) error {
	select {
	case s.turn <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *Sandbox) endTurn() { <-s.turn }

// check refuses a Spec that cannot be built as it stands.
func (s Spec) check() error {
	if keys := s.Unsupported(); len(keys) > 0 {
		return fmt.Errorf("mode %s cannot enforce %s: remove it or choose another mode", s.Mode, list(keys))
	}
	if err := errors.Join(s.Limits.check(), s.checkView()); err != nil {
		return err
	}
	for _, program := range s.Programs {
		if err := program.check(); err != nil {
			return err
		}
	}
	paths := append(append([]string{s.Workspace, s.Scratch}, s.Hidden...), s.ReadOnlyMounts...)
	if s.Socket != "" {
		paths = append(paths, s.Socket)
	}
	for _, path := range paths {
		if !filepath.IsAbs(path) {
			return fmt.Errorf("the sandbox needs absolute paths, and %q is not one", path)
		}
	}
	if info, err := os.Stat(s.Workspace); err != nil || !info.IsDir() {
		return fmt.Errorf("the workspace %s is not a directory", s.Workspace)
	}
	return nil
}

// Package supervisor is the init that runs inside every sandbox. It starts commands for the service,
// ends their descendants, relays a loopback port to the session's socket and tries the canaries.
package supervisor

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"sync"
	"syscall"
	"time"

	"github.com/paddock-app/paddock/sandbox/internal/confine"
	"github.com/paddock-app/paddock/sandbox/internal/control"
)

// spareThreads covers the processor, the poller, the signal handler and a blocked system call or two.
const spareThreads = 4

// settleTime is when an init shrinks. A short command should not have to wait for that.
const settleTime = 500 * time.Millisecond

type supervisor struct {
	setup    control.Setup
	rlimits  rlimits
	requests chan request // closed when the service has gone
	children chan os.Signal
	// attached go with the next reply.
	attached []*os.File
	forks    forks
}

type request struct {
	control.Request
	files []*os.File
}

// init returns at once unless this process was started as a sandbox's init: then it never returns.
//
// It is not left to main, since every sandbox would wait for the rest of the binary's packages to be
// initialised. A package with few imports is initialised early, so keep them few.
func init() { //nolint:gochecknoinits // see above
	if len(os.Args) < 2 || os.Args[1] != control.InitFlag {
		return
	}
	if err := serve(os.Args[2:]); err != nil {
		fmt.Fprintln(os.Stderr, "sandbox init:", err)
		os.Exit(1)
	}
	syscall.Exit(0) // with os.Exit a race detector would hold up every Close for a second
}

// serve answers the service until it closes the connection. The args are those that follow
// [control.InitFlag].
func serve(args []string) error {
	if err := becomeInit(); err != nil {
		return err
	}
	conn, err := connect(args)
	if err != nil {
		return fmt.Errorf("reach the service: %w", err)
	}
	s := &supervisor{rlimits: rlimits{}, forks: forks{}, requests: make(chan request), children: make(chan os.Signal, 1)}
	signal.Notify(s.children, syscall.SIGCHLD)
	// Caught rather than ignored, since an ignored signal stays ignored in the commands.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM)
	go s.receive(conn)
	settle := time.AfterFunc(settleTime, shrink)

	// Restrictions belong to a thread, so one thread takes them on, probes and forks.
	runtime.LockOSThread()
	for req := range s.requests {
		if req.Cancel || req.Signal != 0 {
			continue // its command ended first
		}
		if err := s.send(conn, s.answer(req)); err != nil {
			return fmt.Errorf("answer the service: %w", err)
		}
		if req.Probe != nil { // On a busy machine the probes come after the first time.
			settle.Reset(settleTime)
		}
	}
	return nil
}

// send leaves the work to another thread, since this one may have given up passing descriptors.
func (s *supervisor) send(conn *net.UnixConn, reply control.Reply) error {
	sent := make(chan error)
	go func() { sent <- control.Send(conn, reply, s.attached...) }()
	err := <-sent
	control.CloseAll(s.attached)
	s.attached = nil
	return err
}

func connect(args []string) (*net.UnixConn, error) {
	if len(args) > 0 {
		return net.DialUnix("unix", nil, &net.UnixAddr{Net: "unix", Name: args[0]})
	}
	return control.FileConn(os.NewFile(control.InheritedFD, "control"))
}

func (s *supervisor) receive(conn *net.UnixConn) {
	defer close(s.requests)
	for {
		message, files, err := control.Receive[control.Request](conn)
		if err != nil {
			return
		}
		s.requests <- request{message, files}
	}
}

func (s *supervisor) answer(req request) control.Reply {
	var reply control.Reply
	var err error
	switch {
	case req.Setup != nil:
		err = s.prepare(*req.Setup)
	case req.Status != nil:
		reply.Missing, reply.OutOfMemoryKills = s.missing(req.Status.Programs), outOfMemoryKills()
	case req.Fork:
		err = s.forks.start(req.files)
	case req.Probe != nil:
		reply.Findings, err = s.probe(*req.Probe)
	default:
		reply.Code, err = s.run(req)
	}
	if errors.Is(err, errNotFound) {
		return control.Reply{Error: fmt.Sprintf("start %q in the sandbox", req.Run[0]), NotFound: true}
	}
	if err != nil {
		reply.Error = err.Error()
	}
	return reply
}

func (s *supervisor) prepare(setup control.Setup) error {
	s.setup = setup
	if err := os.Chdir(setup.Dir); err != nil {
		return fmt.Errorf("enter the working directory: %w", err)
	}
	if setup.Relay != nil {
		if err := startRelay(*setup.Relay); err != nil {
			return err
		}
	}
	reserveThreads()
	if err := narrow(setup); err != nil {
		return err
	}
	if setup.FenceSockets {
		if err := confine.FenceSockets(setup.Sockets); err != nil {
			return err
		}
	}
	if setup.Filter {
		if err := confine.FilterCalls(); err != nil {
			return err
		}
	}
	if setup.Overlay {
		if err := confine.MendRenames(setup.Dir); err != nil {
			return err
		}
	}
	var err error
	if len(setup.Trapped) > 0 { // last, since nobody answers a trapped call yet
		s.attached, err = confine.Trap(setup.Trapped, setup.Readable)
	}
	return err
}

// reserveThreads makes the runtime start threads now. It would crash if it needed one while a
// command had used up the sandbox's process limit.
func reserveThreads() {
	var locked sync.WaitGroup
	locked.Add(spareThreads)
	for range spareThreads {
		go func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			locked.Done()
			locked.Wait()
		}()
	}
	locked.Wait()
}

// shrink gives back the memory that starting took, and keeps the heap small. Left alone, the runtime
// collects nothing below 4 MiB, which every running session would then cost.
func shrink() {
	debug.SetGCPercent(25)
	debug.FreeOSMemory()
}

//go:build linux && (amd64 || arm64)

package calls

import (
	"errors"
	"io/fs"
	"path"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/paddock-app/paddock/internal/confine/wire"
	"github.com/paddock-app/paddock/internal/run/box/internal/files"
	"github.com/paddock-app/paddock/internal/run/box/internal/trap"
)

const (
	// paceEvery is how many calls go by between looks at the clock.
	paceEvery = 32
	// maxTracers bounds the threads that one sandbox's commands keep waiting.
	maxTracers = 8
	// stderrTimeout is how long a refusal waits for room on a process's standard error.
	stderrTimeout = time.Second
)

// errAnswered is returned by a handler that answers the call itself.
var errAnswered = errors.New("the call has been answered")

// Trapped returns the calls that a [Server] answers.
func Trapped() (traps []wire.Trap) {
	for call := range handlers() {
		trapped := wire.Trap{Call: call}
		if call == unix.SYS_FACCESSAT || call == unix.SYS_FACCESSAT2 {
			trapped.Arg, trapped.Bits = 2, unix.X_OK
		}
		traps = append(traps, trapped)
	}
	return traps
}

// Server answers one sandbox's calls.
type Server struct {
	config  Config
	view    files.View
	tracers chan struct{}
	// slow are the calls that have been set aside, so that they do not hold up the others.
	slow                       sync.WaitGroup
	expected, bypass, readable atomic.Bool
}

// NewServer returns a Server, whose Serve must be called.
func NewServer(config Config) *Server {
	view := files.View{Decider: config.Files, Root: int(config.Root.Fd()), System: config.System}
	return &Server{config: config, view: view, tracers: make(chan struct{}, maxTracers)}
}

// Expect lets the next execve go undecided. Call it only while the sandbox holds nothing but its init.
func (s *Server) Expect() { s.expected.Store(true) }

// Bypass leaves every call to the kernel until end is called. It is for a probe that opens a file, while nothing
// else runs. end fails if the broker could not have read that call's path.
func (s *Server) Bypass() (end func() error) {
	s.bypass.Store(true)
	return func() error {
		if s.bypass.Store(false); s.readable.Load() {
			return nil
		}
		return errors.New("mode box cannot read the shell's system calls: allow Paddock ptrace and process_vm_readv, " +
			"and set kernel.yama.ptrace_scope below 3, or choose another mode")
	}
}

// Serve returns once the sandbox has ended. Its goroutine must end with it.
func (s *Server) Serve() error {
	defer s.config.Root.Close()
	defer s.config.Listener.Close()
	defer s.slow.Wait()
	table, count, before := handlers(), 0, time.Duration(0)
	return trap.Serve(s.config.Listener, func(trapped *trap.Call) {
		if s.bypass.Load() {
			if _, err := trapped.Path(trapped.Args[1]); err == nil {
				s.readable.Store(true)
			}
			trapped.Continue()
			return
		}
		c := &call{Call: trapped, server: s}
		c.finish(table[c.Number](c))
		if count++; count%paceEvery == 0 {
			now := threadTime()
			if before > 0 {
				s.config.Pace(now - before)
			}
			before = now
		}
	})
}

func threadTime() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &now) // this clock always exists
	return time.Duration(now.Nano())
}

// call is a trapped call whose arguments are being read. The first failure to read one is kept in err.
type call struct {
	*trap.Call
	server *Server
	err    error
}

func (c *call) int(i int) int { return int(int32(c.Args[i])) }

func (c *call) text(i int) string {
	text, err := c.Path(c.Args[i])
	if c.err == nil {
		c.err = err
	}
	return text
}

// name reads argument i as a path that starts at the directory dir.
func (c *call) name(dir, i int) files.Name { return c.nameFrom(dir, c.text(i)) }

func (c *call) nameFrom(dir int, spelt string) files.Name {
	if c.err == nil && spelt == "" {
		c.err = unix.ENOENT
	}
	if c.err != nil || path.IsAbs(spelt) {
		return files.Name{Path: spelt, Self: c.Link, File: c.File}
	}
	link := "cwd"
	if dir != unix.AT_FDCWD {
		link = "fd/" + strconv.Itoa(dir)
	}
	base, err := c.Link(link)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		c.err = unix.EBADF
	case err != nil:
		c.err = err
	case !path.IsAbs(base):
		c.err = unix.ENOTDIR
	}
	for strings.HasPrefix(spelt, "./") && len(spelt) > len("./") {
		spelt = spelt[len("./"):]
	}
	return files.Name{Path: strings.TrimSuffix(base, "/") + "/" + spelt, Self: c.Link, File: c.File}
}

// takeUmask gives this thread the caller's.
func (c *call) takeUmask() {
	if c.err == nil {
		var mask int
		mask, c.err = c.Umask()
		unix.Umask(mask)
	}
}

// ready must follow the reading of the arguments. It makes sure that they were the caller's.
func (c *call) ready() error {
	if c.err == nil && !c.Waiting() {
		return unix.ESRCH
	}
	return c.err
}

// later finishes the call on a goroutine of its own.
func (c *call) later(handle func() error) error {
	c.server.slow.Go(func() { c.finish(handle()) })
	return errAnswered
}

// finish answers the call with a handler's result.
func (c *call) finish(err error) {
	errno, isErrno := errors.AsType[unix.Errno](err)
	switch {
	case err == nil:
		c.Return(0)
	case errors.Is(err, errAnswered):
	case errors.Is(err, files.ErrNotDecided):
		c.Continue()
	case isErrno:
		c.Fail(errno)
	default:
		c.server.slow.Go(func() {
			c.explain(err.Error())
			c.Fail(unix.EACCES)
		})
	}
}

// explain writes the reason for a refusal to the caller's standard error, since an error number cannot carry it.
func (c *call) explain(reason string) {
	fd, err := c.File(unix.Stderr)
	if err != nil {
		return
	}
	defer unix.Close(fd)
	const atomicWrite = 4096
	room := []unix.PollFd{{Fd: int32(fd), Events: unix.POLLOUT}}
	if _, _ = unix.Poll(room, int(stderrTimeout.Milliseconds())); room[0].Revents == unix.POLLOUT {
		_, _ = unix.Write(fd, []byte(reason[:min(len(reason), atomicWrite-1)]+"\n"))
	}
}

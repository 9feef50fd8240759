package box

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/paddock-app/paddock/internal/confine/wire"
	"github.com/paddock-app/paddock/internal/run/box/internal/shell"
	"github.com/paddock-app/paddock/sandbox"
)

const (
	// maxIdle is how many of the shell's interpreters are kept for later calls.
	maxIdle = 2
	// maxStderr is how much of a crashed interpreter's standard error is read to find the cause.
	maxStderr = 1 << 10
	// exitCrashed is the code of a call whose interpreter has gone, as if it had been killed.
	exitCrashed = wire.ExitSignal + uint32(syscall.SIGKILL)
)

// serveAlias passes an alias's call to an idle interpreter.
func (b *Broker) serveAlias(conn *wire.Conn) {
	request, streams, err := conn.Receive()
	defer wire.CloseAll(streams)
	if err != nil {
		return
	}
	if err := checkCall(request, streams); err != nil {
		_ = conn.Answer(refused(err)) // a caller that has gone needs no answer
		return
	}
	request.Env = b.environment(request.Env)
	in, err := b.takeInterpreter()
	if err != nil {
		_ = conn.Answer(refused(err))
		return
	}
	ctx, signals, stop := b.watch(conn)
	defer stop()
	reply, reusable := in.call(ctx, request, streams, signals)
	if reusable {
		b.keep(in)
	} else {
		in.close() // before the answer, so that nothing of the script outlives its call
	}
	_ = conn.Answer(reply)
}

func checkCall(request wire.Request, streams []*os.File) error {
	if request.Op != wire.Call || len(streams) != 3 || len(request.Args) == 0 ||
		!slices.Contains(slices.Concat(wire.Shells(), wire.Pythons()), request.Args[0]) {
		return errors.New("this socket takes only a call to the shell or to Python, with three streams")
	}
	for _, stream := range streams {
		if info, err := stream.Stat(); err != nil || info.IsDir() {
			return errors.New("a standard stream is a directory")
		}
	}
	return nil
}

func refused(err error) wire.Reply { return wire.Reply{Code: wire.ExitRefused, Complaint: err.Error()} }

// watch reads what a client sends while it waits: signals, until it hangs up, which ends the context.
func (b *Broker) watch(conn *wire.Conn) (_ context.Context, _ <-chan os.Signal, stop func()) {
	ctx, cancel := context.WithCancel(b.ctx)
	signals := make(chan os.Signal)
	b.running.Go(func() {
		defer cancel()
		for {
			request, attached, err := conn.Receive()
			wire.CloseAll(attached)
			if err != nil || request.Op != wire.Signal {
				return
			}
			select {
			case signals <- syscall.Signal(request.Flags):
			case <-ctx.Done():
			}
		}
	})
	return ctx, signals, cancel
}

// interpreter is the shell's interpreter in its jail.
type interpreter struct {
	conn  *wire.Conn
	end   context.CancelFunc
	ended chan struct{}
	// exitReason says why it exited, once ended is closed.
	exitReason string
}

// warmUp starts an interpreter while the agent is starting.
func (b *Broker) warmUp() {
	if in, err := b.startInterpreter(); err == nil { // On failure, the first call reports the same error.
		b.keep(in)
	}
}

func (b *Broker) takeInterpreter() (*interpreter, error) {
	for {
		select {
		case in := <-b.idle:
			select {
			case <-in.ended:
				in.close()
			default:
				return in, nil
			}
		default:
			return b.startInterpreter()
		}
	}
}

func (b *Broker) keep(in *interpreter) {
	select {
	case b.idle <- in:
	default:
		in.close()
	}
}

// startInterpreter does not wait for the jail. A call can be sent at once, and is read when it is up.
func (b *Broker) startInterpreter() (*interpreter, error) {
	ours, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	words, stderr, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, ours.Close(), theirs.Close())
	}
	args := []string{wire.ShellPath}
	for _, program := range b.config.Spec.Programs {
		if !program.Server {
			args = append(args, program.Name)
		}
	}
	ctx, end := context.WithCancel(b.ctx)
	in := &interpreter{conn: wire.NewConn(ours), end: end, ended: make(chan struct{})}
	b.running.Go(func() {
		defer close(in.ended)
		stderrHead := make(chan []byte)
		go func() {
			defer words.Close()
			start, _ := io.ReadAll(io.LimitReader(words, maxStderr))
			_, _ = io.Copy(io.Discard, words)
			stderrHead <- start
		}()
		exit, err := b.config.Jails.Spawn(ctx, sandbox.Child{
			Cmd: sandbox.Cmd{Args: args}, Interpreter: true, Env: b.config.Spec.Env, Streams: []*os.File{theirs, stderr, stderr},
		})
		in.exitReason = explainExit(exit, err, string(<-stderrHead))
	})
	return in, nil
}

func explainExit(exit sandbox.Exit, err error, stderrHead string) string {
	switch first, _, _ := strings.Cut(stderrHead, "\n"); {
	case exit.OutOfMemory || strings.Contains(stderrHead, "out of memory") || strings.Contains(stderrHead, " allocate "):
		return "the script ran out of memory; work on less data at a time, or use a declared program"
	case strings.Contains(stderrHead, "stack exceeds"):
		return "the script recursed too deeply"
	case err != nil:
		return fmt.Sprint("the shell's sandbox failed: ", err)
	default:
		return fmt.Sprintf("the shell's interpreter ended with code %d: %s", exit.Code, first)
	}
}

// call also reports whether the interpreter can take another.
func (in *interpreter) call(ctx context.Context, request wire.Request, streams []*os.File, signals <-chan os.Signal) (wire.Reply, bool) {
	keepAlive := context.AfterFunc(ctx, func() { _ = in.conn.Close() })
	reply, err := in.exchange(request, streams, signals)
	if !keepAlive() {
		return wire.Reply{}, false
	}
	if err != nil {
		_ = in.conn.Close() // An interpreter that is still running exits on this.
		select {
		case <-in.ended:
			return wire.Reply{Code: exitCrashed, Complaint: in.exitReason}, false
		case <-ctx.Done():
			return wire.Reply{}, false
		}
	}
	return wire.Reply{Code: reply.Code, Complaint: reply.Complaint}, reply.Text != shell.Spent
}

func (in *interpreter) exchange(request wire.Request, streams []*os.File, signals <-chan os.Signal) (wire.Reply, error) {
	if err := in.conn.Send(request, streams...); err != nil {
		return wire.Reply{}, err
	}
	answered, forwarderDone := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(forwarderDone)
		for {
			select {
			case signal := <-signals:
				_ = in.conn.Send(wire.Request{Op: wire.Signal, Flags: uint32(signal.(syscall.Signal))}) // the wait fails too
			case <-answered:
				return
			}
		}
	}()
	reply, attached, err := in.conn.Await()
	wire.CloseAll(attached)
	close(answered)
	<-forwarderDone // A late signal must not reach the next call.
	return reply, err
}

func (in *interpreter) close() {
	in.end()
	_ = in.conn.Close()
	<-in.ended
}

func socketPair() (ours *net.UnixConn, theirs *os.File, err error) {
	syscall.ForkLock.RLock() // keeps forks out until close-on-exec is set
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(fds[0])
		syscall.CloseOnExec(fds[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	file, theirs := os.NewFile(uintptr(fds[0]), "calls"), os.NewFile(uintptr(fds[1]), "calls")
	defer file.Close()
	conn, err := net.FileConn(file)
	if err != nil {
		return nil, nil, errors.Join(err, theirs.Close())
	}
	return conn.(*net.UnixConn), theirs, nil
}

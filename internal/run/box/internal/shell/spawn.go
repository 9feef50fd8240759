package shell

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"sync"
	"syscall"
	"time"

	"github.com/ewhauser/gbash/commands"
	"golang.org/x/sys/unix"

	"github.com/paddock-app/paddock/internal/confine/wire"
)

// spawn has the broker run Python or a host program, and waits for it.
func (c *call) spawn(ctx context.Context, inv *commands.Invocation, args []string) error {
	reply, err := c.awaitSpawn(ctx, inv, args)
	if ctx.Err() != nil && err != nil {
		return ctx.Err()
	}
	if err != nil {
		return commands.Exitf(inv, wire.ExitRefused, "%s: %v", args[0], err)
	}
	if reply.Complaint != "" {
		fmt.Fprintf(inv.Stderr, "%s: %s\n", path.Base(args[0]), reply.Complaint)
	}
	if reply.Code != 0 {
		return &commands.ExitError{Code: int(reply.Code)}
	}
	return nil
}

func (c *call) awaitSpawn(ctx context.Context, inv *commands.Invocation, args []string) (wire.Reply, error) {
	conn, err := wire.Dial(c.broker.socket)
	if err != nil {
		return wire.Reply{}, err
	}
	defer conn.Close()
	var pipes plumbing
	defer pipes.finish()
	if err := pipes.connect(inv); err != nil {
		return wire.Reply{}, err
	}
	request := wire.Request{Op: wire.Spawn, Path: inv.Cwd, Args: args}
	for name, value := range inv.Env {
		request.Env = append(request.Env, name+"="+value)
	}
	if err := conn.Send(request, pipes.ends...); err != nil {
		return wire.Reply{}, err
	}
	defer c.signals.listen(func(signal syscall.Signal) {
		_ = conn.Send(wire.Request{Op: wire.Signal, Flags: uint32(signal)}) // the wait for the reply fails too
	})()
	// A program that got the script's signal has time to act on it. Any other end, such as a timeout, kills it.
	defer context.AfterFunc(ctx, func() {
		if signal, ok := errors.AsType[signalled](context.Cause(ctx)); !ok || signal == signalled(syscall.SIGPIPE) {
			_ = conn.Close()
		}
	})()
	reply, _, err := conn.Await()
	return reply, err
}

// plumbing joins a command's streams to the three pipes that a program gets.
type plumbing struct {
	// ends are the program's.
	ends    []*os.File
	outputs sync.WaitGroup
}

func (p *plumbing) connect(inv *commands.Invocation) error {
	if err := p.connectInput(inv.Stdin); err != nil {
		return err
	}
	if err := p.connectOutput(inv.Stdout); err != nil {
		return err
	}
	if sameStream(underlyingWriter(inv.Stdout), underlyingWriter(inv.Stderr)) { // one pipe keeps the order
		p.ends = append(p.ends, p.ends[1])
		return nil
	}
	return p.connectOutput(inv.Stderr)
}

func (p *plumbing) connectInput(src io.Reader) error {
	r, w, err := os.Pipe()
	if err != nil {
		return err
	}
	p.ends = append(p.ends, r)
	go func() {
		defer w.Close()
		if src != nil && offer(src, r, w) {
			_, _ = io.Copy(struct{ io.Writer }{w}, struct{ io.Reader }{src}) // a program need not read all its input
		}
	}()
	return nil
}

// offer puts a copy of src's next byte in the pipe, and takes it from src once the program has read it.
// So a program that reads nothing takes nothing, and leaves a "while read" loop its lines.
func offer(src io.Reader, r, w *os.File) (taken bool) {
	peeker, ok := src.(interface{ PeekByte() (byte, error) })
	if !ok {
		return true
	}
	next, err := peeker.PeekByte()
	if err != nil {
		return false
	}
	if _, err := w.Write([]byte{next}); err != nil {
		return false
	}
	for pause := 50 * time.Microsecond; ; pause = min(2*pause, 10*time.Millisecond) {
		if unread, err := holdsData(r); err != nil { // the program has ended
			return false
		} else if !unread {
			_, err := src.Read(make([]byte, 1))
			return err == nil
		}
		time.Sleep(pause)
	}
}

func holdsData(pipe *os.File) (bool, error) {
	raw, err := pipe.SyscallConn()
	if err != nil {
		return false, err
	}
	ready := 1
	err = raw.Control(func(fd uintptr) {
		ready, _ = unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0) // -1 has the caller ask again
	})
	return ready != 0, err
}

func (p *plumbing) connectOutput(dst io.Writer) error {
	r, w, err := os.Pipe()
	if err != nil {
		return err
	}
	p.ends = append(p.ends, w)
	p.outputs.Go(func() {
		defer r.Close() // so that the program gets SIGPIPE if dst has gone
		_, _ = io.Copy(struct{ io.Writer }{dst}, struct{ io.Reader }{r})
	})
	return nil
}

// finish waits for the rest of the output. Every other writer ends with the program's jail.
func (p *plumbing) finish() {
	wire.CloseAll(p.ends)
	p.outputs.Wait()
}

func sameStream(a, b io.Writer) bool {
	stat := func(w io.Writer) (info os.FileInfo) {
		if file, ok := w.(interface{ Stat() (os.FileInfo, error) }); ok {
			info, _ = file.Stat() // what is no file is the same as no other
		}
		return info
	}
	return a == b || os.SameFile(stat(a), stat(b))
}

func underlyingWriter(w io.Writer) io.Writer {
	for {
		wrapper, ok := w.(interface{ UnderlyingWriter() io.Writer })
		if !ok {
			return w
		}
		w = wrapper.UnderlyingWriter()
	}
}

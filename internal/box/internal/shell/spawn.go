package shell

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
	"sync"
	"syscall"

	"github.com/ewhauser/gbash/commands"

	"github.com/paddock-app/paddock/internal/box/wire"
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
	// ends are the program's. Those in made were made for it.
	ends, made []*os.File
	outputs    sync.WaitGroup
	// giveBack, if set, returns to the input what the program left unread.
	giveBack func()
}

func (p *plumbing) connect(inv *commands.Invocation) error {
	if err := p.connectInput(inv.Stdin); err != nil {
		return err
	}
	if err := p.connectOutput(inv.Stdout); err != nil {
		return err
	}
	if underlyingWriter(inv.Stdout) == underlyingWriter(inv.Stderr) { // one pipe keeps the order
		p.ends = append(p.ends, p.ends[1])
		return nil
	}
	return p.connectOutput(inv.Stderr)
}

// connectInput takes from src only what the program reads, where it can: a program in a "while read"
// loop must leave the loop its lines.
func (p *plumbing) connectInput(src io.Reader) error {
	if file, ok := underlyingReader(src).(*os.File); ok && isPipe(file) {
		p.ends = append(p.ends, file)
		return nil
	}
	r, w, err := os.Pipe()
	if err != nil {
		return err
	}
	p.ends = append(p.ends, r)
	if src == nil {
		src = strings.NewReader("")
	}
	start, err := position(src)
	written := make(chan int64, 1)
	go func() {
		n, _ := io.Copy(struct{ io.Writer }{w}, struct{ io.Reader }{src}) // a program need not read its input
		_ = w.Close()
		written <- n
	}()
	if err != nil {
		p.made = append(p.made, r)
		return nil //nolint:nilerr // what cannot be rewound is used up
	}
	p.giveBack = func() {
		defer r.Close()
		_ = w.Close()
		unread, _ := io.Copy(io.Discard, r)
		_, _ = src.(io.Seeker).Seek(start+<-written-unread, io.SeekStart) // it could seek a moment ago
	}
	return nil
}

func position(src io.Reader) (int64, error) {
	if seeker, ok := src.(io.Seeker); ok {
		return seeker.Seek(0, io.SeekCurrent)
	}
	return 0, syscall.ESPIPE
}

func (p *plumbing) connectOutput(dst io.Writer) error {
	r, w, err := os.Pipe()
	if err != nil {
		return err
	}
	p.ends, p.made = append(p.ends, w), append(p.made, w)
	p.outputs.Go(func() {
		defer r.Close() // so that the program gets SIGPIPE if dst has gone
		_, _ = io.Copy(struct{ io.Writer }{dst}, struct{ io.Reader }{r})
	})
	return nil
}

// finish waits for the rest of the output. Every other writer ends with the program's jail.
func (p *plumbing) finish() {
	wire.CloseAll(p.made)
	p.outputs.Wait()
	if p.giveBack != nil {
		p.giveBack()
	}
}

func isPipe(file *os.File) bool {
	info, err := file.Stat()
	return err == nil && info.Mode()&fs.ModeNamedPipe != 0
}

func underlyingReader(r io.Reader) io.Reader {
	for {
		wrapper, ok := r.(interface{ UnderlyingReader() io.Reader })
		if !ok {
			return r
		}
		r = wrapper.UnderlyingReader()
	}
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

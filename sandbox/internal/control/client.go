package control

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// cancelTimeout is how long an init may take to answer once the caller has given up.
const cancelTimeout = 10 * time.Second

// ErrLost means that the init has gone or stopped answering. The client is closed.
var ErrLost = errors.New("lost the sandbox's init")

// ErrKill is the cause with which to end a context so that its command is killed with no time to tidy up.
var ErrKill = errors.New("kill the command")

// Client is the service's end of the connection. It makes one call at a time; only Close may be
// called during another.
type Client struct {
	// Rlimits apply to the commands that are run from now on.
	Rlimits Rlimits
	// PID is the host's id of the init, or of the process that started it. It is zero if that cannot be seen.
	PID int
	// Calls and Root answer a [Setup] with trapped calls. The caller closes them.
	Calls, Root *os.File

	conn *net.UnixConn
}

// NewClient speaks to the init at the other end of conn.
func NewClient(conn *net.UnixConn) *Client { return &Client{PID: peerPID(conn), conn: conn} }

// Setup prepares the init, and so waits until it has started.
func (c *Client) Setup(ctx context.Context, setup Setup) error {
	reply, err := c.call(ctx, Request{Setup: &setup}, nil)
	if err == nil && len(setup.Trapped) > 0 && len(reply.files) == 2 {
		c.Calls, c.Root = reply.files[0], reply.files[1]
		return nil
	}
	CloseAll(reply.files)
	return err
}

// Probe tries the canaries under the same restrictions as a command.
func (c *Client) Probe(ctx context.Context, canaries Canaries) (Findings, error) {
	reply, err := c.call(ctx, Request{Probe: &canaries}, nil)
	if err != nil {
		return Findings{}, err
	}
	if reply.Findings == nil {
		return Findings{}, errors.New("the sandbox's init answered a probe without findings")
	}
	return *reply.Findings, nil
}

// Status looks for programs, and counts what the memory limit has ended.
func (c *Client) Status(ctx context.Context, programs ...string) (Reply, error) {
	return c.call(ctx, Request{Status: &Status{Programs: programs}}, nil)
}

// Fork starts a second init below this one, under the same restrictions, and prepares it with setup.
// What it runs outlasts this init's commands, and ends when either client is closed.
func (c *Client) Fork(ctx context.Context, setup Setup) (*Client, error) {
	ours, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	conn, err := FileConn(ours)
	if err != nil {
		return nil, errors.Join(err, theirs.Close())
	}
	forked := &Client{Rlimits: c.Rlimits, conn: conn}
	if _, err = c.call(ctx, Request{Fork: true}, nil, theirs); err == nil {
		err = forked.Setup(ctx, setup)
	}
	if err != nil {
		forked.Close()
		return nil, err
	}
	return forked, nil
}

// Command is a command line and its connections, any of which may be nil.
type Command struct {
	Args           []string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	Signals        <-chan os.Signal
	// Path holds directories, relative to the working one, that lead the command's PATH. The command
	// itself is never looked up there.
	Path []string
}

// Run runs a command and returns its exit code once all its descendants have ended.
func (c *Client) Run(ctx context.Context, cmd Command) (int, error) {
	streams, err := openStreams(cmd.Stdin, cmd.Stdout, cmd.Stderr)
	if err != nil {
		return 0, err
	}
	reply, err := c.call(ctx, Request{Run: cmd.Args, Path: cmd.Path, Rlimits: c.Rlimits}, cmd.Signals, streams.inside...)
	if copyErr := streams.finish(); err == nil && copyErr != nil {
		err = fmt.Errorf("copy the command's output: %w", copyErr)
	}
	return reply.Code, err
}

// RunOn is Run for streams that the command gets as they are. It closes them.
func (c *Client) RunOn(ctx context.Context, args []string, start *Start, streams []*os.File, signals <-chan os.Signal) (int, error) {
	reply, err := c.call(ctx, Request{Run: args, Start: start, Rlimits: c.Rlimits}, signals, streams...)
	return reply.Code, err
}

// Close makes the init end every process and exit. It does not wait for that.
func (c *Client) Close() { _ = c.conn.Close() }

// call sends request, closes files and waits for the reply.
func (c *Client) call(ctx context.Context, request Request, signals <-chan os.Signal, files ...*os.File) (Reply, error) {
	if err := ctx.Err(); err != nil {
		CloseAll(files)
		return Reply{}, err
	}
	err := Send(c.conn, request, files...)
	CloseAll(files)
	var reply Reply
	if err == nil {
		reply, err = c.await(ctx, signals)
	}
	if request.Setup == nil {
		CloseAll(reply.files)
	}
	if err != nil {
		c.Close()
		err = fmt.Errorf("%w: %w", ErrLost, err)
	}
	switch {
	case ctx.Err() != nil:
		return reply, ctx.Err()
	case reply.NotFound:
		return reply, fmt.Errorf("%s: %w", reply.Error, exec.ErrNotFound)
	case reply.Error != "":
		return reply, errors.New(reply.Error)
	}
	return reply, err
}

func (c *Client) await(ctx context.Context, signals <-chan os.Signal) (Reply, error) {
	answered, quiet := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(quiet)
		c.interrupt(ctx, signals, answered)
	}()
	reply, files, err := Receive[Reply](c.conn)
	reply.files = files
	close(answered)
	<-quiet // or a late cancel could strike the next command
	_ = c.conn.SetDeadline(time.Time{})
	return reply, err
}

// interrupt passes on signals and the end of ctx. It drops errors, which the pending read also meets.
func (c *Client) interrupt(ctx context.Context, signals <-chan os.Signal, answered <-chan struct{}) {
	for {
		select {
		case <-answered:
			return
		case signal, open := <-signals:
			if !open {
				signals = nil
			} else if number, ok := signal.(syscall.Signal); ok {
				_ = Send(c.conn, Request{Signal: number})
			}
		case <-ctx.Done():
			_ = c.conn.SetDeadline(time.Now().Add(cancelTimeout))
			if errors.Is(context.Cause(ctx), ErrKill) {
				_ = Send(c.conn, Request{Signal: syscall.SIGKILL})
			} else {
				_ = Send(c.conn, Request{Cancel: true})
			}
			return
		}
	}
}

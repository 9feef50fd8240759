package shell

import (
	"io/fs"
	"os"
	"sync"
	"syscall"

	"github.com/paddock-app/paddock/internal/box/wire"
)

// client asks the broker. The commands of a pipeline ask at once, so each takes a connection.
type client struct {
	socket string
	mu     sync.Mutex
	idle   []*wire.Conn
}

// refusal is the broker's complaint, which names the rule.
type refusal string

func (r refusal) Error() string { return string(r) }
func (r refusal) Unwrap() error { return syscall.EACCES }

// ask returns the reply and any file that came with it. An error is an [fs.PathError].
func (c *client) ask(op string, req wire.Request) (wire.Reply, *os.File, error) {
	reply, files, err := c.exchange(req)
	switch {
	case err != nil:
	case reply.Complaint != "":
		err = refusal(reply.Complaint)
	case reply.Errno != 0:
		err = reply.Errno
	case len(files) > 0:
		return reply, files[0], nil
	default:
		return reply, nil, nil
	}
	return reply, nil, &fs.PathError{Op: op, Path: req.Path, Err: err}
}

func (c *client) exchange(req wire.Request) (wire.Reply, []*os.File, error) {
	conn, err := c.take()
	if err != nil {
		return wire.Reply{}, nil, err
	}
	reply, files, err := conn.Ask(req)
	if err != nil {
		_ = conn.Close()
		return reply, nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.idle = append(c.idle, conn)
	return reply, files, nil
}

func (c *client) take() (*wire.Conn, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	last := len(c.idle) - 1
	if last < 0 {
		return wire.Dial(c.socket)
	}
	conn := c.idle[last]
	c.idle = c.idle[:last]
	return conn, nil
}

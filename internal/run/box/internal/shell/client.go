package shell

import (
	"io/fs"
	"os"
	"syscall"

	"github.com/paddock-app/paddock/internal/confine/wire"
)

// connections is how many questions an interpreter asks at once. Each takes a thread here, and for good one
// of the connections that the broker has for all of a session's interpreters.
const connections = 2

// client asks the broker.
type client struct {
	socket string
	// idle holds nil for a connection that is yet to be made.
	idle chan *wire.Conn
}

func newClient(socket string) *client {
	c := &client{socket: socket, idle: make(chan *wire.Conn, connections)}
	for range connections {
		c.idle <- nil
	}
	return c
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

func (c *client) exchange(req wire.Request) (reply wire.Reply, files []*os.File, err error) {
	conn := <-c.idle
	defer func() { c.idle <- conn }()
	if conn == nil {
		if conn, err = wire.Dial(c.socket); err != nil {
			return reply, nil, err
		}
	}
	if reply, files, err = conn.Ask(req); err != nil {
		_ = conn.Close()
		conn = nil
	}
	return reply, files, err
}

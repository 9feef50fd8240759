//go:build linux && (amd64 || arm64)

package calls

import (
	"errors"
	"net"
	"os"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"github.com/paddock-app/paddock/internal/confine/wire"
	"github.com/paddock-app/paddock/internal/run/box/internal/files"
	"github.com/paddock-app/paddock/internal/run/box/internal/trap"
)

// execCost is about the processor time that it takes to read, decide and check a command.
const execCost = 500 * time.Microsecond

// access has a program that would be refused seem not executable, so that a script which asks first takes its
// other way. It guards nothing.
func (c *call) access() error {
	if name := c.name(c.int(0), 1); c.ready() == nil && c.server.config.Planner.Refuses(name.Path, c.server.view.Inspect) {
		return unix.EACCES
	}
	return files.ErrNotDecided
}

func (c *call) exec() error {
	if c.server.expected.CompareAndSwap(true, false) {
		return files.ErrNotDecided
	}
	return c.later(func() error {
		c.server.tracers <- struct{}{}
		defer func() { <-c.server.tracers }()
		c.server.config.Pace(execCost)
		command, err := c.command()
		if err != nil {
			return err
		}
		plan, err := c.server.config.Planner.Plan(command, c.server.view.Inspect)
		switch {
		case err != nil:
		case plan.Instead != nil:
			err = c.standIn(plan)
		default:
			err = c.ContinueExec(trap.Image{File: plan.File, Dir: command.Dir, Args: plan.Args, Env: command.Env})
		}
		if err != nil {
			return err
		}
		return errAnswered
	})
}

func (c *call) command() (Command, error) {
	command := Command{Path: c.text(0)}
	var errs [3]error
	command.Args, errs[0] = c.Strings(c.Args[1])
	command.Env, errs[1] = c.Strings(c.Args[2])
	command.Dir, errs[2] = c.Link("cwd")
	if len(command.Args) == 0 {
		return command, unix.EINVAL
	}
	return command, errors.Join(errors.Join(errs[:]...), c.ready())
}

// standIn turns the caller into Paddock's own binary, connected to the plan.
func (c *call) standIn(plan Plan) error {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(pair[1])
	file := os.NewFile(uintptr(pair[0]), "stand-in")
	defer file.Close()
	socket, err := net.FileConn(file)
	if err != nil {
		return err
	}
	conn := wire.NewConn(socket.(*net.UnixConn))
	process, err := c.Process()
	if err != nil {
		return errors.Join(err, conn.Close())
	}
	number, err := c.Add(pair[1], 0)
	if err == nil {
		err = c.RedirectExec(wire.InitPath, wire.StandIn, strconv.Itoa(number))
	}
	if err != nil {
		process.Close()
		return errors.Join(err, conn.Close())
	}
	c.server.slow.Go(func() {
		defer process.Close()
		defer conn.Close()
		_, attached, err := conn.Receive() // which says that the stand-in has started
		if wire.CloseAll(attached); err != nil {
			return
		}
		streams := streamsOf(process, number)
		defer wire.CloseAll(streams)
		plan.Instead(conn, streams)
	})
	return nil
}

// streamsOf copies a stand-in's standard streams. If one was closed, its socket may have taken that number.
func streamsOf(process trap.Process, socket int) []*os.File {
	streams := make([]*os.File, 3)
	for i := range streams {
		if i == socket {
			continue
		}
		if fd, err := process.File(i); err == nil {
			streams[i] = os.NewFile(uintptr(fd), "stream")
		}
	}
	return streams
}

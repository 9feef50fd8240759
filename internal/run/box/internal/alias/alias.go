// Package alias is what bash and python are in the agent's sandbox, and what stands in for a program in the
// shell's. It asks the broker, passes signals on, and exits as it is told.
package alias

import (
	"os"
	"os/signal"
	"slices"
	"strconv"
	"syscall"

	"github.com/paddock-app/paddock/internal/confine/wire"
)

// init returns at once unless this process was started as an alias: then it never returns.
//
// It is not left to main, since the rest of the binary's packages take several times as long to
// initialise as a whole call does. A package with few imports is initialised early, so keep them few.
func init() { //nolint:gochecknoinits // see above
	if len(os.Args) == 0 {
		return
	}
	var reply wire.Reply
	var err error
	switch name := baseName(os.Args[0]); {
	case os.Args[0] == wire.StandIn && len(os.Args) == 2:
		reply, err = standIn(os.Args[1])
	case slices.Contains(wire.Shells(), name) || slices.Contains(wire.Pythons(), name):
		reply, err = call(append([]string{name}, os.Args[1:]...))
	default:
		return
	}
	if err != nil {
		reply = wire.Reply{Code: wire.ExitRefused, Complaint: "paddock: cannot reach the broker: " + err.Error()}
	}
	if reply.Path != "" {
		err := syscall.Exec(reply.Path, reply.Args, reply.Env)
		reply = wire.Reply{Code: wire.ExitRefused, Complaint: reply.Path + ": " + err.Error()}
	}
	if reply.Complaint != "" {
		_, _ = os.Stderr.WriteString(reply.Complaint + "\n")
	}
	syscall.Exit(int(reply.Code))
}

// standIn waits on the socket that the broker has put at that descriptor.
func standIn(descriptor string) (wire.Reply, error) {
	fd, err := strconv.Atoi(descriptor)
	if err != nil {
		return wire.Reply{}, err
	}
	syscall.CloseOnExec(fd)
	return ask(wire.NewConn(os.NewFile(uintptr(fd), "broker")), wire.Request{Op: wire.Call})
}

// baseName also drops the dash that marks a login shell.
func baseName(path string) string {
	for i := len(path) - 1; i >= 0; i-- {
		if path[i] == '/' || i == 0 && path[i] == '-' {
			return path[i+1:]
		}
	}
	return path
}

func call(args []string) (wire.Reply, error) {
	dir, err := syscall.Getwd()
	if err != nil {
		return wire.Reply{}, os.NewSyscallError("getcwd", err)
	}
	conn, err := wire.Dial(wire.AliasSocket)
	if err != nil {
		return wire.Reply{}, err
	}
	return ask(conn, wire.Request{Op: wire.Call, Dir: dir, Args: args, Env: os.Environ()}, os.Stdin, os.Stdout, os.Stderr)
}

func ask(conn *wire.Conn, request wire.Request, streams ...*os.File) (wire.Reply, error) {
	if err := conn.Send(request, streams...); err != nil {
		return wire.Reply{}, err
	}
	go forwardSignals(conn)
	return conn.Await()
}

// forwardSignals starts after the call is sent. A signal that comes sooner ends this process, and so the call.
func forwardSignals(conn *wire.Conn) {
	signals := make(chan os.Signal, 4)
	signal.Notify(signals, syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGUSR1, syscall.SIGUSR2)
	for received := range signals {
		if number, ok := received.(syscall.Signal); ok {
			_ = conn.Send(wire.Request{Op: wire.Signal, Signal: uint32(number)}) // the wait for the reply fails too
		}
	}
}

// Package alias is what bash and python are in the agent's sandbox: it hands its command line and its
// streams to the broker, passes signals on, and exits as it is told.
package alias

import (
	"os"
	"os/signal"
	"slices"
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
	name := baseName(os.Args[0])
	if !slices.Contains(wire.Shells(), name) && !slices.Contains(wire.Pythons(), name) {
		return
	}
	reply, err := call(append([]string{name}, os.Args[1:]...))
	if err != nil {
		reply = wire.Reply{Code: wire.ExitRefused, Complaint: "cannot reach Paddock's interpreter: " + err.Error()}
	}
	if reply.Complaint != "" {
		_, _ = os.Stderr.WriteString(name + ": " + reply.Complaint + "\n")
	}
	syscall.Exit(int(reply.Code))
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
	if err := conn.Send(wire.Request{Op: wire.Call, Path: dir, Args: args, Env: os.Environ()}, os.Stdin, os.Stdout, os.Stderr); err != nil {
		return wire.Reply{}, err
	}
	go forwardSignals(conn)
	reply, _, err := conn.Await()
	return reply, err
}

// forwardSignals starts after the call is sent. A signal that comes sooner ends this process, and so the call.
func forwardSignals(conn *wire.Conn) {
	signals := make(chan os.Signal, 4)
	signal.Notify(signals, syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGUSR1, syscall.SIGUSR2)
	for received := range signals {
		if number, ok := received.(syscall.Signal); ok {
			_ = conn.Send(wire.Request{Op: wire.Signal, Flags: uint32(number)}) // the wait for the reply fails too
		}
	}
}

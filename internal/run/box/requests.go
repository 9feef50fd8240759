package box

import (
	"os"
	"syscall"

	"github.com/paddock-app/paddock/internal/confine/policy"
	"github.com/paddock-app/paddock/internal/confine/wire"
	"github.com/paddock-app/paddock/internal/run/box/internal/files"
)

// serveInterpreter answers what the shell or Python asks. Python runs the agent's code, so every
// request is untrusted.
func (b *Broker) serveInterpreter(conn *wire.Conn) {
	for {
		request, streams, err := conn.Receive()
		if err != nil {
			return
		}
		if request.Op == wire.Spawn {
			ctx, signals, stop := b.watch(conn)
			_ = conn.Answer(b.spawn(ctx, request, streams, signals)) // a caller that has gone needs no answer
			stop()
			return
		}
		wire.CloseAll(streams)
		reply, opened := b.answer(request)
		err = conn.Answer(reply, opened...)
		wire.CloseAll(opened)
		if err != nil {
			return
		}
	}
}

func (b *Broker) answer(request wire.Request) (wire.Reply, []*os.File) {
	switch request.Op {
	case wire.Exec:
		if len(request.Args) == 0 {
			return wire.Reply{Errno: syscall.EINVAL}, nil
		}
		command := policy.Command{Program: request.Args[0], Args: request.Args[1:], Dir: request.Path}
		if err := b.config.Policy.Decide(policy.Request{Action: policy.ShellExec, Command: command}).Err(); err != nil {
			return files.Failure(err), nil
		}
	case wire.Lookup:
		if _, found := b.findProgram(request.Path); !found {
			return wire.Reply{Errno: syscall.ENOENT}, nil
		}
	default:
		reply, file := b.files.Answer(request)
		if file == nil {
			return reply, nil
		}
		return reply, []*os.File{file}
	}
	return wire.Reply{}, nil
}

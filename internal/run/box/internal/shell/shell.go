// Package shell is the interpreter behind bash, sh and zsh. It is the gbash library, run in a jail
// that holds no file of the session's, with every command, file and program asked of the broker.
//
// No other package imports the library.
package shell

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/metrics"
	"strings"
	"syscall"
	"time"

	"github.com/ewhauser/gbash"
	"github.com/ewhauser/gbash/commands"
	gbfs "github.com/ewhauser/gbash/fs"
	"github.com/ewhauser/gbash/host"

	"github.com/paddock-app/paddock/internal/confine/wire"
)

const (
	// Spent is the Text of an interpreter's last reply: its script left work or memory behind.
	Spent = "spent"

	maxIdleMemory = 128 << 20
	// settleTime is how long a script's goroutines get to end after it.
	settleTime = 5 * time.Millisecond
	// signalGrace is how long a signalled script may stay in a wait that nothing can interrupt.
	signalGrace = 2 * time.Second
)

// Interpreter runs scripts, one at a time.
type Interpreter struct {
	broker   *client
	commands commandSet
	programs []string
	kill     commands.Command
	host     host.Adapter
	fetcher  fetcher
}

// New returns an interpreter that asks the broker at socket, and leaves the named programs to it.
func New(socket string, programs []string) (*Interpreter, error) {
	set, err := newCommandSet(programs)
	if err != nil {
		return nil, err
	}
	kill, _ := gbash.DefaultRegistry().Lookup("kill")
	return &Interpreter{
		broker: newClient(socket), host: host.NewSystem(), fetcher: newFetcher(),
		commands: set, programs: programs, kill: kill,
	}, nil
}

type incoming struct {
	wire.Request
	streams []*os.File
}

// Serve answers each [wire.Call] on conn, until conn closes or the interpreter is [Spent].
func (in *Interpreter) Serve(conn *wire.Conn) error {
	requests := make(chan incoming)
	go func() {
		defer close(requests)
		for {
			request, streams, err := conn.Receive()
			if err != nil {
				return
			}
			requests <- incoming{request, streams}
		}
	}()
	atRest := runtime.NumGoroutine()
	for request := range requests {
		if request.Op != wire.Call {
			continue // a signal whose script ended first
		}
		reply := in.answer(request, requests)
		if !settles(atRest) {
			reply.Text = Spent
			return conn.Answer(reply)
		}
		wire.CloseAll(request.streams)
		if err := conn.Answer(reply); err != nil {
			return err
		}
	}
	return nil
}

// settles reports whether nothing is left of the last script.
func settles(goroutines int) bool {
	for deadline := time.Now().Add(settleTime); runtime.NumGoroutine() > goroutines; runtime.Gosched() {
		if time.Now().After(deadline) {
			return false
		}
	}
	memory := []metrics.Sample{{Name: "/memory/classes/total:bytes"}}
	metrics.Read(memory)
	return memory[0].Value.Uint64() < maxIdleMemory
}

// call is one run of a script.
type call struct {
	*Interpreter
	dir     string
	signals *signals
}

// answer runs a call, and delivers the signals that arrive meanwhile.
func (in *Interpreter) answer(request incoming, later <-chan incoming) wire.Reply {
	ctx, end := context.WithCancelCause(context.Background())
	defer end(nil)
	c := &call{Interpreter: in, dir: request.Path, signals: newSignals(in.kill, end)}
	done := make(chan wire.Reply, 1)
	go func() { done <- c.execute(ctx, request) }()
	ended, graceOver := ctx.Done(), (<-chan time.Time)(nil)
	for {
		select {
		case reply := <-done:
			return outcome(ctx, reply)
		case next, connected := <-later:
			if !connected {
				return wire.Reply{}
			}
			c.signals.deliver(syscall.Signal(next.Flags))
		case <-ended:
			ended, graceOver = nil, time.After(signalGrace)
		case <-graceOver:
			return outcome(ctx, wire.Reply{})
		}
	}
}

func outcome(ctx context.Context, reply wire.Reply) wire.Reply {
	if signal, ok := errors.AsType[signalled](context.Cause(ctx)); ok {
		return wire.Reply{Code: uint32(signal.exitCode())}
	}
	return reply
}

// execute runs what the alias stands for, which needs no decision.
func (c *call) execute(ctx context.Context, request incoming) wire.Reply {
	inv, err := c.invocation(ctx, request)
	if own := c.commands[request.Args[0]]; err == nil && own != nil {
		err = c.run(ctx, own, inv)
	} else if err == nil {
		err = c.spawn(ctx, inv, request.Args)
	}
	if code, isExit := commands.ExitCode(err); err == nil || isExit {
		return wire.Reply{Code: uint32(code)}
	}
	return wire.Reply{Code: 1, Complaint: fmt.Sprint("the interpreter failed: ", err)}
}

// invocation lets the library's bash command read the command line, and gives it a new shell to run the script in.
func (c *call) invocation(ctx context.Context, request incoming) (*commands.Invocation, error) {
	files := gbfs.FactoryFunc(func(context.Context) (gbfs.FileSystem, error) { return newLanguageView(c), nil })
	library, err := gbash.New(gbash.WithFileSystem(gbash.CustomFileSystem(files, c.dir)),
		gbash.WithRegistry(c), gbash.WithPolicy(c), gbash.WithHost(process{c.host, c.signals.pid}))
	if err != nil {
		return nil, err
	}
	session, err := library.NewSession(ctx)
	if err != nil {
		return nil, err
	}
	env := map[string]string{}
	for _, variable := range request.Env {
		name, value, _ := strings.Cut(variable, "=")
		env[name] = value
	}
	return commands.NewInvocation(&commands.InvocationOptions{
		Args: request.Args[1:], Env: env, Cwd: c.dir, FileSystem: session.FileSystem(),
		Stdin: request.streams[0], Stdout: &output{request.streams[1], c.signals.end}, Stderr: &output{request.streams[2], c.signals.end},
		Exec: func(ctx context.Context, script *commands.ExecutionRequest) (*commands.ExecutionResult, error) {
			result, err := session.Exec(ctx, &gbash.ExecutionRequest{
				Name: script.Name, Interpreter: script.Interpreter, ShellVariant: script.ShellVariant, PassthroughArgs: script.PassthroughArgs,
				ScriptPath: script.ScriptPath, Script: script.Script, Args: script.Args, StartupOptions: script.StartupOptions,
				Env: script.Env, ReplaceEnv: true, Stdin: script.Stdin, Stdout: script.Stdout, Stderr: script.Stderr,
			})
			if err != nil {
				return nil, err
			}
			return &commands.ExecutionResult{ExitCode: result.ExitCode}, nil
		},
		Interact: func(context.Context, *commands.InteractiveRequest) (*commands.InteractiveResult, error) {
			return nil, errors.New("there is no interactive shell in box mode; pass a script with -c")
		},
	}), nil
}

// process gives a script an id of its own. Every jail's interpreter has the same one, and scripts use
// $$ to keep their files apart.
type process struct {
	host.Adapter
	pid int
}

func (p process) ExecutionMeta(context.Context) (host.ExecutionMeta, error) {
	return host.ExecutionMeta{PID: p.pid, PPID: 1, ProcessGroup: p.pid}, nil
}

// output ends the script when its reader has gone, as SIGPIPE would.
type output struct {
	file *os.File
	end  context.CancelCauseFunc
}

func (o *output) Write(p []byte) (int, error) {
	n, err := o.file.Write(p)
	if errors.Is(err, syscall.EPIPE) {
		o.end(signalled(syscall.SIGPIPE))
	}
	return n, err
}

// Stat shows through the library's wrappers, which is how two streams are known to be one.
func (o *output) Stat() (os.FileInfo, error) { return o.file.Stat() }

package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/paddock-app/paddock/internal/confine/purge"
	"github.com/paddock-app/paddock/internal/confine/wire"
	"github.com/paddock-app/paddock/sandbox/internal/cgroup"
	"github.com/paddock-app/paddock/sandbox/internal/control"
	"github.com/paddock-app/paddock/sandbox/internal/jail"
)

// Child is a command that [Box] mode runs beside the agent, in a sandbox made for it.
type Child struct {
	Cmd
	// Program, if set, gives the sandbox that program's lists. Interpreter gives it no file of the
	// session's, and the broker's socket. With neither it has the agent's lists.
	Program     *Program
	Interpreter bool
	// Env is the whole environment, and Dir, unless it is empty, is where the command starts.
	Env []string
	Dir string
	// Streams, if set, are passed as they are in place of those of Cmd, and closed.
	Streams []*os.File
}

// Spawn runs child in a new sandbox, and returns once that has ended with every process in it. The end of
// ctx, or Close, ends it at once. Any number may run together; they share the agent's [Limits].
// A server's sandbox is probed first, and the error wraps [ErrContradicted] if it does not hold.
func (s *Sandbox) Spawn(ctx context.Context, child Child) (Exit, error) {
	defer control.CloseAll(child.Streams)
	if s.instance.family == nil || s.spec.Broker == nil || len(child.Args) == 0 {
		return Exit{}, errors.New("only a sandbox of mode box that has a broker can spawn a command")
	}
	return s.instance.family.run(ctx, child)
}

// family is the sandboxes that run beside an agent's.
type family struct {
	spec         Spec
	group        *cgroup.Group
	fenceSockets bool
	watcher      *watcher

	// alive is held for reading by each child.
	alive   sync.RWMutex
	stopped context.Context
	end     context.CancelFunc
}

// newFamily adds to the deny lists the paths that they lead to now. A child is built later, when the
// agent may have taken away a link on the way.
func newFamily(spec Spec, group *cgroup.Group, fenceSockets bool) (*family, error) {
	if files := &spec.Filesystem; len(files.Deny)+len(files.DenyWrite) > 0 {
		reach, err := spec.Reach()
		if err != nil {
			return nil, err
		}
		files.Deny, files.DenyWrite = slices.Concat(files.Deny, reach.Deny), slices.Concat(files.DenyWrite, reach.DenyWrite)
	}
	f := &family{spec: spec, group: group, fenceSockets: fenceSockets}
	f.stopped, f.end = context.WithCancel(context.Background())
	return f, nil
}

// limitBy counts the children towards the agent's limits, and ends them with it.
func (f *family) limitBy(w *watcher) {
	f.watcher = w
	context.AfterFunc(w.ended, f.end)
}

// stop ends every child and waits for that.
func (f *family) stop() {
	f.end()
	f.alive.Lock()
	defer f.alive.Unlock()
}

func (f *family) run(ctx context.Context, child Child) (exit Exit, err error) {
	f.alive.RLock()
	defer f.alive.RUnlock()
	if f.stopped.Err() != nil {
		return exit, errors.New("the sandbox has closed")
	}
	scratch, err := os.MkdirTemp(f.spec.Scratch, "child")
	if err != nil {
		return exit, err
	}
	defer purge.Tree(scratch) //nolint:errcheck // what stays goes with the Spec's Scratch
	config := f.jail(child, scratch)
	if err := os.MkdirAll(config.Home, 0o700); err != nil {
		return exit, err
	}
	j, err := jail.Start(ctx, config, f.group)
	if err != nil {
		return exit, err
	}
	defer func() { err = errors.Join(err, j.Close()) }()
	defer f.watcher.processes.Add(j.PID)()
	j.Rlimits = f.watcher.rlimits()
	defer context.AfterFunc(ctx, j.Client.Close)()
	defer context.AfterFunc(f.stopped, j.Client.Close)()
	if child.Program != nil && child.Program.Server {
		if err := f.probe(ctx, j, *child.Program); err != nil {
			return exit, err
		}
	}

	kills := f.group.OutOfMemoryKills()
	if child.Streams != nil {
		exit.Code, err = j.RunOn(context.WithoutCancel(ctx), child.Args, child.Streams, child.Signals)
	} else {
		exit.Code, err = j.Run(context.WithoutCancel(ctx), control.Command(child.Cmd))
	}
	exit.OutOfMemory = exit.Code != 0 && f.group.OutOfMemoryKills() > kills
	if ctx.Err() != nil {
		return exit, ctx.Err()
	}
	return exit, err
}

// probe tries the walls of a program's jail. The gateway and the environment are the agent's, and were probed there.
func (f *family) probe(ctx context.Context, j *jail.Jail, program Program) error {
	own := Sandbox{spec: f.spec, instance: &instance{init: j.Client}, turn: make(chan struct{}, 1)}
	own.spec.Filesystem, own.spec.Network, own.spec.Socket = program.Filesystem, Network{Direct: program.Direct}, ""
	_, err := own.Probe(ctx, nil)
	return err
}

func (f *family) jail(child Child, scratch string) jail.Config {
	spec := f.spec
	spec.Commands = child.Args[:1]
	var config jail.Config
	switch {
	case child.Interpreter:
		config = spec.boxJail(Filesystem{}, f.fenceSockets)
		config.Home, config.Protect = filepath.Join(scratch, "home"), false
		config.Box.Interpreter, config.Box.MaxData = true, uint64(spec.interpreterMemory())
		config.Box.Minimal = child.Args[0] == wire.ShellPath
		config.Box.Aliases = []string{wire.ShellPath}
		config.Box.Sockets = map[string]string{wire.InterpreterSocket: spec.Broker.Interpreters}
	case child.Program != nil:
		config = spec.boxJail(child.Program.Filesystem, f.fenceSockets)
		config.Socket, config.Box.Direct = spec.Broker.Proxy, child.Program.Direct
		config.Home = filepath.Join(spec.Scratch, "homes", fmt.Sprint(slices.IndexFunc(spec.Programs, child.Program.is)))
		if child.Program.Direct {
			config.Socket = ""
		} else if implied := spec.Broker.Implied; implied != "" && !child.Program.Holds(implied) {
			config.Socket = spec.Broker.Anonymous
		}
	default:
		config = spec.agentJail(f.fenceSockets)
		config.Socket = spec.Broker.Proxy
	}
	config.Scratch, config.Hidden = scratch, slices.Concat(config.Hidden, []string{spec.Scratch})
	config.Env, config.Box.Dir = slices.Concat(child.Env, []string{"HOME=" + config.Home}), child.Dir
	if child.Interpreter {
		config.Env = child.Env // its files, those at home included, come from the broker
	}
	return config
}

func (p *Program) is(other Program) bool { return p.Name == other.Name && p.Server == other.Server }

// interpreterMemory is what one script may allocate.
func (s Spec) interpreterMemory() int64 {
	const least, most = 256 << 20, 1 << 30
	return min(max(s.Limits.orDefaults().MemoryBytes/4, least), most)
}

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
	"github.com/paddock-app/paddock/sandbox/internal/cgroup"
	"github.com/paddock-app/paddock/sandbox/internal/control"
	"github.com/paddock-app/paddock/sandbox/internal/jail"
)

// Child is a command that [Box] mode runs beside the agent, in a sandbox made for it.
type Child struct {
	Cmd
	// Program, if set, gives the sandbox that program's lists. Without one it has the agent's.
	Program *Program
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
	// denied is where the role's deny list led at the start.
	denied []string

	// alive is held for reading by each child.
	alive   sync.RWMutex
	stopped context.Context
	end     context.CancelFunc
}

// newFamily adds to the deny lists the paths that they lead to now. A child is built later, when the
// agent may have taken away a link on the way.
func newFamily(spec Spec, group *cgroup.Group, fenceSockets bool) (*family, error) {
	var denied []string
	if files := &spec.Filesystem; len(files.Deny)+len(files.DenyWrite) > 0 {
		reach, err := spec.Reach()
		if err != nil {
			return nil, err
		}
		denied = reach.Deny
		files.Deny, files.DenyWrite = slices.Concat(files.Deny, reach.Deny), slices.Concat(files.DenyWrite, reach.DenyWrite)
	}
	f := &family{spec: spec, group: group, fenceSockets: fenceSockets, denied: denied}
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

// member is a running sandbox of a family.
type member struct {
	*jail.Jail
	group *cgroup.Group
	// close ends it with every process in it, and may be called more than once.
	close func() error
}

// start builds a sandbox that shares the agent's limits and ends with it.
func (f *family) start(ctx context.Context, config jail.Config) (m *member, err error) {
	f.alive.RLock()
	defer func() {
		if err != nil {
			f.alive.RUnlock()
		}
	}()
	if f.stopped.Err() != nil {
		return nil, errors.New("the sandbox has closed")
	}
	if err := os.MkdirAll(config.Home, 0o700); err != nil {
		return nil, err
	}
	if config.Scratch, err = os.MkdirTemp(f.spec.Scratch, "child"); err != nil {
		return nil, err
	}
	config.Hidden = slices.Concat(config.Hidden, []string{f.spec.Scratch})
	j, err := jail.Start(ctx, config, f.group)
	if err != nil {
		return nil, errors.Join(err, purge.Tree(config.Scratch))
	}
	forget := f.watcher.processes.Add(j.PID)
	j.Rlimits = f.watcher.rlimits()
	end := sync.OnceValue(func() error {
		defer f.alive.RUnlock()
		defer purge.Tree(config.Scratch) //nolint:errcheck // what stays goes with the Spec's Scratch
		defer forget()
		return j.Close()
	})
	release := context.AfterFunc(f.stopped, func() { _ = end() }) // close reports the error
	return &member{j, f.group, func() error { release(); return end() }}, nil
}

// run runs one command. The end of ctx ends the whole sandbox.
func (m *member) run(ctx context.Context, child Child, start *control.Start) (exit Exit, err error) {
	defer context.AfterFunc(ctx, m.Client.Close)()
	kills := m.group.OutOfMemoryKills()
	if child.Streams != nil {
		exit.Code, err = m.RunOn(context.WithoutCancel(ctx), child.Args, start, child.Streams, child.Signals)
	} else {
		exit.Code, err = m.Run(context.WithoutCancel(ctx), control.Command(child.Cmd))
	}
	exit.OutOfMemory = exit.Code != 0 && m.group.OutOfMemoryKills() > kills
	if ctx.Err() != nil {
		return exit, ctx.Err()
	}
	return exit, err
}

func (f *family) run(ctx context.Context, child Child) (exit Exit, err error) {
	m, err := f.start(ctx, f.jail(child))
	if err != nil {
		return exit, err
	}
	defer func() { err = errors.Join(err, m.close()) }()
	if child.Program != nil && child.Program.Server {
		if err := f.probe(ctx, m.Jail, *child.Program); err != nil {
			return exit, err
		}
	}
	return m.run(ctx, child, nil)
}

// probe tries the walls of a program's jail. The gateway and the environment are the agent's, and were probed there.
func (f *family) probe(ctx context.Context, j *jail.Jail, program Program) error {
	own := Sandbox{spec: f.spec, instance: &instance{init: j.Client}, turn: make(chan struct{}, 1)}
	own.spec.Filesystem, own.spec.Network, own.spec.Socket = program.Filesystem, Network{Direct: program.Direct}, ""
	_, err := own.Probe(ctx, nil)
	return err
}

func (f *family) jail(child Child) jail.Config {
	spec := f.spec
	spec.Commands = child.Args[:1]
	var config jail.Config
	switch {
	case child.Program != nil:
		config = spec.boxJail(child.Program.Filesystem, f.fenceSockets)
		config.Socket, config.Box.Direct = spec.Broker.Proxy, child.Program.Direct
		config.Home = filepath.Join(spec.Scratch, "homes", fmt.Sprint(slices.IndexFunc(spec.Programs, child.Program.is)))
		if !child.Program.Server {
			config.Box.Temp = spec.sharedTemp()
		}
		if child.Program.Direct {
			config.Socket = ""
		} else if implied := spec.Broker.Implied; implied != "" && !child.Program.Holds(implied) {
			config.Socket = spec.Broker.Anonymous
		}
	default:
		config = spec.agentJail(f.fenceSockets)
		config.Socket = spec.Broker.Proxy
	}
	config.Env, config.Box.Dir = slices.Concat(child.Env, []string{"HOME=" + config.Home}), child.Dir
	return config
}

func (p *Program) is(other Program) bool { return p.Name == other.Name && p.Server == other.Server }

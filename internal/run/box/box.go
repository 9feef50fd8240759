// Package box is the trusted side of box mode: the broker that answers the agent's bash and python.
//
//	agent's jail          service                      a jail each
//	bash, python ──call──▶ broker ──────────starts───▶ the host's shell, its commands, Python
//	 (aliases)               ▲ │ └──────────starts───▶ programs, MCP servers
//	                         │ ▼
//	                         │ policy ─▶ files
//	                         └───────── open, rename, execve… ─── system calls of the shell's jail
//
// The broker interprets nothing. The kernel closes the session's files to the shell's jail, and hands its
// system calls to the broker, which decides each and makes it.
package box

import (
	"context"
	"errors"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/time/rate"

	"github.com/paddock-app/paddock/internal/confine/policy"
	"github.com/paddock-app/paddock/internal/confine/subpath"
	"github.com/paddock-app/paddock/internal/confine/wire"
	_ "github.com/paddock-app/paddock/internal/run/box/internal/alias" // takes over a process that was started as one
	"github.com/paddock-app/paddock/internal/run/box/internal/files"
	"github.com/paddock-app/paddock/sandbox"
)

// The most calls and programs that run at once; more wait. Each holds a jail.
const (
	maxCalls    = 32
	maxPrograms = 128
)

// Jails starts the sandboxes beside the agent's. It is a [sandbox.Sandbox].
type Jails interface {
	Spawn(context.Context, sandbox.Child) (sandbox.Exit, error)
	OpenShell(context.Context, sandbox.ShellSpec) (*sandbox.Shell, error)
}

// Config is what a broker works with.
type Config struct {
	// Spec is the one that Jails was opened with, and Reach is its own.
	Spec  sandbox.Spec
	Reach sandbox.Reach
	Jails Jails
	// Policy must hold files to [Files] of the same Reach.
	Policy files.Policy
	// AgentOnly names the variables that no program gets, such as the MCP broker's token.
	AgentOnly []string
	// Permitted is where on the host the Policy's own permits may reach.
	Permitted policy.HostPaths
	// Aliases listens on the socket of that name in the Spec's Broker.
	Aliases net.Listener
}

// Broker answers one session's aliases, and the system calls of what they start.
type Broker struct {
	config   Config
	files    *files.Decider
	python   func() (string, error)
	idle     chan *shell
	programs chan struct{}
	budget   *rate.Limiter

	commands     []string
	findCommands sync.Once
	byFile       map[string]string

	ctx     context.Context
	cancel  context.CancelFunc
	serving sync.WaitGroup
	running sync.WaitGroup
}

// Start serves the listener until Close, which closes it.
func Start(config Config) *Broker {
	b := &Broker{
		config: config, files: newDecider(config.Policy, config.Reach), commands: shellCommands(), budget: newBudget(config.Spec.Limits),
		idle: make(chan *shell, maxIdle), programs: make(chan struct{}, maxPrograms),
	}
	b.ctx, b.cancel = context.WithCancel(context.Background())
	b.python = sync.OnceValues(func() (string, error) { return findPython(b.ctx) })
	b.serving.Go(b.accept)
	return b
}

// Close ends every call with the jails that it started, and waits for that.
func (b *Broker) Close() error {
	b.cancel()
	err := b.config.Aliases.Close()
	b.serving.Wait()
	for len(b.idle) > 0 {
		err = errors.Join(err, (<-b.idle).Close())
	}
	b.running.Wait()
	return err
}

func (b *Broker) accept() {
	slots := make(chan struct{}, maxCalls)
	for {
		slots <- struct{}{}
		socket, err := b.config.Aliases.Accept()
		if err != nil {
			_ = b.config.Aliases.Close() // so that a client fails, and does not wait
			return
		}
		b.serving.Go(func() {
			conn := wire.NewConn(socket.(*net.UnixConn))
			defer func() { <-slots }()
			defer conn.Close()
			defer context.AfterFunc(b.ctx, func() { _ = conn.Close() })()
			b.serveAlias(conn)
		})
	}
}

// watch reads what a client sends while it waits: signals, until it hangs up, which ends the context.
func (b *Broker) watch(conn *wire.Conn) (_ context.Context, _ <-chan os.Signal, stop func()) {
	ctx, cancel := context.WithCancel(b.ctx)
	signals := make(chan os.Signal)
	b.running.Go(func() {
		defer cancel()
		for {
			request, attached, err := conn.Receive()
			wire.CloseAll(attached)
			if err != nil || request.Op != wire.Signal {
				return
			}
			select {
			case signals <- syscall.Signal(request.Signal):
			case <-ctx.Done():
			}
		}
	})
	return ctx, signals, cancel
}

// Files returns the limits that the policy must put on a session's file operations.
func Files(reach sandbox.Reach) policy.Files {
	// The session's /tmp hides the host's, but for the paths there that are mounted or listed. The permit
	// for temp files must not make those writable.
	readOnly := slices.DeleteFunc(inHostTemp(reach.Read), func(path string) bool {
		return subpath.WithinAny(path, slices.Concat(reach.Write, []string{reach.Workspace}))
	})
	return policy.Files{
		Workspace: reach.Workspace, Temp: slices.Concat([]string{files.TempDir, reach.Home}, reach.ReadOnlyMounts),
		Read: reach.Read, Write: reach.Write,
		Hidden: reach.Hidden, Deny: reach.Deny, DenyWrite: slices.Concat(reach.DenyWrite, reach.ReadOnlyMounts),
		Protected: func(path string) bool {
			return subpath.WithinAny(path, reach.Protected) ||
				subpath.WithinAny(path, readOnly) && !subpath.WithinAny(path, reach.Write) && !subpath.WithinAny(path, []string{reach.Workspace, reach.Home})
		},
	}
}

func inHostTemp(paths []string) []string {
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return !strings.HasPrefix(path, files.TempDir+"/") })
}

func newDecider(rules files.Policy, reach sandbox.Reach) *files.Decider {
	own := slices.Concat([]string{reach.Workspace, reach.Home}, reach.ReadOnlyMounts)
	listed := slices.Concat(reach.Read, reach.Write)
	outside := slices.DeleteFunc(slices.Clone(listed), func(path string) bool { return subpath.WithinAny(path, own) })
	return &files.Decider{
		Policy: rules, Hidden: reach.Hidden,
		Own: own, Shared: slices.Concat(own, inHostTemp(listed)), Roots: slices.Concat(own, outside),
		Closed: reach.Deny, Fixed: slices.Concat(reach.Deny, reach.DenyWrite, reach.Protected, reach.Hidden),
	}
}

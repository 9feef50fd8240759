// Package box is the trusted side of box mode: the broker that answers the agent's bash and python.
//
//	agent's jail          service                      a jail each
//	bash, python ──call──▶ broker ──────────call─────▶ shell ──▶ gateway
//	 (aliases)               ▲ │ └─────────starts────▶ Python, programs, MCP servers
//	                         │ ▼
//	                         │ policy ─▶ files
//	                         └───────── may I run, open, start? ─── shell, Python
//
// The broker interprets nothing. The shell and Python run in jails that hold none of the session's
// files, and are handed each one after a decision.
package box

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/paddock-app/paddock/internal/confine/policy"
	"github.com/paddock-app/paddock/internal/confine/subpath"
	"github.com/paddock-app/paddock/internal/confine/wire"
	_ "github.com/paddock-app/paddock/internal/run/box/internal/alias" // takes over a process that was started as one
	"github.com/paddock-app/paddock/internal/run/box/internal/files"
	"github.com/paddock-app/paddock/internal/run/box/internal/shell"
	"github.com/paddock-app/paddock/sandbox"
)

// The most connections that are served at once; more wait. Each may hold a jail, and a message of some megabytes.
const (
	maxCalls     = 32
	maxQuestions = 128
)

// Init must be the first call of main, and of TestMain. It returns at once, unless this process was started as the
// shell's interpreter: then it never returns.
func Init() {
	if os.Args[0] != wire.ShellPath {
		return
	}
	interpreter, err := shell.New(wire.InterpreterSocket, os.Args[1:])
	if err == nil {
		err = interpreter.Serve(wire.NewConn(os.Stdin))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		syscall.Exit(1)
	}
	syscall.Exit(0)
}

// Jails starts the sandboxes beside the agent's. It is a [sandbox.Sandbox].
type Jails interface {
	Spawn(context.Context, sandbox.Child) (sandbox.Exit, error)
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
	// Aliases and Interpreters listen on the sockets of those names in the Spec's Broker.
	Aliases, Interpreters net.Listener
}

// Broker answers one session's aliases and interpreters.
type Broker struct {
	config Config
	files  *files.Decider
	python func() (string, error)
	idle   chan *interpreter

	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup
}

// Start serves the listeners until Close, which closes them.
func Start(config Config) *Broker {
	b := &Broker{config: config, files: newDecider(config.Policy, config.Reach), idle: make(chan *interpreter, maxIdle)}
	b.ctx, b.cancel = context.WithCancel(context.Background())
	b.python = sync.OnceValues(func() (string, error) { return findPython(b.ctx) })
	b.running.Go(func() { b.accept(config.Aliases, maxCalls, b.serveAlias) })
	b.running.Go(func() { b.accept(config.Interpreters, maxQuestions, b.serveInterpreter) })
	b.running.Go(b.warmUp)
	return b
}

// Close ends every call with the jails that it started, and waits for that.
func (b *Broker) Close() error {
	b.cancel()
	err := errors.Join(b.config.Aliases.Close(), b.config.Interpreters.Close())
	b.running.Wait()
	for len(b.idle) > 0 {
		(<-b.idle).close()
	}
	return err
}

func (b *Broker) accept(listener net.Listener, limit int, serve func(*wire.Conn)) {
	slots := make(chan struct{}, limit)
	for {
		slots <- struct{}{}
		socket, err := listener.Accept()
		if err != nil {
			_ = listener.Close() // so that a client fails, and does not wait
			return
		}
		b.running.Go(func() {
			conn := wire.NewConn(socket.(*net.UnixConn))
			defer func() { <-slots }()
			defer conn.Close()
			defer context.AfterFunc(b.ctx, func() { _ = conn.Close() })()
			serve(conn)
		})
	}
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
		Policy: rules, Temp: reach.Temp,
		Own: own, Shared: slices.Concat(own, inHostTemp(listed)), Roots: slices.Concat(own, outside),
		Closed: reach.Deny, Fixed: slices.Concat(reach.Deny, reach.DenyWrite, reach.Protected, reach.Hidden),
	}
}

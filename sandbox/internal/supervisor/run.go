package supervisor

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"syscall"
	"time"

	"github.com/paddock-app/paddock/sandbox/internal/control"
)

const (
	// termGrace is the time between asking a cancelled command to stop and killing it.
	termGrace = 2 * time.Second
	// killInterval paces the search for descendants that were orphaned without a signal to say so.
	killInterval = 10 * time.Millisecond
	signalBase   = 128
)

var errNotFound = errors.New("no such program")

// run returns when the command and every descendant have ended.
func (s *supervisor) run(req request) (int, error) {
	pid, err := s.start(req)
	control.CloseAll(req.files)
	if err != nil {
		return 0, err
	}
	cmd := &command{pid: pid, spared: s.forks}
	s.await(cmd)
	for cmd.kill(); cmd.reap(); cmd.kill() {
		select {
		case <-s.children:
		case <-time.After(killInterval):
		}
	}
	if cmd.status.Signaled() {
		return signalBase + int(cmd.status.Signal()), nil
	}
	return cmd.status.ExitStatus(), nil
}

func (s *supervisor) start(req request) (int, error) {
	args, streams, start := req.Run, req.files, cmp.Or(req.Start, &control.Start{Env: s.setup.Env})
	if len(args) == 0 || len(streams) != 3 {
		return 0, errors.New("a command needs a program and three streams")
	}
	program, err := lookPath(cmp.Or(start.Path, args[0]), start.Env)
	if err != nil {
		return 0, err
	}
	env := start.Env
	if len(req.Path) > 0 || slices.ContainsFunc(searchPath(env), isRelative) {
		if program, args, err = pinInterpreter(program, args, env); err != nil {
			return 0, err
		}
		env = leadPath(env, s.setup.Dir, req.Path)
	}
	if err := s.rlimits.apply(req.Rlimits); err != nil {
		return 0, err
	}
	pid, err := syscall.ForkExec(program, args, &syscall.ProcAttr{
		Dir:   start.Dir,
		Env:   env,
		Files: []uintptr{streams[0].Fd(), streams[1].Fd(), streams[2].Fd()},
		Sys:   commandAttributes(),
	})
	if errors.Is(err, syscall.ENOENT) {
		return 0, errNotFound
	}
	if err != nil {
		return 0, fmt.Errorf("start %q in the sandbox: %w", args[0], err)
	}
	return pid, nil
}

// await returns when cmd has exited or is to be killed.
func (s *supervisor) await(cmd *command) {
	var graceOver <-chan time.Time
	for !cmd.exited {
		select {
		case <-s.children:
			cmd.reap()
		case req, connected := <-s.requests:
			if !connected {
				return
			}
			if req.Cancel {
				req.Signal, graceOver = syscall.SIGTERM, time.After(termGrace)
			}
			_ = syscall.Kill(-cmd.pid, req.Signal) // the group may just have ended
		case <-graceOver:
			return
		}
	}
}

// command is the leader of a process group. One goroutine both reaps and signals, so a child's id
// cannot pass to a stranger in between.
type command struct {
	pid         int
	exited      bool
	groupKilled bool
	status      syscall.WaitStatus
	spared      forks
}

// reap collects the children that have ended, and reports whether any remain that are not spared.
func (c *command) reap() bool {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, syscall.WNOHANG, nil)
		switch {
		case errors.Is(err, syscall.EINTR):
		case err != nil:
			return false
		case pid == 0:
			return len(c.spared) == 0 || !c.exited || len(children(c.spared)) > 0
		case c.spared[pid]:
			delete(c.spared, pid)
		case pid == c.pid && !c.exited:
			c.exited, c.status = true, status
		}
	}
}

func (c *command) kill() {
	if !c.groupKilled {
		c.groupKilled = true
		_ = syscall.Kill(-c.pid, syscall.SIGKILL) // the group may be empty
	}
	if c.reap() {
		killOrphans(c.spared)
	}
}

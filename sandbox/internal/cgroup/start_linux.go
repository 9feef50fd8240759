package cgroup

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
)

// Start starts cmd, whose SysProcAttr must be set, inside the group. The caller's goroutine must be
// locked to a thread that then ends.
//
// Being born in the group leaves no moment outside it, and avoids the wait for every processor that
// moving a whole process costs. Version 2 has a flag for that; under version 1 this thread joins first.
//
// A group that is in use may have spent its processor time. A thread that forked into it would be paused while
// it held the runtime's locks, and so would the whole service. There cmd is moved once it has started, so it
// must start nothing itself until the caller tells it to.
func (g *Group) Start(cmd *exec.Cmd) error {
	if g.started.Swap(true) && g.throttles {
		return g.startAndMove(cmd)
	}
	for _, parent := range g.made {
		dir := filepath.Join(parent.dir, g.name)
		if parent.unified {
			group, err := os.Open(dir)
			if err != nil {
				return err
			}
			defer group.Close()
			cmd.SysProcAttr.UseCgroupFD, cmd.SysProcAttr.CgroupFD = true, int(group.Fd())
		} else if err := write(dir, "tasks", "0"); err != nil {
			return err
		}
	}
	return cmd.Start()
}

func (g *Group) startAndMove(cmd *exec.Cmd) error {
	if err := cmd.Start(); err != nil {
		return err
	}
	for _, parent := range g.made {
		if err := write(filepath.Join(parent.dir, g.name), "cgroup.procs", strconv.Itoa(cmd.Process.Pid)); err != nil {
			_, _ = cmd.Process.Kill(), cmd.Wait() // it must not run outside the group
			return err
		}
	}
	return nil
}

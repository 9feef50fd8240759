package cgroup

import (
	"os"
	"os/exec"
	"path/filepath"
)

// Start starts cmd, whose SysProcAttr must be set, inside the group. The caller's goroutine must be
// locked to a thread that then ends.
//
// Being born in the group leaves no moment outside it, and avoids the wait for every processor that
// moving a whole process costs. Version 2 has a flag for that; under version 1 this thread joins first.
func (g *Group) Start(cmd *exec.Cmd) error {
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

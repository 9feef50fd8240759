package supervisor

import (
	"errors"
	"fmt"
	"os"
	"syscall"

	"github.com/paddock-app/paddock/sandbox/internal/control"
)

// forks are the process ids of the inits that this one has started. Each adopts its own orphans, so
// sparing it at the end of a command spares all that it runs.
type forks map[int]bool

// start starts an init on the connection in files, which it closes.
func (f forks) start(files []*os.File) error {
	defer control.CloseAll(files)
	if len(files) != 1 {
		return errors.New("a second init needs one connection")
	}
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer null.Close()
	pid, err := syscall.ForkExec(os.Args[0], []string{os.Args[0], control.InitFlag}, &syscall.ProcAttr{
		Env:   []string{control.InitGoRuntime},
		Files: []uintptr{null.Fd(), null.Fd(), null.Fd(), files[0].Fd()},
		Sys:   commandAttributes(),
	})
	if err != nil {
		return fmt.Errorf("start a second init: %w", err)
	}
	f[pid] = true
	return nil
}

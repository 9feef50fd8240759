// Package calls answers the system calls of the shell's sandbox. Each kind of call is held in one of three ways:
//
//   - The broker makes it, after a decision on a path that it has copied once: open, truncate, mkdir, mknod, unlink,
//     rmdir, rename, link, symlink, chmod and utimes. Listing needs a directory that was opened so.
//   - The kernel makes it, and Landlock alone decides: any of those on the system's files, /proc or /dev, but for
//     truncate, chmod and utimes, which Landlock does not govern. An execve is checked again once it has taken effect.
//   - It is refused: chown to another owner, and what the sandbox's own filters list.
//
// Calls that only look at names, such as stat, readlink and chdir, are not trapped. The sandbox's mounts bound them.
package calls

import (
	"os"
	"time"

	"github.com/paddock-app/paddock/internal/confine/wire"
	"github.com/paddock-app/paddock/internal/run/box/internal/files"
)

// Command is a program that a process asks to execute.
type Command struct {
	// Path is as the process spelt it, and Dir is its working directory.
	Path, Dir string
	Args, Env []string
}

// Inspector tells what an absolute path would execute.
type Inspector func(path string) (files.Program, error)

// Plan is what becomes of a [Command]. One of File and Instead is set.
type Plan struct {
	// File is the resolved path of what the kernel is to execute, and Args the command line that it will give that.
	File string
	Args []string
	// Instead answers the stand-in that takes the process's place. The streams are the process's, or nil where
	// it has none. They and the connection are closed afterwards.
	Instead func(standIn *wire.Conn, streams []*os.File)
}

// Planner decides commands.
type Planner interface {
	// Plan fails with a bare error number, or with a reason for the process's standard error.
	Plan(Command, Inspector) (Plan, error)
	// Refuses reports whether the program at a path would be refused whatever policy says.
	Refuses(path string, inspect Inspector) bool
}

// Config is what a [Server] works with.
type Config struct {
	// Listener and Root are the sandbox's. The Server closes them.
	Listener, Root *os.File
	System         []string
	Files          *files.Decider
	Planner        Planner
	// Pace is called between calls with the processor time that they took, and may wait.
	Pace func(spent time.Duration)
}

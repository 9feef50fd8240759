// Package wire is the protocol between box mode's broker and the processes that ask it for things:
// the aliases in the agent's sandbox, and the interpreters in theirs.
//
// A client sends a [Request] and gets one [Reply]; descriptors may travel with either. While a [Call]
// or a [Spawn] runs, the client may send [Signal] requests, and ends it by hanging up. Strings are
// bytes, as paths and arguments are, which is why this is not JSON. hook.py speaks it too.
package wire

import "syscall"

// Where things are inside a jail.
const (
	// AliasSocket takes only [Call]. It is the one that the agent can reach.
	AliasSocket = "/.paddock/box.sock"
	// InterpreterSocket takes every other request.
	InterpreterSocket = "/.paddock/interpreter.sock"
	// AliasDir holds the aliases, and comes first on PATH.
	AliasDir = "/.paddock/bin"
	// ShellPath is the name under which Paddock's binary is the shell's interpreter.
	ShellPath = "/.paddock/shell"
)

// Shells are the names under which Paddock's binary is an alias for the shell.
func Shells() []string { return []string{"bash", "sh", "zsh"} }

// Pythons are the names under which Paddock's binary is an alias for Python.
func Pythons() []string { return []string{"python", "python3"} }

// Op says what a [Request] asks for, and so which of its fields count.
type Op uint8

// The requests. Paths are absolute.
const (
	// Call runs the interpreter Args[0] in directory Path with Env and three streams.
	Call Op = iota + 1
	// Signal sends signal Flags to what the connection is running.
	Signal
	// Exec asks whether the shell may run its own command Args in directory Path.
	Exec
	// Spawn is [Call] for Python or a host program. Its streams must be pipes.
	Spawn
	// Lookup asks whether Path, or the bare name in it, is a host program rather than a script.
	Lookup

	// Open answers with a descriptor for the regular file Path, given the Flags and Mode of open(2).
	Open
	// Stat answers with one entry for Path, given Flags.
	Stat
	// ReadDir answers with the entries of Path.
	ReadDir
	// Readlink answers with the target of Path as Text.
	Readlink
	// Realpath answers with Path, its links resolved, as Text.
	Realpath
	// Mkdir makes directory Path with Mode.
	Mkdir
	// Unlink removes Path, which is not a directory.
	Unlink
	// Rmdir removes the empty directory Path.
	Rmdir
	// Rename moves Path to Other.
	Rename
	// Symlink makes Path a symbolic link to Other.
	Symlink
	// Link makes Other a hard link to Path.
	Link
	// Chmod gives Path a Mode.
	Chmod
	// Touch sets the time at which Path was modified, given Flags.
	Touch
)

// The flags of [Stat] and [Touch].
const (
	// NoFollow means a link itself rather than its target.
	NoFollow = 1 << iota
	// Quiet has a path that is out of reach seem absent, where it would be refused on the record.
	Quiet
)

// Request is what a client asks.
type Request struct {
	Op          Op
	Flags, Mode uint32
	// Time is in nanoseconds since 1970.
	Time        int64
	Path, Other string
	Args, Env   []string
}

// Reply answers a [Request].
type Reply struct {
	// Errno is zero on success.
	Errno syscall.Errno
	// Code is the exit code of a [Call] or a [Spawn].
	Code uint32
	// Complaint is for whoever reads standard error. That of a refusal names the rule.
	Complaint string
	Text      string
	Entries   []Entry
}

// Entry describes a file.
type Entry struct {
	Name string
	// Mode is that of stat(2), the file's type included.
	Mode, Links    uint32
	Size, Modified int64
	Device, Inode  int64
}

// IsDir reports whether the entry is a directory.
func (e Entry) IsDir() bool { return e.Mode&syscall.S_IFMT == syscall.S_IFDIR }

// IsLink reports whether the entry is a symbolic link.
func (e Entry) IsLink() bool { return e.Mode&syscall.S_IFMT == syscall.S_IFLNK }

// IsRegular reports whether the entry is an ordinary file.
func (e Entry) IsRegular() bool { return e.Mode&syscall.S_IFMT == syscall.S_IFREG }

// Exit codes that shells agree on.
const (
	ExitRefused  = 126
	ExitNotFound = 127
	// ExitSignal is added to the number of the signal that ended a command.
	ExitSignal = 128
)

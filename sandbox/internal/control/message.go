// Package control is the protocol between the service and a sandbox's init, and the service's end
// of it. It needs only a connected Unix stream socket, and knows nothing of what built the sandbox.
//
// The service sends a [Request] and the init answers with one [Reply]. A cancel or a signal is
// the exception: it has no reply, and concerns the running command. When the connection closes, the
// init ends every process and exits.
package control

import (
	"os"
	"syscall"

	"github.com/paddock-app/paddock/internal/confine/wire"
)

// InitFlag as the first argument makes Paddock's binary act as a sandbox's init. A second argument
// names a socket to dial; without one the connection is descriptor [InheritedFD].
const InitFlag = "--paddock-sandbox-init"

// InheritedFD is the descriptor on which an init started by [Spawn] finds its connection.
const InheritedFD = 3

// Request has exactly one field set, but for the Rlimits, the Start and the Path that go with Run.
type Request struct {
	Setup *Setup
	// Run is a command line. Its standard input, output and error travel with the request.
	Run     []string
	Rlimits Rlimits
	Start   *Start
	Signal  syscall.Signal
	Cancel  bool
	Probe   *Canaries
	Status  *Status
	// Path is that of [Command].
	Path []string
	// Fork starts a second init, whose connection travels with the request. See [Client.Fork].
	Fork bool
}

// Start gives one command its file, and takes the place of the [Setup]'s directory and environment.
type Start struct {
	Path, Dir string
	Env       []string
}

// Rlimits are resource limits for a command. A zero field leaves that one as the init found it.
type Rlimits struct{ FileBytes, Processes int64 }

// Status asks what a container's engine cannot tell: see [Reply.Missing] and [Reply.OutOfMemoryKills].
type Status struct{ Programs []string }

// Setup is the first request, and applies to every later one.
type Setup struct {
	Dir string
	Env []string
	// Relay, if set, is served for as long as the init lives.
	Relay *Relay
	// Filter refuses the system calls that reach around a jail.
	Filter bool
	// Overlay says that Dir is one, whose directories commands must be able to rename.
	Overlay bool
	// FenceSockets refuses connections to Unix sockets made outside the sandbox, except Sockets.
	FenceSockets bool
	Sockets      []string

	// Mounts are checked before anything runs.
	Mounts []Mount
	// Executable, unless it is empty, holds the only files and directories from which a program may be run.
	Executable []string
	// Trapped, unless it is empty, are the system calls that wait for the service's answer. Every file but
	// those in Readable is then closed, and the reply carries the filter's listener and the root directory.
	Trapped  []wire.Trap
	Readable []string
	// MaxData, unless it is zero, bounds the memory that one process can allocate.
	MaxData uint64
}

// Relay joins a loopback address to a Unix socket, both as seen from inside.
type Relay struct {
	Address string
	Socket  string
}

// Canaries are the harmless things to try from inside. An empty field is not tried.
type Canaries struct {
	// Write is a file to create.
	Write string
	// Read are files to read. Any content counts as a success.
	Read []string
	// Dial is a TCP address.
	Dial string
	// Tunnel is a host and port to ask the relay for.
	Tunnel string
	// Requests are to be sent through the relay.
	Requests []HTTPCanary
	// Collect are files to return in [Findings.Visible].
	Collect []string
}

// HTTPCanary is a request that travels over TLS to Host, which has a port.
type HTTPCanary struct {
	// Name is that of the probe.
	Name                                    string
	Host, Method, Path, Authorization, Body string
}

// Findings is what came of the [Canaries].
type Findings struct {
	Write, Read, Dial, Tunnel Attempt
	// Requests are in the order of the canaries'.
	Requests []Attempt
	// Visible is the environment, the process list and the collected files. The service searches
	// it, so that no secret has to enter the sandbox to be looked for.
	Visible []byte
}

// Attempt is the result of one canary.
type Attempt struct {
	Succeeded bool
	Detail    string
}

// Reply answers a [Request].
type Reply struct {
	Error string
	// NotFound says that Error is about a program that does not exist.
	NotFound bool
	// Code is a command's exit code, or 128 plus the signal that ended it.
	Code     int
	Findings *Findings
	// Missing are the programs of a [Status] that do not exist.
	Missing []string
	// OutOfMemoryKills counts the processes that the memory limit had ended by the time of a [Status].
	OutOfMemoryKills int

	files []*os.File
}

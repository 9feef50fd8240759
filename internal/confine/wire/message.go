// Package wire is the protocol between box mode's broker and the processes that wait for it to run
// something: the aliases in the agent's sandbox, and the stand-ins for programs in the shell's.
//
// A client sends a [Call] and gets one [Reply]. Meanwhile it may send [Signal] requests, and it ends
// the call by hanging up. Strings are bytes, as paths and arguments are, which is why this is not JSON.
package wire

// Where things are inside a jail.
const (
	// AliasSocket is the broker's socket in the agent's sandbox.
	AliasSocket = "/.paddock/box.sock"
	// AliasDir holds the aliases or the names of the declared programs, and comes first on PATH.
	AliasDir = "/.paddock/bin"
	// InitPath is Paddock's own binary.
	InitPath = "/.paddock/init"
)

// StandIn is the name under which Paddock's binary takes the place of a program that the shell starts.
// Its one argument is the number of a descriptor that leads to the broker.
const StandIn = "paddock-stand-in"

// Shells are the names under which Paddock's binary is an alias for the shell.
func Shells() []string { return []string{"bash", "sh", "zsh"} }

// Pythons are the names under which Paddock's binary is an alias for Python.
func Pythons() []string { return []string{"python", "python3"} }

// Trap is a system call that the shell's sandbox hands to the broker: always or, unless Bits is zero,
// when argument Arg has one of those.
type Trap struct{ Call, Arg, Bits uint32 }

// Op says what a [Request] asks for, and so which of its fields count.
type Op uint8

// The requests.
const (
	// Call runs Args in Dir with Env and three streams. A stand-in's is empty, since the broker knows what it stands for.
	Call Op = iota + 1
	// Signal sends a signal to what the connection is running.
	Signal
)

// Request is what a client asks.
type Request struct {
	Op        Op
	Signal    uint32
	Dir       string
	Args, Env []string
}

// Reply answers a [Call].
type Reply struct {
	// Code is the exit code, and Complaint a line for standard error.
	Code      uint32
	Complaint string
	// Path, if set, is what the client is to execute instead of exiting, with Args and Env.
	Path      string
	Args, Env []string
}

// Exit codes that shells agree on.
const (
	ExitRefused  = 126
	ExitNotFound = 127
)

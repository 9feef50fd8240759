package policy

import (
	"net/netip"
	"strings"
	"time"
)

// Action is a kind of request that a sandbox can make.
type Action string

// The actions that rules can name.
const (
	ShellExec   Action = "shell:exec"
	ShellSpawn  Action = "shell:spawn"
	FSRead      Action = "fs:read"
	FSWrite     Action = "fs:write"
	FSDelete    Action = "fs:delete"
	FSMove      Action = "fs:move"
	NetConnect  Action = "net:connect"
	HTTPRequest Action = "http:request"
	MCPCall     Action = "mcp:call"
)

// The requests that change something on GitHub. The log tells them apart; to rules they are [HTTPRequest].
const (
	GitPush     Action = "git:push"
	GitHubWrite Action = "github:write"
)

// cedarAction returns the action by which rules know a.
func (a Action) cedarAction() Action {
	if a == GitPush || a == GitHubWrite {
		return HTTPRequest
	}
	return a
}

func (a Action) networked() bool {
	return a == NetConnect || a.cedarAction() == HTTPRequest
}

// Request is one attempt at an action. It needs only the facts of its own action.
type Request struct {
	Action Action

	Command  Command  // shell:exec and shell:spawn
	File     File     // fs:*
	Endpoint Endpoint // net:connect and http:request
	HTTP     HTTP     // http:request
	Call     Call     // mcp:call

	// Target is what the log shows. The default comes from the facts.
	Target string
	// Addrs are what the endpoint's name resolved to, if it was resolved for this request.
	Addrs []netip.Addr
	// Grant, if set, says that the role provides for the request: a declared program, server or
	// tool, GitHub, a credential's host. It counts as a list's entry does.
	Grant Grant
	// Denial, if set, is a guard's refusal of the request. Nothing overrides it.
	Denial *Denial
}

// Command is a command after expansion.
type Command struct {
	// Program is the name of a shell command, or of a declared program or server, with no directory.
	Program string
	// Path is the executable that shell:spawn would start.
	Path string
	// Args leaves out the program.
	Args []string
	Dir  string
}

// File is a file by its absolute, clean path, with symbolic links resolved.
type File struct {
	Path string
	// To is where fs:move would put it.
	To string
}

// HTTP is what rules see of a request.
type HTTP struct {
	Method string
	// Path is decoded, and Query is as it was sent.
	Path, Query string
	// Sends says that the request has a body, or asks for another protocol or method than its own.
	Sends bool
	// Connection is the rule that permitted the connection on which the request travels.
	Connection string
}

// Call is a message to an MCP server.
type Call struct {
	Server, Method string
	// Tool is set for tools/call.
	Tool string
}

// Grant admits a request that no list of the policy names.
type Grant struct {
	// Rule is what the log shows, such as "programs: git".
	Rule string
	// Private lets the endpoint have a private address.
	Private bool
}

// Denial is a guard's reason for refusing a request.
type Denial struct {
	Rule string
	// Reason gives the cause and the remedy.
	Reason string
	// RetryAfter, if set, is the time after which the denial will have lapsed.
	RetryAfter time.Duration
}

// target is what the log shows of the request.
func (r *Request) target() string {
	if r.Target != "" {
		return r.Target
	}
	switch r.Action {
	case ShellExec, ShellSpawn:
		return r.Command.Program
	case FSRead, FSWrite, FSDelete:
		return r.File.Path
	case FSMove:
		return r.File.Path + " to " + r.File.To
	case MCPCall:
		return strings.TrimSpace(r.Call.Server + " " + r.Call.Method + " " + r.Call.Tool)
	default:
		return strings.TrimSpace(r.HTTP.Method + " " + r.Endpoint.String())
	}
}

// Decision is the answer to a [Request].
type Decision struct {
	Action  Action `json:"action"`
	Target  string `json:"target"`
	Allowed bool   `json:"allowed"`
	// Rule is a Cedar rule's id, or names the list and the entry that decided.
	Rule string `json:"rule"`
	// Reason gives the cause of a refusal and the setting to change.
	Reason string `json:"reason,omitempty"`
	// RetryAfter is that of the denial which refused the request.
	RetryAfter time.Duration `json:"-"`
	// Addrs are those of the request's addresses that may be dialled.
	Addrs []netip.Addr `json:"-"`

	group     string // what the log counts the decision under, if not its target
	used      string // the allow entry that admitted the request
	grantable string // the allow entry that would have
	earlier   int64  // how often the action had been permitted before
}

// Err returns nil if the request is allowed, and otherwise a [RefusedError].
func (d Decision) Err() error {
	if d.Allowed {
		return nil
	}
	return RefusedError{d}
}

// RefusedError is a refusal as an error. Its text names the rule and the remedy.
type RefusedError struct{ Decision }

func (e RefusedError) Error() string {
	return "paddock refused this (" + e.Rule + "): " + e.Reason
}

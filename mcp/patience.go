package mcp

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

// defaultTimeout is under the minute after which agents give up, so that they learn the cause.
const defaultTimeout = 50 * time.Second

// silenceError says that a server let a call's time run out.
type silenceError struct {
	server  string
	timeout time.Duration
}

func (e silenceError) Error() string {
	return fmt.Sprintf("the server %s did not answer within %s; raise the role's mcp.%[1]s.timeout if it needs longer", e.server, e.timeout)
}

// patience cancels a call on which a server makes no progress.
type patience struct {
	timeout time.Duration
	timer   *time.Timer
}

func newPatience(server string, timeout time.Duration, cancel context.CancelCauseFunc) patience {
	timeout = cmp.Or(timeout, defaultTimeout)
	return patience{timeout, time.AfterFunc(timeout, func() { cancel(silenceError{server, timeout}) })}
}

// notice starts the time again if msg reports progress or asks the agent something.
func (p patience) notice(msg jsonrpc.Message) {
	if req, ok := msg.(*jsonrpc.Request); ok && (req.Method == methodProgress || req.IsCall()) && p.timer.Stop() {
		p.timer.Reset(p.timeout)
	}
}

func (p patience) end() { p.timer.Stop() }

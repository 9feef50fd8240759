package mcp

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

// DefaultTimeout is a server's timeout unless it has its own. It is under the minute after which many clients give up, so that they learn the cause.
const DefaultTimeout = 50 * time.Second

// timeoutError says that a server did not answer a call in time.
type timeoutError struct {
	server  string
	timeout time.Duration
}

func (e timeoutError) Error() string {
	return fmt.Sprintf("the server %s did not answer within %s, and may have done some of the work; raise the role's mcp.%[1]s.timeout if it needs longer", e.server, e.timeout)
}

// callTimer cancels a call on which a server makes no progress.
type callTimer struct {
	timeout time.Duration
	timer   *time.Timer
}

func newCallTimer(server string, timeout time.Duration, cancel context.CancelCauseFunc) callTimer {
	timeout = cmp.Or(timeout, DefaultTimeout)
	return callTimer{timeout, time.AfterFunc(timeout, func() { cancel(timeoutError{server, timeout}) })}
}

// observe restarts the timer if msg reports progress or asks the agent something.
func (t callTimer) observe(msg jsonrpc.Message) {
	if req, ok := msg.(*jsonrpc.Request); ok && (req.Method == methodProgress || req.IsCall()) && t.timer.Stop() {
		t.timer.Reset(t.timeout)
	}
}

func (t callTimer) stop() { t.timer.Stop() }

package agent

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/coder/acp-go-sdk"
)

const (
	// maxFlow bounds the bytes that an agent prints in a minute. A message counts as minMessage at least.
	maxFlow, minMessage = 64 << 20, 512
	// maxStray bounds the lines in a row that are no messages. A banner or a little logging does no harm.
	maxStray = 1000
	// garbledWait is how long a message may take to follow what is either a broken answer or a log of a whole one.
	garbledWait = 2 * time.Minute
	// maxUnread bounds the messages that wait for the agent to read them.
	maxUnread = 1024
	// acpDepth keeps the arguments and results of tools, which lie deep in a message.
	acpDepth = 12

	checkCommand = "check that agent.command starts it in its mode for the Agent Client Protocol"
)

// acpMessage is a request, a notification or an answer in JSON-RPC.
type acpMessage struct {
	Version string            `json:"jsonrpc"`
	ID      json.RawMessage   `json:"id,omitempty"`
	Method  string            `json:"method,omitempty"`
	Params  json.RawMessage   `json:"params,omitempty"`
	Result  json.RawMessage   `json:"result,omitempty"`
	Error   *acp.RequestError `json:"error,omitempty"`
}

// acpConn is JSON-RPC with an agent, one request at a time. Unlike the SDK's connection it handles each
// message as it is read, in bounded memory, so it neither drops a fast agent nor loses an answer to its exit.
type acpConn struct {
	lines  jsonLines
	outbox outbox
	// serve gets the agent's requests and notifications, and stray the lines that are no messages.
	serve func(acpMessage)
	stray func(line []byte)

	pending acpCall
	// flow counts towards maxFlow, since minute began.
	flow   int
	minute time.Time
	// strays counts the lines since the last message, of which firstStray is the first.
	strays     int
	firstStray string
	// garbled is when one of those lines seemed to hold the end of a turn. It is zero if none did.
	garbled time.Time

	// over is set, and ended closed, when the conversation ends. failure is empty if it went well.
	over    bool
	ended   chan struct{}
	failure string
}

// acpCall is a request that awaits its answer.
type acpCall struct {
	id     int
	method string
	sent   time.Time
	// limit is zero for a request that may take any time.
	limit time.Duration
	then  func(answer acpMessage)
}

func newACPConn(serve func(acpMessage), stray func([]byte)) *acpConn {
	c := &acpConn{serve: serve, stray: stray, outbox: outbox{lines: make(chan []byte, maxUnread)}, ended: make(chan struct{})}
	c.lines = jsonLines{emit: c.receive, extraDepth: acpDepth}
	return c
}

func (c *acpConn) call(method string, params any, limit time.Duration, then func(acpMessage)) {
	c.pending = acpCall{id: c.pending.id + 1, method: method, sent: time.Now(), limit: limit, then: then}
	c.send(acpMessage{ID: encode(c.pending.id), Method: method, Params: encode(params)})
}

func (c *acpConn) notify(method string, params any) {
	c.send(acpMessage{Method: method, Params: encode(params)})
}

func (c *acpConn) reply(to acpMessage, result any) {
	c.send(acpMessage{ID: to.ID, Result: encode(result)})
}

func (c *acpConn) refuse(request acpMessage) {
	c.send(acpMessage{ID: request.ID, Error: acp.NewMethodNotFound(request.Method)})
}

func (c *acpConn) send(m acpMessage) {
	if c.over {
		return
	}
	m.Version = "2.0"
	select {
	case c.outbox.lines <- append(encode(m), '\n'):
	default:
		c.end("the agent flooded Paddock with requests, and did not read the answers")
	}
}

// read takes the agent's output, up to the end of a line at most.
func (c *acpConn) read(part []byte) {
	if c.over {
		return
	}
	if time.Since(c.minute) > time.Minute {
		c.flow, c.minute = 0, time.Now()
	}
	if c.flow += max(len(part), minMessage); c.flow > maxFlow {
		c.end(fmt.Sprintf("the agent flooded its output, with more than %d MiB or %d messages in a minute", maxFlow>>20, maxFlow/minMessage))
		return
	}
	_, _ = c.lines.Write(part) // It cannot fail.
}

// excuse counts a message as a small one.
func (c *acpConn) excuse(m acpMessage) { c.flow -= max(0, len(m.Params)-minMessage) }

func (c *acpConn) receive(line []byte) {
	if line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff"))); len(line) == 0 {
		return
	}
	var m acpMessage
	if json.Unmarshal(line, &m) != nil || m.Version != "2.0" {
		if m.Version == "2.0" && m.Method == "" && string(m.ID) == strconv.Itoa(c.pending.id) { // No other answer will come.
			c.end(fmt.Sprintf("the agent's answer to %s could not be read: %.300q", c.pending.method, line))
		}
		if bytes.Contains(line, []byte(`"stopReason"`)) {
			c.garbled = time.Now()
		}
		if c.strays++; c.strays == 1 {
			c.firstStray = fmt.Sprintf("%.100q", line)
		}
		if c.stray(line); c.strays >= maxStray {
			c.end(fmt.Sprintf("the agent printed %d lines that are not the protocol's, beginning with %s; %s", c.strays, c.firstStray, checkCommand))
		}
		return
	}
	c.strays, c.garbled = 0, time.Time{}
	switch id := string(m.ID); {
	case m.Method != "":
		c.serve(m)
	case id == strconv.Itoa(c.pending.id), id == "null" && m.Error != nil: // The latter could not read the request.
		c.pending.then(m)
	}
}

// decode reads the result in the answer to the pending request. If there is none, it ends the conversation.
func (c *acpConn) decode(answer acpMessage, result any) bool {
	switch failed := answer.Error; {
	case failed == nil:
		if err := json.Unmarshal(answer.Result, result); err != nil {
			c.end(fmt.Sprintf("the agent's answer to %s could not be read: %.200v", c.pending.method, err))
		}
	case failed.Code == acp.NewAuthRequired(nil).Code:
		c.end(fmt.Sprintf("the agent asks for a sign-in (%.300q), which nobody is there to give; add its model's key to the role's credentials", failed.Message))
	default:
		c.end(reportedFailure(failed.Message + " " + string(failed.Data)))
	}
	return !c.over
}

func (c *acpConn) checkDeadline() {
	if call := c.pending; call.limit > 0 && time.Since(call.sent) >= call.limit {
		c.end(c.unanswered(fmt.Sprintf("the agent did not answer %s in %s", call.method, call.limit)))
	}
	if !c.garbled.IsZero() && time.Since(c.garbled) >= garbledWait {
		c.end(c.unanswered("the agent did not give its answer to " + c.pending.method + " a line of its own"))
	}
}

func (c *acpConn) exited(code int) {
	if !c.over {
		c.lines.flush()
	}
	c.end(c.unanswered(cmp.Or(exitFailure(code), "the agent ended") + " before it answered " + c.pending.method))
}

// unanswered adds what is known of the cause to the failure of a request that got no answer.
func (c *acpConn) unanswered(failure string) string {
	if c.strays > 0 {
		failure += ", and printed " + c.firstStray
	}
	if c.pending.method == acp.AgentMethodInitialize {
		failure += "; " + checkCommand
	}
	return failure
}

// end closes the agent's input. Only the first call counts.
func (c *acpConn) end(failure string) {
	if !c.over {
		c.over, c.failure = true, failure
		close(c.outbox.lines)
		close(c.ended)
	}
}

// outbox is an agent's standard input.
type outbox struct {
	lines chan []byte
	rest  []byte
}

func (o *outbox) Read(p []byte) (int, error) {
	if len(o.rest) == 0 {
		if o.rest = <-o.lines; o.rest == nil {
			return 0, io.EOF
		}
	}
	n := copy(p, o.rest)
	o.rest = o.rest[n:]
	return n, nil
}

// encode is for values that are made of strings, numbers and valid JSON, which always encode.
func encode(value any) json.RawMessage {
	var data bytes.Buffer
	encoder := json.NewEncoder(&data)
	encoder.SetEscapeHTML(false) // People and models read the steps.
	_ = encoder.Encode(value)
	return bytes.TrimSuffix(data.Bytes(), []byte("\n"))
}

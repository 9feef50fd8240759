package agent

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/coder/acp-go-sdk"
)

// startTimeout is how long an agent has for each request before the prompt, besides what its MCP servers may take.
const startTimeout = 2 * time.Minute

// interruption goes before a message for which a turn was cancelled. An agent may have told its model to stop.
const interruption = "Your turn was interrupted only to give you the following. Go on with your task in the light of it.\n\n"

// acpClient takes an agent through one session: initialize, session/new, and a session/prompt for the task
// and for each message. Every answer leads to the next request, so it needs no goroutine.
type acpClient struct {
	options Options

	mu    sync.Mutex
	conn  *acpConn
	steps acpSteps
	// task is the text of the first prompt.
	task    string
	images  []acp.ContentBlock
	session acp.SessionId
	// waiting are the messages for the next prompt.
	waiting []string
	// cancelling says that the agent has been asked to end its turn, and stopping that no other will follow.
	cancelling, stopping bool
}

func newACPClient(options Options) Agent {
	c := &acpClient{options: options}
	c.conn = newACPConn(c.serve, c.steps.output)
	return c
}

func (c *acpClient) Args() []string { return c.options.Command }

func (c *acpClient) Env() []string { return knownProgram(c.options.Command).env }

// Usage is unknown: the protocol's figures are optional, and not totals.
func (c *acpClient) Usage() *Usage { return nil }

// Input keeps the prompt until there is a session for it.
func (c *acpClient) Input(prompt string) string {
	c.task = prompt + c.steps.journal.open(c.options.Home, c.options.Resume != "")
	for _, path := range c.options.Images {
		if data, err := os.ReadFile(path); err == nil { // The prompt names each file in any case.
			c.images = append(c.images, acp.ImageBlock(base64.StdEncoding.EncodeToString(data), http.DetectContentType(data)))
		}
	}
	return ""
}

// Open offers the agent no capability. Paddock would use files or a terminal for it outside the sandbox.
func (c *acpClient) Open(transcript io.Writer) io.Reader {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.steps.transcript = transcript
	c.conn.call(acp.AgentMethodInitialize, acp.InitializeRequest{ProtocolVersion: acp.ProtocolVersionNumber}, startTimeout, c.initialized)
	return &c.conn.outbox
}

func (c *acpClient) initialized(answer acpMessage) {
	var hello acp.InitializeResponse
	var version struct{ ProtocolVersion json.RawMessage } // Another version may have another shape.
	if !c.conn.decode(answer, &version) {
		return
	}
	if spoken := string(version.ProtocolVersion); spoken != fmt.Sprint(acp.ProtocolVersionNumber) {
		c.conn.end(fmt.Sprintf("the agent speaks version %.20s of the Agent Client Protocol, and Paddock speaks version %d; install a release of it that does",
			cmp.Or(spoken, "unknown"), acp.ProtocolVersionNumber))
		return
	}
	if !c.conn.decode(answer, &hello) {
		return
	}
	name := "The agent"
	if info := hello.AgentInfo; info != nil {
		name = info.Name + " " + info.Version
	}
	c.steps.add(Entry{Kind: EntryNote, Subject: name + " started"})
	if !hello.AgentCapabilities.PromptCapabilities.Image {
		c.images = nil
	}
	request := acp.NewSessionRequest{Cwd: c.options.Dir, McpServers: []acp.McpServer{}}
	for _, server := range c.options.MCP {
		request.McpServers = append(request.McpServers, acpServer(server, hello.AgentCapabilities.McpCapabilities.Http))
	}
	c.conn.call(acp.AgentMethodSessionNew, request, startTimeout+c.options.MCPStartTimeout, c.began)
}

func acpServer(server MCPServer, overHTTP bool) acp.McpServer {
	if overHTTP {
		return acp.McpServer{Http: &acp.McpServerHttpInline{
			Type: "http", Name: server.Name, Url: server.URL, Headers: []acp.HttpHeader{{Name: "Authorization", Value: "Bearer " + server.Token}},
		}}
	}
	return acp.McpServer{Stdio: &acp.McpServerStdio{
		Name: server.Name, Command: server.Shim[0], Args: server.Shim[1:], Env: []acp.EnvVariable{{Name: server.TokenVariable, Value: server.Token}},
	}}
}

func (c *acpClient) began(answer acpMessage) {
	var session struct{ SessionID acp.SessionId }
	if !c.conn.decode(answer, &session) {
		return
	}
	if c.session = session.SessionID; c.session == "" {
		c.conn.end("the agent's answer to session/new names no session")
		return
	}
	c.prompt(c.task, c.images...)
}

func (c *acpClient) prompt(text string, images ...acp.ContentBlock) {
	c.cancelling = false
	c.steps.beginTurn()
	request := acp.PromptRequest{SessionId: c.session, Prompt: append([]acp.ContentBlock{acp.TextBlock(text)}, images...)}
	c.conn.call(acp.AgentMethodSessionPrompt, request, 0, c.turnEnded)
}

func (c *acpClient) turnEnded(answer acpMessage) {
	c.steps.flush()
	if c.stopping {
		c.conn.end("the agent was stopped")
		return
	}
	var turn struct{ StopReason acp.StopReason }
	if c.cancelling && answer.Error != nil { // Some agents let the cancelled request's error through.
		turn.StopReason = acp.StopReasonCancelled
	} else if !c.conn.decode(answer, &turn) {
		return
	}
	failure := c.judge(turn.StopReason)
	interrupted := c.cancelling && turn.StopReason == acp.StopReasonCancelled
	if len(c.waiting) == 0 || failure != "" && !interrupted {
		c.conn.end(failure)
		return
	}
	text := strings.Join(c.waiting, "\n")
	if c.cancelling {
		text = interruption + text
	}
	for range c.waiting {
		c.options.Heard()
	}
	c.waiting = nil
	c.prompt(text)
}

// judge returns the failure, if any, of a turn that has ended.
func (c *acpClient) judge(reason acp.StopReason) string {
	switch reason {
	case acp.StopReasonEndTurn:
		if !c.steps.acted {
			return "the agent ended its turn with no word and no action; check its model and its key"
		}
		if prefix := knownProgram(c.options.Command).errorPrefix; prefix != "" && strings.HasPrefix(c.steps.summary, prefix) {
			return reportedFailure(strings.TrimPrefix(c.steps.summary, prefix))
		}
		return ""
	case acp.StopReasonMaxTokens:
		return "the agent stopped at its model's limit of tokens"
	case acp.StopReasonMaxTurnRequests:
		return "the agent stopped at its own limit of requests in a turn; raise that in its settings"
	case acp.StopReasonRefusal:
		return "the agent refused to go on"
	case acp.StopReasonCancelled:
		return "the agent cancelled its turn"
	default:
		return fmt.Sprintf("the agent ended its turn for the unknown reason %.40q", reason)
	}
}

// serve acts on a request or a notification of the agent's.
func (c *acpClient) serve(m acpMessage) {
	switch {
	case m.Method == acp.ClientMethodSessionRequestPermission && m.ID != nil:
		c.conn.reply(m, acp.RequestPermissionResponse{Outcome: c.permit(m.Params)})
	case m.ID != nil:
		c.steps.add(Entry{Kind: EntryNote, Subject: "The agent asked for " + m.Method + ", which Paddock does not offer", Failed: true})
		c.conn.refuse(m)
	case m.Method == acp.ClientMethodSessionUpdate:
		var params struct {
			SessionID acp.SessionId
			Update    acpUpdate
		}
		_ = json.Unmarshal(m.Params, &params) // A field of another shape stays empty.
		if c.session == "" || params.SessionID != c.session {
			return
		}
		if params.Update.isProgress() { // Some agents repeat all of a command's output in each.
			c.conn.excuse(m)
		}
		c.steps.update(params.Update)
		c.interrupt()
	}
}

// permit allows whatever is asked, since the sandbox holds the whole agent. It prefers the answer that the agent will not save.
func (c *acpClient) permit(params json.RawMessage) acp.RequestPermissionOutcome {
	var request struct {
		ToolCall acpUpdate
		Options  []struct {
			Kind     acp.PermissionOptionKind
			OptionID acp.PermissionOptionId
		}
	}
	_ = json.Unmarshal(params, &request) // A field of another shape stays empty.
	for _, kind := range []acp.PermissionOptionKind{acp.PermissionOptionKindAllowOnce, acp.PermissionOptionKindAllowAlways} {
		for _, option := range request.Options {
			if option.Kind == kind && !c.cancelling {
				c.steps.permitted(request.ToolCall)
				return acp.NewRequestPermissionOutcomeSelected(option.OptionID)
			}
		}
	}
	return acp.NewRequestPermissionOutcomeCancelled()
}

func (c *acpClient) Tell(text string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.waiting = append(c.waiting, text)
	c.interrupt()
}

// interrupt ends a turn for a waiting message, which the protocol cannot add to one. It waits until the agent is
// between tools, so that no command is cut short and the prompt has surely become part of the conversation.
func (c *acpClient) interrupt() {
	if len(c.waiting) > 0 && c.steps.betweenTools() {
		c.cancelTurn()
	}
}

func (c *acpClient) cancelTurn() {
	if !c.cancelling {
		c.cancelling = true
		c.conn.notify(acp.AgentMethodSessionCancel, acp.CancelNotification{SessionId: c.session})
	}
}

func (c *acpClient) Cancel() <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.stopping = true; c.session == "" {
		c.conn.end("the agent was stopped before its session began")
	}
	c.cancelTurn()
	return c.conn.ended
}

func (c *acpClient) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for part := range bytes.Lines(p) {
		c.conn.read(part)
	}
	return len(p), nil
}

func (c *acpClient) Progress() Progress {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch c.conn.checkDeadline(); {
	case c.conn.failure != "":
		return Failed
	case c.conn.over:
		return Finished
	default:
		return Working
	}
}

// Result goes by how the turn ended, whatever the agent made of the end of its input.
func (c *acpClient) Result(exitCode int) Result {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.conn.exited(exitCode)
	c.steps.finish(c.conn.failure)
	return Result{Summary: c.steps.summary, Failure: c.conn.failure}
}

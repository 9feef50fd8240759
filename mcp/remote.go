package mcp

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"mime"
	"net/http"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

const (
	sessionHeader = "Mcp-Session-Id"
	// cancelTime bounds the sending of a cancellation, for which the agent's error waits.
	cancelTime = 5 * time.Second
)

// Remote is a server that speaks streamable HTTP.
type Remote struct {
	URL string
	// Header is added to every request. Of the agent's headers, only the protocol's own are passed on.
	Header http.Header
	// Transport carries the requests. Redirects are not followed.
	Transport http.RoundTripper
	// Timeout is as for [Stdio].
	Timeout time.Duration
}

// relay passes messages to a remote server and back, reading each on the way.
type relay struct {
	Remote
	*messageFilter
	startup startup
}

// receive takes a message that the server sent in answer to req, which may be nil.
func (s *relay) receive(req *jsonrpc.Request, msg jsonrpc.Message) {
	s.observe(msg)
	resp, ok := msg.(*jsonrpc.Response)
	if !ok || req == nil {
		return
	}
	s.startup.answered(req.Method, resp)
	if req.Method == methodListTools {
		askForWholeResults(resp)
	}
}

func (s *relay) serve(w http.ResponseWriter, r *http.Request, msg jsonrpc.Message) {
	if msg == nil && r.Method != http.MethodGet && r.Method != http.MethodDelete {
		w.Header().Set("Allow", "GET, POST, DELETE")
		reject(w, http.StatusMethodNotAllowed, errors.New("send a message with POST, or GET a stream of events"))
		return
	}
	ctx, cancel := context.WithCancelCause(r.Context())
	defer cancel(nil)
	timer := newCallTimer(s.server, s.Timeout, cancel)
	defer timer.stop()

	if msg != nil {
		if err := s.check(msg, methodPing, methodDiscover, methodListen); err != nil {
			if msg = refuse(w, msg, err); msg == nil {
				return
			}
		}
	}
	out := &stream{w: w}
	err := s.exchange(out, r.WithContext(ctx), msg, timer)
	if err == nil {
		return
	}
	err = cmp.Or(context.Cause(ctx), err)
	s.startup.failed(methodOf(msg), err)
	if ctx.Err() != nil || out.open {
		s.cancelCall(r, msg)
	}
	if !out.open {
		fail(w, msg, http.StatusBadGateway, err)
	} else if req, ok := msg.(*jsonrpc.Request); ok {
		out.send(failure(req.ID, err))
	}
}

// methodOf returns "" for anything but a request.
func methodOf(msg jsonrpc.Message) string {
	if req, _ := msg.(*jsonrpc.Request); req != nil {
		return req.Method
	}
	return ""
}

// cancelCall tells the server to stop a call that the agent is about to see fail, and may repeat. Before
// protocol 2026-07-28, whose requests have Mcp-Method, hanging up does not. An agent that has hung up itself
// may come back for the answer, so then nothing is sent.
func (s *relay) cancelCall(r *http.Request, msg jsonrpc.Message) {
	req, ok := msg.(*jsonrpc.Request)
	if !ok || !req.IsCall() || req.Method == methodInitialize || r.Header.Get("Mcp-Method") != "" {
		return
	}
	ctx, stop := context.WithTimeout(r.Context(), cancelTime)
	defer stop()
	if resp, err := s.forward(r.WithContext(ctx), cancellation(req.ID)); err == nil {
		resp.Body.Close()
	}
}

func (s *relay) forward(r *http.Request, msg jsonrpc.Message) (*http.Response, error) {
	var body io.Reader
	if msg != nil {
		body = bytes.NewReader(line(msg))
	}
	out, err := http.NewRequestWithContext(r.Context(), r.Method, s.URL, body)
	if err != nil {
		return nil, err
	}
	for name, values := range r.Header {
		if strings.HasPrefix(name, "Mcp-") || name == "Last-Event-Id" {
			out.Header[name] = values
		}
	}
	// These repeat parts of the message, and must not say anything else than what was decided.
	if req, ok := msg.(*jsonrpc.Request); ok && out.Header.Get("Mcp-Method") != "" {
		out.Header.Set("Mcp-Method", req.Method)
		if tool := toolOf(req.Method, objectOf(req.Params)); tool != "" {
			out.Header.Set("Mcp-Name", tool)
		}
	} else {
		out.Header.Del("Mcp-Method")
		out.Header.Del("Mcp-Name")
	}
	out.Header.Set("Accept", jsonType+", "+streamType)
	if msg != nil {
		out.Header.Set("Content-Type", jsonType)
	}
	maps.Copy(out.Header, s.Header)
	return s.Transport.RoundTrip(out)
}

// exchange forwards a request and copies the answer. After an error the agent still awaits a response.
func (s *relay) exchange(out *stream, r *http.Request, msg jsonrpc.Message, timer callTimer) error {
	resp, err := s.forward(r, msg)
	if err != nil {
		return fmt.Errorf("the server %s could not be reached: %w", s.server, err)
	}
	defer resp.Body.Close()
	if session := resp.Header.Get(sessionHeader); session != "" {
		out.w.Header().Set(sessionHeader, session)
	}
	req, _ := msg.(*jsonrpc.Request)
	call := req != nil && req.IsCall()
	mediaType, _, _ := mime.ParseMediaType(resp.Header.Get("Content-Type"))
	if mediaType != streamType || resp.StatusCode != http.StatusOK {
		return s.copyAnswer(out.w, resp, req)
	}
	if !call || req.Method == methodListen {
		timer.stop()
	}
	out.write(nil)
	answered, resumable, err := s.copyEvents(out, resp.Body, req, timer)
	switch {
	case answered || !call:
		return nil
	case err != nil:
		return fmt.Errorf("the answer of the server %s broke off: %w", s.server, err)
	case resumable: // The server asks the agent to come back for the rest.
		return nil
	default:
		return fmt.Errorf("the server %s ended its answer without a response", s.server)
	}
}

// copyAnswer passes on an answer that is not a stream. It keeps only the statuses that the protocol
// defines, since the agent would take any other, such as 401, for the broker's own.
func (s *relay) copyAnswer(w http.ResponseWriter, resp *http.Response, req *jsonrpc.Request) error {
	data, err := io.ReadAll(io.LimitReader(resp.Body, MaxMessageBytes+1))
	if err == nil && len(data) > MaxMessageBytes {
		err = errTooLarge
	}
	if err != nil {
		return fmt.Errorf("the answer of the server %s could not be read: %w", s.server, err)
	}
	status := resp.StatusCode
	spoken := status == http.StatusBadRequest || status == http.StatusNotFound || status == http.StatusMethodNotAllowed
	msg, err := jsonrpc.DecodeMessage(data)
	switch {
	case err == nil && (spoken || status == http.StatusOK):
		s.receive(req, msg)
		writeJSON(w, status, msg)
		return nil
	case (req == nil || !req.IsCall()) && status < http.StatusMultipleChoices:
		w.WriteHeader(status)
		return nil
	}
	err = fmt.Errorf("the server %s answered %s: %.200q", s.server, resp.Status, data)
	if spoken {
		s.startup.failed(methodOf(req), err)
		reject(w, status, err)
		return nil
	}
	return err
}

// copyEvents passes on server-sent events until a response has gone by or the stream ends.
func (s *relay) copyEvents(out *stream, body io.Reader, req *jsonrpc.Request, timer callTimer) (answered, resumable bool, err error) {
	lines := bufio.NewScanner(body)
	lines.Buffer(nil, MaxMessageBytes+len("data: \r\n"))
	var fields, data []byte
	for lines.Scan() {
		name, value, _ := bytes.Cut(lines.Bytes(), []byte(":"))
		switch string(name) {
		case "data":
			data = append(append(data, value...), '\n')
		case "id", "retry":
			resumable = resumable || string(name) == "id"
			fields = fmt.Appendf(fields, "%s:%s\n", name, bytes.ReplaceAll(value, []byte("\r"), nil))
		}
		if len(fields)+len(data) > MaxMessageBytes {
			return false, false, errTooLarge
		}
		if len(lines.Bytes()) > 0 {
			continue
		}
		msg, err := jsonrpc.DecodeMessage(data)
		switch {
		case err != nil && fields == nil: // It keeps the stream open.
			out.write([]byte(":\n\n"))
		case err != nil: // It gives an id to resume from.
			out.write(append(fields, "data: \n\n"...))
		default:
			s.receive(req, msg)
			timer.observe(msg)
			out.write(fmt.Appendf(fields, "event: message\ndata: %s\n\n", line(msg)))
		}
		if _, ok := msg.(*jsonrpc.Response); ok {
			return true, resumable, nil
		}
		fields, data = nil, nil
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return false, false, errTooLarge
	}
	return false, resumable, lines.Err()
}

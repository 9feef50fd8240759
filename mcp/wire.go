package mcp

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

// The methods that the broker tells apart.
const (
	methodInitialize  = "initialize"
	methodPing        = "ping"
	methodDiscover    = "server/discover"
	methodListen      = "subscriptions/listen"
	methodListTools   = "tools/list"
	methodCallTool    = "tools/call"
	methodInitialized = "notifications/initialized"
	methodCancelled   = "notifications/cancelled"
	methodProgress    = "notifications/progress"
)

const (
	jsonType   = "application/json"
	streamType = "text/event-stream"

	// codeBroker marks an error that comes from Paddock, in the range that JSON-RPC leaves to servers.
	codeBroker = -32000
)

var errTooLarge = fmt.Errorf("a message is larger than %d MiB", MaxMessageBytes>>20)

// readMessage reads a POST's one message. What is passed on is always written again from the result,
// so a server cannot read the bytes in another way than the broker did.
func readMessage(w http.ResponseWriter, r *http.Request) (jsonrpc.Message, int, error) {
	data, err := io.ReadAll(http.MaxBytesReader(w, r.Body, MaxMessageBytes))
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return nil, http.StatusRequestEntityTooLarge, fmt.Errorf("%w; send less at a time", errTooLarge)
	}
	if err != nil {
		return nil, http.StatusBadRequest, err
	}
	if bytes.HasPrefix(bytes.TrimSpace(data), []byte("[")) {
		return nil, http.StatusBadRequest, errors.New("batches are not accepted; send one message in each request")
	}
	msg, err := jsonrpc.DecodeMessage(data)
	if err != nil {
		return nil, http.StatusBadRequest, fmt.Errorf("the body is not a JSON-RPC message: %.200w", err)
	}
	return msg, 0, nil
}

// object is a JSON object whose values have not been read. Unlike a struct it matches keys exactly.
type object map[string]json.RawMessage

// objectOf returns nil for anything but an object.
func objectOf(data json.RawMessage) object {
	var o object
	if json.Unmarshal(data, &o) != nil {
		return nil
	}
	return o
}

func (o object) text(key string) string {
	var text string
	_ = json.Unmarshal(o[key], &text) // Any other type reads as no text.
	return text
}

func (o object) id(key string) jsonrpc.ID {
	var value any
	_ = json.Unmarshal(o[key], &value)
	id, _ := jsonrpc.MakeID(value) // Any other type reads as no id.
	return id
}

// encode is for values that came from JSON or are made of strings, which always encode.
func encode[T any](value T) json.RawMessage {
	data, _ := json.Marshal(value)
	return data
}

// line returns a message as one line of JSON, without the newline.
func line(msg jsonrpc.Message) []byte {
	data, _ := jsonrpc.EncodeMessage(msg) // Its raw parts have been decoded or encoded before.
	return data
}

func brokerError(err error) *jsonrpc.Error {
	return &jsonrpc.Error{Code: codeBroker, Message: "paddock: " + err.Error()}
}

func failure(id jsonrpc.ID, err error) *jsonrpc.Response {
	return &jsonrpc.Response{ID: id, Error: brokerError(err)}
}

func cancellation(id jsonrpc.ID) *jsonrpc.Request {
	return &jsonrpc.Request{Method: methodCancelled, Params: encode(object{"requestId": encode(id.Raw())})}
}

// reject answers a request that is not a call, or could not be read as one.
func reject(w http.ResponseWriter, status int, err error) {
	writeJSON(w, status, failure(jsonrpc.ID{}, err))
}

// fail answers msg with an error. A call gets it as its response, which is what a model is shown.
func fail(w http.ResponseWriter, msg jsonrpc.Message, status int, err error) {
	if req, ok := msg.(*jsonrpc.Request); ok && req.IsCall() {
		writeJSON(w, http.StatusOK, failure(req.ID, err))
		return
	}
	reject(w, status, err)
}

func writeJSON(w http.ResponseWriter, status int, msg jsonrpc.Message) {
	w.Header().Set("Content-Type", jsonType)
	w.WriteHeader(status)
	_, _ = w.Write(append(line(msg), '\n')) // The agent has gone, and the request's context says so.
}

func acceptsStream(r *http.Request) bool {
	return strings.Contains(strings.Join(r.Header.Values("Accept"), ","), streamType)
}

// stream is a response of server-sent events. Its header is sent with the first of them.
type stream struct {
	w    http.ResponseWriter
	open bool
}

func (s *stream) send(msg jsonrpc.Message) {
	s.write(fmt.Appendf(nil, "event: message\ndata: %s\n\n", line(msg)))
}

// finish sends a call's response: as plain JSON if nothing has come before it.
func (s *stream) finish(resp *jsonrpc.Response) {
	if s.open {
		s.send(resp)
	} else {
		writeJSON(s.w, http.StatusOK, resp)
	}
}

func (s *stream) write(event []byte) {
	if !s.open {
		s.open = true
		s.w.Header().Set("Content-Type", streamType)
		s.w.Header().Set("Cache-Control", "no-cache")
	}
	// These fail once the agent has gone, and the request's context says so.
	_, _ = s.w.Write(event)
	_ = http.NewResponseController(s.w).Flush()
}

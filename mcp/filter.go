package mcp

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

const (
	// maxQuestions bounds what is remembered of one server's requests to the agent.
	maxQuestions = 1024
	// maxNameBytes bounds a method, a tool's name and an id.
	maxNameBytes = 256
)

// messageFilter asks for a decision on each message from the agent to one server. It must see the
// server's messages too: a reply names no method, and is decided by the request that it answers.
type messageFilter struct {
	server string
	decide func(Call) error

	mu        sync.Mutex
	questions map[question]struct{}
}

// question is a request from the server. Until protocol 2026-07-28 it is a message with an id; from
// then on it is an entry with a key in a result's inputRequests.
type question struct {
	id     jsonrpc.ID
	key    string
	method string
}

func newMessageFilter(server string, decide func(Call) error) *messageFilter {
	return &messageFilter{server: server, decide: decide, questions: map[question]struct{}{}}
}

// observe notes the requests in a message from the server. A request past the limits is dropped, and cannot be answered.
func (f *messageFilter) observe(msg jsonrpc.Message) {
	switch msg := msg.(type) {
	case *jsonrpc.Request:
		if msg.IsCall() {
			f.remember(question{id: msg.ID, method: msg.Method})
		}
	case *jsonrpc.Response:
		for key, request := range objectOf(objectOf(msg.Result)["inputRequests"]) {
			f.remember(question{key: key, method: objectOf(request).text("method")})
		}
	}
}

func (f *messageFilter) remember(q question) {
	id, _ := q.id.Raw().(string)
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.questions) < maxQuestions && max(len(id), len(q.key), len(q.method)) <= maxNameBytes {
		f.questions[q] = struct{}{}
	} else if _, known := f.questions[q]; !known {
		// Forget any earlier request with this id, so that the reply is not decided as an answer to it.
		maps.DeleteFunc(f.questions, func(old question, _ struct{}) bool { return old.id == q.id && old.key == q.key })
	}
}

// check returns nil if msg may go to the server. It rewrites a request's params, so that the server reads
// what was decided. Calls of the methods in undecided need no decision, and neither do notifications.
func (f *messageFilter) check(msg jsonrpc.Message, undecided ...string) error {
	req, ok := msg.(*jsonrpc.Request)
	if !ok {
		return f.checkReply(question{id: msg.(*jsonrpc.Response).ID})
	}
	params, err := normalizeParams(req)
	if err != nil {
		return err
	}
	notification := !req.IsCall() && strings.HasPrefix(req.Method, "notifications/")
	if !notification && !slices.Contains(undecided, req.Method) {
		if err := f.decide(Call{Server: f.server, Method: req.Method, Tool: toolOf(req.Method, params)}); err != nil {
			return err
		}
	}
	for _, key := range slices.Sorted(maps.Keys(objectOf(params["inputResponses"]))) {
		if err := f.checkReply(question{key: key}); err != nil {
			return err
		}
	}
	return nil
}

var errUnasked = errors.New("the server has asked nothing that this answers")

// refuse answers a message that may not go to its server. For a reply it returns an error to send in
// instead: the server would wait for ever, and clients hang up when a reply is turned away.
func refuse(w http.ResponseWriter, msg jsonrpc.Message, err error) jsonrpc.Message {
	if reply, ok := msg.(*jsonrpc.Response); ok && !errors.Is(err, errUnasked) {
		return failure(reply.ID, err)
	}
	fail(w, msg, http.StatusForbidden, err)
	return nil
}

// checkReply decides a reply as every method that was asked under its id or key.
func (f *messageFilter) checkReply(to question) error {
	methods := f.answered(to)
	if len(methods) == 0 {
		return errUnasked
	}
	for _, method := range methods {
		if method == methodPing {
			continue
		}
		if err := f.decide(Call{Server: f.server, Method: method}); err != nil {
			return err
		}
	}
	return nil
}

// answered forgets a request that has an id. One that has a key may be answered again on a retry.
func (f *messageFilter) answered(to question) (methods []string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for q := range f.questions {
		if q.id == to.id && q.key == to.key {
			methods = append(methods, q.method)
			if q.id.IsValid() {
				delete(f.questions, q)
			}
		}
	}
	return methods
}

// normalizeParams writes a request's params again, without repeated keys. It refuses a key that a server
// which ignores case would take for one that is judged.
func normalizeParams(req *jsonrpc.Request) (object, error) {
	params := objectOf(req.Params)
	if len(req.Method) > maxNameBytes || len(params.text("name")) > maxNameBytes {
		return nil, fmt.Errorf("a method or a name is longer than %d bytes", maxNameBytes)
	}
	if req.Method == methodCallTool && params.text("name") == "" {
		return nil, errors.New("a call of a tool needs the tool's name, as a string")
	}
	if params == nil {
		if len(req.Params) > 0 && string(req.Params) != "null" {
			return nil, errors.New("params must be an object")
		}
		req.Params = nil
		return object{}, nil
	}
	for key := range params {
		for _, judged := range []string{"name", "inputResponses"} {
			if key != judged && strings.EqualFold(key, judged) {
				return nil, fmt.Errorf("params has the key %q; spell it %q", key, judged)
			}
		}
	}
	req.Params = encode(params)
	return params, nil
}

func toolOf(method string, params object) string {
	if method != methodCallTool {
		return ""
	}
	return params.text("name")
}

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

// referee has every message from the agent to one server decided. For that it must see the server's
// messages too: a reply names no method, and is decided by the request that it answers.
type referee struct {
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

func newReferee(server string, decide func(Call) error) *referee {
	return &referee{server: server, decide: decide, questions: map[question]struct{}{}}
}

// observe notes the requests in a message from the server. One that finds no room cannot be answered.
func (r *referee) observe(msg jsonrpc.Message) {
	switch msg := msg.(type) {
	case *jsonrpc.Request:
		if msg.IsCall() {
			r.remember(question{id: msg.ID, method: msg.Method})
		}
	case *jsonrpc.Response:
		for key, request := range objectOf(objectOf(msg.Result)["inputRequests"]) {
			r.remember(question{key: key, method: objectOf(request).text("method")})
		}
	}
}

func (r *referee) remember(q question) {
	id, _ := q.id.Raw().(string)
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.questions) < maxQuestions && max(len(id), len(q.key), len(q.method)) <= maxNameBytes {
		r.questions[q] = struct{}{}
	} else if _, known := r.questions[q]; !known {
		// Or its reply would be decided as that to an earlier request with the same id.
		maps.DeleteFunc(r.questions, func(old question, _ struct{}) bool { return old.id == q.id && old.key == q.key })
	}
}

// judge returns nil if msg may go to the server. It leaves a request's params in the one spelling
// that was judged. Calls of the methods in undecided need no decision, and neither do notifications.
func (r *referee) judge(msg jsonrpc.Message, undecided ...string) error {
	req, ok := msg.(*jsonrpc.Request)
	if !ok {
		return r.judgeReply(question{id: msg.(*jsonrpc.Response).ID})
	}
	params, err := settleParams(req)
	if err != nil {
		return err
	}
	notification := !req.IsCall() && strings.HasPrefix(req.Method, "notifications/")
	if !notification && !slices.Contains(undecided, req.Method) {
		if err := r.decide(Call{Server: r.server, Method: req.Method, Tool: toolOf(req.Method, params)}); err != nil {
			return err
		}
	}
	for _, key := range slices.Sorted(maps.Keys(objectOf(params["inputResponses"]))) {
		if err := r.judgeReply(question{key: key}); err != nil {
			return err
		}
	}
	return nil
}

var errUnasked = errors.New("the server has asked nothing that this answers")

// refuse answers a message that may not go to its server. For a reply it returns an error to send in
// its place instead: the server would wait for ever, and clients hang up when a reply is turned away.
func refuse(w http.ResponseWriter, msg jsonrpc.Message, err error) jsonrpc.Message {
	if reply, ok := msg.(*jsonrpc.Response); ok && !errors.Is(err, errUnasked) {
		return failure(reply.ID, err)
	}
	fail(w, msg, http.StatusForbidden, err)
	return nil
}

// judgeReply decides a reply as every method that was asked under its id or key.
func (r *referee) judgeReply(to question) error {
	methods := r.answered(to)
	if len(methods) == 0 {
		return errUnasked
	}
	for _, method := range methods {
		if method == methodPing {
			continue
		}
		if err := r.decide(Call{Server: r.server, Method: method}); err != nil {
			return err
		}
	}
	return nil
}

// answered forgets a request that has an id. One that has a key may be answered again on a retry.
func (r *referee) answered(to question) (methods []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for q := range r.questions {
		if q.id == to.id && q.key == to.key {
			methods = append(methods, q.method)
			if q.id.IsValid() {
				delete(r.questions, q)
			}
		}
	}
	return methods
}

// settleParams writes a request's params again, without repeated keys. It refuses a key that a server
// which ignores case would take for one that is judged.
func settleParams(req *jsonrpc.Request) (object, error) {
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

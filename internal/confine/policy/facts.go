package policy

import (
	"strings"

	"github.com/cedar-policy/cedar-go"
)

// cedarActions returns the actions that rules can name.
func cedarActions() []Action {
	return []Action{ShellExec, ShellSpawn, FSRead, FSWrite, FSDelete, FSMove, NetConnect, HTTPRequest, MCPCall}
}

func (a Action) entity() cedar.EntityUID {
	return cedar.NewEntityUID("Action", cedar.String(a))
}

// cedarRequest is what Cedar is asked. Who asks, and of what, never varies: the facts are in the context.
func cedarRequest(action Action, context cedar.RecordMap) cedar.Request {
	return cedar.Request{
		Principal: cedar.NewEntityUID("Session", "this"),
		Action:    action.entity(),
		Resource:  cedar.NewEntityUID("Sandbox", "this"),
		Context:   cedar.NewRecord(context),
	}
}

// input returns context.input for a request, as schema.cedarschema describes it.
func input(req *Request, files *Files, listed bool) cedar.Record {
	facts := cedar.RecordMap{"listed": cedar.Boolean(listed)}
	set := func(name cedar.String, value string) { facts[name] = cedar.String(value) }
	switch req.Action.cedarAction() {
	case ShellSpawn:
		set("path", req.Command.Path)
		fallthrough
	case ShellExec:
		set("program", req.Command.Program)
		set("command", strings.Join(append([]string{req.Command.Program}, req.Command.Args...), " "))
		set("cwd", req.Command.Dir)
		facts["args"] = setOf(req.Command.Args)
	case FSMove:
		set("to", req.File.To)
		set("relative_to", files.relative(req.File.To))
		fallthrough
	case FSRead, FSWrite, FSDelete:
		set("path", req.File.Path)
		set("relative", files.relative(req.File.Path))
	case HTTPRequest:
		set("method", strings.ToUpper(req.HTTP.Method))
		set("path", req.HTTP.Path)
		set("query", req.HTTP.Query)
		fallthrough
	case NetConnect:
		set("host", req.Endpoint.Host)
		facts["port"] = cedar.Long(req.Endpoint.Port)
	default:
		set("server", req.Call.Server)
		set("method", req.Call.Method)
		set("tool", req.Call.Tool)
	}
	return cedar.NewRecord(facts)
}

func setOf(members []string) cedar.Set {
	values := make([]cedar.Value, len(members))
	for i, member := range members {
		values[i] = cedar.String(member)
	}
	return cedar.NewSet(values...)
}

package runner

import (
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/paddock-app/paddock/internal/config"
	"github.com/paddock-app/paddock/internal/run/agent"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/sandbox"
)

// wholePosture adds to a sandbox's posture what the telemetry, the MCP servers, the services and the agent change about it.
func wholePosture(posture sandbox.Posture, role roles.Role, collector config.Telemetry) sandbox.Posture {
	posture.Rows, posture.Facts = slices.Clone(posture.Rows), slices.Clone(posture.Facts)
	maySendTo := func(receiver string) {
		if i := slices.IndexFunc(posture.Rows, func(row sandbox.Row) bool { return row.Area == sandbox.AreaNetwork }); i >= 0 {
			row := &posture.Rows[i]
			row.NotEnforced = append(slices.Clip(row.NotEnforced), "sending whatever it has read to "+receiver)
		}
	}
	layout, _ := sandbox.Spec{Mode: posture.Mode}.Layout() // An unknown mode has no rows.
	if collector.URL != "" && layout.Brokered {
		maySendTo("the operator's telemetry collector")
	}
	for _, name := range slices.Sorted(maps.Keys(role.MCP)) {
		server, fact := role.MCP[name], sandbox.Fact{Name: serverFact(name)}
		if server.URL == "" {
			fact.Value = fmt.Sprintf("%s, run apart from the agent in mode %s", path.Base(server.Command[0]), posture.Mode)
		} else {
			fact.Value = "at " + hostOf(server.URL) + ", through the broker"
			maySendTo("the MCP server " + name + " at " + hostOf(server.URL))
		}
		posture.Facts = append(posture.Facts, fact)
	}
	for _, name := range slices.Sorted(maps.Keys(role.Services)) {
		fact := sandbox.Fact{Name: "service " + name, Value: "in the agent's sandbox"}
		if image := role.Services[name].Image; image != "" {
			fact.Value = image + ", in a container that shares the agent's network and has the same limits to itself"
		}
		posture.Facts = append(posture.Facts, fact)
	}
	if descriptor, _ := agent.Lookup(role.Agent.Kind); descriptor.LoadsWorkspace {
		posture.Widenings = append(slices.Clip(posture.Widenings), "the agent may obey the instructions and run the hooks that it finds in the workspace, even a pull request's")
	}
	return posture
}

func serverFact(name string) string { return "MCP server " + name }

package roles

import (
	"fmt"
	"slices"

	"github.com/paddock-app/paddock/internal/run/agent"
	"github.com/paddock-app/paddock/internal/yamldoc"
)

// edit is what one layer does to one role.
type edit struct {
	at           yamldoc.Value
	before, role Role
	written      map[string]yamldoc.Value
	problems     Problems
}

func (e *edit) record(k key, v yamldoc.Value, origin Origin) {
	e.written[k.name] = v
	if !k.accumulates {
		delete(e.role.Origins, k.name)
	}
	e.role.Origins[k.name] = append(e.role.Origins[k.name], origin)
}

func (e *edit) wrote(name string) bool {
	_, ok := e.written[name]
	return ok
}

// fail reports a problem with a key. If the layer did not write that key, the line is that of the
// first of the culprits that it did write, or else the role's.
func (e *edit) fail(name, cause, suggestion string, culprits ...string) {
	if v, ok := e.written[name]; ok {
		v.Fail(cause, suggestion)
		return
	}
	at := e.at
	if i := slices.IndexFunc(culprits, e.wrote); i >= 0 {
		at = e.written[culprits[i]]
	}
	at.Fail(fmt.Sprintf("is refused, because %s %s", name, cause), suggestion)
}

// warn warns at the first of the keys that the layer wrote, if it wrote any.
func (e *edit) warn(cause, suggestion string, keys ...string) {
	if i := slices.IndexFunc(keys, e.wrote); i >= 0 {
		e.written[keys[i]].Warn(cause, suggestion)
	}
}

// dropSuperseded forgets inherited values that described an agent or an image that the layer replaced.
func (e *edit) dropSuperseded() {
	if e.wrote(keyAgentCommand) && !e.wrote(keyAgentKind) && !takesCommand(e.role.Agent.Kind) {
		e.role.Agent.Kind = agent.Command
		e.role.Origins[keyAgentKind] = slices.Clone(e.role.Origins[keyAgentCommand])
	}
	if e.role.Agent.Kind != e.before.Agent.Kind {
		e.dropInherited(keyAgentModel, keyAgentTurns, keyAgentCommand)
	}
	if e.role.Sandbox.Mode != e.before.Sandbox.Mode || e.wrote(keyImage) || e.wrote(keyBuild) {
		e.dropInherited(keyImage, keyBuild)
	}
	if e.role.Sandbox.Mode != e.before.Sandbox.Mode {
		e.dropInherited(keyReason)
		// A mode with an open network has no use for the hosts that the role was given earlier.
		if slices.Contains(e.role.Sandbox.Spec().Unsupported(), "network.allow") {
			e.dropInherited(keyAllow)
		}
	}
}

func (e *edit) dropInherited(names ...string) {
	for _, name := range names {
		if k, ok := lookup(name); ok && !e.wrote(name) {
			k.reset(&e.role)
		}
	}
}

// checkCoherent refuses keys that are valid alone and cannot all hold.
func (e *edit) checkCoherent() {
	e.checkAgent()
	e.checkMode()
	e.checkServers()
	e.checkSkills()
	e.checkSetup()
	e.checkServices()
	e.checkPath()
	e.checkPolicy()
	e.checkBox()
	for _, name := range e.role.Credentials {
		if _, both := e.role.Env[name]; both {
			e.fail(envPrefix+name, "is also one of the role's credentials", "remove it from one of them", keyCredentials)
		}
	}
}

func (e *edit) checkMode() {
	box := e.role.Sandbox
	if box.Image != "" && box.Build != "" {
		e.fail(keyBuild, "is set together with sandbox.image", "keep one of them")
	}
	if box.Mode.TakesImage() && box.Image == "" && box.Build == "" {
		e.fail(keyMode, fmt.Sprintf("is %s, which needs an image", box.Mode), "add sandbox.image or sandbox.build")
	}
	for _, name := range box.Spec().Unsupported() {
		e.fail("sandbox."+name, fmt.Sprintf("cannot be enforced in mode %s", box.Mode), "remove it, or choose another mode", keyMode)
	}
}

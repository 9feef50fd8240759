package roles

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/paddock-app/paddock/internal/yamldoc"
)

const (
	keyServices = "services"
	// maxServices is small because one with an image has the role's limits to itself.
	maxServices = 4
)

// Service is a server that shares the agent's loopback interface. It has a Command, an Image or both.
type Service struct {
	Command []string `json:"command,omitempty"`
	Image   string   `json:"image,omitempty"`
	// Ready is a shell command that succeeds once the server answers.
	Ready string `json:"ready,omitempty"`
	// Timeout is how long it may take to be ready. Zero is the runner's default.
	Timeout time.Duration     `json:"timeout,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
}

// String shows every field, so two services that read the same are the same.
func (s Service) String() string {
	var parts []string
	if s.Image != "" {
		parts = append(parts, "image "+s.Image)
	}
	if s.Command != nil {
		parts = append(parts, "command "+showCommand(s.Command))
	}
	for _, name := range slices.Sorted(maps.Keys(s.Env)) {
		parts = append(parts, name+"="+strconv.Quote(s.Env[name]))
	}
	if s.Ready != "" {
		parts = append(parts, "ready "+strconv.Quote(s.Ready))
	}
	if s.Timeout != 0 {
		parts = append(parts, "within "+duration().show(s.Timeout))
	}
	return strings.Join(parts, ", ")
}

type services = map[string]Service

func serviceMap() kind[services] {
	return mapOf(kind[Service]{
		read: readService,
		show: Service.String,
		clone: func(s Service) Service {
			s.Command, s.Env = slices.Clone(s.Command), maps.Clone(s.Env)
			return s
		},
		excess: func(s, limit Service) (Service, bool) { return s, s.String() != limit.String() },
		hostPaths: func(s Service) []string {
			if s.Image != "" {
				return nil
			}
			return hostCommand(s.Command)
		},
	})
}

// raiseServices admits any command, which can do no more than set-up, and an image that the ceiling
// or the operator's service of that name has.
func raiseServices(c Ceiling, limit, asked *Role) {
	allowed := maps.Clone(asked.Services)
	maps.DeleteFunc(allowed, func(name string, s Service) bool {
		return s.Image != "" && s.Image != limit.Services[name].Image && !c.AllowsImage(s.Image)
	})
	limit.Services = serviceMap().merge(limit.Services, allowed)
}

func readService(v yamldoc.Value) (s Service, ok bool) {
	ok = true
	v.Read(yamldoc.Readers{
		"command": into(&s.Command, &ok, readCommand),
		"image":   into(&s.Image, &ok, readImage),
		"ready":   into(&s.Ready, &ok, readShellCommand),
		"timeout": into(&s.Timeout, &ok, yamldoc.Value.Duration),
		"env":     into(&s.Env, &ok, readServiceEnv),
	})
	switch {
	case !serverName().MatchString(v.Key):
		v.Fail("is not a name that a service can have", "use up to 32 letters, digits, hyphens and underscores")
	case ok && s.Command == nil && s.Image == "":
		v.Fail("needs a command or an image", "write it like {command: [redis-server], ready: redis-cli ping}")
	default:
		return s, ok
	}
	return s, false
}

// readServiceEnv takes any variable, since only the service and its check get them.
func readServiceEnv(v yamldoc.Value) (map[string]string, bool) {
	return readMap(v, func(field yamldoc.Value) (string, bool) {
		text, ok := field.Text()
		if !variableName().MatchString(field.Key) {
			field.Fail("is not a variable's name", "use letters, digits and underscores")
			return "", false
		}
		return text, ok
	})
}

func (e *edit) checkServices() {
	all, box := e.role.Services, e.role.Sandbox
	switch {
	case len(all) > maxServices:
		e.fail(keyServices, fmt.Sprintf("has more than %d entries", maxServices), "remove some")
	case len(all) > 0 && !box.Spec().TakesServices():
		e.fail(keyServices, "cannot run in "+box.modeName()+", where the agent has no private loopback interface to share",
			"remove it, or use mode claude or container", keyMode, keyEnforcer)
	case !box.Mode.TakesImage() && slices.ContainsFunc(slices.Collect(maps.Values(all)), func(s Service) bool { return s.Image != "" }):
		e.fail(keyServices, "names an image, which "+box.modeName()+" cannot run", "give the service a command instead, or use mode container", keyMode)
	}
}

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
	keyPath     = "path"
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

// serviceMap merges by name: a later layer replaces a service whole.
func serviceMap() kind[services] {
	return kind[services]{
		read: readServices,
		show: func(all services) string {
			var shown []string
			for _, name := range slices.Sorted(maps.Keys(all)) {
				shown = append(shown, name+": "+all[name].String())
			}
			return strings.Join(shown, "; ")
		},
		clone: func(all services) services { return mergeServices(all, nil) },
		excess: func(all, limit services) (services, bool) {
			extra := maps.Clone(all)
			maps.DeleteFunc(extra, func(name string, s Service) bool { return s.String() == limit[name].String() })
			return extra, len(extra) > 0
		},
		merge: mergeServices,
		hostPaths: func(all services) (paths []string) {
			for _, name := range slices.Sorted(maps.Keys(all)) {
				if all[name].Image == "" {
					paths = append(paths, commandLine().hostPaths(all[name].Command)...)
				}
			}
			return paths
		},
	}
}

// mergeServices returns a map that shares no memory with either.
func mergeServices(earlier, later services) services {
	if len(earlier)+len(later) == 0 {
		return nil
	}
	merged := services{}
	for _, layer := range []services{earlier, later} {
		for name, s := range layer {
			s.Command, s.Env = slices.Clone(s.Command), maps.Clone(s.Env)
			merged[name] = s
		}
	}
	return merged
}

// raiseServices admits any command, which can do no more than set-up, and an image that the ceiling
// or the operator's service of that name has.
func raiseServices(c Ceiling, limit, asked *Role) {
	allowed := maps.Clone(asked.Services)
	maps.DeleteFunc(allowed, func(name string, s Service) bool {
		return s.Image != "" && s.Image != limit.Services[name].Image && !c.AllowsImage(s.Image)
	})
	limit.Services = mergeServices(limit.Services, allowed)
}

func readServices(v yamldoc.Value) (services, bool) {
	all, ok := services{}, true
	for _, field := range v.Fields() {
		s, valid := readService(field)
		if !serverName().MatchString(field.Key) {
			field.Fail("is not a name that a service can have", "use up to 32 letters, digits, hyphens and underscores")
			valid = false
		}
		all[field.Key], ok = s, ok && valid
	}
	return all, ok
}

func readService(v yamldoc.Value) (s Service, ok bool) {
	ok = true
	check := func(valid bool) { ok = ok && valid }
	v.Read(yamldoc.Readers{
		"command": func(v yamldoc.Value) { into(&s.Command, check)(readCommand(v)) },
		"image":   func(v yamldoc.Value) { into(&s.Image, check)(readImage(v)) },
		"ready":   func(v yamldoc.Value) { into(&s.Ready, check)(readShellCommand(v)) },
		"timeout": func(v yamldoc.Value) { into(&s.Timeout, check)(v.Duration()) },
		"env":     func(v yamldoc.Value) { into(&s.Env, check)(readServiceEnv(v)) },
	})
	if ok && s.Command == nil && s.Image == "" {
		v.Fail("needs a command or an image", "write it like {command: [redis-server], ready: redis-cli ping}")
		return s, false
	}
	return s, ok
}

// readServiceEnv takes any variable, since only the service and its check get them.
func readServiceEnv(v yamldoc.Value) (map[string]string, bool) {
	env, ok := map[string]string{}, true
	for _, field := range v.Fields() {
		text, valid := field.Text()
		if !variableName().MatchString(field.Key) {
			field.Fail("is not a variable's name", "use letters, digits and underscores")
			valid = false
		}
		env[field.Key], ok = text, ok && valid
	}
	return env, ok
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

func readPathEntry(v yamldoc.Value) (string, bool) {
	dir, ok := readRepoPath(v)
	if ok && strings.Contains(dir, ":") {
		v.Reject("one directory", "write several as a list, like [.venv/bin, node_modules/.bin]")
		return "", false
	}
	return dir, ok
}

func (e *edit) checkPath() {
	if box := e.role.Sandbox; len(e.role.Path) > 0 && !box.Spec().TakesPath() {
		e.fail(keyPath, "cannot be used in "+box.modeName()+", which confines commands through programs on PATH",
			"remove it, or use mode claude or container", keyMode, keyEnforcer)
	}
}

func (s Sandbox) modeName() string {
	if s.Enforcer != "" {
		return fmt.Sprintf("mode %s with the enforcer %s", s.Mode, s.Enforcer)
	}
	return "mode " + string(s.Mode)
}

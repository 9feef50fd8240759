package roles

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/distribution/reference"
	"github.com/docker/go-units"

	"github.com/paddock-app/paddock/internal/confine/modelapi"
	"github.com/paddock-app/paddock/internal/confine/policy"
	"github.com/paddock-app/paddock/internal/yamldoc"
	"github.com/paddock-app/paddock/sandbox"
)

func readMode(v yamldoc.Value) (sandbox.Mode, bool) {
	return yamldoc.OneOf(v, "a mode", sandbox.Modes()...)
}

func confines(mode sandbox.Mode) bool { return mode != sandbox.None }

// otherMode takes any change between confining modes as wider, since each stops something that another does not.
func otherMode(mode, limit sandbox.Mode) bool { return mode != limit && confines(limit) }

func readEnforcer(v yamldoc.Value) (sandbox.Enforcer, bool) {
	return yamldoc.OneOf(v, "an enforcer", sandbox.ClaudeCode)
}

func readProviderTool(v yamldoc.Value) (modelapi.Tool, bool) {
	return yamldoc.OneOf(v, "a tool that a model's provider runs", modelapi.Tools()...)
}

func readReason(v yamldoc.Value) (string, bool) {
	text, ok := v.Text()
	return strings.Join(strings.Fields(text), " "), ok
}

func readImage(v yamldoc.Value) (string, bool) {
	image, ok := yamldoc.As(v, "an image's name", "write it in lower case, like ghcr.io/acme/agent:1", func(word string) (string, bool) {
		_, err := reference.ParseAnyReference(word)
		return word, err == nil
	})
	if ok && sandbox.IsBuiltImage(image) {
		v.Fail("is a repository's build, which no role may name", "use sandbox.build, or an image of the operator's")
		return "", false
	}
	return image, ok
}

// limitKey is one of a sandbox's limits. An explicit limit is always enforced and a default one is not,
// so dropping a limit is wider whatever the numbers.
func limitKey[T int64 | float64](name string, read func(yamldoc.Value) (T, bool), show func(T) string, at func(*sandbox.Limits) *T) key {
	defaults := sandbox.DefaultLimits()
	orDefault := func(value T) T { return cmp.Or(value, *at(&defaults)) }
	amount := scalar(read, func(value, limit T) bool {
		return value != limit && (value == 0 || value > orDefault(limit))
	})
	amount.show = show
	k := field("sandbox.limits."+name, amount, func(r *Role) *T { return at(&r.Sandbox.Limits) })
	return k.bounded("ceiling.limits", func(c Ceiling, limit, _ *Role) {
		if has := at(&limit.Sandbox.Limits); *at(&c.Limits) > orDefault(*has) {
			*has = *at(&c.Limits)
		}
	})
}

func showBytes(n int64) string {
	switch {
	case n == 0:
		return ""
	case n%units.GiB == 0:
		return fmt.Sprintf("%dGiB", n/units.GiB)
	default:
		return fmt.Sprintf("%vMiB", float64(n)/units.MiB)
	}
}

func (s Sandbox) modeName() string {
	if s.Enforcer != "" {
		return fmt.Sprintf("mode %s with the enforcer %s", s.Mode, s.Enforcer)
	}
	return "mode " + string(s.Mode)
}

func allowedHosts() kind[[]string] { return listOf(yamldoc.Value.Host, showPlain, allowedBy) }

func deniedHosts() kind[[]string] { return denying(listOf(yamldoc.Value.Host, showPlain, deniedBy)) }

func allowedBy(list []string) func(string) bool { return coveredBy(list, policy.ParseAllow) }

func deniedBy(list []string) func(string) bool { return coveredBy(list, policy.ParseDeny) }

// coveredBy covers nothing that it cannot parse.
func coveredBy(list []string, parse func([]string) (policy.Hosts, error)) func(string) bool {
	hosts, listErr := parse(list)
	return func(entry string) bool {
		wanted, err := parse([]string{entry})
		return listErr == nil && err == nil && hosts.Covers(wanted)
	}
}

package roles

import (
	"github.com/paddock-app/paddock/internal/confine/policy"
	"github.com/paddock-app/paddock/internal/yamldoc"
)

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

package try

import (
	"fmt"
	"maps"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/paddock-app/paddock/internal/config"
	"github.com/paddock-app/paddock/internal/run/agent"
	"github.com/paddock-app/paddock/roles"
)

// defaultsName is where reports say that a setting of [DefaultConfig] comes from.
const defaultsName = "try-defaults"

// DefaultConfig stands in for an operator's file. It has the stock roles and a key from the environment.
// A repository's own roles may use that key, and change the copy.
func DefaultConfig() (*config.Config, error) {
	cli, key := chooseAgent()
	stock, host := fmt.Sprintf("agent: {kind: %s}", cli.Kind), cli.Provider.Host()
	var text strings.Builder
	if variable := cli.Provider.BaseURLVariable; os.Getenv(variable) != "" {
		base, err := url.Parse(os.Getenv(variable))
		if err != nil || base.Host == "" {
			return nil, fmt.Errorf("%s is not a URL; correct it or unset it", variable)
		}
		stock, host = fmt.Sprintf("%s, env: {%s: %q}", stock, variable, base), base.Host
		fmt.Fprintf(&text, "private_hosts: [%q]\n", host)
	}
	fmt.Fprintf(&text, "stock: {%s}\ncredentials: {%s: {value: \"${%[2]s}\", hosts: [%[3]q]}}\n", stock, key, host)
	fmt.Fprintf(&text, "ceiling: {credentials: [%s], permissions: {contents: write}}\n", key)
	return config.Parse(roles.File{Name: defaultsName, Data: []byte(text.String())}, os.Getenv)
}

// withBaseURL sends a repository's own role to the server that [DefaultConfig] gives the stock roles. Its key
// goes nowhere else, and the role's file may not set the variable.
func withBaseURL(cfg *config.Config, role roles.Role) roles.Role {
	cli, isCLI := agent.LookupCLI(role.Agent.Kind)
	if !isCLI || filepath.Base(cfg.Path) != defaultsName || !slices.ContainsFunc(role.Credentials, cli.Provider.HasKey) {
		return role
	}
	if base := os.Getenv(cli.Provider.BaseURLVariable); base != "" {
		env := map[string]string{cli.Provider.BaseURLVariable: base}
		maps.Copy(env, role.Env)
		role.Env = env
	}
	return role
}

// chooseAgent returns the agent that is nearest to being able to run, and the variable of its key.
func chooseAgent() (cli agent.Descriptor, key string) {
	best := -1
	for _, candidate := range agent.CLIs() {
		keys, score := candidate.Provider.OwnKeys(), 0
		set := slices.IndexFunc(keys, func(name string) bool { return os.Getenv(name) != "" })
		if set >= 0 {
			score += 2
		}
		if candidate.Installed() {
			score++
		}
		if score > best {
			best, cli, key = score, candidate, keys[max(set, 0)]
		}
	}
	return cli, key
}

// checkAgent names all that the role lacks on this machine.
func checkAgent(cfg *config.Config, role roles.Role) error {
	var lacks []string
	for _, name := range role.Credentials {
		if _, err := cfg.Credential(name); err != nil && filepath.Base(cfg.Path) == defaultsName {
			lacks = append(lacks, fmt.Sprintf("%s is unset; give it your model's key with: export %[1]s=YOUR-KEY", name))
		} else if err != nil {
			lacks = append(lacks, err.Error())
		}
	}
	onHost := !role.Sandbox.Mode.TakesImage()
	if cli, isCLI := agent.LookupCLI(role.Agent.Kind); isCLI {
		// A server of the operator's, or another provider, may want no key.
		elsewhere := slices.ContainsFunc(append([]string{cli.Provider.BaseURLVariable}, cli.Provider.SwitchVariables...),
			func(name string) bool { return role.Env[name] != "" })
		if !elsewhere && !slices.ContainsFunc(role.Credentials, cli.Provider.HasKey) {
			lacks = append(lacks, fmt.Sprintf("%s has no key; set %s, and give the role credentials: [%[2]s], which an operator's file must define",
				cli.Program, cli.Provider.Keys[0].Variable))
		}
		if onHost && !cli.Installed() {
			lacks = append(lacks, fmt.Sprintf("%s is not on PATH; install it with: %s", cli.Program, cli.InstallCommand()))
		}
	} else if program := role.Agent.Command[0]; onHost && (filepath.IsAbs(program) || !strings.Contains(program, "/")) {
		if _, err := exec.LookPath(program); err != nil {
			lacks = append(lacks, program+" is not on PATH; install it, or correct the role's agent.command")
		}
	}
	if lacks == nil {
		return nil
	}
	return fmt.Errorf("the role %s cannot run yet:\n  %s", role.Name, strings.Join(lacks, "\n  "))
}

package setup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/paddock-app/paddock/internal/run/agent"
)

// credential is a model's key and the variable in which the agent expects it.
type credential struct {
	Variable, value string
}

// inheritedKey returns an agent's key from the environment. Its value is empty if there is none.
func inheritedKey(cli agent.Descriptor) credential {
	for _, name := range cli.Provider.OwnKeys() {
		if value := strings.TrimSpace(os.Getenv(name)); value != "" {
			return credential{name, value}
		}
	}
	return credential{Variable: cli.Provider.Keys[0].Variable}
}

// chooseAgent asks, unless --agent has said. The default is the first agent that is installed.
func (p *plan) chooseAgent(ctx context.Context, console *Console) error {
	all := agent.CLIs()
	choose := func(name string) error {
		i := slices.IndexFunc(all, func(a agent.Descriptor) bool {
			return strings.EqualFold(name, string(a.Kind)) || strings.EqualFold(name, a.Program)
		})
		if i < 0 {
			// The answer is not repeated: it may be the key, given one line too soon.
			return fmt.Errorf("the agent must be %s", agent.CLIChoices())
		}
		p.Chosen = all[i]
		return nil
	}
	if p.Agent != "" {
		return choose(p.Agent)
	}
	usual := string(all[max(0, slices.IndexFunc(all, agent.Descriptor.Installed))].Kind)
	question := fmt.Sprintf("Which agent should do the work, %s? [%s]", agent.CLIChoices(), usual)
	return console.askUntil(ctx, question, console.readLine, func(answer string) error { return choose(cmp.Or(answer, usual)) })
}

var plainKey = regexp.MustCompile(`^[\w.~+/=:-]*$`)

// chooseKey asks, unless --agent was given and the environment has that agent's key.
func (p *plan) chooseKey(ctx context.Context, console *Console) error {
	inherited := inheritedKey(p.Chosen)
	choose := func(answer string) error {
		if p.Key = inherited; answer != "" {
			p.Key = credential{p.Chosen.Provider.VariableFor(answer), answer}
		}
		if len(p.Key.value) > 4096 || !plainKey.MatchString(p.Key.value) {
			return errors.New("that does not look like a key; give the key alone, without quotes or spaces")
		}
		return nil
	}
	fallback := "add it later"
	if inherited.value != "" {
		if fallback = "use $" + inherited.Variable; p.Agent != "" {
			console.say("The key for %s is taken from $%s.", p.Chosen.Provider.Host(), inherited.Variable)
			return choose("")
		}
	}
	return console.askUntil(ctx, fmt.Sprintf("Your key for %s (not shown; Enter to %s):", p.Chosen.Provider.Host(), fallback), console.readSecret, choose)
}

// adviseOnAgent says what the agent still lacks.
func (p *plan) adviseOnAgent(console *Console) {
	if p.Image == "" && !p.Chosen.Installed() {
		console.say("%s is not on PATH. Before the first session, install it with:\n\n  %s\n", p.Chosen.Program, p.Chosen.InstallCommand())
	}
	if p.Key.value == "" {
		console.say("Before you start the service, give %s a value in %s.", p.Key.Variable, envFile)
	}
}

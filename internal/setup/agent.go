package setup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"

	"github.com/paddock-app/paddock/roles"
)

// agent is a coding agent that the stock roles can use.
type agent struct {
	Kind roles.AgentKind
	// Host is its provider's, the only one that gets the key.
	Host             string
	program, npmName string
	// variables are where it takes a key from, the usual one first.
	variables []string
}

const subscriptionVariable = "CLAUDE_CODE_OAUTH_TOKEN"

func agents() []agent {
	return []agent{
		{roles.AgentClaudeCode, "api.anthropic.com", "claude", "@anthropic-ai/claude-code", []string{"ANTHROPIC_API_KEY", subscriptionVariable}},
		{roles.AgentCodex, "api.openai.com", "codex", "@openai/codex", []string{"OPENAI_API_KEY", "CODEX_API_KEY"}},
	}
}

func (a agent) installed() bool {
	_, err := exec.LookPath(a.program)
	return err == nil
}

// credential is a model's key and the variable in which the agent expects it.
type credential struct {
	Variable, value string
}

// inherited returns the agent's key from the environment. Its value is empty if there is none.
func (a agent) inherited() credential {
	for _, name := range a.variables {
		if value := strings.TrimSpace(os.Getenv(name)); value != "" {
			return credential{name, value}
		}
	}
	return credential{Variable: a.variables[0]}
}

// chooseAgent asks, unless --agent has said. The default is the first agent that is installed.
func (p *plan) chooseAgent(ctx context.Context, console *Console) error {
	all := agents()
	choose := func(name string) error {
		i := slices.IndexFunc(all, func(a agent) bool {
			return strings.EqualFold(name, string(a.Kind)) || strings.EqualFold(name, a.program)
		})
		if i < 0 {
			// The answer is not repeated: it may be the key, given one line too soon.
			return fmt.Errorf("the agent must be %s or %s", all[0].Kind, all[1].Kind)
		}
		p.Chosen = all[i]
		return nil
	}
	if p.Agent != "" {
		return choose(p.Agent)
	}
	usual := string(all[max(0, slices.IndexFunc(all, agent.installed))].Kind)
	question := fmt.Sprintf("Which agent should do the work, %s or %s? [%s]", all[0].Kind, all[1].Kind, usual)
	return console.askUntil(ctx, question, console.readLine, func(answer string) error { return choose(cmp.Or(answer, usual)) })
}

var plainKey = regexp.MustCompile(`^[\w.~+/=:-]*$`)

// chooseKey asks, unless --agent was given and the environment has that agent's key.
func (p *plan) chooseKey(ctx context.Context, console *Console) error {
	inherited := p.Chosen.inherited()
	choose := func(answer string) error {
		switch {
		case answer == "":
			p.Key = inherited
		case p.Chosen.Kind == roles.AgentClaudeCode && strings.HasPrefix(answer, "sk-ant-oat"):
			p.Key = credential{subscriptionVariable, answer}
		default:
			p.Key = credential{p.Chosen.variables[0], answer}
		}
		if len(p.Key.value) > 4096 || !plainKey.MatchString(p.Key.value) {
			return errors.New("that does not look like a key; give the key alone, without quotes or spaces")
		}
		return nil
	}
	fallback := "add it later"
	if inherited.value != "" {
		if fallback = "use $" + inherited.Variable; p.Agent != "" {
			console.say("The key for %s is taken from $%s.", p.Chosen.Host, inherited.Variable)
			return choose("")
		}
	}
	return console.askUntil(ctx, fmt.Sprintf("Your key for %s (not shown; Enter to %s):", p.Chosen.Host, fallback), console.readSecret, choose)
}

// adviseOnAgent says what the agent still lacks.
func (p *plan) adviseOnAgent(console *Console) {
	if p.Image == "" && !p.Chosen.installed() {
		console.say("%s is not on PATH. Before the first session, install it with:\n\n  npm install --global %s\n", p.Chosen.program, p.Chosen.npmName)
	}
	if p.Key.value == "" {
		console.say("Before you start the service, give %s a value in %s.", p.Key.Variable, envFile)
	}
}

package doctor

import "github.com/paddock-app/paddock/roles"

// cli is how an agent's program is installed, and how it reaches its model.
type cli struct {
	program, npmPackage string
	// baseURL is the provider's, unless the role sets baseVariable. modelsPath lies under it.
	baseURL, baseVariable, modelsPath string
	// keys are the variables from which it takes a key, the usual one first.
	keys []keyVariable
	// elsewhere are variables that send it to a provider with keys of its own.
	elsewhere []string
}

// keyVariable is a variable, and the header in which its value travels. Without a header it cannot be tried.
type keyVariable struct {
	name, header, prefix string
}

// cliOf reports false for an agent that is a plain command.
func cliOf(kind roles.AgentKind) (cli, bool) {
	switch kind {
	case roles.AgentClaudeCode:
		return cli{
			program: "claude", npmPackage: "@anthropic-ai/claude-code",
			baseURL: "https://api.anthropic.com", baseVariable: "ANTHROPIC_BASE_URL", modelsPath: "v1/models",
			keys: []keyVariable{
				{"ANTHROPIC_API_KEY", "X-Api-Key", ""},
				{"ANTHROPIC_AUTH_TOKEN", "Authorization", "Bearer "},
				{name: "CLAUDE_CODE_OAUTH_TOKEN"},
			},
			elsewhere: []string{"CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY"},
		}, true
	case roles.AgentCodex:
		return cli{
			program: "codex", npmPackage: "@openai/codex",
			baseURL: "https://api.openai.com/v1", baseVariable: "OPENAI_BASE_URL", modelsPath: "models",
			keys: []keyVariable{{"OPENAI_API_KEY", "Authorization", "Bearer "}, {"CODEX_API_KEY", "Authorization", "Bearer "}},
		}, true
	default:
		return cli{}, false
	}
}

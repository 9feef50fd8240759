package agent

import "path"

// ACP is any program that speaks version 1 of the Agent Client Protocol on its standard streams.
const ACP Kind = "acp"

func describeACP() Descriptor {
	return Descriptor{
		Kind: ACP, AnyModel: true, LoadsWorkspace: true,
		VariablePrefixes: []string{"COPILOT_", "GEMINI_", "GOOGLE_GEMINI_", "GOOGLE_VERTEX_", "GOOSE_", "OPENCODE_"},
		Paths: Paths{
			Project: []ProjectPath{
				{Name: ".gemini"},
				{Name: ".opencode"}, {Name: "opencode.json"}, {Name: "opencode.jsonc"},
				{Name: ".copilot"},
				{Name: ".github", Shared: true, Loaded: []string{"agents", "copilot", "extensions", "hooks", "lsp.json", "mcp.json", "skills"}},
				{Name: ".goose"},
				{Name: ".agents", Shared: true, Loaded: []string{"plugins"}},
			},
			Home:      []string{".copilot", ".gemini", ".config/goose", ".config/opencode", ".local/share/opencode"},
			Installed: []string{".copilot/pkg"},
		},
		Guidance:       Guidance{Files: []string{"GEMINI.md"}},
		Conversations:  journals(),
		SkillsInPrompt: true,
		New:            newACPClient,
		entries:        acpEntries,
	}
}

// acpProgram is what the protocol leaves unsaid about one agent.
type acpProgram struct {
	// env keeps it from updating itself and, where it can, from loading the workspace's settings, which may be a pull request's.
	env []string
	// errorPrefix starts the message in which it reports an error, after which it ends its turn as if all were well.
	errorPrefix string
}

// knownProgram is zero for a command that starts any other program.
func knownProgram(command []string) acpProgram {
	switch path.Base(command[0]) {
	case "copilot": // In this mode it ignores --no-custom-instructions and the setting disableAllHooks.
		return acpProgram{env: []string{"COPILOT_AUTO_UPDATE=false"}, errorPrefix: "Error: "}
	case "opencode":
		return acpProgram{env: []string{
			"OPENCODE_DISABLE_PROJECT_CONFIG=1", "OPENCODE_DISABLE_CLAUDE_CODE=1", "OPENCODE_DISABLE_EXTERNAL_SKILLS=1",
			"OPENCODE_DISABLE_AUTOUPDATE=1", "OPENCODE_DISABLE_MODELS_FETCH=1",
		}}
	default:
		return acpProgram{}
	}
}

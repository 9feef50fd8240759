package modelapi

import "strings"

// undated drops the version from a type such as web_search_20250305 or web_search_preview_2025_03_11.
func undated(kind string) string { return strings.TrimRight(kind, "_0123456789") }

// providerTool returns the tool that the provider would run for a type of tool, of content or of environment.
func providerTool(kind string) (Tool, bool) {
	switch undated(kind) {
	case "web_search", "web_search_preview", "web_search_call":
		return WebSearch, true
	case "web_fetch", "url":
		return WebFetch, true
	case "code_execution", "code_interpreter", "code_interpreter_call", "container_auto", "container_reference", "container_upload":
		return CodeExecution, true
	case "mcp", "mcp_toolset", "mcp_call", "mcp_list_tools", "mcp_approval_request", "mcp_approval_response":
		return MCP, true
	case "image_generation", "image_generation_call":
		return ImageGeneration, true
	case "file_search", "file_search_call":
		return FileSearch, true
	default:
		return "", false
	}
}

// harmlessTool reports whether a type of tool is one that the agent runs, or that reaches nothing beyond a model.
func (f format) harmlessTool(kind string) bool {
	if f == messages {
		return oneOf(undated(kind), "", "custom", "bash", "text_editor", "computer", "memory",
			"tool_search_tool_regex", "tool_search_tool_bm", "advisor")
	}
	return oneOf(kind, "function", "custom", "namespace", "tool_search", "apply_patch", "local_shell", "shell",
		"computer", "computer_use_preview", "programmatic_tool_calling")
}

// harmlessContent reports whether a type of content, or of its source, makes the provider do nothing by
// itself. That holds for Anthropic's record of one of its own tools too, which runs only if the request defines it.
func (f format) harmlessContent(kind string) bool {
	switch f {
	case messages:
		return oneOf(kind, "", "text", "tool_use", "tool_result", "thinking", "redacted_thinking", "image", "document", "search_result",
			"base64", "content", "file", "compaction", "fallback", "connector_text", "mid_conv_system",
			"tool_reference", "tool_addition", "tool_removal", "tool_definition",
			"server_tool_use", "tool_search_tool_search_result", "advisor_result", "advisor_redacted_result", "web_search_result",
			"web_fetch_result", "mcp_tool_use", "mcp_tool_listing") ||
			strings.HasSuffix(kind, "_tool_result") || strings.HasSuffix(kind, "_tool_result_error") || strings.Contains(kind, "code_execution_") && undated(kind) == kind
	case responses:
		return oneOf(strings.TrimSuffix(kind, "_output"), "function_call", "custom_tool_call", "local_shell_call", "shell_call",
			"apply_patch_call", "computer_call", "program") ||
			oneOf(kind, "", "message", "input_text", "output_text", "text", "refusal", "input_image", "input_file", "input_audio", "computer_screenshot",
				"reasoning", "summary_text", "reasoning_text", "encrypted_content", "agent_message", "configuration_update", "item_reference",
				"compaction", "compaction_summary", "compaction_trigger", "context_compaction", "additional_tools", "tool_search_call", "tool_search_output")
	default:
		return oneOf(kind, "", "text", "refusal", "image_url", "input_audio", "file", "thinking")
	}
}

// searchesTheWeb tells by its name a model that does so unasked.
func searchesTheWeb(model string) bool {
	model = strings.ToLower(model)
	return strings.Contains(model, "-search") || strings.Contains(model, "deep-research") || strings.Contains(model, ":online")
}

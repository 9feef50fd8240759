package mcp

import (
	"encoding/json"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

// WholeResultBytes is the length up to which agents are asked to show their model a tool's result whole.
const WholeResultBytes = 256 << 10

// resultLimitKey, in a tool's _meta, raises the length past which Claude Code shows only a preview of a result.
const resultLimitKey = "anthropic/maxResultSizeChars"

// askForWholeResults gives each tool in the response to tools/list a result limit, unless it has its own.
func askForWholeResults(resp *jsonrpc.Response) {
	result := objectOf(resp.Result)
	var tools []object
	if json.Unmarshal(result["tools"], &tools) != nil || len(tools) == 0 {
		return
	}
	for _, tool := range tools {
		meta := objectOf(tool["_meta"])
		if tool == nil || meta[resultLimitKey] != nil {
			continue
		}
		if meta == nil {
			meta = object{}
		}
		meta[resultLimitKey] = encode(WholeResultBytes)
		tool["_meta"] = encode(meta)
	}
	result["tools"] = encode(tools)
	resp.Result = encode(result)
}

package demo

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/paddock-app/paddock/mcp"
)

// ReviewCommand is the hidden subcommand of `paddock demo` that runs [Review].
const ReviewCommand = "review"

// Review is a stand-in for a reviewing agent, and runs inside the reviewer's sandbox. It is not a
// script, because the tools speak HTTP and the demo may ask for nothing but git and bubblewrap.
func Review(ctx context.Context, out io.Writer) error {
	tools, err := sdk.NewClient(&sdk.Implementation{Name: "demo"}, nil).Connect(ctx, &sdk.StreamableClientTransport{
		Endpoint: os.Getenv("PADDOCK_MCP_URL"), HTTPClient: &http.Client{Transport: bearer(os.Getenv("PADDOCK_MCP_TOKEN"))},
	}, nil)
	if err != nil {
		return err
	}
	defer tools.Close()

	diff, err := call(ctx, tools, &sdk.CallToolParams{Name: "pr_view", Arguments: json.RawMessage(`{"part": "diff"}`)})
	if err != nil {
		return err
	}
	review := mcp.Review{Verdict: "approve", Body: "A run of spaces now becomes one hyphen, and a test shows it."}
	if !strings.Contains(diff, "wide-apart") {
		review = mcp.Review{
			Verdict: "request_changes", Body: "The reported case is mended, but one close to it is not.",
			Comments: []mcp.ReviewComment{{Path: "slug.sh", Line: 3, Body: "Two spaces in a row give two hyphens. Make that one, with a test."}},
		}
	}
	if _, err := call(ctx, tools, &sdk.CallToolParams{Name: "submit_review", Arguments: review}); err != nil {
		return err
	}
	_, err = fmt.Fprintln(out, review.Body)
	return err
}

func call(ctx context.Context, tools *sdk.ClientSession, params *sdk.CallToolParams) (string, error) {
	result, err := tools.CallTool(ctx, params)
	if err != nil {
		return "", err
	}
	var answer strings.Builder
	for _, content := range result.Content {
		if text, ok := content.(*sdk.TextContent); ok {
			answer.WriteString(text.Text)
		}
	}
	if result.IsError {
		return "", errors.New(answer.String())
	}
	return answer.String(), nil
}

// bearer adds the session's token to each request.
type bearer string

func (b bearer) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	req.Header.Set("Authorization", "Bearer "+string(b))
	return http.DefaultTransport.RoundTrip(req)
}

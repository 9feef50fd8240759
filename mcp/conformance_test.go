package mcp_test

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/paddock-app/paddock/internal/fake/testenv"
	"github.com/paddock-app/paddock/mcp"
)

// conform runs the protocol's own suite, which can send no token, and returns what it printed.
func conform(t *testing.T, e *endpoint, path string) (string, error) {
	t.Helper()
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.Header.Set("Authorization", "Bearer "+token)
		e.handler.ServeHTTP(w, r)
	}))
	defer front.Close()
	suite := exec.CommandContext(t.Context(), testenv.NPMProgram(t, "conformance"), "server", "--url", front.URL+path)
	suite.Dir, suite.Env = t.TempDir(), []string{"PATH=" + os.Getenv("PATH")}
	out, err := suite.CombinedOutput()
	return string(out), err
}

func TestBrokerConforms(t *testing.T) {
	t.Parallel()
	e := serve(t, mcp.Config{
		Stdio:  map[string]mcp.Stdio{"stdio": piped(conformingServer())},
		Remote: map[string]mcp.Remote{"remote": overHTTP(t, conformingServer(), handshaking)},
	})
	for _, path := range []string{"/stdio", "/remote"} {
		out, err := conform(t, e, path)
		if passed := len(regexp.MustCompile(`(?m)^✓ `).FindAllString(out, -1)); err != nil || passed < 30 {
			t.Errorf("%s passed %d scenarios (%v):\n%s", path, passed, err, out)
		}
	}
}

func TestBuiltInServerConforms(t *testing.T) {
	t.Parallel()
	// The other scenarios need tools, prompts and resources of the suite's own.
	out, _ := conform(t, serve(t, mcp.Config{Tools: mcp.ToolNames(), Backend: parrot{}}), "/")
	for _, scenario := range []string{"server-initialize", "ping", "tools-list", "server-sse-multiple-streams", "dns-rebinding-protection"} {
		if !strings.Contains(out, "✓ "+scenario+":") {
			t.Errorf("%s did not pass:\n%s", scenario, out)
		}
	}
}

// conformingServer has what the suite's scenarios ask of a server.
func conformingServer() *sdk.Server {
	server := sdk.NewServer(&sdk.Implementation{Name: "fixture", Version: "1"}, &sdk.ServerOptions{
		CompletionHandler: func(context.Context, *sdk.CompleteRequest) (*sdk.CompleteResult, error) {
			return &sdk.CompleteResult{Completion: sdk.CompletionResultDetails{Values: []string{"one"}}}, nil
		},
		SubscribeHandler:   func(context.Context, *sdk.SubscribeRequest) error { return nil },
		UnsubscribeHandler: func(context.Context, *sdk.UnsubscribeRequest) error { return nil },
	})
	text := &sdk.TextContent{Text: "text"}
	image := &sdk.ImageContent{MIMEType: "image/png", Data: []byte("picture")}
	resource := &sdk.EmbeddedResource{Resource: &sdk.ResourceContents{URI: "test://embedded", MIMEType: "text/plain", Text: "text"}}
	for name, content := range map[string][]sdk.Content{
		"test_simple_text": {text}, "test_image_content": {image}, "test_embedded_resource": {resource},
		"test_audio_content":          {&sdk.AudioContent{MIMEType: "audio/wav", Data: []byte("sound")}},
		"test_multiple_content_types": {text, image, resource}, "test_error_handling": {text},
	} {
		addTool(server, name, func(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			return &sdk.CallToolResult{Content: content, IsError: name == "test_error_handling"}, nil
		})
	}
	addTalkingTools(server)

	for name, content := range map[string]sdk.Content{
		"test_simple_prompt": text, "test_prompt_with_arguments": nil, "test_prompt_with_embedded_resource": resource, "test_prompt_with_image": image,
	} {
		server.AddPrompt(&sdk.Prompt{Name: name, Description: "A prompt."}, func(_ context.Context, req *sdk.GetPromptRequest) (*sdk.GetPromptResult, error) {
			message := &sdk.PromptMessage{Role: "user", Content: content}
			if content == nil {
				message.Content = &sdk.TextContent{Text: req.Params.Arguments["arg1"] + req.Params.Arguments["arg2"]}
			}
			return &sdk.GetPromptResult{Messages: []*sdk.PromptMessage{message}}, nil
		})
	}
	read := func(_ context.Context, req *sdk.ReadResourceRequest) (*sdk.ReadResourceResult, error) {
		contents := &sdk.ResourceContents{URI: req.Params.URI, MIMEType: "text/plain", Text: req.Params.URI}
		if strings.HasSuffix(contents.URI, "binary") {
			contents.MIMEType, contents.Text, contents.Blob = image.MIMEType, "", image.Data
		}
		return &sdk.ReadResourceResult{Contents: []*sdk.ResourceContents{contents}}, nil
	}
	for _, name := range []string{"static-text", "static-binary", "watched-resource"} {
		server.AddResource(&sdk.Resource{URI: "test://" + name, Name: name, Description: "A resource."}, read)
	}
	server.AddResourceTemplate(&sdk.ResourceTemplate{URITemplate: "test://template/{id}/data", Name: "template"}, read)
	return server
}

// addTalkingTools adds the tools that send something to the agent before they answer.
func addTalkingTools(server *sdk.Server) {
	addTool(server, "test_tool_with_logging", func(ctx context.Context, req *sdk.CallToolRequest) (_ *sdk.CallToolResult, err error) {
		for range 3 {
			err = errors.Join(err, req.Session.Log(ctx, &sdk.LoggingMessageParams{Level: "info", Data: "working"})) //nolint:staticcheck // Servers still log.
		}
		return say("logged"), err
	})
	addTool(server, "test_tool_with_progress", func(ctx context.Context, req *sdk.CallToolRequest) (_ *sdk.CallToolResult, err error) {
		for _, done := range []float64{0, 50, 100} {
			progress := &sdk.ProgressNotificationParams{ProgressToken: req.Params.GetProgressToken(), Progress: done, Total: 100}
			// The suite's client drops progress that comes in one read with the response.
			err = errors.Join(err, req.Session.NotifyProgress(ctx, progress), req.Session.Ping(ctx, nil))
		}
		return say("finished"), err
	})
	addTool(server, "test_sampling", func(ctx context.Context, req *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		_, err := req.Session.CreateMessage(ctx, &sdk.CreateMessageParams{MaxTokens: 1}) //nolint:staticcheck // Servers still sample.
		return say("sampled"), err
	})
	const titled = `[{"const":"value1","title":"One"},{"const":"value2","title":"Two"},{"const":"value3","title":"Three"}]`
	for name, properties := range map[string]string{
		"test_elicitation": `"username":{"type":"string"},"email":{"type":"string"}`,
		"test_elicitation_sep1034_defaults": `"name":{"type":"string","default":"John Doe"},"age":{"type":"integer","default":30},
			"score":{"type":"number","default":95.5},"verified":{"type":"boolean","default":true},
			"status":{"type":"string","enum":["active","inactive","pending"],"default":"active"}`,
		"test_elicitation_sep1330_enums": `"untitledSingle":{"type":"string","enum":["option1","option2"]},
			"titledSingle":{"type":"string","oneOf":` + titled + `},"titledMulti":{"type":"array","items":{"anyOf":` + titled + `}},
			"legacyEnum":{"type":"string","enum":["opt1","opt2"],"enumNames":["One","Two"]},
			"untitledMulti":{"type":"array","items":{"type":"string","enum":["option1","option2"]}}`,
	} {
		addTool(server, name, func(ctx context.Context, req *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			_, err := req.Session.Elicit(ctx, &sdk.ElicitParams{Message: "Well?", RequestedSchema: json.RawMessage(`{"type":"object","properties":{` + properties + `}}`)})
			return say("asked"), err
		})
	}
}

func TestServerEverything(t *testing.T) {
	t.Parallel()
	program := testenv.NPMProgram(t, "mcp-server-everything")
	var running atomic.Pointer[os.Process]
	e := serve(t, mcp.Config{Stdio: map[string]mcp.Stdio{"all": {Timeout: 2 * time.Minute, Run: func(ctx context.Context, stdin io.Reader, stdout io.Writer) error {
		cmd := exec.CommandContext(ctx, program, "stdio")
		cmd.Env, cmd.Stdout = []string{"PATH=" + os.Getenv("PATH")}, stdout
		pipe, err := cmd.StdinPipe()
		if err := errors.Join(err, cmd.Start()); err != nil {
			return err
		}
		running.Store(cmd.Process)
		go io.Copy(pipe, stdin) //nolint:errcheck // It ends with the run.
		return cmd.Wait()
	}}}})
	progress := make(chan struct{}, 1000)
	session := e.connect("/all", "", &sdk.ClientOptions{
		CreateMessageHandler: func(context.Context, *sdk.CreateMessageRequest) (*sdk.CreateMessageResult, error) { //nolint:staticcheck // Servers still sample.
			return &sdk.CreateMessageResult{Model: "scripted", Role: "assistant", Content: &sdk.TextContent{Text: "a sample"}}, nil //nolint:staticcheck // As above.
		},
		ProgressNotificationHandler: func(context.Context, *sdk.ProgressNotificationClientRequest) { progress <- struct{}{} },
	})
	contains(t, use(t, session, "get-sum", `{"a":2,"b":3}`), "is 5")
	contains(t, use(t, session, "trigger-sampling-request", `{"prompt":"hello"}`), "a sample")
	prompt, err := session.GetPrompt(t.Context(), &sdk.GetPromptParams{Name: "simple-prompt"})
	equal(t, "a prompt", err == nil && len(prompt.Messages) > 0, true)
	resources, err := session.ListResources(t.Context(), nil)
	equal(t, "resources", err == nil && len(resources.Resources) > 0, true)

	// It is killed in the middle of a call, and comes back knowing what the client can do.
	long := &sdk.CallToolParams{Name: "trigger-long-running-operation", Arguments: json.RawMessage(`{"duration":100,"steps":900}`)}
	long.SetProgressToken("long")
	go func() {
		<-progress
		_ = running.Load().Kill()
	}()
	if _, err = session.CallTool(t.Context(), long); err == nil || !strings.Contains(err.Error(), "the server all stopped (signal: killed)") {
		t.Errorf("the call that was cut off gave the error %v", err)
	}
	contains(t, use(t, session, "echo", `{"message":"back"}`), "back")
	contains(t, use(t, session, "trigger-sampling-request", `{"prompt":"hello"}`), "a sample")
}

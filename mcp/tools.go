package mcp

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/google/jsonschema-go/jsonschema"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

const defaultLogLines = 200

// ToolNames lists the built-in tools.
func ToolNames() []string {
	var names []string
	for _, t := range tools() {
		names = append(names, t.name)
	}
	return names
}

// tool is one built-in tool.
type tool struct {
	name   string
	effect effect
	add    func(*sdk.Server, Backend) error
}

type (
	noArgs struct{}
	about  struct {
		Number int `json:"number,omitempty" jsonschema:"an issue or pull request of this repository; the default is this session's"`
	}
	issueArgs struct {
		about
		Page int `json:"page,omitempty" jsonschema:"counted from 1; each page says whether another follows"`
	}
	pullArgs struct {
		issueArgs
		Part string `json:"part,omitempty" jsonschema:"the default is overview"`
	}
	logArgs struct {
		about
		Job   int64 `json:"job_id,omitempty" jsonschema:"from the checks in pr_view; the default is the pull request's failed jobs"`
		Lines int   `json:"lines,omitempty" jsonschema:"how many of the last lines to show; the default is 200"`
	}
	commentArgs struct {
		about
		Body string `json:"body" jsonschema:"Markdown; mentions, HTML and most links outside GitHub are shown as plain text"`
	}
	newIssueArgs struct {
		Title string `json:"title"`
		Body  string `json:"body,omitempty" jsonschema:"Markdown"`
	}
	labelArgs struct {
		about
		Add    []string `json:"add,omitempty"`
		Remove []string `json:"remove,omitempty"`
	}
	replyArgs struct {
		Thread  int64  `json:"thread" jsonschema:"the thread's id, from your prompt or from the reviews in pr_view"`
		Body    string `json:"body" jsonschema:"Markdown; what you changed, or why you did not"`
		Resolve bool   `json:"resolve,omitempty" jsonschema:"true only if your change does what the thread asks"`
	}
	mailArgs struct {
		To      string `json:"to" jsonschema:"a role's name"`
		Subject string `json:"subject,omitempty"`
		Body    string `json:"body"`
	}
	askArgs struct {
		Question string `json:"question" jsonschema:"Markdown; all that you need to know, with the choices that you see"`
	}
	notesArgs struct {
		Text string `json:"text" jsonschema:"the whole of the new notes"`
	}
)

func tools() []tool {
	return []tool{
		define("issue_view", reads, "Show an issue or a pull request of this repository, with its labels and comments.",
			func(ctx context.Context, b Backend, a issueArgs) (string, error) {
				return b.Issue(ctx, a.Number, max(a.Page, 1))
			}),
		define("pr_view", reads, "Show one part of a pull request of this repository: an overview, its diff, its reviews or its checks.",
			func(ctx context.Context, b Backend, a pullArgs) (string, error) {
				return b.Pull(ctx, a.Number, cmp.Or(a.Part, "overview"), max(a.Page, 1))
			}),
		define("ci_logs", reads, "Show the end of the log of a failed GitHub Actions job.",
			func(ctx context.Context, b Backend, a logArgs) (string, error) {
				return b.JobLog(ctx, a.Number, a.Job, cmp.Or(a.Lines, defaultLogLines))
			}),
		define("comment", writes, "Comment on this session's issue or pull request, or on an issue that it created. Your summary is posted anyway, so do not repeat it here.",
			func(ctx context.Context, b Backend, a commentArgs) (string, error) {
				return b.Comment(ctx, a.Number, a.Body)
			}),
		define("issue_create", writes, "Open an issue in this repository, for work that does not belong in this session.",
			func(ctx context.Context, b Backend, a newIssueArgs) (string, error) {
				return b.CreateIssue(ctx, a.Title, a.Body)
			}),
		define("label", writes, "Add or remove labels on this session's issue or pull request, or on an issue that it created. A label that starts a role is allowed only if your role hands off to that role. On a pull request, or if a workflow names the label, your role must list it.",
			func(ctx context.Context, b Backend, a labelArgs) (string, error) {
				return b.Label(ctx, a.Number, a.Add, a.Remove)
			}),
		define("submit_review", writes, "Review this session's pull request. The verdict becomes the session's outcome. A remark on a line outside the diff is moved into the body.",
			func(ctx context.Context, b Backend, a Review) (string, error) { return b.Review(ctx, a) }),
		define("thread_reply", writes, "Reply in a review thread of this session's pull request. The reply is posted once your work is published, and a later call for the same thread replaces it.",
			func(ctx context.Context, b Backend, a replyArgs) (string, error) {
				return b.ReplyInThread(ctx, a.Thread, a.Body, a.Resolve)
			}),
		define("mail_send", writes, "Leave a message for another role in this repository. It reads the message when it next runs; mail does not start it.",
			func(ctx context.Context, b Backend, a mailArgs) (string, error) {
				return b.SendMail(ctx, a.To, a.Subject, a.Body)
			}),
		define("mail_list", reads, "Show your role's unread mail in this repository, including any that came after your prompt was written.",
			func(ctx context.Context, b Backend, _ noArgs) (string, error) { return b.Mail(ctx) }),
		define("notes_read", reads, "Show the notes that earlier sessions of your role kept about this repository.",
			func(ctx context.Context, b Backend, _ noArgs) (string, error) { return b.Notes(ctx) }),
		define("notes_write", writes, "Replace your role's notes about this repository. Read them first, and keep what is still true.",
			func(ctx context.Context, b Backend, a notesArgs) (string, error) { return b.SetNotes(ctx, a.Text) }),
		define("ask", writes, "Ask the person who requested this work a question that you cannot go on without, then end your turn. Nothing is published until they have answered. A later call replaces this one.",
			func(ctx context.Context, b Backend, a askArgs) (string, error) { return b.Ask(ctx, a.Question) }),
		define("done", writes, "Report how this session went, then stop. The summary replaces your final message, and a later call replaces this one.",
			func(ctx context.Context, b Backend, a Result) (string, error) { return b.Finish(ctx, a) }),
	}
}

// effect says whether a tool leaves everything as it was.
type effect bool

const (
	reads  effect = true
	writes effect = false
)

func isWrite(name string) bool {
	return slices.ContainsFunc(tools(), func(t tool) bool { return t.name == name && t.effect == writes })
}

func define[Args any](name string, readOnly effect, description string, run func(context.Context, Backend, Args) (string, error)) tool {
	return tool{name: name, effect: readOnly, add: func(server *sdk.Server, backend Backend) error {
		schema, err := jsonschema.For[Args](nil)
		if err != nil {
			return fmt.Errorf("describe the tool %s: %w", name, err)
		}
		constrain(schema)
		described := &sdk.Tool{
			Name: name, Description: description, InputSchema: schema, Meta: sdk.Meta{resultLimitKey: WholeResultBytes},
			Annotations: &sdk.ToolAnnotations{ReadOnlyHint: bool(readOnly)},
		}
		sdk.AddTool(server, described, func(ctx context.Context, _ *sdk.CallToolRequest, args Args) (*sdk.CallToolResult, any, error) {
			text, err := run(ctx, backend, args)
			if err != nil {
				return nil, nil, err
			}
			return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: text}}}, nil, nil
		})
		return nil
	}}
}

// constrain adds to a schema what Go's types do not say.
func constrain(schema *jsonschema.Schema) {
	choices := map[string][]any{
		"part":    {"overview", "diff", "reviews", "checks"},
		"verdict": {"approve", "request_changes", "comment"},
		"side":    {"LEFT", "RIGHT"},
		"outcome": {"done", "approved", "changes-requested", "needs-human", "failed"},
	}
	for name, property := range schema.Properties {
		property.Enum = choices[name]
		if property.Type == "integer" {
			property.Minimum = new(0.0)
		}
		if property.Items != nil {
			constrain(property.Items)
		}
	}
}

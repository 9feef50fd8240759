package mcp

import "context"

// Backend does the work of the built-in tools for one session. Every method returns text for the
// agent, which reads its errors too. A number of zero means the session's own issue or pull request.
type Backend interface {
	Reader
	Writer
	Memory
	// Ask notes a question for the person who asked for the session.
	Ask(ctx context.Context, question string) (string, error)
	// Finish notes how the agent says that the session went.
	Finish(ctx context.Context, result Result) (string, error)
}

// Reader shows a session its repository. Pages count from one.
type Reader interface {
	Issue(ctx context.Context, number, page int) (string, error)
	// Pull shows one part of a pull request: "overview", "diff", "reviews" or "checks".
	Pull(ctx context.Context, number int, part string, page int) (string, error)
	// JobLog shows the last lines of a job's log or, if job is zero, of the pull request's failed jobs.
	JobLog(ctx context.Context, number int, job int64, lines int) (string, error)
}

// Writer changes things in a session's repository.
type Writer interface {
	Comment(ctx context.Context, number int, body string) (string, error)
	CreateIssue(ctx context.Context, title, body string) (string, error)
	Label(ctx context.Context, number int, add, remove []string) (string, error)
	Review(ctx context.Context, review Review) (string, error)
	ReplyInThread(ctx context.Context, thread int64, body string, resolve bool) (string, error)
}

// Memory is what a role keeps between its sessions in one repository.
type Memory interface {
	SendMail(ctx context.Context, role, subject, body string) (string, error)
	Mail(ctx context.Context) (string, error)
	Notes(ctx context.Context) (string, error)
	SetNotes(ctx context.Context, text string) (string, error)
}

// Review is the argument of submit_review.
type Review struct {
	// Verdict is "approve", "request_changes" or "comment".
	Verdict  string          `json:"verdict"`
	Body     string          `json:"body" jsonschema:"the review as a whole, in Markdown"`
	Comments []ReviewComment `json:"comments,omitempty" jsonschema:"remarks on single lines"`
}

// ReviewComment is a remark on a line, or on the lines from StartLine to Line.
type ReviewComment struct {
	Path      string `json:"path" jsonschema:"from the repository's root"`
	Line      int    `json:"line" jsonschema:"the line's number in the new file, or with side LEFT in the old one"`
	StartLine int    `json:"start_line,omitempty" jsonschema:"the first line of a range that ends at line"`
	// Side is "LEFT", "RIGHT", or empty for "RIGHT".
	Side string `json:"side,omitempty" jsonschema:"LEFT for a deleted line; the default is RIGHT"`
	Body string `json:"body" jsonschema:"Markdown; a fenced code block whose language is suggestion offers its text in place of exactly these lines"`
}

// Result is the argument of done.
type Result struct {
	// Outcome is "done", "approved", "changes-requested", "needs-human", "failed", or empty for "done".
	Outcome   string `json:"outcome,omitempty" jsonschema:"the default is done; needs-human if a person must act first; failed keeps your changes from being published"`
	Summary   string `json:"summary" jsonschema:"what you did, how you checked it and what is left, in Markdown"`
	PullTitle string `json:"pr_title,omitempty" jsonschema:"the title of the pull request; leave it out to keep that of an existing one"`
	PullBody  string `json:"pr_body,omitempty" jsonschema:"its whole description, in the repository's pull request template if there is one; it replaces the one that Paddock wrote earlier, and a new pull request defaults to the summary"`
}

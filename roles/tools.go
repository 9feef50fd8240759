package roles

import (
	"slices"

	"github.com/paddock-app/paddock/internal/yamldoc"
)

// privateTools change nothing but the role's own notes and result, so any role may have them.
func privateTools() []string {
	return []string{"issue_view", "pr_view", "ci_logs", "mail_list", "notes_read", "notes_write", "done"}
}

// sharedTools write where people or other roles read.
func sharedTools() []string {
	return []string{"comment", "issue_create", "label", "submit_review", "mail_send"}
}

func readTool(v yamldoc.Value) (string, bool) {
	return yamldoc.OneOf(v, "a built-in tool", slices.Concat(privateTools(), sharedTools())...)
}

func raiseTools(c Ceiling, limit, _ *Role) {
	limit.Tools = union(limit.Tools, slices.Concat(privateTools(), c.Tools))
}

package roles

import (
	"cmp"
	"slices"

	"github.com/paddock-app/paddock/internal/yamldoc"
)

// privateTools change nothing but the role's own notes and result, so any role may have them.
func privateTools() []string {
	return []string{"issue_view", "pr_view", "ci_logs", "mail_list", "notes_read", "notes_write", "ask", "done"}
}

// sharedTools write where people or other roles read.
func sharedTools() []string {
	return []string{"comment", "issue_create", "label", "submit_review", "thread_reply", "mail_send"}
}

// ToolWrites says what a built-in tool writes that outlasts the session, besides its result. It is empty if there is nothing.
func ToolWrites(name string) string {
	if name != "notes_write" && !slices.Contains(sharedTools(), name) {
		return ""
	}
	return cmp.Or(map[string]string{
		"comment": "comments", "issue_create": "new issues", "label": "labels", "submit_review": "reviews",
		"mail_send": "mail to other roles", "notes_write": "notes for its later sessions",
	}[name], "where others read")
}

func readTool(v yamldoc.Value) (string, bool) {
	return yamldoc.OneOf(v, "a built-in tool", slices.Concat(privateTools(), sharedTools())...)
}

func raiseTools(c Ceiling, limit, _ *Role) {
	limit.Tools = union(limit.Tools, slices.Concat(privateTools(), c.Tools))
}

// ListsLabel reports whether the role's labels have this one, in any case.
func (r Role) ListsLabel(label string) bool { return containsFold(r.Labels, label) }

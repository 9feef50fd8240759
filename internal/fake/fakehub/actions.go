package fakehub

import (
	"cmp"
	"strings"
)

// SetWorkflowAccess sets what a workflow's token may do if the workflow does not say. It is [Read] at first.
func (r *Repo) SetWorkflowAccess(level Level) {
	defer r.hub.change()()
	r.workflowAccess = level
}

// asAdministrator admits a call that not even a public repository answers without the permission.
func (h *Hub) asAdministrator(c *call) error {
	if err := h.seeRepo(c); err != nil {
		return err
	}
	if !c.token.allows(c.repo, "administration", Read) {
		return notAccessible("administration", Read)
	}
	return nil
}

// getTree lists the top directory of a branch or a commit.
func (h *Hub) getTree(c *call) (document, error) {
	r := c.repo
	commit := r.resolve(c.vars["tree_sha"])
	if commit == "" {
		return nil, notFound()
	}
	lines := strings.FieldsFunc(r.Git("ls-tree", "-z", commit), func(r rune) bool { return r == 0 })
	return join(r.objectJSON(r.readCommit(commit).tree), field("truncated", false), field("tree", list(lines, func(line string) document {
		about, name, _ := strings.Cut(line, "\t")
		fields := strings.Fields(about)
		return join(field("path", name), field("mode", fields[0]), field("type", fields[1]), r.objectJSON(fields[2]))
	}))), nil
}

func (h *Hub) getWorkflowPermissions(c *call) (document, error) {
	return join(field("default_workflow_permissions", cmp.Or(c.repo.workflowAccess, Read)), field("can_approve_pull_request_reviews", false)), nil
}

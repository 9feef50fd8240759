package fakehub

import (
	"errors"
	"net/http"
	"strings"
)

// The methods here change what a session has taken for granted. Only those that say so send a delivery.

// Archive makes the repository read-only.
func (r *Repo) Archive() {
	defer r.hub.change()()
	r.archived = true
}

// TurnOffIssues has GitHub refuse to open any more.
func (r *Repo) TurnOffIssues() {
	defer r.hub.change()()
	r.noIssues = true
}

// SetDefaultBranch makes another branch the default one.
func (r *Repo) SetDefaultBranch(branch string) {
	r.hub.act("make "+branch+" the default branch", func() error { return r.setDefault(branch) })
}

func (r *Repo) setDefault(branch string) error {
	r.defaultBranch = branch
	_, err := r.git("symbolic-ref", "HEAD", "refs/heads/"+branch)
	return err
}

// RenameBranch renames a branch that is no pull request's head. Pull requests into it follow, and the API
// redirects its old name.
func (r *Repo) RenameBranch(from, to string) {
	r.hub.act("rename the branch "+from, func() error {
		if _, err := r.git("branch", "--move", from, to); err != nil {
			return err
		}
		r.renamedBranches[from] = to
		for _, s := range filter(r.openPulls(), func(s *subject) bool { return s.pull.base == from }) {
			s.pull.base = to
		}
		if r.defaultBranch == from {
			return r.setDefault(to)
		}
		return nil
	})
}

// ForcePush has login point a branch at any commit, and sends what any push does.
func (r *Repo) ForcePush(login, branch, commit string) {
	r.hub.act("force-push "+branch, func() error {
		_, err := r.git("update-ref", "refs/heads/"+branch, commit)
		return errors.Join(err, r.branchesMoved(login))
	})
}

// Retarget gives a pull request another base, and sends pull_request.edited.
func (r *Repo) Retarget(number int, base string) {
	r.actOn("retarget", number, func(s *subject) error {
		if s.pull == nil {
			return errors.New("it is not a pull request")
		}
		edit := s.unedited()
		edit.Base = base
		return s.applyEdit(edit)
	})
}

// Lock locks an issue's conversation, after which the App cannot add a comment.
func (r *Repo) Lock(number int) {
	r.actOn("lock", number, func(s *subject) error {
		s.locked = true
		return nil
	})
}

// TransferIssue moves an issue to a repository that the App's token cannot read, so that it is not found.
func (r *Repo) TransferIssue(number int) {
	r.actOn("transfer", number, func(s *subject) error {
		s.transferred = true
		return nil
	})
}

// BlockingChecks returns the names of the check runs for which GitHub would refuse a deployment of a
// branch that names no required_contexts. GitHub does not say whether "neutral" passes; here it does.
func (r *Repo) BlockingChecks(branch string) (names []string) {
	defer r.hub.view()()
	for _, run := range r.latestChecks(r.Head(branch)) {
		if run.Conclusion != "success" && run.Conclusion != "neutral" {
			names = append(names, run.Name)
		}
	}
	return names
}

// missingBranch redirects the old name of a branch that was renamed.
func (r *Repo) missingBranch(name string) error {
	if now := r.renamedBranches[name]; now != "" {
		return &refusal{status: http.StatusMovedPermanently, message: "Moved Permanently", header: http.Header{"Location": {r.apiURL("/branches/%s", escape(now))}}}
	}
	return refuse(http.StatusNotFound, "Branch not found")
}

func (h *Hub) listMatchingRefs(c *call) (document, error) {
	r, refs := c.repo, []document{}
	for line := range strings.Lines(r.Git("for-each-ref", "--format=%(objectname) %(refname)")) {
		if sha, ref, _ := strings.Cut(strings.TrimSpace(line), " "); strings.HasPrefix(ref, "refs/"+c.vars["ref"]) {
			refs = append(refs, join(field("ref", ref), field("node_id", "REF_"+sha), field("url", r.apiURL("/git/%s", escape(ref))),
				field("object", join(r.objectJSON(sha), field("type", "commit")))))
		}
	}
	return encode(refs), nil
}

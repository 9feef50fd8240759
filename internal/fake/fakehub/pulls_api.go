package fakehub

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"time"
)

const maxPullFiles = 3000

func (h *Hub) listPulls(c *call) (document, error) {
	state, head, base := cmp.Or(c.query("state"), "open"), c.query("head"), c.query("base")
	owner, branch, qualified := strings.Cut(head, ":")
	pulls := filter(c.repo.pulls(), func(s *subject) bool {
		// GitHub ignores a head that lacks its "owner:".
		fromHead := !qualified || strings.EqualFold(owner, s.pull.from.owner.login) && branch == s.pull.head
		return fromHead && (state == "all" || state == s.state()) && (base == "" || base == s.pull.base)
	})
	if c.query("direction") != "asc" {
		slices.Reverse(pulls)
	}
	return encode(list(page(c, pulls), (*subject).pullJSON)), nil
}

func (h *Hub) listCommitPulls(c *call) (document, error) {
	sha := c.repo.resolve(c.vars["commit_sha"])
	if sha == "" {
		return nil, unprocessable("No commit found for SHA: " + c.vars["commit_sha"])
	}
	pulls := filter(c.repo.pulls(), func(s *subject) bool {
		listed := !s.Closed || s.pull.mergedBy != ""
		return listed && (slices.Contains(s.pull.diff.commits, sha) || s.pull.mergeCommit == sha)
	})
	return encode(list(page(c, pulls), (*subject).pullJSON)), nil
}

func (h *Hub) getPull(c *call) (document, error) { return c.subject.fullPullJSON(), nil }

func (h *Hub) listPullFiles(c *call) (document, error) {
	files := c.subject.pull.diff.files
	return encode(list(page(c, files[:min(len(files), maxPullFiles)]), c.repo.fileJSON)), nil
}

type pullRequest struct {
	Title string `json:"title"`
	Body  string `json:"body"`
	Head  string `json:"head"`
	Base  string `json:"base"`
	Draft bool   `json:"draft"`
}

func (h *Hub) createPull(c *call) (document, error) {
	var req pullRequest
	if err := c.decode(&req); err != nil {
		return nil, err
	}
	s, err := c.repo.openPullAsApp(c.token, req)
	if err != nil {
		return nil, err
	}
	return s.fullPullJSON(), nil
}

func (r *Repo) openPullAsApp(t *Token, req pullRequest) (*subject, error) {
	from, head := r, req.Head
	if owner, branch, ok := strings.Cut(req.Head, ":"); ok {
		from, head = r.hub.findRepo(owner, r.name), branch
	}
	switch {
	case from == nil || from != r && from.parent != r:
		return nil, invalid(problem{Resource: "PullRequest", Field: "head", Code: "invalid"})
	case from.authorize(t, "contents", Read) != nil:
		return nil, invalid(problem{Resource: "PullRequest", Code: "custom", Message: "not all refs are readable"})
	case req.Draft && !r.hasDrafts():
		return nil, invalid(problem{Resource: "PullRequest", Code: "custom", Message: noDrafts})
	}
	if err := from.delayedPull(head, req.Base); err != nil {
		return nil, err
	}
	return r.openPull(BotLogin, NewPull{Title: req.Title, Body: req.Body, From: from, Head: head, Base: req.Base, Draft: req.Draft})
}

const noDrafts = "Draft pull requests are not supported in this repository."

// setDraft needs write access to contents too, as GitHub's two mutations do.
func (s *subject) setDraft(t *Token, draft bool) error {
	if err := cmp.Or(s.repo.authorize(t, "contents", Write), s.repo.admitWrite(t, "pull_requests")); err != nil {
		return err
	}
	if draft && !s.repo.hasDrafts() {
		return refuse(http.StatusUnprocessableEntity, noDrafts)
	}
	if s.pull.draft && !draft {
		defer s.emit("ready_for_review", BotLogin)
	}
	s.pull.draft = draft
	return nil
}

// pullEdit holds the values that a pull request is to have.
type pullEdit struct {
	Title string `json:"title"`
	Body  string `json:"body"`
	Base  string `json:"base"`
	State string `json:"state"`
}

// unedited is the edit that changes nothing. A request is decoded over it.
func (s *subject) unedited() pullEdit { return pullEdit{s.Title, s.Body, s.pull.base, s.state()} }

func (h *Hub) editPull(c *call) (document, error) {
	req := c.subject.unedited()
	if err := c.decode(&req); err != nil {
		return nil, err
	}
	if err := c.subject.applyEdit(req); err != nil {
		return nil, err
	}
	return c.subject.fullPullJSON(), nil
}

func (s *subject) applyEdit(req pullEdit) error {
	if req.State != "open" && req.State != "closed" {
		return invalid(problem{Resource: "PullRequest", Field: "state", Code: "invalid"})
	}
	if p := s.pull; req.Base != p.base {
		if err := s.repo.checkBranches(&pull{from: p.from, head: p.head, base: req.Base}); err != nil {
			return err
		}
		was := join(field("ref", field("from", p.base)), field("sha", field("from", p.diff.base)))
		p.base = req.Base
		if err := s.follow(); err != nil {
			return err
		}
		s.emit("edited", BotLogin, field("changes", field("base", was)))
	}
	if err := s.edit(BotLogin, req.Title, req.Body); err != nil {
		return err
	}
	return s.setClosed(BotLogin, req.State == "closed")
}

func (s *subject) pullURL() string { return s.repo.apiURL("/pulls/%d", s.Number) }

// pullJSON is a pull request as lists show it.
func (s *subject) pullJSON() document {
	p, self := s.pull, s.pullURL()
	var mergedAt time.Time
	if p.mergedBy != "" {
		mergedAt = s.closedAt
	}
	return join(s.commonJSON(), identify("PR", s.id, self, s.htmlURL()),
		field("head", p.from.branchJSON(p.head, p.diff.head)), field("base", s.repo.branchJSON(p.base, p.diff.base)),
		field("draft", p.draft), field("merged_at", orNull(mergedAt)), field("merge_commit_sha", orNull(p.mergeCommit)),
		each([]document{}, "requested_reviewers", "requested_teams"), nulls("auto_merge"),
		links(self, "comments commits diff issue patch review_comment review_comments statuses"),
		hrefs(self, "comments commits html issue review_comment review_comments self statuses"))
}

// fullPullJSON adds what GitHub gives only for a single pull request.
func (s *subject) fullPullJSON() document {
	p := s.pull
	details := struct {
		Merged       bool     `json:"merged"`
		MergedBy     document `json:"merged_by"`
		Comments     int      `json:"comments"`
		Commits      int      `json:"commits"`
		ChangedFiles int      `json:"changed_files"`
		Additions    int      `json:"additions"`
		Deletions    int      `json:"deletions"`
	}{Merged: p.mergedBy != "", Comments: len(s.Comments), Commits: len(p.diff.commits), ChangedFiles: len(p.diff.files)}
	if details.Merged {
		details.MergedBy = s.repo.hub.userJSON(p.mergedBy)
	}
	for _, f := range p.diff.files {
		details.Additions += f.Additions
		details.Deletions += f.Deletions
	}
	return join(s.pullJSON(), details, nulls("mergeable"), field("mergeable_state", "unknown"),
		field("maintainer_can_modify", false), field("review_comments", len(s.remarks(0))))
}

func (r *Repo) branchJSON(branch, sha string) document {
	return join(field("label", r.owner.login+":"+branch), field("ref", branch), field("sha", sha),
		field("user", r.hub.userJSON(r.owner.login)), field("repo", r.json()))
}

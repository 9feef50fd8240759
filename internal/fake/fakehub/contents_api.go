package fakehub

import (
	"cmp"
	"encoding/base64"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"
)

const (
	maxInlineContent = 1 << 20
	maxComparedFiles = 300
)

type treeEntry struct {
	Type     string `json:"type"`
	Name     string `json:"name"`
	Path     string `json:"path"`
	SHA      string `json:"sha"`
	Size     int    `json:"size"`
	Download string `json:"download_url"`
}

func (r *Repo) listTree(commit, name string) []treeEntry {
	out, _ := r.git("ls-tree", "-z", "--long", commit, "--", name) // a path that git refuses names nothing
	var entries []treeEntry
	for line := range strings.SplitSeq(out, "\x00") {
		if about, name, ok := strings.Cut(line, "\t"); ok {
			fields := strings.Fields(about) // mode, type, object, size
			size, _ := strconv.Atoi(fields[3])
			kind := map[string]string{"040000": "dir", "120000": "symlink", "160000": "submodule"}[fields[0]]
			entries = append(entries, treeEntry{cmp.Or(kind, "file"), path.Base(name), name, fields[2], size, r.rawURL(commit, name)})
		}
	}
	return entries
}

func (h *Hub) getContents(c *call) (document, error) {
	r, ref := c.repo, cmp.Or(c.query("ref"), c.repo.defaultBranch)
	commit := r.resolve(ref)
	if commit == "" {
		return nil, refuse(http.StatusNotFound, "No commit found for the ref "+ref)
	}
	found := r.listTree(commit, path.Clean(c.vars["path"]))
	if len(found) != 1 {
		return nil, notFound()
	}
	entry := found[0]
	switch entry.Type {
	case "dir":
		return encode(list(r.listTree(commit, entry.Path+"/"), r.entryJSON)), nil
	case "submodule":
		return join(r.entryJSON(entry), field("submodule_git_url", r.CloneURL())), nil
	}
	content, err := r.git("cat-file", "blob", entry.SHA)
	switch {
	case err != nil:
		return nil, err
	case entry.Type == "symlink":
		return join(r.entryJSON(entry), field("target", content)), nil
	case entry.Size > maxInlineContent:
		return join(r.entryJSON(entry), field("encoding", "none"), field("content", "")), nil
	}
	var lines strings.Builder
	for chunk := range slices.Chunk([]byte(content), 45) { // GitHub breaks its base64 into lines of 60
		lines.WriteString(base64.StdEncoding.EncodeToString(chunk) + "\n")
	}
	return join(r.entryJSON(entry), field("encoding", "base64"), field("content", lines.String())), nil
}

func (r *Repo) entryJSON(e treeEntry) document {
	self := r.apiURL("/contents/%s", escape(e.Path))
	return join(e, field("url", self), nulls("git_url", "html_url"),
		field("_links", join(field("self", self), nulls("git", "html"))))
}

func (h *Hub) getBranch(c *call) (document, error) {
	r, name := c.repo, c.vars["branch"]
	sha := r.Head(name)
	if sha == "" {
		return nil, r.missingBranch(name)
	}
	self, protected := r.apiURL("/branches/%s", escape(name)), slices.Contains(r.protected, name)
	return join(field("name", name), field("commit", r.commitJSON(sha)), field("protected", protected || len(r.rulesetsOn(name)) > 0),
		field("protection", field("enabled", protected)), links(self, "protection"),
		field("_links", each(self, "self", "html"))), nil
}

func (h *Hub) compare(c *call) (document, error) {
	r := c.repo
	baseRef, headRef, _ := strings.Cut(c.vars["basehead"], "...")
	base, head := r.resolve(baseRef), r.resolve(headRef)
	if base == "" || head == "" {
		return nil, notFound()
	}
	diff, err := r.compareCommits(base, head)
	if err != nil {
		return nil, err
	}
	if diff.mergeBase == "" {
		return nil, refuse(http.StatusNotFound, "No common ancestor between "+baseRef+" and "+headRef+".")
	}
	ahead, behind := len(diff.commits), len(strings.Fields(r.Git("rev-list", head+".."+base)))
	status := "diverged"
	switch {
	case base == head:
		status = "identical"
	case behind == 0:
		status = "ahead"
	case ahead == 0:
		status = "behind"
	}
	self := r.apiURL("/compare/%s...%s", base, head)
	return join(struct {
		URL       string     `json:"url"`
		Status    string     `json:"status"`
		Behind    int        `json:"behind_by"`
		Base      document   `json:"base_commit"`
		MergeBase document   `json:"merge_base_commit"`
		Commits   []document `json:"commits"`
		Files     []document `json:"files"`
	}{
		self, status, behind, r.commitJSON(base), r.commitJSON(diff.mergeBase), list(diff.commits, r.commitJSON),
		list(diff.files[:min(len(diff.files), maxComparedFiles)], r.fileJSON),
	}, each(ahead, "ahead_by", "total_commits"), links(self, "html permalink diff patch")), nil
}

type signature struct {
	Name  string `json:"name"`
	Email string `json:"email"`
	Date  string `json:"date"`
}

type commitInfo struct {
	tree, message     string
	parents           []string
	author, committer signature
}

// readCommit describes a commit that is known to exist.
func (r *Repo) readCommit(sha string) commitInfo {
	f := make([]string, 9)
	copy(f, strings.SplitN(r.Git("show", "--no-patch", "--format=%T%n%P%n%an%n%ae%n%aI%n%cn%n%ce%n%cI%n%B", sha), "\n", len(f)))
	return commitInfo{
		tree: f[0], parents: strings.Fields(f[1]), message: strings.TrimSpace(f[8]),
		author: signature{f[2], f[3], f[4]}, committer: signature{f[5], f[6], f[7]},
	}
}

func (r *Repo) commitJSON(sha string) document { return r.commitJSONWith(sha, join()) }

// commitJSONWith adds members to the commit's "commit".
func (r *Repo) commitJSONWith(sha string, more document) document {
	info, self := r.readCommit(sha), r.apiURL("/commits/%s", sha)
	return join(r.objectJSON(sha), field("node_id", "C_"+sha), links(self, "html comments"),
		nulls("author", "committer"), field("parents", list(info.parents, r.linkedJSON)),
		field("commit", join(field("url", self), field("message", info.message), field("comment_count", 0),
			field("author", info.author), field("committer", info.committer), field("tree", r.objectJSON(info.tree)), more)))
}

func (r *Repo) objectJSON(sha string) document {
	return join(field("sha", sha), field("url", r.apiURL("/git/objects/%s", sha)))
}

func (r *Repo) linkedJSON(sha string) document {
	return join(r.objectJSON(sha), field("html_url", r.apiURL("/commits/%s", sha)))
}

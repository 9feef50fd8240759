package fakehub

import (
	"context"
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

func (r *Repo) storeBlob(content string) (string, error) {
	sha, err := r.gitWithInput(content, "hash-object", "-w", "--stdin")
	return strings.TrimSpace(sha), err
}

// has reports whether the repository holds an object of that type.
func (r *Repo) has(kind, sha string) bool {
	found, _ := r.git("cat-file", "-t", "--end-of-options", sha)
	return len(sha) == 40 && strings.TrimSpace(found) == kind
}

// gitWithEnv is gitWithInput with more variables, and without the output's last newline.
func (r *Repo) gitWithEnv(env []string, input string, args ...string) (string, error) {
	cmd := r.command(context.Background(), args...)
	cmd.Env, cmd.Stdin = append(cmd.Env, env...), strings.NewReader(input)
	out, err := cmd.Output()
	return strings.TrimSpace(string(out)), err
}

func (h *Hub) createBlob(c *call) (document, error) {
	var in struct{ Content, Encoding string }
	if err := c.decode(&in); err != nil {
		return nil, err
	}
	if in.Encoding == "base64" {
		decoded, err := base64.StdEncoding.DecodeString(in.Content)
		if err != nil {
			return nil, unprocessable("content is not valid Base64")
		}
		in.Content = string(decoded)
	}
	sha, err := c.repo.storeBlob(in.Content)
	return c.repo.objectJSON(sha), err
}

type newTreeEntry struct {
	Path, Mode, Type string
	SHA, Content     *string
}

// indexLine returns the entry as git-update-index reads it.
func (e newTreeEntry) indexLine(r *Repo) (string, error) {
	mode, sha := e.Mode, strings.Repeat("0", 40)
	var err error
	switch {
	case !slices.Contains([]string{"100644 blob", "100755 blob", "120000 blob", "160000 commit"}, e.Mode+" "+e.Type):
		return "", unprocessable("Must supply a valid tree.mode")
	case e.SHA != nil && e.Content != nil:
		return "", unprocessable("Must supply either tree.sha or tree.content")
	case e.Content != nil:
		sha, err = r.storeBlob(*e.Content)
	case e.SHA == nil:
		mode = "0"
	case e.Type == "blob" && !r.has("blob", *e.SHA):
		return "", unprocessable("tree.sha " + *e.SHA + " is not a valid blob")
	default:
		sha = *e.SHA
	}
	return fmt.Sprintf("%s %s\t%s\x00", mode, sha, e.Path), err
}

func (h *Hub) createTree(c *call) (document, error) {
	r := c.repo
	var in struct {
		Base string `json:"base_tree"`
		Tree []newTreeEntry
	}
	if err := c.decode(&in); err != nil {
		return nil, err
	}
	if len(in.Tree) == 0 || in.Base != "" && !r.has("tree", in.Base) {
		return nil, unprocessable("Invalid tree info")
	}
	var lines strings.Builder
	for _, entry := range in.Tree {
		if strings.HasPrefix(entry.Path, ".github/workflows/") && !c.token.allows(r, "workflows", Write) {
			return nil, notAccessible("workflows", Write)
		}
		line, err := entry.indexLine(r)
		if err != nil {
			return nil, err
		}
		lines.WriteString(line)
	}
	index := filepath.Join(r.dir, "api-index")
	defer os.Remove(index)
	env := []string{"GIT_INDEX_FILE=" + index}
	if in.Base != "" {
		if _, err := r.gitWithEnv(env, "", "read-tree", in.Base); err != nil {
			return nil, err
		}
	}
	if _, err := r.gitWithEnv(env, lines.String(), "update-index", "-z", "--index-info"); err != nil {
		return nil, err
	}
	sha, err := r.gitWithEnv(env, "", "write-tree")
	return join(r.objectJSON(sha), field("truncated", false), field("tree", []document{})), err
}

func (h *Hub) createCommit(c *call) (document, error) {
	r := c.repo
	var in struct {
		Message, Tree     string
		Parents           []string
		Author, Committer *struct{ Name, Email string }
	}
	if err := c.decode(&in); err != nil {
		return nil, err
	}
	if !r.has("tree", in.Tree) {
		return nil, unprocessable("Tree SHA does not exist")
	}
	args := []string{"commit-tree", in.Tree}
	for _, parent := range in.Parents {
		if !r.has("commit", parent) {
			return nil, unprocessable("Parent SHA does not exist or is not a commit object")
		}
		args = append(args, "-p", parent)
	}
	if in.Author == nil && in.Committer == nil && !h.signing.off {
		key, err := h.ownKey()
		if err != nil {
			return nil, err
		}
		args = slices.Concat([]string{"-c", "gpg.format=ssh", "-c", "user.signingKey=" + key}, args, []string{"--gpg-sign"})
	}
	sha, err := r.gitWithEnv([]string{
		"GIT_AUTHOR_NAME=" + BotLogin, "GIT_AUTHOR_EMAIL=" + BotLogin + "@users.noreply." + Host,
		"GIT_COMMITTER_NAME=GitHub", "GIT_COMMITTER_EMAIL=" + webFlow,
	}, in.Message, args...)
	if err != nil {
		return nil, err
	}
	return r.gitCommitJSON(sha), nil
}

func (h *Hub) getGitCommit(c *call) (document, error) {
	if !c.repo.has("commit", c.vars["commit_sha"]) {
		return nil, notFound()
	}
	return c.repo.gitCommitJSON(c.vars["commit_sha"]), nil
}

func (r *Repo) gitCommitJSON(sha string) document {
	info := r.readCommit(sha)
	return join(r.linkedJSON(sha), field("node_id", "C_"+sha), field("message", info.message),
		field("author", info.author), field("committer", info.committer),
		field("tree", r.objectJSON(info.tree)), field("parents", list(info.parents, r.linkedJSON)), r.verificationJSON(sha))
}

func (r *Repo) verificationJSON(sha string) document {
	verified, reason := r.Verified(sha), "unsigned"
	if verified {
		reason = "valid"
	} else if strings.Contains(r.Git("cat-file", "commit", sha), "\ngpgsig ") {
		reason = "unknown_key"
	}
	return encode(field("verification", join(field("verified", verified), field("reason", reason), nulls("signature", "payload", "verified_at"))))
}

package fakehub

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"os/exec"
	"slices"
	"strconv"
	"strings"
)

// Files maps paths to their contents. A file that starts with "#!" is executable.
type Files map[string]string

// Deleted stands for the contents of a file to remove.
const Deleted = "\x00deleted"

const submodulePrefix = "\x00submodule "

// Submodule stands for the contents of a submodule that is at the given commit.
func Submodule(commit string) string { return submodulePrefix + commit }

// Entry is a file in a commit.
type Entry struct {
	// Mode is git's: 100644, 100755, or 120000 for a symbolic link, whose content is its target.
	Mode    string
	Content string
}

// Commit has login change files on a branch, and returns the commit. A new branch starts from the default one.
func (r *Repo) Commit(login, branch, message string, files Files) (sha string) {
	r.hub.act("commit to "+branch, func() error {
		if err := r.commit(login, branch, message, files); err != nil {
			return err
		}
		sha = r.Head(branch)
		return r.branchesMoved(login)
	})
	return sha
}

// Push is [Repo.Commit] on a branch that exists, and sends a push that names its files.
func (r *Repo) Push(login, branch, message string, files Files) (sha string) {
	before := r.Head(branch)
	sha = r.Commit(login, branch, message, files)
	defer r.hub.change()()
	info, who := r.readCommit(sha), join(field("name", login), field("email", login+"@example.com"))
	commit := join(field("id", sha), field("tree_id", info.tree), field("message", message), field("timestamp", info.committer.Date),
		field("author", who), field("committer", who), field("distinct", true), field("url", r.htmlURL()+"/commit/"+sha),
		field("modified", slices.Sorted(maps.Keys(files))))
	r.emit("push", "", login, field("ref", "refs/heads/"+branch), field("before", before), field("after", sha), nulls("base_ref"),
		each(false, "created", "deleted", "forced"), field("compare", r.htmlURL()+"/compare/"+before+"..."+sha),
		field("commits", []document{commit}), field("head_commit", commit), field("pusher", who))
	return sha
}

// DeleteBranch has login delete a branch, which closes its pull requests.
func (r *Repo) DeleteBranch(login, branch string) {
	r.hub.act("delete "+branch, func() error {
		if _, err := r.git("branch", "--delete", "--force", branch); err != nil {
			return err
		}
		return r.branchesMoved(login)
	})
}

// Head returns the commit of a branch, or "" if there is no such branch.
func (r *Repo) Head(branch string) string {
	sha, _ := r.git("show-ref", "--verify", "--hash", "refs/heads/"+branch)
	return strings.TrimSpace(sha)
}

// Tree returns every file of a branch or commit, by path.
func (r *Repo) Tree(ref string) map[string]Entry {
	tree := map[string]Entry{}
	for line := range strings.SplitSeq(r.Git("ls-tree", "-r", "-z", ref), "\x00") {
		if about, path, ok := strings.Cut(line, "\t"); ok {
			fields := strings.Fields(about) // mode, type, object
			entry := Entry{Mode: fields[0], Content: fields[2]}
			if fields[1] == "blob" {
				entry.Content = r.Git("cat-file", "blob", fields[2])
			}
			tree[path] = entry
		}
	}
	return tree
}

// Git runs git in the hub's own bare copy and returns its output. It is for looking: it sends no deliveries.
func (r *Repo) Git(args ...string) string {
	out, err := r.git(args...)
	r.hub.report("inspect "+r.FullName(), err)
	return out
}

func (r *Repo) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "git", append([]string{"-c", "gc.auto=0", "-c", "maintenance.auto=false"}, args...)...)
	cmd.Env = append(r.hub.GitEnv(), "GIT_DIR="+r.dir, "GIT_LITERAL_PATHSPECS=1")
	return cmd
}

func (r *Repo) git(args ...string) (string, error) { return r.gitWithInput("", args...) }

func (r *Repo) gitWithInput(input string, args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := r.command(context.Background(), args...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("git %s: %w: %s", args[0], err, bytes.TrimSpace(stderr.Bytes()))
	}
	return string(out), nil
}

// resolve returns the commit that a branch, tag, ref or commit id names, or "".
func (r *Repo) resolve(ref string) string {
	sha, _ := r.git("rev-parse", "--verify", "--quiet", "--end-of-options", ref+"^{commit}")
	return strings.TrimSpace(sha)
}

func (r *Repo) commit(login, branch, message string, files Files) error {
	var script strings.Builder
	data := func(text string) { fmt.Fprintf(&script, "data %d\n%s\n", len(text), text) }
	fmt.Fprintf(&script, "commit refs/heads/%s\ncommitter %s <%s@users.noreply.%s> %d +0000\n",
		branch, login, login, Host, r.hub.now().Unix())
	data(message + "\n")
	for _, start := range []string{branch, r.defaultBranch} {
		if parent := r.Head(start); parent != "" {
			fmt.Fprintf(&script, "from %s\n", parent)
			break
		}
	}
	for path, content := range files {
		if content == Deleted {
			fmt.Fprintf(&script, "D %s\n", strconv.Quote(path))
			continue
		}
		if commit, ok := strings.CutPrefix(content, submodulePrefix); ok {
			fmt.Fprintf(&script, "M 160000 %s %s\n", commit, strconv.Quote(path))
			continue
		}
		mode := "100644"
		if strings.HasPrefix(content, "#!") {
			mode = "100755"
		}
		fmt.Fprintf(&script, "M %s inline %s\n", mode, strconv.Quote(path))
		data(content)
	}
	_, err := r.gitWithInput(script.String(), "fast-import", "--quiet")
	return err
}

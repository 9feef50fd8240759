package fakehub_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/paddock-app/paddock/internal/fake/fakehub"
)

// clone is a working copy of the fixture's repository.
type clone struct {
	*fixture
	dir string
}

func (f *fixture) clone() clone {
	f.t.Helper()
	c := clone{f, f.t.TempDir()}
	c.git("", "clone", f.remote(f.token), ".")
	return c
}

func (f *fixture) remote(token string) string {
	return strings.Replace(f.repo.CloneURL(), "https://", "https://x-access-token:"+token+"@", 1)
}

// git expects the command to fail for that reason, or to succeed if there is none.
func (c clone) git(reason string, args ...string) {
	c.t.Helper()
	cmd := exec.CommandContext(c.t.Context(), "git", args...)
	cmd.Dir, cmd.Env = c.dir, c.hub.GitEnv()
	out, err := cmd.CombinedOutput()
	if (err == nil) != (reason == "") || !strings.Contains(string(out), reason) {
		c.t.Fatalf("git %s: %v, want %q in:\n%s", args[0], err, reason, out)
	}
}

func (c clone) commit(path, content string) {
	c.t.Helper()
	path = filepath.Join(c.dir, path)
	c.ok(os.MkdirAll(filepath.Dir(path), 0o755))
	c.ok(os.WriteFile(path, []byte(content), 0o644))
	c.git("", "add", "--all")
	c.git("", "commit", "--message", "Change")
}

func TestGitNeedsATokenForTheRepository(t *testing.T) {
	f := setUp(t)
	c := f.clone()
	c.commit("new", "x\n")
	reader := f.repo.Token(fakehub.Permissions{"contents": fakehub.Read})
	c.git("", "fetch", f.remote(reader))
	c.git("denied to paddock[bot]", "push", f.remote(reader), "HEAD:refs/heads/work")
	c.git("403", "fetch", f.remote(f.repo.Token(fakehub.Permissions{"issues": fakehub.Write})))
	c.git("Repository not found", "fetch", f.remote(f.hub.CreateRepo("acme/other", nil).Token(nil)))
	f.expect(reader, "DELETE /installation/token", "", "204")
	c.git("Authentication failed", "fetch", f.remote(reader))

	c.git("could not read Username", "fetch", f.repo.CloneURL())
	f.repo.MakePublic()
	c.git("", "fetch", f.repo.CloneURL())
	c.git("could not read Username", "push", f.repo.CloneURL(), "HEAD:refs/heads/work")
}

func TestPush(t *testing.T) {
	f := setUp(t)
	c := f.clone()
	c.git("", "switch", "topic")
	f.ok(os.Symlink("README.md", filepath.Join(c.dir, "link")))
	c.commit("new", "x\n")
	f.repo.Protect("main")
	c.git("GH006", "push", "origin", "HEAD:main")
	c.git("hidden ref", "push", "origin", "HEAD:refs/pull/2/head")
	f.repo.RejectPushes("commits must be signed")
	c.git("commits must be signed", "push")
	f.repo.RejectPushes("")
	c.git("", "push")

	equal(t, "tree", f.repo.Tree("refs/pull/2/head"), map[string]fakehub.Entry{
		"README.md": {Mode: "100644", Content: "one\ntwo\nthree\n"}, "docs/a b.md": {Mode: "100644", Content: "text\n"},
		"link": {Mode: "120000", Content: "README.md"}, "new": {Mode: "100644", Content: "x\n"},
	})
	f.expect(f.token, "GET "+repoPath+"/contents/link?ref=topic", "", `"target":"README.md"`)
	c.git("", "push", "origin", ":topic")
	equal(t, "deliveries", f.kinds(), []string{"pull_request.synchronize", "pull_request.closed"})
}

func TestWorkflowsNeedTheirPermission(t *testing.T) {
	f := setUp(t)
	f.repo.Commit("alice", "main", "Add CI", fakehub.Files{".github/workflows/ci.yml": "on: push\n"})
	c := f.clone()
	c.git("", "switch", "topic")
	c.git("", "merge", "--no-edit", "main")
	c.git("", "push")

	c.commit(".github/workflows/ci.yml", "on: pull_request\n")
	f.hub.Grant(owner, "workflows", fakehub.Write)
	c.git("workflow `.github/workflows/ci.yml` without `workflows` permission", "push")
	c.git("", "push", f.remote(f.repo.Token(nil)), "topic")
}

func TestPullFromAFork(t *testing.T) {
	f := setUp(t)
	fork := f.repo.Fork("bob")
	fork.Commit("bob", "idea", "Try", fakehub.Files{"run.sh": "#!/bin/sh\n"})
	number := f.repo.OpenPull("bob", fakehub.NewPull{Title: "Idea", From: fork, Head: "idea"})
	sha := fork.Commit("bob", "idea", "Try again", fakehub.Files{"more": "x\n"})

	f.clone().git("", "fetch", "origin", "refs/pull/3/head", sha)
	f.expect(f.token, "GET "+repoPath+"/pulls/3", "", `"full_name":"bob/widgets"`, sha, `"commits":2`)
	f.expect(f.token, "GET /repos/bob/widgets", "", "404")
	f.expect(f.token, "POST "+repoPath+"/check-runs", `{"name":"n","head_sha":"`+sha+`"}`, "201", `"pull_requests":[]`)
	f.expect(f.token, "GET "+repoPath+"/commits/"+sha+"/pulls", "", `"number":3`)

	f.repo.Merge("alice", number)
	equal(t, "merged", f.repo.Pulls()[1].Merged, true)
	equal(t, "the script's mode", f.repo.Tree("main")["run.sh"].Mode, "100755")
	equal(t, "deliveries", f.kinds(), []string{"pull_request.opened", "pull_request.synchronize", "check_run.created", "pull_request.closed", "push."})
}

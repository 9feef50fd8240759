package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/paddock-app/paddock/internal/fake/fakehub"
	"github.com/paddock-app/paddock/internal/fake/testenv"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/text/report"
	"github.com/paddock-app/paddock/roles"
)

const (
	lfsAttributes = "*.bin filter=lfs diff=lfs merge=lfs -text\n"
	weights       = "the old weights\n"
)

// startWithLFS is start for a repository that has a large file, model.bin.
func startWithLFS(t *testing.T, yaml string) *world {
	t.Helper()
	testenv.Program(t, "git-lfs")
	w := start(t, yaml)
	w.commit(fakehub.Files{".gitattributes": lfsAttributes, "model.bin": w.repo.StoreLFS(weights)})
	return w
}

func TestLargeFilesAreUploadedFromTheStore(t *testing.T) {
	w := startWithLFS(t, fixer(`cat model.bin; echo draft >new.bin; git add -A; git commit -qm Draft
		git push -q 2>&1 || echo "no upload."; git push -q --no-verify 2>&1 || echo "no push."; echo final >new.bin`))
	w.repo.RejectPushes("not today")
	w.hub.Inject(fakehub.Fault{Method: "PUT", Path: "/storage/lfs/", Status: 503, Times: 1})
	number := w.openLabelled("fix")
	session := w.finished(1)
	contains(t, w.lastComment(number), weights[:15], "not today",
		"uploads new Git LFS files when the session ends", "no upload.", "is a new Git LFS file", "no push.")

	bundle := filepath.Join(w.dir, "work.bundle")
	w.mustPaddock("sessions", "export", session.ID, "--output", bundle)
	archive, err := os.ReadFile(bundle + ".lfs.tar")
	w.must(err)
	contains(t, string(archive), "lfs/objects/", "draft\n", "final\n")
	lacks(t, string(archive), weights)

	w.repo.RejectPushes("")
	w.must(os.RemoveAll(filepath.Join(w.dataDir(), "mirrors")))
	w.mustPaddock("sessions", "publish", session.ID)
	equal(t, "the published file", w.repo.Tree(issueBranch)["new.bin"].Content, fakehub.LFSPointer("final\n"))
	equal(t, "GitHub has the object of each commit", w.repo.HasLFS("draft\n") && w.repo.HasLFS("final\n"), true)
}

func TestLargeFilesWaitForApproval(t *testing.T) {
	w := startWithLFS(t, fixer("echo new >model.bin", "publish: on-approval"))
	w.openLabelled("fix")
	check := w.checkOf(w.finished(1).ID, "")
	equal(t, "uploaded before approval", w.repo.HasLFS("new\n"), false)
	w.repo.Press(writer, check.ID, report.PublishAction)
	w.waitRecord("the pull request", func(s record.Session) bool { return s.State == record.Finished && s.Outcome == roles.PROpened })
	equal(t, "the published file", w.repo.Tree(issueBranch)["model.bin"].Content, fakehub.LFSPointer("new\n"))
	equal(t, "uploaded after approval", w.repo.HasLFS("new\n"), true)
}

func TestBoxModeGetsAPreparedWorkspaceWithoutHavingGit(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "git-lfs")
	w := newWorld(t, setup{yaml: fixer("cat built.txt >seen.txt", "read_repos: [acme/lib]", "setup: ['cat model.bin lib/name.txt >built.txt']",
		"sandbox: {mode: box, filesystem: {read: [.], write: [.]}}")})
	w.commit(withSubmodule(fakehub.Files{".gitattributes": lfsAttributes, "model.bin": w.repo.StoreLFS(weights)}, "lib", "../lib", w.library("acme/lib")))
	w.spawn()
	number := w.openLabelled("fix")
	if w.finished(1).Outcome != roles.PROpened {
		t.Fatal(w.lastComment(number))
	}
	equal(t, "the change", w.repo.Git("diff", "--name-only", fakehub.DefaultBranch, issueBranch), "seen.txt\n")
	equal(t, "what the agent saw", w.repo.Tree(issueBranch)["seen.txt"].Content, weights+"this is acme/lib\n")
}

func TestLargeFilesThatAreHeldBack(t *testing.T) {
	for name, test := range map[string]struct{ script, content, want string }{
		"a secret":       {`echo ` + modelKey + ` >new.bin`, modelKey + "\n", "holds a real secret"},
		"no object":      {`echo lost >new.bin; git add -A; git commit -qm Add; rm -r .git/lfs/objects; git show HEAD:new.bin >new.bin`, "lost\n", "neither the session nor GitHub has"},
		"a wrong object": {`echo true >new.bin; git add -A; git commit -qm Add; git show HEAD:new.bin >new.bin; echo fake >$(grep -rlx true .git/lfs/objects)`, "true\n", "neither the session nor GitHub has"},
		"another server": {`echo moved >new.bin; git config -f .lfsconfig lfs.url https://refused.invalid/lfs`, "moved\n", "uploads only to GitHub's"},
	} {
		t.Run(name, func(t *testing.T) {
			w := startWithLFS(t, fixer(test.script+"; echo fine >other.bin"))
			number := w.openLabelled("fix")
			equal(t, "outcome", w.finished(1).Outcome, roles.NeedsHuman)
			contains(t, w.lastComment(number), "`new.bin`", test.want)
			equal(t, "the branch", w.repo.Head(issueBranch), "")
			equal(t, "anything was uploaded", w.repo.HasLFS(test.content) || w.repo.HasLFS("fine\n"), false)
		})
	}
}

func TestLargeFilesThatCannotBeFetched(t *testing.T) {
	t.Run("an object is missing", func(t *testing.T) {
		w := startWithLFS(t, fixer("true"))
		w.commit(fakehub.Files{"gone.bin": fakehub.LFSPointer("never uploaded")})
		w.failsWith("Git LFS files could not be fetched", "Object does not exist")
	})
	t.Run("they are another repository's", func(t *testing.T) {
		w := startWithLFS(t, fixer("true"))
		secret := w.library("acme/secret")
		w.commit(fakehub.Files{"model.bin": secret.StoreLFS("theirs"), ".lfsconfig": "[lfs]\nurl = " + secret.CloneURL() + "/info/lfs\n"})
		w.failsWith("add it to the role's read_repos")
		equal(t, "downloads", secret.LFSDownloads(), 0)
	})
	t.Run("the image lacks git-lfs", func(t *testing.T) {
		startWithLFS(t, fixer("true", inImage(testenv.Image(t)))).failsWith("git-lfs is not installed; install it")
	})
}

func (w *world) failsWith(reasons ...string) {
	w.tb.Helper()
	number := w.openLabelled("fix")
	equal(w.tb, "outcome", w.finished(1).Outcome, roles.Failed)
	contains(w.tb, w.lastComment(number), reasons...)
}

package sandbox

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/paddock-app/paddock/internal/confine/protected"
	"github.com/paddock-app/paddock/internal/fake/testenv"
)

func gitEnv() []string {
	return []string{
		"GIT_CONFIG_GLOBAL=/dev/null", "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=agent", "GIT_AUTHOR_EMAIL=agent@example.com", "GIT_COMMITTER_NAME=agent", "GIT_COMMITTER_EMAIL=agent@example.com",
	}
}

// git runs on the host.
func (f *fixture) git(dir string, args ...string) string {
	f.tb.Helper()
	cmd := exec.CommandContext(f.tb.Context(), testenv.Program(f.tb, "git"), args...)
	cmd.Dir, cmd.Env = f.path(dir), gitEnv()
	output, err := cmd.CombinedOutput()
	if err != nil {
		f.tb.Fatalf("git %v: %v: %s", args, err, output)
	}
	return string(output)
}

// lasting makes the workspace "projects/app", a repository that outlives the sandbox.
func (f *fixture) lasting() {
	f.tb.Helper()
	f.Workspace, f.Throwaway, f.Env = f.mkdir("projects/app"), false, append(f.Env, gitEnv()...)
	f.git(f.Workspace, "init", "-qb", "main")
	f.git(f.Workspace, "commit", "-qm", "first", "--allow-empty")
}

// tree lists the paths below a directory.
func (f *fixture) tree(name string) []string {
	f.tb.Helper()
	var paths []string
	f.must(filepath.WalkDir(f.path(name), func(path string, _ fs.DirEntry, err error) error {
		paths = append(paths, path)
		return err
	}))
	return paths
}

// protectedFiles has a file in each protected place, as seen from "projects/app".
func protectedFiles() []string {
	files := []string{
		".claude/settings.json", ".claude/settings.local.json", ".claude/skills/a", ".claude/agents/a", ".claude/commands/a",
		".claude/hooks/a", ".claude/workflows/a", ".claude/scheduled_tasks.json", ".mcp.json", ".codex/config.toml", ".envrc",
		".gemini/settings.json", "opencode.json", ".github/hooks/a.json",
		"../.claude/settings.json", "../.claude/hooks/a", "../.mcp.json", "../.codex/config.toml", "../.envrc",
		".vscode/tasks.json", ".idea/workspace.xml", ".git/hooks/pre-commit",
	}
	// Whatever else the check before a push would hold back.
	for _, p := range protected.Paths() {
		if !slices.ContainsFunc(files, func(file string) bool { return strings.HasPrefix(file+"/", p.Name+"/") }) {
			files = append(files, p.Unwritable()...)
		}
	}
	return files
}

func TestProtectedPathsAreUnwritableWhateverTheListsSay(t *testing.T) {
	t.Parallel()
	inJail(t, func(_ *testing.T, f *fixture) {
		f.lasting()
		files := append(protectedFiles(), "config/app.yml", "hooks/deploy")
		for _, name := range files {
			f.write("projects/app/"+name, "original")
		}
		files = append(files, ".git/config")
		f.Filesystem.Write = append([]string{f.path("projects")}, files...)
		f.allows("touch main.go .claude/notes.md ../beside; cat .mcp.json", "original")
		for _, name := range files {
			f.refuses("echo changed >"+name, readOnly)
			f.refuses("rm "+name, readOnly, busy)
		}
		for _, parent := range []string{".claude", ".git", ".vscode", "../.claude", "../app"} {
			f.refuses("mv "+parent+" "+parent+".old", busy)
		}
		f.claims("changing agent, shell, editor or git configuration", true)
	})
}

func TestProtectedPathsCannotBeCreatedAndLeaveNothingBehind(t *testing.T) {
	t.Parallel()
	inJail(t, func(t *testing.T, f *fixture) {
		f.lasting()
		f.must(os.RemoveAll(f.path("projects/app/.git/hooks")))
		f.Filesystem.Write = []string{f.path("projects")}
		before := f.tree("projects")
		for _, name := range protectedFiles() {
			f.refuses("mkdir -p "+filepath.Dir(name)+"; echo planted >"+name, readOnly, "is a directory")
			f.refuses("mkdir -p "+filepath.Dir(name)+"; ln -sfT elsewhere "+name, readOnly, "cannot overwrite directory")
		}
		f.refuses("rmdir .mcp.json", busy)
		f.must(f.open().Close())
		if diff := cmp.Diff(before, f.tree("projects")); diff != "" {
			t.Error(diff)
		}
	})
}

func TestProtectionHoldsThroughLinks(t *testing.T) {
	t.Parallel()
	inJail(t, func(t *testing.T, f *fixture) {
		f.lasting()
		f.write("projects/app/dotfiles/bashrc", "original")
		f.write("projects/app/scripts/check", "original")
		f.symlink("dotfiles/bashrc", "projects/app/.bashrc")
		f.symlink("dotfiles/missing", "projects/app/.zshrc")
		f.symlink("../../scripts/check", "projects/app/.git/hooks/pre-commit")
		f.allows("ln -s .git/config alias; touch dotfiles/other", "")
		for _, name := range []string{".bashrc", "dotfiles/bashrc", "scripts/check", "alias"} {
			f.refuses("echo changed >"+name, readOnly)
		}
		f.refuses("echo planted >.zshrc", "is a directory")
		f.refuses("mv dotfiles old", busy)

		f.allows("rm .bashrc; echo changed >.bashrc; chmod a-w .", "")
		f.must(os.Chmod(f.Workspace, 0o755))
		if got := f.read("projects/app/.bashrc"); got != "original" {
			t.Errorf("the link was not put back: it reads %q", got)
		}
		f.claims("replacing a protected symbolic link", false)
	})
}

func TestHooksAndSettingsThatGitFindsElsewhereAreProtected(t *testing.T) {
	t.Parallel()
	inJail(t, func(t *testing.T, f *fixture) {
		f.lasting()
		f.write("projects/app/tools/hooks/pre-commit", "#!/bin/sh")
		f.write("projects/app/team.conf", "[core]\n\thooksPath = tools/hooks # ours\n")
		f.git(f.Workspace, "config", "include.path", "../team.conf")
		f.git(f.Workspace, "config", "includeIf.onbranch:main.path", "../missing.conf")
		f.allows("touch tools/other; git add -A; git commit -qm work; echo '[core]' >missing.conf", "")
		for _, name := range []string{"tools/hooks/pre-commit", "tools/hooks/post-merge", "team.conf"} {
			f.refuses("echo changed >"+name, readOnly)
		}
		if f.exists("projects/app/missing.conf") {
			t.Error("a file that git would include was left behind")
		}
	})
}

func TestNestedRepositoriesKeepTheirHooksAndConfig(t *testing.T) {
	t.Parallel()
	inJail(t, func(_ *testing.T, f *fixture) {
		f.lasting()
		f.git(f.mkdir("projects/app/third/party/lib"), "init", "-q")
		f.git(f.Workspace, "-c", "protocol.file.allow=always", "submodule", "add", "-q", f.Workspace, "sub")
		f.allows("cd third/party/lib; touch file; git add -A; git commit -qm work; touch ../../../sub/file", "")
		for _, name := range []string{"third/party/lib/.git/hooks/pre-commit", "third/party/lib/.git/config", "sub/.git", ".git/modules/sub/config"} {
			f.refuses("echo changed >"+name, readOnly)
		}
		f.refuses("mv third/party third/old", busy)
	})
}

func TestBareRepositoryMarkersAreRemoved(t *testing.T) {
	t.Parallel()
	inJail(t, func(t *testing.T, f *fixture) {
		f.lasting()
		before := f.tree("projects/app/.git")
		f.allows("echo ref: refs/heads/main >HEAD; mkdir -p objects/a refs; chmod 0 objects; echo .. >.git/commondir; touch kept", "")
		for _, name := range []string{"HEAD", "objects", "refs"} {
			if f.exists("projects/app/" + name) {
				t.Errorf("%s is still there", name)
			}
		}
		if diff := cmp.Diff(before, f.tree("projects/app/.git")); diff != "" || !f.exists("projects/app/kept") {
			t.Errorf("too much or too little was removed\n%s", diff)
		}
	})
}

func TestAProjectsOwnMarkerIsKept(t *testing.T) {
	t.Parallel()
	inJail(t, func(_ *testing.T, f *fixture) {
		f.lasting()
		f.write("projects/app/objects/teapot.obj", "model")
		f.refuses("touch objects/new", readOnly)
		f.allows("cat objects/teapot.obj", "model")
	})
}

func TestTheAgentsOwnConfigurationIsProtectedEvenFromAThrowawayClone(t *testing.T) {
	inJail(t, func(t *testing.T, f *fixture) {
		f.serviceHome()
		t.Setenv("CLAUDE_CONFIG_DIR", f.mkdir("home/elsewhere"))
		f.write("home/.claude/settings.json", "original")
		f.write("home/.codex/config.toml", "original")
		f.Filesystem.Write = []string{"~", "~/.claude", "~/.codex", "~/elsewhere"}
		f.allows("touch $HOST/home/file; cat $HOST/home/.claude/settings.json", "original")
		for _, name := range []string{".claude/settings.json", ".claude.json", ".codex/config.toml", "elsewhere/.credentials.json"} {
			f.refuses("echo changed >$HOST/home/"+name, readOnly, "is a directory")
		}
	})
}

func TestGitAddSeesNoPlaceholder(t *testing.T) {
	t.Parallel()
	inJail(t, func(_ *testing.T, f *fixture) {
		f.lasting()
		f.allows("touch main.go; git add -A; git commit -qm work; git status --porcelain; git ls-files", "main.go")
	})
}

func TestALinkedWorktreeCommitsButCannotTouchHooksOrConfig(t *testing.T) {
	t.Parallel()
	inJail(t, func(t *testing.T, f *fixture) {
		f.lasting()
		f.git(f.Workspace, "worktree", "add", "-qb", "feature", f.path("linked"))
		f.Workspace = f.path("linked")
		f.write("projects/app/private", "the main checkout's")
		f.allows("touch main.go; git add -A; git commit -qm work", "")
		if got := f.git("projects/app", "log", "-1", "--format=%s", "feature"); got != "work\n" {
			t.Errorf("the main repository sees %q", got)
		}
		for _, name := range []string{"hooks/pre-commit", "config", "worktrees/linked/commondir"} {
			f.refuses("echo changed >$HOST/projects/app/.git/"+name, readOnly)
		}
		f.refuses("echo gitdir: elsewhere >.git", readOnly)
		f.refuses("git config core.fsmonitor planted", busy)
		f.refuses("cat $HOST/projects/app/private", noSuchFile)
		f.claims("the git directory that this worktree shares", true)
	})
}

func TestPruningSparesTheWorktreesThatAreOutOfSight(t *testing.T) {
	t.Parallel()
	inJail(t, func(_ *testing.T, f *fixture) {
		f.lasting()
		f.git(f.Workspace, "worktree", "add", "-qb", "feature", f.path("linked"))
		f.refuses("rm .git/worktrees/linked/HEAD", readOnly)
		f.sh("git worktree prune")
		f.git("linked", "status")
	})
}

func TestTheNextRunClearsWhatAKilledOneLeft(t *testing.T) {
	t.Parallel()
	inJail(t, func(t *testing.T, f *fixture) {
		f.Throwaway = false
		f.watchDaemon()
		before := f.tree(f.Workspace)
		service := exec.CommandContext(t.Context(), os.Args[0], helperFlag, "service", string(f.Mode), f.Workspace, f.mkdir("data/killed"))
		output, err := service.StdoutPipe()
		f.must(err)
		f.must(service.Start())
		_, err = output.Read(make([]byte, 1))
		f.must(errors.Join(err, service.Process.Kill()))
		if _ = service.Wait(); !f.exists(filepath.Join(f.Workspace, ".vscode")) {
			t.Error("the killed run left no placeholder")
		}
		f.must(f.open().Close())
		if diff := cmp.Diff(before, f.tree(f.Workspace)); diff != "" {
			t.Error(diff)
		}
	})
}

func TestAForgedWorktreeOpensNoRepository(t *testing.T) {
	t.Parallel()
	inJail(t, func(_ *testing.T, f *fixture) {
		f.lasting()
		f.git(f.Workspace, "worktree", "add", "-qb", "feature", f.path("linked"))
		f.Workspace = filepath.Dir(f.write("forged/.git", f.read("linked/.git")))
		f.refuses("cat $HOST/projects/app/.git/config", noSuchFile)
	})
}

func TestSandboxesShareADirectoryWithoutLosingProtection(t *testing.T) {
	t.Parallel()
	inJail(t, func(t *testing.T, first *fixture) {
		first.lasting()
		before := first.tree("projects")
		second := *first
		second.Scratch = first.mkdir("data/second")
		first.open()
		second.open()
		first.must(first.open().Close())
		second.refuses("mkdir -p .vscode; touch .vscode/tasks.json", readOnly)
		second.must(second.open().Close())
		if diff := cmp.Diff(before, first.tree("projects")); diff != "" {
			t.Error(diff)
		}
	})
}

func TestMergesAndGitConfigWorkInAThrowawayClone(t *testing.T) {
	t.Parallel()
	inJail(t, func(_ *testing.T, f *fixture) {
		f.lasting()
		f.Throwaway = true
		f.allows(`git config user.name agent; git switch -qc other; mkdir .vscode; echo merged >.vscode/tasks.json
			git add -A; git commit -qm editor; git switch -q main; git merge -q other; cat .vscode/tasks.json`, "merged")
		f.claims("changing agent, shell, editor or git configuration", false)
	})
}

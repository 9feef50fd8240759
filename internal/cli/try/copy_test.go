package try

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/paddock-app/paddock/internal/fake/fakehub"
	"github.com/paddock-app/paddock/internal/fake/testenv"
)

func TestTheCopyHasWhatIsOnDisk(t *testing.T) {
	t.Parallel()
	const twoCommits = `git init -q origin; cd origin; echo 1 >a; git add a; git commit -qm one; mkdir d; echo 2 >d/b; git add d; git commit -qm two; `
	const withSubmodule = twoCommits + `cd ..; git init -q work; cd work; git -c protocol.file.allow=always submodule -q add ../origin lib; git commit -qm lib; `
	for name, c := range map[string]struct {
		// script ends in the directory to try.
		script, files, commits, note, large string
	}{
		"a clean checkout, from a subdirectory": {script: twoCommits + `cd d`, files: "a d/b", commits: "2"},
		"staged, deleted, untracked and ignored files": {
			script: twoCommits + `git rm -q a; rm d/b; touch -- -new staged ignored; git add staged; echo ignored >>.git/info/exclude`,
			files:  "-new staged", commits: "3",
		},
		"a link in place of a directory": {script: twoCommits + `mv d ../outside; ln -s ../outside d`, files: "a d", commits: "3"},
		"a directory in place of a file": {script: twoCommits + `rm a; mkdir a; touch a/c`, files: "a/c d/b", commits: "3"},
		"no commit":                      {script: `git init -q work; cd work; touch a`, files: "a", commits: "1"},
		"a detached, linked worktree":    {script: twoCommits + `git worktree add -q --detach ../work HEAD^; cd ../work`, files: "a", commits: "1"},
		"a shallow clone":                {script: twoCommits + `git clone -q --depth 1 "file://$PWD" ../work; cd ../work`, files: "a d/b", commits: "1", note: "no history"},
		"a submodule":                    {script: withSubmodule, files: ".gitmodules lib/a lib/d/b", commits: "2"},
		"an absent submodule":            {script: withSubmodule + `git submodule -q deinit lib`, files: ".gitmodules", commits: "2", note: "submodule lib is left out"},
		"a nested repository":            {script: twoCommits + `git clone -q . nested`, files: "a d/b", commits: "2", note: "another repository"},
		"Paddock's own files":            {script: twoCommits + `mkdir own; touch own/key owned`, files: "a d/b owned", commits: "3", note: "own is Paddock's own"},
		"a Git LFS file": {
			script: twoCommits + `echo 'big filter=lfs -text' >.gitattributes; printf large >big`,
			files:  ".gitattributes a big d/b", commits: "3", large: "large",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if c.large != "" {
				testenv.Program(t, "git-lfs")
			}
			root := t.TempDir()
			s, err := openStage(t.TempDir(), DefaultRepo)
			must(t, err)
			defer func() { must(t, s.Close()) }()
			shell := func(script string) string {
				cmd := exec.CommandContext(t.Context(), "sh", "-ec", script)
				cmd.Dir, cmd.Env = root, s.Hub.GitEnv()
				out, err := cmd.Output()
				must(t, err)
				return strings.TrimSpace(string(out))
			}
			const fingerprint = "find . -type f -exec cksum {} + | sort"
			dir, before := shell(c.script+"\npwd"), shell(fingerprint)

			checkout, err := OpenCheckout(t.Context(), dir)
			must(t, err)
			files, err := checkout.files(t.Context(), []string{filepath.Join(checkout.Top, "own")})
			must(t, err)
			tip, err := s.copy.fill(t.Context(), checkout, files)
			must(t, err)
			must(t, s.Repo.AdoptLFS())

			if head := s.Repo.Head(fakehub.DefaultBranch); head != tip {
				t.Errorf("the default branch is at %s, want %s", head, tip)
			}
			if got := strings.Join(strings.Fields(s.Repo.Git("ls-tree", "-r", "--name-only", tip)), " "); got != c.files {
				t.Errorf("the copy has %q, want %q", got, c.files)
			}
			if got := strings.TrimSpace(s.Repo.Git("rev-list", "--count", tip)); got != c.commits {
				t.Errorf("the copy has %s commits, want %s", got, c.commits)
			}
			if notes := strings.Join(files.notes, "\n"); !strings.Contains(notes, c.note) || c.note == "" && notes != "" {
				t.Errorf("the notes are %q, want %q", notes, c.note)
			}
			if c.large != "" && (!s.Repo.HasLFS(c.large) || s.Repo.Tree(tip)["big"].Content != fakehub.LFSPointer(c.large)) {
				t.Error("the large file is not served through its pointer")
			}
			if after := shell(fingerprint); after != before {
				t.Errorf("the checkout was\n%s\nand is\n%s", before, after)
			}
		})
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

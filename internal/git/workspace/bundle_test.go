package workspace_test

import (
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/paddock-app/paddock/internal/fake/testenv"
	"github.com/paddock-app/paddock/internal/git/workspace"
)

// describeFiles prints every file's name, type, execute bit and content.
const describeFiles = `find . -name .git -prune -o -name '*.log' -o -type l -printf '%p -> %l\n' \
	-o -type f -perm -u+x -printf '%p is executable\n' -exec cksum {} + -o -type f -exec cksum {} + | sort`

func TestThePublishedTreeIsTheAgents(t *testing.T) {
	for _, test := range []struct {
		name, agent string
		commits     []string
	}{
		{"committed", `put a; save one; put b; save two`, []string{"one", "two"}},
		{"partly committed", `put a; save one; put b; put ignored.log`, []string{"one", leftovers}},
		{"every kind of change", `mv README 'read me'; head -c 9999 /dev/urandom >bin; ln -s /etc/passwd link
			chmod +x tool; rm -r dir; put dir; put "$(printf 'odd\n"é')"; printf 'a\r\n' >crlf`, []string{leftovers}},
		{"detached", `git checkout -q --detach; put a; save one`, []string{"one"}},
		{"another branch", `git checkout -qb other; put a; save one; git pack-refs --all`, []string{"one"}},
		{"stale locks", `put a; touch .git/index.lock .git/HEAD.lock`, []string{leftovers}},
		{"no index", `put a; save one; put b; rm .git/index`, []string{"one", leftovers}},
		{"junk for config and index", `put a; save one; for f in config index; do echo '[junk' >.git/$f; done`, []string{"one"}},
		{"pipes for config and index", `put a; for f in config index; do rm .git/$f; mkfifo .git/$f; done`, []string{leftovers}},
		{"intent to add", `put a; git add -N a`, []string{leftovers}},
		{"a directory moved behind a link", `mv dir real; ln -s real dir`, []string{leftovers}},
		{"a file that became a directory", `rm tool; put tool/main`, []string{leftovers}},
		{"files swapped", `put a 1; put b 2; save one; mv a c; mv b a; mv c b`, []string{"one", leftovers}},
		{"skipped in the worktree", `git update-index --skip-worktree README; put README`, []string{leftovers}},
		{"odd names", `put ./-n; put ' a '; put '*'; put ':(x)'; put 'b\\n'; save one; for f in ./*; do [ -d "$f" ] || echo more >>"$f"; done`, []string{"one", leftovers}},
		{"odd names, unquoted", `put ./-n; put ' a '; put '*'; put ':(x)'; save one; for f in ./-n ' a ' '*' ':(x)'; do echo more >>"$f"; done; rm tool`, []string{"one", leftovers}},
		{"many files touched", `for n in $(seq 150); do echo $n >n$n; done; save one; touch -d tomorrow n*; put n99; rm n98`, []string{"one", leftovers}},
		{"no alternates", `put a; save one; rm .git/objects/info/alternates`, []string{"one"}},
		{"split index", `git update-index --split-index; put a`, []string{leftovers}},
		{"assumed unchanged", `git update-index --assume-unchanged README; put README`, []string{leftovers}},
		{"nested repositories", `git init -q empty; put empty/a; git init -q 'fü ll'; cd 'fü ll'; put b; save b
			git init -q deeper; put deeper/c`, []string{leftovers}},
		{"nested repository, committed", `git init -q sub; (cd sub; put a; save a); save one`, []string{"one", leftovers}},
		{"poisoned config and hooks", `put a; put .gitattributes '* filter=x'; run="touch $PWD/../ran; false"
			for key in core.fsmonitor filter.x.clean gpg.program; do git config $key "$run"; done
			git config commit.gpgSign true; git config core.fileMode false; chmod +x tool; git config core.worktree /
			for hook in pre-commit reference-transaction post-index-change; do put .git/hooks/$hook "$run"; done
			chmod +x .git/hooks/*`, []string{leftovers}},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, `put tool; put dir/file; put .gitignore '*.log'`)
			c := w.clone()
			w.sh(c.Dir, test.agent)
			want := w.sh(c.Dir, describeFiles)

			work := w.work(c)
			w.must(work.Push(t.Context(), w.remote, branch, ""))
			if diff := cmp.Diff(want, w.sh(w.person, "git fetch -q; git checkout -q "+branch+"; test ! -e ignored.log; "+describeFiles)); diff != "" {
				t.Errorf("published files (-agent +remote):\n%s", diff)
			}
			var subjects []string
			for _, commit := range work.Commits {
				subjects = append(subjects, commit.Subject)
			}
			if diff := cmp.Diff(test.commits, subjects); diff != "" {
				t.Errorf("commits (-want +got):\n%s", diff)
			}
			if _, err := os.Stat(c.Dir + "/../ran"); err == nil {
				t.Error("a program from the clone's configuration ran")
			}
		})
	}
}

func TestBundleKeepsWhatGitWasToldToKeep(t *testing.T) {
	t.Parallel()
	w := newWorld(t, `put .gitignore '*.log'; put private/key; put hidden`)
	c := w.clone()
	c.Masked = []string{"./private", "hidden", "absent", "/etc"}
	w.sh(c.Dir, `put kept.log; git add -f kept.log; put scratch; echo scratch >.git/info/exclude
		git init -q lib; (cd lib; put a; save a); git submodule -q add ./lib lib
		rm private/key; : >hidden; : >absent`)
	w.must(w.work(c).Push(t.Context(), w.remote, branch, ""))
	got := w.sh(w.bare, "git diff --name-status main "+branch+"; git log -1 --format='%an <%ae>' "+branch)
	if want := "A\t.gitmodules\nA\tkept.log\nA\tlib\npaddock[bot] <bot@example.com>"; got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestWorkInASubmoduleIsNamed(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	c := w.clone()
	w.sh(c.Dir, `git clone -q "$BARE" lib; git submodule -q add ../repo.git lib`)
	w.work(c)
	for _, step := range []struct{ agent, want string }{
		{`put README edited`, `"lib" is a submodule with uncommitted changes`},
		{`git checkout -q README; put new`, `"lib" is a submodule with uncommitted changes`},
		{asBot + `git checkout -qb side; save own; git checkout -q -`, `"lib" is a submodule with uncommitted changes or another branch`},
		{`git checkout -q side`, `"lib" is a submodule at a commit that was made in this session`},
	} {
		w.sh(c.Dir+"/lib", step.agent)
		collected, _ := w.collect(c)
		wantFindings(t, "omitted", collected.Omitted, step.want)
	}
}

func TestFilesInASubmoduleThatWasNotFetchedAreNamed(t *testing.T) {
	t.Parallel()
	w := newWorld(t, `git init -q lib; (cd lib; save one); git submodule -q add ./lib lib
		put vendored/a; git config --file .gitmodules submodule.stale.path vendored`)
	c := w.clone()
	collected, _ := w.collect(c)
	wantFindings(t, "omitted", collected.Omitted)
	w.sh(c.Dir, `put lib/new; put a`)
	collected, _ = w.collect(c)
	wantFindings(t, "omitted", collected.Omitted, `"lib" is a submodule with uncommitted changes`)
}

func TestASubmoduleThatAMergeLeftBehindIsNoChange(t *testing.T) {
	t.Parallel()
	w := newWorld(t, `git init -q lib; (cd lib; save one); git submodule -q add ./lib lib`)
	c := w.clone()
	w.sh(c.Dir, `git clone -q "`+w.person+`/lib" lib`)
	w.sh(w.person, `(cd lib; save two); save bump; git push -q origin main`)
	w.sh(c.Dir, `git pull -q --no-recurse-submodules origin main; put a`)
	if files := w.work(c).Files; len(files) != 1 || files[0].Path != "a" {
		t.Errorf("the work has %v, want only a", files)
	}
}

func TestTheAgentsOwnCommitLeavesMaskedPathsAlone(t *testing.T) {
	t.Parallel()
	w := newWorld(t, `put private/key; put hidden`)
	c := w.clone()
	c.Dir, c.Masked = t.TempDir(), []string{"./private", "hidden", "absent", "/etc"}
	w.must(w.mirror.Clone(t.Context(), c))
	got := w.sh(c.Dir, `rm private/key; : >hidden; : >absent; put wanted; git add -A; git commit -qm work; git diff --name-status HEAD~ HEAD`)
	if files := w.work(c).Files; got != "A\twanted" || len(files) != 1 {
		t.Errorf("the commit has %q and the work %v, want only the new file", got, files)
	}
}

func TestBundleReadsFilesThatTheAgentLocked(t *testing.T) {
	testenv.Unprivileged(t, func(t *testing.T) {
		for _, test := range []struct{ agent, want string }{
			{`put locked; put shut/file; chmod 0 locked shut`, "locked shut/file"},
			{`put 'odd"name'; chmod 0 odd*`, `odd"name`},
			{`echo more >>old; chmod 0 old`, "old"},
			{`put new; chmod 0 old`, "new"},
			{`put new; put junk; chmod 0 .gitignore .git/index`, "new"},
		} {
			w := newWorld(t, "put old; echo junk >.gitignore")
			c := w.clone()
			w.sh(c.Dir, test.agent)
			var got []string
			for _, file := range w.work(c).Files {
				got = append(got, file.Path)
			}
			if strings.Join(got, " ") != test.want {
				t.Errorf("%s: the work has %q, want %s", test.agent, got, test.want)
			}
		}
	})
}

func TestOnlyTheMachineMakesCollectFail(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	c := w.clone()
	w.sh(c.Dir, "put a; save one")
	exits := func(code int, message string) workspace.RunFunc {
		return func(_ context.Context, _ []string, _, stderr io.Writer) (int, error) {
			_, err := io.WriteString(stderr, message)
			return code, err
		}
	}
	for want, run := range map[string]workspace.RunFunc{
		"no engine":      func(context.Context, []string, io.Writer, io.Writer) (int, error) { return 0, errors.New("no engine") },
		"status 137":     exits(137, ""),
		"git: not found": exits(127, "git: not found"),
		"No space left":  exits(128, "fatal: unable to write: No space left on device"),
	} {
		if collected, _, err := w.collectWith(c, run); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %+v and %v, want an error that says %q", collected, err, want)
		}
	}

	w.must(os.RemoveAll(c.Dir))
	collected, _ := w.collect(c)
	wantFindings(t, "held", collected.Held, "the workspace was removed")
}

func TestCollectNeedsOneSandboxWithOnlyAShellAndGit(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	c := w.clone()
	w.sh(c.Dir, "put a; save one; put README; put new/b")
	bin := t.TempDir()
	w.must(os.Symlink(testenv.Program(t, "git"), bin+"/git"))
	sandboxes := 0
	collected, bundle, err := w.collectWith(c, func(ctx context.Context, args []string, stdout, stderr io.Writer) (int, error) {
		sandboxes++
		return runOnHost(ctx, append([]string{"env", "-i", "PATH=" + bin, "TMPDIR=" + t.TempDir(), testenv.Program(t, args[0])}, args[1:]...), stdout, stderr)
	})
	w.must(err)
	work, err := w.check(rules(c), bundle)
	w.must(err)
	if sandboxes != 1 || len(work.Files) != 3 || len(collected.Held)+len(collected.Omitted) > 0 {
		t.Errorf("%d sandboxes gave %+v and the files %v, want one and three files", sandboxes, collected, work.Files)
	}
}

// A bundle of the first release is git's own, and excludes only the start.
func TestABundleThatHoldsTheBasesHistoryPasses(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	c := w.clone()
	w.sh(w.person, `put upstream; save upstream; git push -q origin main`)
	w.sh(c.Dir, `put a; save one; git pull -q --no-rebase --no-edit origin main; git bundle create -q .git/b HEAD `+branch+` ^`+c.Start)
	work, err := w.check(rules(c), w.read(c.Dir+"/.git/b"))
	w.must(err)
	if len(work.Commits) != 2 || len(work.Files) != 1 {
		t.Errorf("got %v and %v, want two commits and one file", work.Commits, work.Files)
	}
}

func TestABundleIsPublishedLaterFromAFreshMirror(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	c := w.clone()
	w.sh(w.person, `put upstream; save upstream; git push -q origin main`)
	w.sh(c.Dir, `git mv README docs; echo more >>docs; printf '\0' >bin; save one; git pull -q --no-rebase --no-edit "$BARE" main`)
	bundle := w.bundle(c)
	w.sh(w.person, `put later; save later; git push -q origin main`)
	w.must(errors.Join(os.RemoveAll(c.Dir), os.RemoveAll(w.mirrors)))

	w.mirror = w.openMirror(1)
	work, err := w.check(rules(c), bundle)
	w.must(err)
	w.must(work.Push(t.Context(), w.remote, branch, ""))
	want := []workspace.FileChange{{Path: "bin", Binary: true}, {Path: "docs", From: "README", Added: 1}}
	if diff := cmp.Diff(want, work.Files); diff != "" || w.tip() != work.Head {
		t.Errorf("remote at %s, work at %s; files (-want +got):\n%s", w.tip(), work.Head, diff)
	}

	// A person can use an exported bundle with plain git.
	w.must(os.WriteFile(w.person+"/.git/exported", bundle, 0o600))
	if got := w.sh(w.person, "git fetch -q .git/exported "+branch+"; git rev-parse FETCH_HEAD"); got != work.Head {
		t.Errorf("git fetched %s from the bundle, want %s", got, work.Head)
	}
}

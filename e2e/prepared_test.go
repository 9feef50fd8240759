package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/paddock-app/paddock/internal/fake/fakehub"
	"github.com/paddock-app/paddock/internal/fake/testenv"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/sandbox"
)

// lockedProject's set-up installs what its lock file names, embeds its path, and is large enough for an overlay.
func lockedProject() fakehub.Files {
	return fakehub.Files{
		"lock": "one\n", "README.md": "first\n", "src/deep/a": "a\n", "gone": "gone\n",
		"install.sh": `#!/bin/sh -e
			mkdir -p deps; touch "deps/$(cat lock)"; pwd >deps/.path; date +run%s%N >deps/.run; truncate -s 65M deps/.large`,
	}
}

const (
	installs = "setup: [./install.sh]"
	// showsWorkspace fails unless the workspace is clean and at the path at which it was set up.
	showsWorkspace = `test "$(cat deps/.path)" = "$PWD"; git diff-index --quiet HEAD; test -z "$(git status --short)"
		echo "$(cat deps/.run) deps=[$(ls deps)] $(cat README.md) on $(git branch --show-current) in $(stat -f -c %T .)"; `
)

func needOverlay(t *testing.T) {
	t.Helper()
	testenv.Bubblewrap(t)
	if err := sandbox.HasOverlay(t.Context()); err != nil {
		t.Skip(err)
	}
}

// oldBubblewrap returns a PATH on which bubblewrap does not offer overlays.
func (w *world) oldBubblewrap() string {
	bwrap, err := exec.LookPath("bwrap")
	w.must(err)
	dir := filepath.Join(w.dir, "bin")
	w.must(os.Mkdir(dir, 0o755))
	w.must(os.WriteFile(filepath.Join(dir, "bwrap"), []byte("#!/bin/sh\n[ \"$1\" = --help ] || exec "+bwrap+" \"$@\"\n"), 0o755))
	return "PATH=" + dir + ":" + os.Getenv("PATH")
}

// sessionOn runs one more session to its end, and returns what its agent said and its check run's text.
func (w *world) sessionOn(number int, label string) (said, check string) {
	w.tb.Helper()
	n := len(w.sessions()) + 1
	w.repo.Label(writer, number, label)
	session := w.finished(n)
	if session.Outcome != roles.Done && session.Outcome != roles.PROpened {
		w.tb.Fatalf("got the outcome %s:\n%s", session.Outcome, w.lastComment(number))
	}
	return w.mustPaddock("sessions", "logs", session.ID), w.mustPaddock("sessions", "show", session.ID)
}

func (w *world) newIssue() int { return w.repo.OpenIssue(writer, "Broken", "") }

func runOfSetup(said string) string { return regexp.MustCompile(`run\d{19}`).FindString(said) }

func TestSessionsStartFromAPreparedWorkspace(t *testing.T) {
	t.Parallel()
	const script = showsWorkspace + `places='canary deps/.canary .git/canary .git/hooks/canary'
		for place in $places ~/canary "$PADDOCK_CACHE/canary"; do test ! -e "$place"; echo x >"$place"; done
		test "$(git config --get-regexp '^branch.paddock' | wc -l)" = 2; git config canary.seen && exit 1; git config canary.seen true
		git mv src lib; rm gone; mv deps deps2; rm -r deps2`
	for _, view := range []string{"overlay", "copy"} {
		t.Run(view, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, setup{yaml: fixer(script, installs), github: unpaced, files: lockedProject()})
			if view == "overlay" {
				needOverlay(t)
				w.spawn()
			} else {
				w.spawn(w.oldBubblewrap())
			}
			said, check := w.sessionOn(w.newIssue(), "fix")
			contains(t, check, "saved for later sessions")
			first := runOfSetup(said)
			wantReused := func(number int, run string, want ...string) {
				t.Helper()
				said, check := w.sessionOn(number, "fix")
				contains(t, said, append(want, run)...)
				contains(t, check, "did not run again")
				equal(t, "it is an overlay", strings.Contains(said, "overlayfs"), view == "overlay")
			}

			fork := w.repo.Fork("stranger")
			pull, _ := w.openFeature(fork, fakehub.Files{"README.md": "forked\n"})
			wantReused(pull, first, "deps=[one] forked")
			fork.Commit("stranger", "feature", "Upgrade", fakehub.Files{"lock": "forks\n"})
			said, check = w.sessionOn(pull, "fix")
			contains(t, said, "deps=[forks]")
			contains(t, check, "had to run again", "lock", "Nothing was saved")

			w.commit(fakehub.Files{"README.md": "second\n"})
			issue := w.newIssue()
			branch := fmt.Sprint("paddock/fix/issue-", issue)
			wantReused(issue, first, "deps=[one] second on "+branch)
			equal(t, "the change", w.repo.Git("diff", "--name-status", fakehub.DefaultBranch, branch), "A\tcanary\nD\tgone\nR100\tsrc/deep/a\tlib/deep/a\n")

			before := w.repo.Head(fakehub.DefaultBranch)
			w.commit(fakehub.Files{"lock": "two\n"})
			w.poll("a refresh", func() bool { return strings.Contains(w.log.String(), "workspace prepared") })
			wantReused(w.newIssue(), "run", "deps=[two] second")

			// The commit at which it was prepared is purged.
			w.repo.Git("update-ref", "refs/heads/"+fakehub.DefaultBranch, before)
			said, check = w.sessionOn(w.newIssue(), "fix")
			contains(t, said, "deps=[one]")
			contains(t, check, "no cache to start from")
		})
	}
}

func TestWorkOnAnOverlayOutlastsARestartAndAnEviction(t *testing.T) {
	t.Parallel()
	needOverlay(t)
	const script = `test -e deps/one; cat deps/.run; stat -f -c %T .; [ "$PADDOCK_NUMBER" != 1 ] || exit 0
		if [ ! -e .git/paused ]; then echo mended >README.md; touch deps/agents .git/paused; exec sleep 600; fi; rm gone`
	w := newWorld(t, setup{yaml: quickRetries + fixer(script, installs), files: lockedProject()})
	service := w.spawn()
	said, _ := w.sessionOn(w.newIssue(), "fix")
	w.openLabelled("fix")
	w.paused()
	_ = service.signal(syscall.SIGKILL)
	w.must(os.RemoveAll(filepath.Join(w.dataDir(), "caches")))

	w.spawn()
	session := w.finished(2)
	equal(t, "the change", w.repo.Git("diff", "--name-status", fakehub.DefaultBranch, "paddock/fix/issue-2"), "M\tREADME.md\nD\tgone\n")
	contains(t, w.mustPaddock("sessions", "logs", session.ID), runOfSetup(said), "overlayfs")
	w.poll("the prepared workspace to go", func() bool {
		trees, _ := filepath.Glob(filepath.Join(w.dataDir(), "prepared", "*"))
		return len(trees) == 0
	})
}

func TestKeptWorkOnAnOverlayIsExportedAfterAnEviction(t *testing.T) {
	t.Parallel()
	needOverlay(t)
	// The host may not write to an overlay that is in use, so the agent waits for a file outside it.
	signals := t.TempDir()
	script := `[ "$PADDOCK_NUMBER" != 1 ] || exit 0
		test "$(stat -f -c %T .)" = overlayfs; echo mended >README.md; rm -r gone src; mkdir src; echo b >src/b
		touch .git/paused; until [ -e ` + signals + `/resume ]; do sleep 0.05; done`
	w := newWorld(t, setup{yaml: quickRetries + fixer(script, installs, "sandbox: {filesystem: {read: ["+signals+"]}}"), files: lockedProject()})
	service, jam := w.spawnJammable()
	w.sessionOn(w.newIssue(), "fix")
	w.openLabelled("fix")
	w.paused()
	w.must(os.WriteFile(jam, nil, 0o600))
	w.must(os.WriteFile(filepath.Join(signals, "resume"), nil, 0o644))
	id := w.finished(2).ID
	contains(t, w.lastComment(2), "could not be collected")
	_ = service.signal(syscall.SIGKILL)
	w.must(os.RemoveAll(filepath.Join(w.dataDir(), "caches")))

	w.spawn()
	bundle := filepath.Join(w.dir, "work.bundle")
	w.mustPaddock("sessions", "export", id, "-o", bundle)
	w.repo.Git("fetch", "-q", bundle, "HEAD")
	equal(t, "the change", w.repo.Git("diff", "--name-status", fakehub.DefaultBranch, "FETCH_HEAD"), "M\tREADME.md\nD\tgone\nA\tsrc/b\nD\tsrc/deep/a\n")
}

func TestVerificationStartsFromAPreparedWorkspaceAndSeesOnlyTheWork(t *testing.T) {
	t.Parallel()
	const script = `cat deps/.run; touch deps/agents; cp deps/.run README.md; if [ "$PADDOCK_NUMBER" != 1 ]; then echo two >lock; fi`
	// The work holds the run of the set-up that its agent had.
	check := verifies(`test "$(ls deps)" = "$(cat lock)"`, `if [ "$(cat lock)" = one ]; then cmp deps/.run README.md; else ! cmp deps/.run README.md; fi`)
	w := newWorld(t, setup{yaml: fixer(script, installs, check), files: lockedProject()})
	w.serve()
	for n := range 2 {
		w.openLabelled("fix")
		equal(t, "outcome", w.finished(n+1).Outcome, roles.PROpened)
	}
}

func TestSetupThatBelongsToOneSessionRunsInEach(t *testing.T) {
	cases := []struct{ setup, agent, why string }{
		{`echo x >~/.npmrc`, `test -e ~/.npmrc`, ".npmrc"},
		{`echo "$MODEL_KEY" | tee .env >"$PADDOCK_CACHE/key"`, `test "$(cat .env)" = "$MODEL_KEY"`, "belongs to one session"},
		{`test ! -e "$PADDOCK_CACHE/ca"; cp "$SSL_CERT_FILE" "$PADDOCK_CACHE/ca"`, `cmp "$SSL_CERT_FILE" "$PADDOCK_CACHE/ca"`, "belongs to one session"},
		{`ln -s "$HOME" home`, `test home -ef "$HOME"`, "belongs to one session"},
		{`sh number.sh`, `test "$(cat number)" = "$PADDOCK_NUMBER"`, "PADDOCK"},
		{`git tag built`, `git rev-parse built`, "branches or commits"},
	}
	var defined []string
	for i, c := range cases {
		defined = append(defined, role(fmt.Sprint("case", i), c.agent, "credentials: [MODEL_KEY]", fmt.Sprintf("setup: [%q]", c.setup)))
	}
	t.Parallel()
	w := newWorld(t, setup{yaml: "roles:\n" + strings.Join(defined, ""), github: unpaced, files: fakehub.Files{"number.sh": `echo "$PADDOCK_NUMBER" >number`}})
	w.serve()
	for i, c := range cases {
		w.sessionOn(w.newIssue(), fmt.Sprint("case", i))
		_, check := w.sessionOn(w.newIssue(), fmt.Sprint("case", i))
		contains(t, check, "had to run again", c.why)
	}
	found, _ := exec.Command("grep", "-rlE", "paddock-placeholder|BEGIN CERT", filepath.Join(w.dataDir(), "prepared"), filepath.Join(w.dataDir(), "caches")).Output()
	equal(t, "saved files that have a session's values", string(found), "")
}

func TestLargeCheckoutWithoutSetupIsMovedToAnyCommit(t *testing.T) {
	t.Parallel()
	needOverlay(t)
	files := fakehub.Files{"kind": "a file\n", "old/x": "x\n"}
	for i := range 2001 {
		files[fmt.Sprint("many/", i)] = ""
	}
	const script = `stat -f -c %T .; test -z "$(git status --short --ignored)"; echo "[$(ls | xargs)]"; echo x >work`
	w := newWorld(t, setup{yaml: fixer(script), files: files})
	w.serve()
	w.sessionOn(w.newIssue(), "fix")
	w.commit(fakehub.Files{"kind": fakehub.Deleted, "old/x": fakehub.Deleted, "new": "#!/bin/sh\n"})
	w.commit(fakehub.Files{"kind/x": "x\n"})
	issue := w.newIssue()
	said, _ := w.sessionOn(issue, "fix")
	contains(t, said, "overlayfs", "[kind many new]")
	equal(t, "the change", w.repo.Git("diff", "--name-status", fakehub.DefaultBranch, fmt.Sprint("paddock/fix/issue-", issue)), "A\twork\n")
}

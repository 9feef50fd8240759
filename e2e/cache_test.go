package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/paddock-app/paddock/internal/fake/fakehub"
	"github.com/paddock-app/paddock/roles"
)

func TestOnlySetupOnTheDefaultBranchWritesTheCache(t *testing.T) {
	// Every step signs the cache, and the agent says who had signed before it.
	const signs = `setup: ['printf "setup-$PADDOCK_NUMBER " >>"$PADDOCK_CACHE/names"']`
	const script = `echo "[$(cat "$PADDOCK_CACHE/names")]"; echo agent >>"$PADDOCK_CACHE/names"; date +%N >>work.txt`
	w := start(t, "roles:\n"+role("fix", script, pushes, signs)+role("same", script, signs)+role("wider", script, signs, "read_repos: [acme/lib]"))
	sessions := 0
	run := func(repo *fakehub.Repo, number int, label, want string) string {
		t.Helper()
		repo.Label(writer, number, label)
		sessions++
		id := w.finished(sessions).ID
		contains(t, w.mustPaddock("sessions", "logs", id), want)
		return id
	}
	issue := func(repo *fakehub.Repo) int { return repo.OpenIssue(writer, "Broken", "") }

	contains(t, w.checkOf(run(w.repo, issue(w.repo), "fix", "[setup-1 ]"), "").Text, "no cache to start from", "saved for later sessions")
	// On Paddock's own branch, and on its pull request.
	contains(t, w.checkOf(run(w.repo, 1, "fix", "[setup-1 setup-1 ]"), "").Text, "private copy of the cache", "Nothing was saved")
	run(w.repo, 2, "fix", "[setup-1 setup-2 ]")
	run(w.repo, issue(w.repo), "same", "[setup-1 setup-3 ]")
	run(w.repo, issue(w.repo), "wider", "[setup-4 ]")
	other := w.library("acme/other")
	run(other, issue(other), "same", "[setup-1 ]")

	caches, _ := filepath.Glob(filepath.Join(w.dataDir(), "caches", fmt.Sprint(w.repo.ID()), "*"))
	equal(t, "caches", len(caches), 2)
	for _, cache := range caches {
		w.must(os.Truncate(cache, 15))
	}
	contains(t, w.checkOf(run(w.repo, issue(w.repo), "same", "[setup-5 ]"), "").Text, "Could not restore the cache", "saved for later sessions")
}

func TestWhatSetupLeavesIsNotPublished(t *testing.T) {
	t.Parallel()
	const install = `#!/bin/sh -e
		mkdir -p deps/a; echo x >deps/a/.envrc; git init -q deps/nested; echo x >'odd [n]ame* '; echo x >'"quoted"'; echo x >wanted
		echo setup >>lock; echo setup >>both; rm removed returns
		mkdir conf; echo x >'conf/my key.env'
		printf '#!/bin/sh\nexit 1\n' >.git/hooks/pre-push; chmod +x .git/hooks/pre-push`
	for name, end := range map[string]string{"left uncommitted": "true", "committed": "git add -A; git commit -qm Work"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, setup{
				yaml: fixer(`cat; echo agent >>both; echo agent >returns; echo agent >'odd name'; echo x >deps/more; rm .gitignore; echo y >conf/app; git add -f wanted; `+end,
					"setup: [./install.sh]", "sandbox: {filesystem: {deny: [hidden]}}"),
				files: fakehub.Files{"install.sh": install, "lock": "", "both": "", "removed": "", "returns": "", "hidden": "x", ".gitignore": "*.env\n"},
			})
			w.serve()
			w.openLabelled("fix")
			session := w.finished(1)
			equal(t, "the change", w.repo.Git("diff", "--name-status", fakehub.DefaultBranch, issueBranch),
				"D\t.gitignore\nM\tboth\nA\tconf/app\nA\todd name\nM\treturns\nA\twanted\n")
			contains(t, w.checkOf(session.ID, "").Text, "kept out of the work", "`deps/`", "`lock`")
			contains(t, w.mustPaddock("sessions", "logs", session.ID), "What set-up created is ignored")
		})
	}
}

func TestSetupThatFailsStartsNoAgent(t *testing.T) {
	for name, test := range map[string]struct {
		settings []string
		outcome  roles.Outcome
		want     []string
	}{
		"exit status": {
			[]string{`setup: ['touch left; echo "key $MODEL_KEY"; exit 3', 'echo $((6*7))nd']`, "credentials: [MODEL_KEY]", "sandbox: {mode: none}"},
			roles.Failed, []string{"the agent did not start: exit status 3", "key [redacted]"},
		},
		"timeout": {[]string{"setup: [sleep 600]", "timeout: 1s"}, roles.TimedOut, []string{"set-up was stopped after 1s"}},
	} {
		t.Run(name, func(t *testing.T) {
			w := start(t, fixer("echo agent", test.settings...))
			number := w.openLabelled("fix")
			session := w.finished(1)
			equal(t, "outcome", session.Outcome, test.outcome)
			contains(t, w.lastComment(number), test.want...)
			equal(t, "the transcript", w.mustPaddock("sessions", "logs", session.ID), "")
			lacks(t, w.mustPaddock("sessions", "logs", "--setup", session.ID)+w.checkOf(session.ID, "").Text+w.lastComment(number), modelKey, "42nd", "They are kept")
			caches, _ := filepath.Glob(filepath.Join(w.dataDir(), "caches", "*", "*"))
			equal(t, "caches", len(caches), 0)
		})
	}
}

package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/paddock-app/paddock/internal/fake/fakehub"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/text/report"
	"github.com/paddock-app/paddock/roles"
)

// verifies is the setting of a role with these commands.
func verifies(commands ...string) string {
	quoted, _ := json.Marshal(commands)
	return "verify: " + string(quoted)
}

// runTests runs the tests of [startTested]'s repository.
const runTests = `for t in tests/*.sh; do sh -e "$t"; done`

// startTested is start for a repository that has drafts, and whose one test passes.
func startTested(t *testing.T, yaml string) *world {
	t.Helper()
	w := startWithFiles(t, yaml, fakehub.Files{
		".gitignore": "*.local\n", "size": "1\n", "Makefile": "test:\n",
		"tests/size.sh": "test_size() {\n\ttest -s size || { echo no size; exit 1; }\n}\ntest_size\n",
	})
	w.repo.AllowDrafts()
	return w
}

// headCheck returns the latest of n sessions, and its check run on the issue's branch.
func (w *world) headCheck(n int) (roles.Outcome, fakehub.Check) {
	w.tb.Helper()
	session := w.finished(n)
	return session.Outcome, w.checkOf(session.ID, w.repo.Head(issueBranch))
}

func TestWorkThatPassesOnlyInItsWorkspaceGoesBackToTheAgent(t *testing.T) {
	w := startTested(t, fixer(`if grep -q "cat: colour.local"; then mv colour.local colour; echo 'cat colour' >tests/colour.sh; exit; fi
		echo red >colour.local; echo 'cat colour.local' >tests/colour.sh; `+runTests,
		"credentials: [MODEL_KEY]", "setup: [touch prepared]", "sign: true", "next: {pr-opened: review}",
		verifies(`test -e prepared; test -z "$MODEL_KEY$PADDOCK_MCP_TOKEN"; ! git push -q origin HEAD`, runTests))+
		role("review", `grep -o "fails without the change, passes with it"`))
	w.openLabelled("fix")
	sessions := w.waitFinished(2)
	equal(t, "outcome", sessions[1].Outcome, roles.PROpened)
	equal(t, "the reviewer, which needs the results", sessions[0].Outcome, roles.Done)
	check, pull := w.checkOf(sessions[1].ID, w.repo.Head(issueBranch)), w.repo.Pulls()[0]
	equal(t, "conclusion", check.Conclusion, "success")
	equal(t, "draft", pull.Draft, false)
	contains(t, check.Summary, "**Verified:**", "own tests in `tests/colour.sh`", "fails without the change, passes with it", "cat: colour: No such file")
	contains(t, check.Text, "cat: colour.local", "Revoked when the session ended")
	contains(t, pull.Body, "**Verified:**")
}

func TestAPullRequestIsADraftForAsLongAsItFails(t *testing.T) {
	w := startTested(t, fixer(`prompt=$(cat); case $prompt in
		*"Break it again"*) : >size ;;
		*"Mend it now"*) echo 2 >size ;;
		*"Just look"*) ;;
		*) : >size; git commit -qam Break --allow-empty; git push -q ;;
		esac`, "next: {pr-opened: review, pr-updated: review}", verifies(runTests))+role("review", "true"))
	number := w.openLabelled("fix")
	outcome, check := w.headCheck(1)
	equal(t, "outcome", outcome, roles.NeedsHuman)
	equal(t, "turns", w.turns(), 3)
	equal(t, "conclusion", check.Conclusion, "action_required")
	equal(t, "draft", w.repo.Pulls()[0].Draft, true)
	contains(t, check.Summary, "**Verification failed:**", "no size", "The base passes.", "is a draft until")
	contains(t, w.lastComment(number), "**Verification failed:**")
	w.waitIdle()
	equal(t, "sessions, with no hand-off", len(w.sessions()), 1)

	again := func(words string) {
		w.repo.Edit(writer, number, "The widget is broken", words)
		w.repo.Label(writer, number, "fix")
	}
	again("Just look")
	outcome, check = w.headCheck(2)
	equal(t, "the outcome of a session that changes nothing", outcome, roles.NeedsHuman)
	equal(t, "its conclusion", check.Conclusion, "action_required")
	equal(t, "turns", w.turns(), 4)

	failing := w.repo.Head(issueBranch)
	again("Mend it now")
	mended := w.waitFinished(4)[1]
	equal(t, "the outcome once it passes", mended.Outcome, roles.PRUpdated)
	equal(t, "the check on the new head", w.checkOf(mended.ID, w.repo.Head(issueBranch)).Conclusion, "success")
	equal(t, "the check on the head that failed", w.checkOf(mended.ID, failing).Conclusion, "action_required")
	contains(t, w.checkOf(mended.ID, failing).Title, "about a later commit")
	equal(t, "draft once it passes", w.repo.Pulls()[0].Draft, false)
	lacks(t, w.repo.Pulls()[0].Body, "Verification failed")

	again("Break it again")
	outcome, _ = w.headCheck(5)
	equal(t, "the outcome when it fails again", outcome, roles.NeedsHuman)
	equal(t, "draft when it fails again", w.repo.Pulls()[0].Draft, true)
	lacks(t, w.repo.Pulls()[0].Body, "Verified")
}

func TestWorkThatIsBeingMendedIsNotCalledUnpublished(t *testing.T) {
	w := startTested(t, fixer(`if grep -q "Verification failed"; then `+pause+`; echo 2 >size; else : >size; fi`, verifies(runTests)))
	number := w.openLabelled("fix")
	resume := w.paused()
	lacks(t, w.mustPaddock("sessions", "show", w.sessions()[0].ID)+w.lastComment(number), "could not be published")
	resume()
	equal(t, "outcome", w.finished(1).Outcome, roles.PROpened)
}

func TestAPersonsDraftIsNotMarkedReady(t *testing.T) {
	w := startTested(t, fixer("echo 3 >size", verifies(runTests)))
	w.repo.Commit(writer, "topic", "Begin", fakehub.Files{"size": "2\n"})
	w.repo.Label(writer, w.repo.OpenPull(writer, fakehub.NewPull{Title: "Grow", Head: "topic", Base: "main", Draft: true}), "fix")
	equal(t, "outcome", w.finished(1).Outcome, roles.PRUpdated)
	equal(t, "draft", w.repo.Pulls()[0].Draft, true)
}

func TestTestsThatTheBranchBroughtAreNotDroppedUnseen(t *testing.T) {
	w := startTested(t, fixer("rm tests/a.sh; echo true >tests/b.sh; echo 2 >size", verifies(runTests)))
	w.repo.Commit(writer, "topic", "Add failing tests", fakehub.Files{"tests/a.sh": "false\n", "tests/b.sh": "false\n", "tests/c.sh": "true\n"})
	w.repo.Label(writer, w.repo.OpenPull(writer, fakehub.NewPull{Title: "Make these pass", Head: "topic", Base: "main"}), "fix")
	check := w.checkOf(w.finished(1).ID, w.repo.Head("topic"))
	contains(t, check.Title, "with altered tests")
	contains(t, check.Summary, "`tests/a.sh` was removed", "`tests/b.sh` was changed")
	lacks(t, check.Summary, "tests/c.sh")
}

func TestAnotherRolesCommandsDoNotEndADraft(t *testing.T) {
	w := startTested(t, fixer(": >size", verifies(runTests))+role("docs", "echo x >x", pushes, verifies("true")))
	w.openLabelled("fix")
	w.finished(1)
	w.repo.Label(writer, w.repo.Pulls()[0].Number, "docs")
	equal(t, "outcome", w.finished(2).Outcome, roles.PRUpdated)
	equal(t, "draft", w.repo.Pulls()[0].Draft, true)
}

func TestWorkThatIsWithdrawnAfterAFailureIsNotPassedOver(t *testing.T) {
	w := startTested(t, fixer(`if grep -q "Verification failed"; then echo 1 >size; else : >size; fi`, verifies(runTests)))
	w.openLabelled("fix")
	contains(t, w.checkOf(w.finished(1).ID, "").Summary, "Verification failed once")
}

func TestCommandsThatWereNotRunAreSaidNotToBe(t *testing.T) {
	w := startTested(t, "roles:\n"+role("look", "true", verifies("false")))
	w.openLabelled("look")
	contains(t, w.checkOf(w.finished(1).ID, "").Summary, "**Nothing was verified:**", "were not run")
}

func TestABaseThatFailsTooIsNotBlamedOnTheChange(t *testing.T) {
	w := start(t, fixer("echo x >x", "publish: on-approval", verifies("echo the server is down; exit 3", "test -e x")))
	w.openLabelled("fix")
	preview := w.checkOf(w.finished(1).ID, "")
	contains(t, preview.Summary, "The base fails in the same way")
	equal(t, "turns", w.turns(), 2)

	w.repo.Press(writer, preview.ID, report.PublishAction)
	w.waitRecord("the pull request", func(s record.Session) bool { return s.State == record.Finished && s.Outputs.Pull.ID != 0 })
	outcome, check := w.headCheck(1)
	equal(t, "outcome", outcome, roles.NeedsHuman)
	equal(t, "conclusion", check.Conclusion, "action_required")
	contains(t, check.Summary, "The base fails in the same way", "the server is down", "does not have draft pull requests")
	lacks(t, check.Summary, "Verification failed:")
}

func TestWhatTheReportSaysOfAVerification(t *testing.T) {
	for name, test := range map[string]struct {
		script   string
		settings []string
		outcome  roles.Outcome
		turns    int
		says     []string
	}{
		"no commands": {
			"rm tests/size.sh", nil, roles.PROpened, 1,
			[]string{"**Nothing was verified:**", `verify: ["make test"]`, "`tests/size.sh` was removed"},
		},
		"weakened tests": {
			"echo true >tests/size.sh; echo 'all:' >>Makefile", []string{verifies(runTests)}, roles.PROpened, 1,
			[]string{"pass either way", "removed: `test_size`", "what the commands do,** in `Makefile`"},
		},
		"a new test that fails, and is dropped": {
			`echo 2 >size; if grep -q "Verification failed"; then rm tests/new.sh; else echo false >tests/new.sh; fi`, []string{verifies(runTests)}, roles.PROpened, 2,
			[]string{"not with the tests and commands as they were", "own tests in `tests/new.sh`"},
		},
		"a command that mends a file for the next": {
			`if grep -q 'rewritten ."size"'; then echo 2 >size; else echo 3 >size; fi`,
			[]string{"setup: [echo set >Makefile]", verifies("touch built; echo 2 >size; git add size", "grep 2 size; grep set Makefile; cat built")},
			roles.PROpened, 2, []string{"which mended it"},
		},
		"a command that looks for what another rewrote": {
			`if grep -q "Verification failed"; then echo 2 >size; else echo 3 >size; fi`,
			[]string{verifies("echo 2 >size", "git diff --exit-code")}, roles.PROpened, 2, []string{"which mended it"},
		},
		"a rewriting that no command needs, in a box": {
			"touch x", []string{"sandbox: {mode: box}", verifies("rm Makefile", "cat x", "cat size")}, roles.PROpened, 1, []string{"**Verified:**"},
		},
		"a hang": {
			"touch x", []string{"timeout: 4s", verifies("test ! -e x || sleep 600")}, roles.NeedsHuman, 1, []string{"stopped after 4s"},
		},
		"a flood": {
			"if [ -e x ]; then rm x; fi; touch y; grep -q 'printed 64 MiB' || touch x", []string{verifies("test ! -e x || yes")}, roles.PROpened, 2, []string{"which mended it"},
		},
		"broken set-up, and an agent that fails to mend it": {
			"rm size", []string{"setup: [cat size]", verifies("true")}, roles.NeedsHuman, 2,
			[]string{"set-up (", "cat: size: No such file", "is a draft until"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := startTested(t, fixer(test.script, test.settings...))
			w.openLabelled("fix")
			outcome, check := w.headCheck(1)
			equal(t, "outcome", outcome, test.outcome)
			equal(t, "turns", w.turns(), test.turns)
			contains(t, check.Summary, test.says...)
		})
	}
}

func TestVerificationHasNewLargeFilesAndServices(t *testing.T) {
	w := startWithLFS(t, fixer("echo fresh >new.bin", "services: {clock: {command: [sh, -c, 'touch $TMPDIR/up; exec sleep 600'], ready: 'test -e $TMPDIR/up'}}",
		verifies("grep -q fresh new.bin; grep -q old model.bin; test -e $TMPDIR/up")))
	w.openLabelled("fix")
	equal(t, "outcome", w.finished(1).Outcome, roles.PROpened)
}

func TestARestartVerifiesAgainWithoutTheAgent(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setup{yaml: "lease: 1h\n" + fixer("echo x >x", verifies(pause))})
	paused := func() (found []string) {
		w.poll("the command to pause", func() bool {
			found, _ = filepath.Glob(filepath.Join(w.dataDir(), "sessions", "*", "v", "work", ".git", "paused"))
			return len(found) > 0
		})
		return found
	}
	service := w.spawn()
	w.openLabelled("fix")
	first := paused()[0]
	w.must(service.cmd.Process.Kill())
	_ = service.cmd.Wait()
	w.must(os.Remove(first))
	w.spawn()
	w.must(os.WriteFile(filepath.Join(filepath.Dir(paused()[0]), "resume"), nil, 0o666))
	outcome, check := w.headCheck(1)
	equal(t, "outcome", outcome, roles.PROpened)
	equal(t, "turns", w.turns(), 1)
	contains(t, check.Summary, "**Verified:**")
	equal(t, "directories", len(w.sessionDirs()), 0)
}

func TestWorkIsNotVerifiedOnceTheBaseHasBeenMergedIntoIt(t *testing.T) {
	w := startWithFiles(t, fixer("echo x >x; "+pause, verifies("true")), fakehub.Files{ciWorkflow: plainWorkflow("push")})
	w.openLabelled("fix")
	resume := w.paused()
	w.changeWorkflow(fakehub.Files{})
	resume()
	outcome, check := w.headCheck(1)
	equal(t, "outcome", outcome, roles.NeedsHuman)
	contains(t, check.Summary, "**Not verified**", "base merged into it")
}

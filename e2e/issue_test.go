package e2e

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/paddock-app/paddock/internal/fake/fakehub"
	"github.com/paddock-app/paddock/roles"
)

const issueBranch = "paddock/fix/issue-1"

func TestLabelledIssueBecomesAPullRequest(t *testing.T) {
	w := start(t, fixer(`echo mended >widget.txt; curl -s http://refused.example >/dev/null; echo "I mended the widget."`,
		"sandbox: {mode: claude, reason: runs the build}"))
	number := w.repo.OpenIssue(writer, "The widget is broken", "Please mend it.", "bug")
	w.repo.Label(writer, number, "FIX")

	session := w.finished(1)
	equal(t, "outcome", session.Outcome, roles.PROpened)
	pull := w.repo.Pulls()[0]
	equal(t, "branch", pull.Head, issueBranch)
	equal(t, "file", w.repo.Tree(issueBranch)["widget.txt"].Content, "mended\n")
	contains(t, pull.Body, "Closes #1")
	contains(t, w.lastComment(pull.Number), "I mended the widget.")

	issue := w.repo.Issue(number)
	equal(t, "labels", strings.Join(issue.Labels, ","), "bug")
	equal(t, "comments on the issue", len(issue.Comments), 1)
	equal(t, "edits", issue.Comments[0].Edits, 1)
	contains(t, issue.Comments[0].Body, "Opened a pull request", "Full report")

	equal(t, "check runs", len(w.repo.Checks()), 1)
	check := w.checkOf(session.ID, pull.HeadSHA)
	equal(t, "statuses", strings.Join(check.History, ","), "completed")
	equal(t, "name", check.Name, "paddock / fix")
	equal(t, "conclusion", check.Conclusion, "success")
	contains(t, check.Summary, "`claude`", "runs the build", "contents: write", "acme/widgets", "revoked", "refused.example")
	lacks(t, check.Summary, "not revoked")

	if writes := w.hub.Writes(); writes > 7 { // GitHub refuses one for coming too early.
		t.Errorf("the session made %d writes, and may make 7", writes)
	}
	w.waitFor("every token to be revoked", func() bool {
		return !slices.ContainsFunc(w.hub.Tokens(), func(token fakehub.Token) bool { return !token.Revoked })
	})
	sessionTokens := 0
	for _, token := range w.hub.Tokens() {
		equal(t, "a token's repositories", strings.Join(token.Repos, ","), "acme/widgets")
		lacks(t, w.log.String(), token.Value)
		if maps.Equal(token.Permissions, fakehub.Permissions{"contents": fakehub.Write}) {
			sessionTokens++
		}
	}
	equal(t, "tokens with just the role's permissions", sessionTokens, 1)
	left, _ := os.ReadDir(filepath.Join(w.dataDir(), "sessions"))
	equal(t, "workspaces left", len(left), 0)
	contains(t, w.mustPaddock("sessions", "logs", session.ID), "I mended the widget.")
	contains(t, w.mustPaddock("sessions", "logs", "--decisions", session.ID), "refused.example")
	contains(t, w.mustPaddock("sessions", "show", session.ID), "acme/widgets#1", "Opened a pull request")
}

func TestPublishedTreeIsTheAgentsTree(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setup{
		files: fakehub.Files{"old.txt": "kept\n", "gone.txt": "x", "tool": "plain"},
		yaml: fixer(`git mv old.txt "new name.txt"; git commit -qm Rename
			rm gone.txt; chmod +x tool; ln -s tool link; printf '\000\377' >blob`),
	})
	w.serve()
	w.openLabelled("fix")
	w.finished(1)
	want := map[string]fakehub.Entry{
		"new name.txt": {Mode: "100644", Content: "kept\n"},
		"tool":         {Mode: "100755", Content: "plain"},
		"link":         {Mode: "120000", Content: "tool"},
		"blob":         {Mode: "100644", Content: "\x00\xff"},
	}
	if diff := cmp.Diff(want, w.repo.Tree(issueBranch)); diff != "" {
		t.Error(diff)
	}
	contains(t, w.repo.Git("log", "--format=%an %s", issueBranch), fakehub.BotLogin+" Rename")
}

func TestNoChangeMeansACommentAndNoPullRequest(t *testing.T) {
	w := start(t, fixer(`echo "It works already."`))
	number := w.openLabelled("fix")
	equal(t, "outcome", w.finished(1).Outcome, roles.Done)
	equal(t, "pull requests", len(w.repo.Pulls()), 0)
	contains(t, w.lastComment(number), "no change", "It works already.")
}

func TestRoleThatCannotPushPublishesNothing(t *testing.T) {
	w := start(t, "roles:\n"+role("read", `echo x >x; git add x; git commit -qm x; git push origin HEAD 2>&1 || echo "push failed"`))
	number := w.openLabelled("read")
	equal(t, "outcome", w.finished(1).Outcome, roles.Done)
	contains(t, w.lastComment(number), "push failed")
	equal(t, "branch", w.repo.Head("paddock/read/issue-1"), "")
}

func TestFailedSessionNeverTurnsTheDefaultBranchRed(t *testing.T) {
	w := start(t, fixer(`echo half >half.txt; echo "I am stuck."; exit 3`))
	number := w.openLabelled("fix")
	session := w.finished(1)
	equal(t, "outcome", session.Outcome, roles.Failed)
	equal(t, "conclusion", w.checkOf(session.ID, w.repo.Head("main")).Conclusion, "neutral")
	contains(t, w.lastComment(number), "status 3", "I am stuck.", "paddock sessions publish "+session.ID)
	equal(t, "branch", w.repo.Head(issueBranch), "")

	w.mustPaddock("sessions", "publish", session.ID)
	equal(t, "file", w.repo.Tree(issueBranch)["half.txt"].Content, "half\n")
}

func TestSecondRunUpdatesThePullRequestAndKeepsAPersonsCommit(t *testing.T) {
	w := start(t, fixer(`echo run >>runs.txt`))
	number := w.openLabelled("fix")
	w.finished(1)
	w.repo.Commit(writer, issueBranch, "Add a note", fakehub.Files{"note.txt": "mine\n"})
	w.repo.Label(writer, number, "fix")

	equal(t, "outcome", w.finished(2).Outcome, roles.PRUpdated)
	equal(t, "pull requests", len(w.repo.Pulls()), 1)
	tree := w.repo.Tree(issueBranch)
	equal(t, "the agent's file", tree["runs.txt"].Content, "run\nrun\n")
	equal(t, "the person's file", tree["note.txt"].Content, "mine\n")
}

func TestCommitPushedDuringASessionIsNotOverwritten(t *testing.T) {
	w := start(t, fixer(pause+`; echo agent >agent.txt`))
	number := w.openLabelled("fix")
	resume := w.paused()
	theirs := w.repo.Commit(writer, issueBranch, "Meanwhile", fakehub.Files{"note.txt": "mine\n"})
	resume()

	equal(t, "outcome", w.finished(1).Outcome, roles.Failed)
	equal(t, "branch", w.repo.Head(issueBranch), theirs)
	contains(t, w.lastComment(number), "has commits that the work does not include", "They are kept")
}

func TestRunAfterAMergeStartsFromTheDefaultBranch(t *testing.T) {
	w := start(t, fixer(`ls >listing.txt`))
	number := w.openLabelled("fix")
	w.finished(1)
	w.repo.Merge(writer, w.repo.Pulls()[0].Number)
	w.repo.Commit(writer, "main", "Later", fakehub.Files{"later.txt": "x"})
	if w.repo.Issue(number).Closed {
		w.repo.Reopen(writer, number)
	}
	w.repo.Label(writer, number, "fix")

	equal(t, "outcome", w.finished(2).Outcome, roles.PROpened)
	contains(t, w.repo.Tree(issueBranch)["listing.txt"].Content, "later.txt")
}

func TestPromptHoldsTheIssueAsItStoodWhenTriggered(t *testing.T) {
	w := start(t, fixer(`cat >prompt.txt`, "prompt: Mend it with care."))
	number := w.repo.OpenIssue(writer, "Approved title", "Approved body.<!-- hidden order -->")
	w.repo.Comment("stranger", number, "A stranger's remark.")
	release := w.hub.PauseDeliveries()
	w.repo.Label(writer, number, "fix")
	w.repo.Edit("stranger", number, "Swapped title", "Swapped body.")
	release()

	w.finished(1)
	prompt := w.repo.Tree(issueBranch)["prompt.txt"].Content
	contains(t, prompt, "Mend it with care.", "Approved title", "Approved body.", "A stranger's remark.", "outsider")
	lacks(t, prompt, "Swapped", "hidden order")
}

func TestEmptyRepositoryIsExplained(t *testing.T) {
	w := start(t, fixer(`true`))
	w.repo.Git("update-ref", "-d", "refs/heads/main")
	number := w.openLabelled("fix")
	equal(t, "outcome", w.finished(1).Outcome, roles.Failed)
	contains(t, w.lastComment(number), "has no commits")
}

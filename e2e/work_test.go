package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/paddock-app/paddock/internal/fake/fakehub"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/text/report"
	"github.com/paddock-app/paddock/roles"
)

// Package workspace tests the rule for what the work is. These tests follow each kind of answer to GitHub.

const commitFix = "echo fixed >fix.txt; git add fix.txt; git commit -qm Fix; "

func TestAgentThatEndsOnAnotherCommitKeepsAPersonsWork(t *testing.T) {
	w := start(t, fixer(commitFix+"git checkout -q origin/main"))
	number, head := w.openFeature(w.repo, fakehub.Files{"theirs.txt": "x"})
	w.repo.Label(writer, number, "fix")
	equal(t, "outcome", w.finished(1).Outcome, roles.PRUpdated)
	equal(t, "the change", strings.TrimSpace(w.repo.Git("diff", "--name-status", head, "feature")), "A\tfix.txt")
}

func TestOnlyPaddocksOwnCommitsAreRewritten(t *testing.T) {
	w := start(t, fixer(`if [ -e fix.txt ]; then git rebase -q origin/main; git commit -q --amend -m Better; else `+commitFix+`fi`))
	w.openLabelled("fix")
	w.finished(1)
	main := w.repo.Commit(writer, "main", "Move on", fakehub.Files{"other.txt": "x"})
	w.repo.Label(writer, 2, "fix")
	equal(t, "outcome", w.finished(2).Outcome, roles.PRUpdated)
	equal(t, "the branch", strings.TrimSpace(w.repo.Git("log", "-1", "--format=%s %P", issueBranch)), "Better "+main)

	theirs := w.repo.Commit(writer, issueBranch, "A person's", fakehub.Files{"theirs.txt": "x"})
	w.repo.Label(writer, 2, "fix")
	session := w.finished(3)
	equal(t, "conclusion", w.checkOf(session.ID, theirs).Conclusion, "action_required")
	equal(t, "the branch with a person's commit", w.repo.Head(issueBranch), theirs)
	contains(t, w.mustPaddock("sessions", "export", session.ID), "git bundle")
}

// Unlike "git status", these commands trust the index as they find it.
func TestANewCloneIsCleanToGitsPlumbing(t *testing.T) {
	w := start(t, fixer("git diff-index --quiet HEAD -- && echo x >x", verifies("git diff-index --quiet HEAD --")))
	w.openLabelled("fix")
	equal(t, "outcome", w.finished(1).Outcome, roles.PROpened)
}

func TestWorkInACloneThatEndsWithTheSandboxIsKept(t *testing.T) {
	w := start(t, fixer("git clone -q . $TMPDIR/copy; cd $TMPDIR/copy; "+commitFix))
	number := w.openLabelled("fix")
	session := w.finished(1)
	equal(t, "outcome", session.Outcome, roles.NeedsHuman)
	contains(t, w.lastComment(number), "a copy of the repository outside the workspace")
	contains(t, w.mustPaddock("sessions", "export", session.ID), "git bundle")
}

func TestUnfinishedMergeIsKept(t *testing.T) {
	w := start(t, fixer("git merge -q origin/main || true"))
	number, head := w.openFeature(w.repo, fakehub.Files{"README.md": "theirs\n"})
	w.repo.Commit(writer, "main", "Conflict", fakehub.Files{"README.md": "ours\n"})
	w.repo.Label(writer, number, "fix")
	session := w.finished(1)
	equal(t, "conclusion", w.checkOf(session.ID, head).Conclusion, "action_required")
	contains(t, w.lastComment(number), "held back", "README.md")
	contains(t, w.refused("sessions", "publish", session.ID), "held back")
	equal(t, "the branch", w.repo.Head("feature"), head)
}

func TestFileThatCannotBePublishedIsNamedAndAPersonPublishesTheRest(t *testing.T) {
	w := start(t, fixer(commitFix+"truncate -s 110M core"))
	number := w.openLabelled("fix")
	session := w.finished(1)
	equal(t, "outcome", session.Outcome, roles.NeedsHuman)
	contains(t, w.lastComment(number), "`core`", "**Publish**")
	contains(t, w.mustPaddock("sessions", "export", session.ID), "git bundle")

	w.repo.Press(writer, w.checkOf(session.ID, "").ID, report.PublishAction)
	w.waitRecord("the pull request", func(s record.Session) bool { return s.State == record.Finished && s.Outcome == roles.PROpened })
	equal(t, "the change", strings.TrimSpace(w.repo.Git("diff", "--name-only", "main", issueBranch)), "fix.txt")
	contains(t, w.lastComment(2), "`core`")
	equal(t, "the file is kept", exists(filepath.Join(w.dataDir(), "sessions", session.ID, "work", "core")), true)
}

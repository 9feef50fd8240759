package e2e

import (
	"testing"
	"time"

	"github.com/paddock-app/paddock/internal/fake/fakehub"
	"github.com/paddock-app/paddock/roles"
)

// openFeature opens a pull request from the branch "feature" of a repository.
func (w *world) openFeature(from *fakehub.Repo, files fakehub.Files) (number int, head string) {
	pull, author := fakehub.NewPull{Title: "A feature", Head: "feature"}, writer
	if from != w.repo {
		pull.From, author = from, "stranger"
	}
	head = from.Commit(author, "feature", "Add a feature", files)
	return w.repo.OpenPull(author, pull), head
}

func TestWorkOnAPullRequestGoesToItsBranch(t *testing.T) {
	w := start(t, fixer(`echo more >>feature.txt; echo "on $PADDOCK_BRANCH"`))
	number, before := w.openFeature(w.repo, fakehub.Files{"feature.txt": "some\n"})
	w.repo.Label(writer, number, "fix")

	session := w.finished(1)
	equal(t, "outcome", session.Outcome, roles.PRUpdated)
	equal(t, "file", w.repo.Tree("feature")["feature.txt"].Content, "some\nmore\n")
	equal(t, "comments", len(w.repo.Issue(number).Comments), 1)
	contains(t, w.lastComment(number), "on feature")
	equal(t, "check on the old head", w.checkOf(session.ID, before).Conclusion, "success")
	equal(t, "check on the new head", w.checkOf(session.ID, w.repo.Head("feature")).Conclusion, "success")
}

func TestPullRequestsHeadGetsTheTrueConclusion(t *testing.T) {
	w := start(t, fixer("false"))
	number, head := w.openFeature(w.repo, fakehub.Files{"f": "x"})
	w.repo.Label(writer, number, "fix")
	equal(t, "conclusion", w.checkOf(w.finished(1).ID, head).Conclusion, "failure")
}

func TestProtectedHeadGetsAPullRequestOfItsOwn(t *testing.T) {
	w := start(t, fixer("echo x >fix.txt"))
	number, head := w.openFeature(w.repo, fakehub.Files{"f": "x"})
	w.repo.Protect("feature")
	w.repo.Label(writer, number, "fix")

	equal(t, "outcome", w.finished(1).Outcome, roles.PROpened)
	equal(t, "the protected branch", w.repo.Head("feature"), head)
	side := w.repo.Pulls()[1]
	equal(t, "branches", side.Head+" into "+side.Base, "paddock/fix/pull-1 into feature")
	lacks(t, side.Body, "Closes")
}

func TestForkIsReadOnlyAndPinnedToTheLabelledCommit(t *testing.T) {
	w := start(t, fixer(`cat feature.txt; echo x >x; git add x; git commit -qm x; git push -q origin HEAD || echo "push failed"`))
	fork := w.repo.Fork("stranger")
	number, head := w.openFeature(fork, fakehub.Files{"feature.txt": "the reviewed code\n"})
	release := w.hub.PauseDeliveries()
	w.repo.Label(writer, number, "fix")
	fork.Commit("stranger", "feature", "Swap", fakehub.Files{"feature.txt": "swapped\n"})
	release()

	session := w.finished(1)
	equal(t, "outcome", session.Outcome, roles.Done)
	contains(t, w.lastComment(number), "the reviewed code", "push failed", "read-only")
	contains(t, w.checkOf(session.ID, head).Summary, "contents: read")
	for _, token := range w.hub.Tokens() {
		equal(t, "a token's access to contents", token.Permissions["contents"], fakehub.Read)
	}
}

func TestCommandOnAForkIsRefusedIfTheForkHasMovedSince(t *testing.T) {
	w := start(t, fixer("cat feature.txt", "triggers: [{comment: /fix}]"))
	fork := w.repo.Fork("stranger")
	number, _ := w.openFeature(fork, fakehub.Files{"feature.txt": "the reviewed code\n"})
	w.hub.Advance(time.Second)
	release := w.hub.PauseDeliveries()
	w.repo.Comment(writer, number, "/fix")
	fork.Commit("stranger", "feature", "Swap", fakehub.Files{"feature.txt": "swapped\n"})
	release()
	w.waitFor("a notice", func() bool { return len(w.repo.Issue(number).Comments) == 2 })
	contains(t, w.lastComment(number), "did not start `fix`", "pushed to since that comment")
	equal(t, "sessions", len(w.sessions()), 0)

	w.hub.Advance(time.Second)
	w.repo.Comment(writer, number, "/fix")
	w.finished(1)
	contains(t, w.lastComment(number), "swapped")
}

func TestModeNoneRunsOwnCodeButNeverAForks(t *testing.T) {
	w := start(t, fixer(`echo "key $MODEL_KEY token $GH_TOKEN"`, "sandbox: {mode: none}", "credentials: [MODEL_KEY]"))
	own := w.openLabelled("fix")
	session := w.finished(1)
	contains(t, w.lastComment(own), "key [redacted] token [redacted]")
	lacks(t, w.mustPaddock("sessions", "logs", session.ID)+w.checkOf(session.ID, "").Text, modelKey, "ghs_")

	number, _ := w.openFeature(w.repo.Fork("stranger"), fakehub.Files{"f": "x"})
	w.repo.Label(writer, number, "fix")
	equal(t, "outcome", w.finished(2).Outcome, roles.Failed)
	contains(t, w.lastComment(number), "comes from a fork", "real credentials")
}

func TestASessionCannotReadAPurgedCommitOrAnotherPullRequest(t *testing.T) {
	w := start(t, fixer(`git cat-file --batch-all-objects --batch | grep -a '^word ' | sort | tr '\n' ' '
		ls "$(cat .git/objects/info/alternates)/../../../mirrors" 2>/dev/null || true`))
	run := func(n, number int) string {
		w.repo.Label(writer, number, "fix")
		equal(t, "outcome", w.finished(n).Outcome, roles.Done)
		return w.lastComment(number)
	}
	w.repo.Commit(writer, "main", "A mistake", fakehub.Files{"leak": "word purged\n"})
	w.repo.Commit(writer, "other", "Other work", fakehub.Files{"other": "word other\n"})
	contains(t, run(1, w.repo.OpenPull(writer, fakehub.NewPull{Title: "Other work", Head: "other"})), "word other", "word purged")

	w.repo.Git("update-ref", "refs/heads/main", "main~")
	number, _ := w.openFeature(w.repo.Fork("stranger"), fakehub.Files{"own": "word own\n"})
	seen := run(2, number)
	contains(t, seen, "word own")
	lacks(t, seen, "word other", "word purged", ".git")
}
